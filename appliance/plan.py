"""What planning answers with."""

from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from appliance.geometry import Transform, to_pose
from appliance.load import Load

if TYPE_CHECKING:
    from appliance.hse3s.trials import Glance, Trials
    from appliance.motion.route import Route
    from appliance.perception.scene import Scene

_SURE = 3.0  # log-odds


class Reason(str, Enum):
    """Why there is no plan."""

    EMPTY_TABLE = "empty_table"
    ALREADY_PLACED = "already_placed"
    TOO_LITTLE_DEPTH = "too_little_depth"
    NO_GOOD_GRASP = "no_good_grasp"
    NOWHERE_TO_PLACE = "nowhere_to_place"
    OUT_OF_REACH = "out_of_reach"
    OBJECT_MOVED = "object_moved"  # the one that the order names
    TOO_FEW_OBJECTS = "too_few_objects"  # for a tower


class PickReport(BaseModel):
    pose: list[float]
    opening_m: float
    value: float


class PlaceReport(BaseModel):
    pose: list[float]
    value: float


@dataclass(frozen=True)
class Plan:
    """One pick and one place, in the frame of the input."""

    world_from_pick: Transform
    world_from_place: Transform
    opening: float  # before closing, and again to let go
    width: float  # expected between the pads once closed
    load: Load
    pick_value: float  # that the grasp is sound
    value: float  # that the whole pick and place succeeds
    route: "Route | None"  # None where the arm is left out
    glances: "tuple[Glance, ...]"
    turns_over: bool = False  # it only lays the object on its side: the job takes another look and pick
    trial: "Trials | None" = None  # the one that it came from
    shown: bool = False  # by an operator, whose word gives it the value 1
    by_neck: bool = False  # so it takes a firm grip

    @property
    def is_doubted(self) -> bool:
        """By a second opinion, which more views would settle."""
        return self.trial is not None and bool(self.trial.ceiling[0] < _SURE)

    def pick_report(self) -> PickReport:
        return PickReport(pose=_pose(self.world_from_pick), opening_m=self.opening, value=self.pick_value)

    def place_report(self) -> PlaceReport:
        return PlaceReport(pose=_pose(self.world_from_place), value=self.value)


@dataclass(frozen=True)
class Decision:
    """A plan, or the reason why there is none."""

    scene: "Scene"
    plan: Plan | None
    reason: Reason | None
    dropped: dict[str, int] = field(default_factory=dict)  # how many candidates each check removed
    timings_ms: dict[str, float] = field(default_factory=dict)  # each stage, and "total"

    @property
    def status(self) -> Literal["ok", "nothing_to_pick", "needs_help", "failed"]:
        if self.plan:
            return "ok"
        if self.reason is Reason.OBJECT_MOVED:
            return "failed"
        return (
            "nothing_to_pick" if self.reason in (Reason.EMPTY_TABLE, Reason.ALREADY_PLACED) else "needs_help"
        )


def _pose(transform: Transform) -> list[float]:
    return to_pose(transform).round(6).tolist()
