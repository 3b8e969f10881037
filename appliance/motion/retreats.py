"""The ways out from among the objects, for an arm that stops anywhere on a route."""

from itertools import pairwise

import numpy as np
from pydantic import BaseModel

from appliance.geometry import Array, Transform, angle_between, interpolate
from appliance.motion.kinematics import Joints
from appliance.motion.route import Move, Route, backwards
from appliance.motion.router import Router

# How far from a move an arm may stand and still be on it: its calibration, its braking, and feeling for
# the support all take it a little off the nominal path.
_ASIDE, _ASKEW = 0.01, 0.02  # m, rad
_SAME_BRANCH = 0.5  # rad
_EARLY_RELEASE = 0.013  # above the place, give or take _ASIDE: where a load that hangs low is let go


class Waypoint(BaseModel):
    straight: bool  # the move that ends here
    joints: list[float]


class Retreats(BaseModel):
    """Each way is a first position and the moves from it. They are stored, to outlast the process."""

    opening: float  # of the hand, for which they were checked
    empty: list[list[Waypoint]]
    loaded: list[list[Waypoint]]

    @classmethod
    def of(cls, router: Router, route: Route, opening: float) -> "Retreats":
        """None leads down to an object. A load with no room at home stays above its pick."""
        pick, top, place = route.approach[-1], route.lift[-1], route.lower[-1]
        to_top = [[pick, *route.lift], [place, *backwards(top, route.transfer + route.lower)]]
        loaded_home = router.move_to(top.joints, router.home, opening, route.load) or []
        empty_home = loaded_home or router.move_to(top.joints, router.home, opening) or []
        releases = filter(None, (place, router.raised(place, _EARLY_RELEASE)))
        empty = [
            [pick, *backwards(route.start, route.to_pick + route.approach)],
            *([release, *route.withdraw, *route.back] for release in releases),
            *(way + empty_home for way in to_top),
        ]
        return cls(
            opening=opening, empty=_stored(empty), loaded=_stored([way + loaded_home for way in to_top])
        )

    def onwards(
        self, router: Router, joints: Joints, base_from_tcp: Transform, holding: bool
    ) -> list[Move] | None:
        """What is left of the way that the arm stands on, if it stands on any."""
        for way in self.loaded if holding else self.empty:
            moves = [router.move(each.straight, np.array(each.joints)) for each in way]
            for index, (before, move) in enumerate(pairwise(moves), 1):
                if _is_on(router, before, move, joints, base_from_tcp):
                    return moves[index:]
        return None


def _stored(ways: list[list[Move]]) -> list[list[Waypoint]]:
    return [[Waypoint(straight=move.straight, joints=move.joints.tolist()) for move in way] for way in ways]


def _is_on(router: Router, before: Move, move: Move, joints: Joints, base_from_tcp: Transform) -> bool:
    """Judged at the hand: where the arm is stretched, a millimetre there is a degree at the elbow."""
    position = base_from_tcp[:3, 3]
    nearest_joints = before.joints + (move.joints - before.joints) * _share(
        joints, before.joints, move.joints
    )
    if move.straight:
        share = _share(position, before.base_from_tcp[:3, 3], move.base_from_tcp[:3, 3])
        nearest = interpolate(before.base_from_tcp, move.base_from_tcp, np.array([share]))[0]
    else:
        nearest = router.move(False, nearest_joints).base_from_tcp
    return bool(
        np.linalg.norm(joints - nearest_joints) < _SAME_BRANCH
        and np.linalg.norm(position - nearest[:3, 3]) < _ASIDE
        and angle_between(base_from_tcp, nearest) < _ASKEW
    )


def _share(point: Array, start: Array, end: Array) -> float:
    """Of the way between the two, at which it comes nearest to the point."""
    along = end - start
    return float(np.clip((point - start) @ along / max(along @ along, 1e-12), 0, 1))
