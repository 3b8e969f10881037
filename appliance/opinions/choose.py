"""Which second opinions a task gets."""

from collections.abc import Callable
from functools import partial

from appliance.config import SearchSettings
from appliance.hse3s.bundle import Manifest
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Trials
from appliance.opinions.girth import checked_for_girth
from appliance.opinions.mouths import checked_for_mouths
from appliance.opinions.necks import checked_for_necks
from appliance.opinions.riders import checked_for_riders

Opinion = Callable[[Search, Trials], Trials]


def second_opinions(manifest: Manifest, shapes: SearchSettings) -> list[Opinion]:
    """None for a bundle that operators have taught: its objects need not be like the task's own."""
    by_shape = (checked_for_mouths, shapes.open_topped), (checked_for_necks, shapes.narrow_topped)
    opinions: list[Opinion] = [opinion for opinion, tasks in by_shape if manifest.task in tasks]
    if manifest.corrections:
        return []
    if not opinions:
        return [checked_for_riders] if manifest.goal.support == "none" else []
    return [*opinions, partial(checked_for_girth, manifest.hand.stroke), checked_for_riders]
