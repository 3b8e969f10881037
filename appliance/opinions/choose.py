"""Which second opinions a task gets."""

from collections.abc import Callable
from functools import partial

from appliance.config import SearchSettings
from appliance.hse3s.bundle import Manifest
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Trials
from appliance.motion.settings import RobotSettings
from appliance.opinions.girth import checked_for_girth
from appliance.opinions.mouths import checked_for_mouths
from appliance.opinions.necks import checked_for_necks
from appliance.opinions.riders import checked_for_riders
from appliance.opinions.room import checked_for_room

Opinion = Callable[[Search, Trials], Trials]

_ROLLS_TO_SHOULDER = 0.45  # from the base's axis


def second_opinions(manifest: Manifest, shapes: SearchSettings, robot: RobotSettings | None) -> list[Opinion]:
    return [*_about_objects(manifest, shapes, robot), partial(checked_for_room, manifest.hand)]


def _about_objects(manifest: Manifest, shapes: SearchSettings, robot: RobotSettings | None) -> list[Opinion]:
    """None for a bundle that operators have taught: its objects need not be like the task's own."""
    by_shape = (checked_for_mouths, shapes.open_topped), (checked_for_necks, shapes.narrow_topped)
    opinions: list[Opinion] = [opinion for opinion, tasks in by_shape if manifest.task in tasks]
    if manifest.corrections or not (opinions or manifest.goal.support == "none"):
        return []
    girth = [partial(checked_for_girth, manifest.hand.stroke)] if opinions else []
    may_roll_to_arm = robot is not None and robot.has_low_shoulder and manifest.task not in shapes.open_topped
    return [
        *opinions,
        *girth,
        partial(checked_for_riders, keep_from_base=_ROLLS_TO_SHOULDER * may_roll_to_arm),
    ]
