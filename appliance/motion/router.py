"""Chooses how the arm carries out a pick and a place: branch, hand flip, place, and every move between."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from appliance.geometry import Array, Transform, invert
from appliance.hand import APPROACH, Hand
from appliance.load import Load
from appliance.motion.body import Body, body_of, holding
from appliance.motion.crossing import Crossing, Shaft, cross
from appliance.motion.kinematics import Joints, forward
from appliance.motion.paths import STEP, every_winding, follow_line, stances, travel
from appliance.motion.route import Move, Route
from appliance.motion.settings import RobotSettings
from appliance.motion.world import World, with_placed, world_of
from appliance.perception.scene import Scene
from appliance.settings import Box

_FLIPS = np.array([np.eye(4), np.diag([-1.0, -1.0, 1.0, 1.0])])  # the hand as asked, and half a turn about z
_MOST_TRANSFERS = 6  # tried for one route, before the best pairs are given to the sampling planner
_MOST_SAMPLED = 2
_ROUTE_SAMPLES = 150  # a route has rivals and a time budget
_MOVE_SAMPLES = 2000  # a single move has neither


@dataclass(frozen=True)
class _Stop:
    """A pick or a place, on one branch."""

    loaded: Shaft  # straight up from it, with the load
    empty: Shaft  # straight up from 10 cm behind it, without


class Router:
    """For one scene, in the base frame. Without a scene the workspace is full up to the clear height."""

    def __init__(self, robot: RobotSettings, hand: Hand, scene: Scene | None, workspace: Box) -> None:
        self._robot, self._hand = robot, hand
        self._world = world_of(robot, scene, workspace)
        self._home = np.array(robot.home)
        self._flange_from_tcp = robot.flange_from_tcp(hand)
        self._tcp_from_flange = invert(self._flange_from_tcp)
        self.refusals: Counter[str] = Counter()  # the routes that failed at "pick", "place" and "between"

    def can_grasp(self, base_from_tcp: Transform) -> Array:
        """For each pose, whether the arm can be there and 10 cm back, with the hand either way round."""
        body = body_of(self._robot, self._hand, 0.0)
        can = np.zeros(len(base_from_tcp), bool)
        for flip in _FLIPS:
            found = stances(
                body, self._world, base_from_tcp[~can] @ (flip @ self._tcp_from_flange), APPROACH, True
            )
            can[~can] = np.isfinite(found[..., 0]).any(axis=1)
        return can

    def move_to(
        self, start_joints: ArrayLike, goal_joints: ArrayLike, opening: float, load: Load | None = None
    ) -> list[Move] | None:
        """The start may be beyond the joint limits, so that an arm left there can unwind."""
        start, goal = np.array(start_joints, dtype=float), np.array(goal_joints, dtype=float)
        body = body_of(self._robot, self._hand, opening)
        if not (np.isfinite(start).all() and np.all((body.limits[0] <= goal) & (goal <= body.limits[1]))):
            return None
        if load:
            body = holding(body, load, self._flange_from_tcp)
        ends = (Shaft(body, self._world, joints, at_work=False) for joints in (start, goal))
        crossing = cross(next(ends), next(ends), self._home, _MOVE_SAMPLES)
        return self._moves(crossing) if crossing else None

    def route(
        self,
        start_joints: ArrayLike,
        base_from_pick: Transform,
        opening: float,
        base_from_places: Transform,
        load: Load,
    ) -> Route | None:
        """To whichever of the places is the least travel, from `start_joints` and back home.

        The caller has checked the hand and the load against the cloud and the table for the approach, the
        lift, the lowering and the withdrawal. All else is checked here.
        """
        start = np.array(start_joints, dtype=float)
        empty = body_of(self._robot, self._hand, opening)
        base_from_picks = base_from_pick @ _FLIPS
        picks, flip_of_pick = self._stances(empty, base_from_picks)
        if not len(picks):
            return self._refuse("pick")
        flips = np.unique(flip_of_pick)
        places, which = self._stances(empty, (base_from_places[:, None] @ _FLIPS[flips]).reshape(-1, 4, 4))
        index_of_place, flip_of_place = which // len(flips), flips[which % len(flips)]
        loads = [replace(load, tcp_from_object=flip @ load.tcp_from_object) for flip in _FLIPS]
        loaded = [holding(empty, each, self._flange_from_tcp) for each in loads]
        at_start, at_home = (Shaft(empty, self._world, end, at_work=False) for end in (start, self._home))

        @cache
        def pick_stop(pick: int) -> _Stop | None:
            return self._stop(picks[pick], loaded[flip_of_pick[pick]], empty, self._world)

        @cache
        def place_stop(place: int) -> _Stop | None:
            after = with_placed(self._world, load, base_from_places[index_of_place[place]])
            return self._stop(places[place], loaded[flip_of_place[place]], empty, after)

        @cache
        def way_in(pick: int, samples: int) -> Crossing | None:
            stop = pick_stop(pick)
            return cross(at_start, stop.empty, self._home, samples) if stop else None

        @cache
        def way_home(place: int, samples: int) -> Crossing | None:
            stop = place_stop(place)
            return (
                cross(stop.empty, replace(at_home, world=stop.empty.world), self._home, samples)
                if stop
                else None
            )

        cost = travel(start, picks)[:, None] + travel(picks[:, None], places) + travel(places, self._home)
        paired = np.nonzero(flip_of_pick[:, None] == flip_of_place)
        pairs = np.transpose(paired)[np.argsort(cost[paired])].tolist()
        for samples, attempts in ((0, _MOST_TRANSFERS), (_ROUTE_SAMPLES, _MOST_SAMPLED)):
            for pick, place in pairs:
                if not ((picking := pick_stop(pick)) and (placing := place_stop(place))):
                    continue
                if (
                    (to_pick := way_in(pick, samples))
                    and (home := way_home(place, samples))
                    and (transfer := cross(picking.loaded, placing.loaded, self._home, samples))
                ):
                    flip, index = flip_of_pick[pick], int(index_of_place[place])
                    return Route(
                        to_pick=self._moves(to_pick),
                        approach=self._straight([picks[pick]]),
                        lift=self._straight(transfer.up),
                        transfer=self._moves(Crossing([], transfer.across, [])),
                        lower=self._straight(transfer.down),
                        withdraw=self._straight([placing.empty.foot]),
                        home=self._moves(home),
                        base_from_pick=base_from_picks[flip],
                        base_from_place=base_from_places[index] @ _FLIPS[flip],
                        load=loads[flip],
                        place_index=index,
                    )
                if not (attempts := attempts - 1):
                    break
        if not any(map(pick_stop, range(len(picks)))):
            return self._refuse("pick")
        return self._refuse("between" if any(pick_stop(a) and place_stop(b) for a, b in pairs) else "place")

    def _stances(self, body: Body, base_from_tcps: Transform) -> tuple[Joints, Array]:
        found = stances(body, self._world, base_from_tcps @ self._tcp_from_flange, APPROACH, False)
        return every_winding(found, body.limits)

    def _stop(self, joints: Joints, loaded: Body, empty: Body, world_when_empty: World) -> _Stop | None:
        """If the hand can leave it both ways: backwards when empty, and upwards when loaded."""
        x, y, z = (-forward(empty.dh, joints)[:3, 2]).tolist()
        steps = round(APPROACH / STEP)
        back = follow_line(empty, world_when_empty, joints, (x, y, z), steps, True)
        if len(back) <= steps:
            return None
        stop = _Stop(
            loaded=Shaft(loaded, self._world, joints, at_work=True),
            empty=Shaft(empty, world_when_empty, back[-1], at_work=False),
        )
        return stop if stop.loaded.has_exit and stop.empty.has_exit else None

    def _moves(self, crossing: Crossing) -> list[Move]:
        across = [self._move(joints, straight=False) for joints in crossing.across]
        return self._straight(crossing.up) + across + self._straight(crossing.down)

    def _straight(self, ends: list[Joints]) -> list[Move]:
        return [self._move(joints, straight=True) for joints in ends]

    def _move(self, joints: Joints, straight: bool) -> Move:
        return Move(straight, joints.copy(), forward(self._robot.dh, joints) @ self._flange_from_tcp)

    def _refuse(self, where: str) -> Route | None:
        self.refusals[where] += 1
        return None
