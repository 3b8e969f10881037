"""The geometry of a two-finger hand, in the TCP frame: +z approaches, x closes."""

from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from appliance.geometry import Array
from appliance.settings import Box, Length, Metres, Settings, read_toml

APPROACH = 0.10  # every pick ends, and every withdrawal begins, with this much travel along the hand's z


class Hand(Settings):
    """Boxes on the +x side, with the hand fully open. Each has a mirror image."""

    name: str
    stroke: Length
    length: Length  # from the face that it is mounted by to the TCP
    mass: float
    advance: tuple[tuple[Metres, Metres], ...]  # by rising opening: how far forward the fingers are
    pad: Box
    finger: tuple[Box, ...]
    body: tuple[Box, ...]

    def advance_at(self, opening: ArrayLike) -> Array:
        openings, advances = np.transpose(self.advance)
        return np.interp(np.asarray(opening), openings, advances)

    def boxes(self, opening: ArrayLike) -> Array:
        """(..., box, min or max, xyz) on the +x side at each opening. The pad comes first."""
        opening = np.asarray(opening, dtype=float)
        travel = np.stack([(opening - self.stroke) / 2, np.zeros_like(opening), self.advance_at(opening)], -1)
        corners = np.array([(box.min, box.max) for box in (self.pad, *self.finger, *self.body)])
        travels = np.arange(len(corners)) <= len(self.finger)
        return corners + travels[:, None, None] * travel[..., None, None, :]

    @cached_property
    def reach(self) -> float:
        """From the TCP to the closed fingertips."""
        return self.pad.max[2] + float(self.advance_at(0.0))


ROBOTIQ_2F85 = read_toml(Path(__file__).parent / "hands" / "robotiq_2f85.toml", Hand)
