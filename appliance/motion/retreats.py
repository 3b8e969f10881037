"""The ways out from among the objects, for an arm that stops anywhere on a route."""

from itertools import pairwise

import numpy as np
from pydantic import BaseModel

from appliance.geometry import Array, Transform, angle_between
from appliance.motion.kinematics import Joints
from appliance.motion.route import Move, Route, backwards
from appliance.motion.router import Router

# How far from a move an arm may stand and still be on it: its calibration, its braking, and feeling for
# the support all take it a little off the nominal path.
_ASIDE, _ASKEW = 0.01, 0.02  # m, rad
_SAME_BRANCH = 0.5  # rad


class Waypoint(BaseModel):
    straight: bool  # the move that ends here
    joints: list[float]


class Retreats(BaseModel):
    """Each way ends above the clear height. A stored format, so that it outlasts the process."""

    opening: float  # of the hand, for which they were checked
    empty: list[list[Waypoint]]
    loaded: list[list[Waypoint]]  # an empty hand may take these too

    @classmethod
    def of(cls, router: Router, start: Joints, route: Route, opening: float) -> "Retreats":
        """None leads down to an object again: a load goes home from the top of its lift."""
        pick, top, place = route.approach[-1], route.lift[-1], route.lower[-1]
        empty = [
            [pick, *backwards(router.move(False, start), route.to_pick + route.approach)],
            [place, *route.withdraw, *route.back],
        ]
        loaded = []
        if home := router.move_to(top.joints, router.home, opening, route.load):
            loaded = [
                [pick, *route.lift, *home],
                [place, *backwards(top, route.transfer + route.lower), *home],
            ]
        return cls(opening=opening, empty=_stored(empty), loaded=_stored(loaded))

    def onwards(
        self, router: Router, joints: Joints, base_from_tcp: Transform, holding: bool
    ) -> list[Move] | None:
        """What is left of the way that the arm stands on, if it stands on any."""
        for way in self.loaded if holding else self.empty + self.loaded:
            moves = [router.move(each.straight, np.array(each.joints)) for each in way]
            for index, (before, move) in enumerate(pairwise(moves), 1):
                if _is_on(before, move, joints, base_from_tcp):
                    return moves[index:]
        return None


def _stored(ways: list[list[Move]]) -> list[list[Waypoint]]:
    return [[Waypoint(straight=move.straight, joints=move.joints.tolist()) for move in way] for way in ways]


def _is_on(before: Move, move: Move, joints: Joints, base_from_tcp: Transform) -> bool:
    off_in_joints = _distance(joints, before.joints, move.joints)
    if not move.straight:
        return off_in_joints < _ASKEW
    line = before.base_from_tcp[:3, 3], move.base_from_tcp[:3, 3]
    return bool(
        off_in_joints < _SAME_BRANCH
        and _distance(base_from_tcp[:3, 3], *line) < _ASIDE
        and angle_between(base_from_tcp, move.base_from_tcp) < _ASKEW
    )


def _distance(point: Array, start: Array, end: Array) -> float:
    """From the segment between the two."""
    along = end - start
    share = np.clip((point - start) @ along / max(along @ along, 1e-12), 0, 1)
    return float(np.linalg.norm(start + share * along - point))
