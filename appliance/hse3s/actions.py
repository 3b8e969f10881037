"""What a level may do to its gaze: the paper's `d`, the allowed range of motion.

A choice has a fixed list of motions, which a network scores in one pass. A nudge is regressed.
"""

from functools import cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveInt

from appliance.geometry import Array, Transform, aim_z, from_pose, rigid, to_pose, turn_about_z
from appliance.settings import Length, Metres, Settings


class Choice(Settings):
    temperature: float = Field(default=1.0, gt=0)  # below 1, trials keep nearer the likeliest motions

    @property
    def motions(self) -> Transform:
        return _motions(self)

    @property
    def outputs(self) -> int:
        return len(self.motions)

    def list_motions(self) -> Transform:
        raise NotImplementedError

    def motion(self, logits: Array, rng: np.random.Generator) -> Transform:
        odds = np.exp((logits - logits.max(axis=1, keepdims=True)) / self.temperature).cumsum(axis=1)
        return self.motions[np.argmax(odds >= rng.random((len(odds), 1)) * odds[:, -1:], axis=1)]


class Shift(Choice):
    """Move to a node of a cubic grid."""

    kind: Literal["shift"] = "shift"
    step: Length
    nodes: PositiveInt  # along each axis

    def list_motions(self) -> Transform:
        axis = (np.arange(self.nodes) - (self.nodes - 1) / 2) * self.step
        return rigid(position=np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), -1).reshape(-1, 3))


class Aim(Choice):
    """Point z in one of some evenly spread directions."""

    kind: Literal["aim"] = "aim"
    directions: PositiveInt
    within_degrees: float = Field(gt=0, le=180)

    def list_motions(self) -> Transform:
        index = np.arange(self.directions) + 0.5
        z = 1 - index / self.directions * (1 - np.cos(np.radians(self.within_degrees)))
        azimuth = index * np.pi * (3 - np.sqrt(5))  # Fibonacci's spiral
        return aim_z(
            np.column_stack([np.sqrt(1 - z**2) * np.cos(azimuth), np.sqrt(1 - z**2) * np.sin(azimuth), z])
        )


class Spin(Choice):
    """Turn about z. For a hand half a turn is enough, because its fingers are alike."""

    kind: Literal["spin"] = "spin"
    angles: PositiveInt
    over_degrees: float = Field(default=180, gt=0, le=360)

    def list_motions(self) -> Transform:
        return turn_about_z((np.arange(self.angles) / self.angles - 0.5) * np.radians(self.over_degrees))


class Tilt(Choice):
    """Turn about x, the closing direction, by up to a quarter turn each way."""

    kind: Literal["tilt"] = "tilt"
    angles: PositiveInt

    def list_motions(self) -> Transform:
        return from_pose(np.outer(np.linspace(-np.pi / 2, np.pi / 2, self.angles), (0, 0, 0, 1, 0, 0)))


class Slide(Choice):
    """Move along x, y or z."""

    kind: Literal["slide"] = "slide"
    within: Length
    nodes: PositiveInt  # along each axis

    def list_motions(self) -> Transform:
        return rigid(position=np.kron(np.eye(3), np.linspace(-self.within, self.within, self.nodes)[:, None]))


class Nudge(Settings):
    """Move by a regressed offset. An output of 1 is one unit; a unit of 0 holds that part of the pose."""

    kind: Literal["nudge"] = "nudge"
    unit_metres: Metres
    unit_degrees: float

    @property
    def outputs(self) -> int:
        return 6

    @property
    def _units(self) -> Array:
        return np.repeat([self.unit_metres, np.radians(self.unit_degrees)], 3)

    def motion(self, offsets: Array, rng: np.random.Generator) -> Transform:
        return from_pose(offsets * self._units)

    def offsets(self, motion: Transform) -> Array:
        return np.divide(to_pose(motion), self._units, out=np.zeros((len(motion), 6)), where=self._units > 0)


class Stay(Settings):
    """Only judge."""

    kind: Literal["stay"] = "stay"

    @property
    def outputs(self) -> int:
        return 0

    def motion(self, nothing: Array, rng: np.random.Generator) -> Transform:
        return np.eye(4)


Action = Annotated[Shift | Aim | Spin | Tilt | Slide | Nudge | Stay, Field(discriminator="kind")]


@cache
def _motions(choice: Choice) -> Transform:
    return choice.list_motions()
