"""Chooses how the arm carries out a pick and a place: branch, hand flip, place, and every move between."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice, pairwise

import numpy as np
from numpy.typing import ArrayLike

from appliance.geometry import Array, Points, Transform, interpolate, invert, rigid
from appliance.hand import APPROACH, Hand
from appliance.load import Load
from appliance.motion.body import Body, body_of, holding
from appliance.motion.collisions import Travel, is_clear
from appliance.motion.crossing import Crossing, Shaft, cross
from appliance.motion.kinematics import Joints, forward, inverse_near
from appliance.motion.paths import effort, every_winding, stances
from appliance.motion.route import Move, Route
from appliance.motion.settings import RobotSettings
from appliance.motion.stops import Stop
from appliance.motion.world import wary_worlds, world_of
from appliance.perception.scene import Scene
from appliance.settings import Box

_FLIPS = np.array([np.eye(4), np.diag([-1.0, -1.0, 1.0, 1.0])])  # the hand as asked, and half a turn about z
# A route has rivals and a time budget: so many pairs of stops are tried, with so many samples a detour.
_ROUNDS = ((8, 0), (2, 150))
_MOVE_SAMPLES = 2000  # a single move has neither
_TIPPING_STEPS = np.arange(1, 17) / 16  # of one of its moves, in which the wrist travels up to 16 cm


class Router:
    """For one scene, in the base frame.

    Without a scene the workspace is full up to the clear height, and `beside` is what was seen around it.
    """

    def __init__(
        self,
        robot: RobotSettings,
        hand: Hand,
        scene: Scene | None,
        workspace: Box,
        beside: Points | None = None,
    ) -> None:
        self._robot, self._hand = robot, hand
        self._world = world_of(robot, scene, workspace, beside)
        self._wary = [] if scene else wary_worlds(robot, workspace, beside)
        self.home = np.array(robot.home)
        self._flange_from_tcp = robot.flange_from_tcp(hand)
        self._tcp_from_flange = invert(self._flange_from_tcp)
        self.refusals: Counter[str] = Counter()  # the routes that failed at "pick", "place" and "between"

    def can_grasp(self, base_from_tcp: Transform) -> Array:
        """For each pose, whether the arm can be there and 10 cm back, with the hand either way round."""
        body = body_of(self._robot, self._hand, 0.0)
        can = np.zeros(len(base_from_tcp), bool)
        for flip in _FLIPS:
            base_from_flange = base_from_tcp[~can] @ (flip @ self._tcp_from_flange)
            found = stances(body, self._world, base_from_flange, APPROACH, True)
            can[~can] = np.isfinite(found[..., 0]).any(axis=1)
        return can

    def move_to(
        self, start_joints: ArrayLike, goal_joints: ArrayLike, opening: float, load: Load | None = None
    ) -> list[Move] | None:
        """The start may be beyond the joint limits, so that an arm left there can unwind.

        Without a scene it keeps as far as it can from the workspace's sides, out of which things stick.
        """
        start, goal = _as_joints(start_joints), _as_joints(goal_joints)
        body = body_of(self._robot, self._hand, opening)
        if np.any((goal < body.limits[0]) | (goal > body.limits[1])):
            return None
        if load:
            body = holding(body, load, self._flange_from_tcp)
        for world in (*self._wary, self._world):
            at = partial(Shaft, body, world, at_work=False)
            if crossing := cross(at(start), at(goal), self.home, _MOVE_SAMPLES * (world is self._world)):
                return self._moves(crossing)
        return None

    def route(
        self,
        start_joints: ArrayLike,
        base_from_pick: Transform,
        opening: float,
        base_from_places: Transform,
        load: Load,
    ) -> Route | None:
        """To whichever of the places is the least travel, from `start_joints` and back to them.

        The caller has checked the hand and the load against the cloud and the table for the approach, any
        tipping, the lift, the lowering and the withdrawal. All else is checked here.
        """
        return next(self.routes(start_joints, base_from_pick, opening, base_from_places, load), None)

    def routes(
        self,
        start_joints: ArrayLike,
        base_from_pick: Transform,
        opening: float,
        base_from_places: Transform,
        load: Load,
        end_joints: Sequence[ArrayLike] = (),
    ) -> Iterator[Route]:
        """That route, and then its nearest rivals. Given `end_joints`, each ends at one of those instead."""
        start = _as_joints(start_joints)
        ends = np.array([_as_joints(each) for each in end_joints] or [start])
        empty = body_of(self._robot, self._hand, opening)
        loads = [replace(load, tcp_from_object=flip @ load.tcp_from_object) for flip in _FLIPS]
        loaded = [holding(empty, each, self._flange_from_tcp) for each in loads]
        picks = self._stops(base_from_pick[None], empty, loaded, is_place=False)
        tippings = [self._tipping(each) for each in loads]
        picks = [replace(pick, tipping=tippings[pick.flip]) for pick in picks]
        if not any(pick.is_usable for pick in picks):
            self.refusals["pick"] += 1
            return
        places = self._stops(base_from_places, empty, loaded, is_place=True)
        if not any(self._pairs(start, picks, places, ends)):
            self.refusals["place"] += 1
            return

        at_start = Shaft(empty, self._world, start, at_work=False)

        @cache
        def way_to(pick: Stop, samples: int) -> Crossing | None:
            assert pick.behind
            return cross(at_start, pick.behind, self.home, samples)

        @cache
        def ways_back(place: Stop, samples: int) -> list[Crossing]:
            assert place.behind
            at_ends = (Shaft(empty, place.behind.world, end, at_work=False) for end in ends)
            return [way for at_end in at_ends if (way := cross(place.behind, at_end, self.home, samples))]

        for attempts, samples in _ROUNDS:
            found = False
            for pick, place in islice(self._pairs(start, picks, places, ends), attempts):
                if (
                    (to_pick := way_to(pick, samples))
                    and (backs := ways_back(place, samples))
                    and (transfer := cross(pick.above, place.above, self.home, samples))
                ):
                    assert place.behind
                    found = True
                    for back in backs:
                        yield Route(
                            start=self.move(False, start),
                            to_pick=self._moves(to_pick),
                            approach=self._straight([pick.joints]),
                            lift=self._straight(pick.tipped + transfer.up),
                            transfer=self._by_joints(transfer.across),
                            lower=self._straight(transfer.down),
                            withdraw=self._straight([place.behind.foot]),
                            back=self._moves(back),
                            base_from_pick=base_from_pick @ _FLIPS[pick.flip],
                            base_from_places=base_from_places @ _FLIPS[pick.flip],
                            load=loads[pick.flip],
                            place_index=place.index,
                        )
            if found:
                return
        self.refusals["between"] += 1

    def move(self, straight: bool, joints: Joints) -> Move:
        """Unchecked."""
        return Move(straight, joints.copy(), forward(self._robot.dh, joints) @ self._flange_from_tcp)

    def raised(self, move: Move, height: float) -> Move | None:
        """The same move, to a point straight above its end. Unchecked."""
        base_from_flange = rigid(position=(0, 0, height)) @ move.base_from_tcp @ self._tcp_from_flange
        joints = inverse_near(self._robot.dh, base_from_flange, move.joints)
        return None if joints is None else self.move(move.straight, joints)

    def can_sink(self, route: Route, opening: float, depth: float) -> bool:
        """Whether the arm and the camera keep their distance that far below the route's place too."""
        body = holding(body_of(self._robot, self._hand, opening), route.load, self._flange_from_tcp)
        sunk = self.raised(route.lower[-1], -depth)
        return sunk is not None and is_clear(body, self._world, sunk.joints, Travel.AT_WORK)

    def _tipping(self, load: Load) -> list[Transform]:
        tcps = [load.tcp_from_object @ pose @ invert(load.tcp_from_object) for pose in load.tipping]
        moves = (interpolate(*ends, _TIPPING_STEPS) for ends in pairwise([np.eye(4), *tcps]))
        return [self._flange_from_tcp @ move @ self._tcp_from_flange for move in moves]

    def _stops(
        self, base_from_tcps: Transform, empty: Body, loaded: list[Body], is_place: bool
    ) -> list[Stop]:
        """Every flip, branch and winding in which the arm can be at those poses."""
        base_from_flanges = (base_from_tcps[:, None] @ (_FLIPS @ self._tcp_from_flange)).reshape(-1, 4, 4)
        found = stances(empty, self._world, base_from_flanges, APPROACH, False)
        joints, poses = every_winding(found, empty.limits)
        indices, flips = np.divmod(poses, len(_FLIPS))
        return [
            Stop(each, flip, index, empty, loaded[flip], self._world, is_place)
            for each, flip, index in zip(joints, flips.tolist(), indices.tolist(), strict=True)
        ]

    def _pairs(
        self, start: Joints, picks: list[Stop], places: list[Stop], ends: Joints
    ) -> Iterator[tuple[Stop, Stop]]:
        """The usable ones, least travel first. The hand cannot turn over while it holds the load."""
        at_pick = np.array([pick.joints for pick in picks])[:, None]
        at_place = np.array([place.joints for place in places]).reshape(-1, 6)
        total = (
            effort(start, at_pick) + effort(at_pick, at_place) + effort(at_place, ends[:, None]).min(axis=0)
        )
        for pair in np.argsort(total, axis=None).tolist():
            pick, place = picks[pair // len(places)], places[pair % len(places)]
            if pick.flip == place.flip and pick.is_usable and place.is_usable:
                yield pick, place

    def _moves(self, crossing: Crossing) -> list[Move]:
        return self._straight(crossing.up) + self._by_joints(crossing.across) + self._straight(crossing.down)

    def _straight(self, ends: list[Joints]) -> list[Move]:
        return [self.move(True, joints) for joints in ends]

    def _by_joints(self, ends: list[Joints]) -> list[Move]:
        return [self.move(False, joints) for joints in ends]


def _as_joints(values: ArrayLike) -> Joints:
    joints = np.array(values, dtype=float)
    if joints.shape != (6,) or not np.isfinite(joints).all():
        raise ValueError(f"joints must be six finite numbers, not {joints}")
    return joints
