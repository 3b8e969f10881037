"""The moves of one pick and place, each of which has been checked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from appliance.geometry import Transform
from appliance.load import Load
from appliance.motion.kinematics import Joints


@dataclass(frozen=True)
class Move:
    """From where the move before it ends. What was checked is exactly this path, so never blend two."""

    straight: bool  # the TCP follows a line (`movel`); otherwise the joints do (`movej`)
    joints: Joints  # at the end, by the nominal kinematics
    base_from_tcp: Transform  # at the end


@dataclass(frozen=True)
class Route:
    """In the order of travel. The hand closes after `approach` and opens after `lower`."""

    start: Move  # only its end counts
    to_pick: list[Move]  # ends 10 cm before the pick
    approach: list[Move]
    lift: list[Move]
    transfer: list[Move]  # ends straight above the place
    lower: list[Move]
    withdraw: list[Move]  # 10 cm, or as much farther as it takes to be clear of the load's bounds
    back: list[Move]  # to where the route began, unless it was given another end
    base_from_pick: Transform
    base_from_places: Transform  # all that were offered, flipped as the pick is
    load: Load  # as held at `base_from_pick`, which may be the pick that was asked for, flipped
    place_index: int  # which of them was taken

    @property
    def base_from_place(self) -> Transform:
        return self.base_from_places[self.place_index]

    @property
    def moves(self) -> list[Move]:
        legs = self.to_pick, self.approach, self.lift, self.transfer, self.lower, self.withdraw, self.back
        return [move for leg in legs for move in leg]


def backwards(origin: Move, moves: Sequence[Move]) -> list[Move]:
    """The same path, from its end to the end of `origin`."""
    return [replace(end, straight=move.straight) for end, move in pairwise([origin, *moves])][::-1]
