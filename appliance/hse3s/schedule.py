"""The sequence of gazes, as data: the paper's list of (z, d)."""

from collections.abc import Callable
from typing import Literal

from pydantic import Field, PositiveInt, model_validator

from appliance.hse3s.actions import Action, Stay
from appliance.settings import Length, Position, Probability, Settings

Size = Literal["width", "radius", "height"]  # between the closed pads; of the held object, upright
SIZE_UNIT = 0.02  # networks read and write sizes in this many metres


class Gaze(Settings):
    """A box in the trial's frame, drawn as height maps."""

    sides: tuple[Length, Length, Length]
    centre: Position = (0.0, 0.0, 0.0)
    pixels: int = Field(default=32, ge=8, le=128, multiple_of=4)
    style: Literal["both_sides", "paper"] = "both_sides"  # the paper's: the near side alone, dilated
    relief: bool = False  # whether it also shows what lies too flat to be in the cloud, such as a flange


class Level(Settings):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]*$")  # also that of its network's file
    gaze: Gaze
    action: Action = Stay()
    measures: tuple[Size, ...] = ()
    passes: PositiveInt = 1
    threshold: Probability = 0.0  # trials of a lower value end here
    share: float = Field(default=1.0, gt=0, le=4)  # how many trials enter, as a share of n

    @property
    def outputs(self) -> int:
        """A network's row: the logit of the value, the measures, then the action's."""
        return 1 + len(self.measures) + self.action.outputs


class Model(Settings):
    """The outcome model, which a cell's own results have shaped. It ranks what the levels have passed."""

    name: Literal["model"] = "model"  # of its network's file
    gaze: Gaze = Gaze(sides=(0.16, 0.16, 0.32), centre=(0, 0, 0.14), pixels=8)
    threshold: Probability = 0.2
    outputs: Literal[4] = 4


class Schedule(Settings):
    grasp: tuple[Level, ...]  # from a point of the cloud to the hand's pose
    held: tuple[Level, ...]  # from the hand's pose to the object's base and up axis
    spot: tuple[Level, ...] = ()  # from a point of a support to where that base goes
    outcome: Level  # judges the whole. Its threshold decides between an attempt and a call for help.
    # The share of the grasp's log-odds that is added to the outcome's: on odd shapes two networks err less.
    heeds_grasp: Probability = 0.0
    model: Model | None = None

    @model_validator(mode="after")
    def _names_differ(self) -> "Schedule":
        if len({level.name for level in self.networks}) < len(self.networks):
            raise ValueError("two levels have the same name")
        return self

    def attempting_from(self, threshold: float | None) -> "Schedule":
        if threshold is None:
            return self
        judges = {"outcome": self.outcome, "model": self.model}
        changes = {"threshold": threshold}
        return self.model_copy(
            update={name: judge.model_copy(update=changes) for name, judge in judges.items() if judge}
        )

    def changed(self, changes: Callable[[Level], dict[str, float]]) -> "Schedule":
        """With other shares or thresholds."""

        def change(level: Level) -> Level:
            return level.model_copy(update=changes(level))

        stages = {name: tuple(map(change, getattr(self, name))) for name in ("grasp", "held", "spot")}
        return self.model_copy(update=stages | {"outcome": change(self.outcome)})

    def unpruned(self) -> "Schedule":
        return self.changed(lambda level: {"share": 1.0, "threshold": 0.0})

    @property
    def networks(self) -> tuple[Level | Model, ...]:
        return (*self.levels, self.model) if self.model else self.levels

    @property
    def levels(self) -> tuple[Level, ...]:
        return (*self.grasp, *self.held, *self.spot, self.outcome)
