"""The geometry of a two-finger hand, in the TCP frame: +z approaches, x closes."""

from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from appliance.geometry import Array
from appliance.settings import Box, Length, Metres, Settings, read_toml

APPROACH = 0.10  # every pick ends, and every withdrawal begins, with this much travel along the hand's z

Newtons = Annotated[float, Field(ge=1, le=500)]


class Hand(Settings):
    """Boxes on the +x side, with the hand fully open. Each has a mirror image."""

    name: str
    stroke: Length
    length: Length  # from the face that it is mounted by to the TCP
    mass: float = Field(gt=0, le=5)
    force: tuple[Newtons, Newtons] = (45.0, 90.0)  # the range of grips that a policy is trained for
    advance: tuple[tuple[Metres, Metres], ...] = (
        (0.0, 0.0),
    )  # by rising opening: how far forward the fingers are
    pad: Box
    finger: tuple[Box, ...] = Field(min_length=1)  # what else travels with the pad
    body: tuple[Box, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _pad_is_open(self) -> "Hand":
        if abs(self.pad.min[0] - self.stroke / 2) > 0.0005:
            raise ValueError(f"the pad's least x must be half the stroke, {self.stroke / 2:g}")
        return self

    def advance_at(self, opening: ArrayLike) -> Array:
        openings, advances = np.transpose(self.advance)
        return np.interp(np.asarray(opening), openings, advances)

    def boxes(self, opening: ArrayLike) -> Array:
        """(..., box, min or max, xyz) on the +x side at each opening. The pad comes first."""
        opening = np.asarray(opening, dtype=float)
        corners = [(box.min, box.max) for box in (self.pad, *self.finger, *self.body)]
        boxes = np.tile(corners, (*opening.shape, 1, 1, 1))
        travelling = boxes[..., : 1 + len(self.finger), :, :]
        travelling[..., 0] += (opening[..., None, None] - self.stroke) / 2
        travelling[..., 2] += self.advance_at(opening)[..., None, None]
        return boxes

    @cached_property
    def reach(self) -> float:
        """From the TCP to the closed fingertips."""
        return self.pad.max[2] + float(self.advance_at(0.0))


ROBOTIQ_2F85 = read_toml(Path(__file__).parent / "hands" / "robotiq_2f85.toml", Hand)
