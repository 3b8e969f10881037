"""Getting from one place to another: straight up as far as is needed, across by joint moves, and down."""

from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil
from typing import NamedTuple

from appliance.motion.body import Body
from appliance.motion.collisions import Travel, is_clear, lowest_on_flange
from appliance.motion.detours import by_sampling, through_via_point
from appliance.motion.kinematics import Joints
from appliance.motion.paths import STEP, follow_line, joint_move_is_clear
from appliance.motion.world import World

_HEADROOM = 0.03  # over the tallest object, before the hand turns
_LEAST_LIFT, _TURNING_ROOM, _MOST_LIFT = 4, 8, 30  # in steps


@dataclass(frozen=True)
class Shaft:
    """The way straight up from some joints. It is explored only if someone needs it."""

    body: Body
    world: World
    foot: Joints
    at_work: bool  # at a pick or a place, which only a straight move may leave

    @cached_property
    def _rungs(self) -> Joints:
        """The joints at each step up, from the foot."""
        travel = Travel.AT_WORK if self.at_work else Travel.STRAIGHT
        return follow_line(self.body, self.world, self.foot, (0.0, 0.0, 1.0), _MOST_LIFT, travel)

    @cached_property
    def exits(self) -> tuple[int, int, int]:
        """Rungs to leave by: just clear of the objects, with room to turn, and the highest.

        An arm that is above the objects already stays where it is, which saves a move.
        """
        depth = self.world.top + _HEADROOM - lowest_on_flange(self.body, self.foot)
        if depth <= 0 and not self.at_work and self._is_roomy(self.foot):
            return 0, 0, 0
        clear, highest = max(ceil(depth / STEP), _LEAST_LIFT), max(len(self._rungs) - 1, 0)
        return min(clear, highest), min(clear + _TURNING_ROOM, highest), highest

    @cached_property
    def best_exit(self) -> int | None:
        """Where a detour starts: the highest exit with room for a joint move, if there is one."""
        if self.at_work and len(self._rungs) <= _LEAST_LIFT:
            return None
        rungs = self.exits[::-1] if self.at_work else (*self.exits[::-1], 0)
        return next((rung for rung in rungs if self._is_roomy(self.joints_at(rung))), None)

    @property
    def has_exit(self) -> bool:
        return (not self.at_work and self._is_roomy(self.foot)) or self.best_exit is not None

    def joints_at(self, rung: int) -> Joints:
        return self._rungs[rung] if rung else self.foot

    def _is_roomy(self, joints: Joints) -> bool:
        return is_clear(self.body, self.world, joints, Travel.BY_JOINTS)


class Crossing(NamedTuple):
    up: list[Joints]  # the end of a straight move, or nothing
    across: list[Joints]  # the ends of joint moves
    down: list[Joints]


def cross(start: Shaft, goal: Shaft, home: Joints, samples: int) -> Crossing | None:
    """The plainest way that is clear. With no `samples`, the search ends with the via points."""
    is_open = partial(joint_move_is_clear, start.body, start.world)
    if not (start.at_work or goal.at_work) and is_open(start.foot, goal.foot):
        return Crossing([], [goal.foot], [])
    if start.best_exit is None or goal.best_exit is None:
        return None
    for up, down in dict.fromkeys(zip(start.exits, goal.exits, strict=True)):
        if is_open(start.joints_at(up), goal.joints_at(down)):
            return _crossing(start, up, [goal.joints_at(down)], goal, down)
    ends = start.joints_at(start.best_exit), goal.joints_at(goal.best_exit)
    across = through_via_point(is_open, *ends, home)
    if across is None and samples:
        across = by_sampling(is_open, *ends, start.body.limits, samples)
    return None if across is None else _crossing(start, start.best_exit, across, goal, goal.best_exit)


def _crossing(start: Shaft, up: int, across: list[Joints], goal: Shaft, down: int) -> Crossing:
    return Crossing([start.joints_at(up)] if up else [], across, [goal.foot] if down else [])
