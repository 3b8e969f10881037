"""Getting from one place to another: straight up as far as is needed, across by joint moves, and down."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil
from typing import NamedTuple

from appliance.motion.body import Body
from appliance.motion.collisions import lowest_on_flange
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
    def rungs(self) -> Joints:
        """The joints at each step up, from the foot."""
        rungs = follow_line(self.body, self.world, self.foot, (0.0, 0.0, 1.0), _MOST_LIFT, self.at_work)
        return rungs if len(rungs) else self.foot[None]

    @cached_property
    def exits(self) -> tuple[int, int, int]:
        """Rungs to leave by: just clear of the objects, with room to turn, and the highest."""
        depth = self.world.top + _HEADROOM - lowest_on_flange(self.body, self.foot)
        clear, highest = max(ceil(depth / STEP), _LEAST_LIFT if self.at_work else 0), len(self.rungs) - 1
        return min(clear, highest), min(max(clear, _LEAST_LIFT) + _TURNING_ROOM, highest), highest

    @cached_property
    def has_exit(self) -> bool:
        """Whether a joint move could start from any of them."""
        if self.at_work and len(self.rungs) <= _LEAST_LIFT:
            return False
        return any(self.is_free_at(rung) for rung in self.exits)

    def is_free_at(self, rung: int) -> bool:
        return joint_move_is_clear(self.body, self.world, self.rungs[rung], self.rungs[rung])


class Crossing(NamedTuple):
    up: list[Joints]  # the end of a straight move, or nothing
    across: list[Joints]  # the ends of joint moves
    down: list[Joints]


def cross(start: Shaft, goal: Shaft, home: Joints, samples: int) -> Crossing | None:
    """The plainest way that is clear. With no `samples`, the search ends with the via points."""
    is_open = partial(joint_move_is_clear, start.body, start.world)
    if not (start.at_work or goal.at_work) and is_open(start.foot, goal.foot):
        return Crossing([], [goal.foot], [])
    for up, down in _rising_exits(start, goal):
        if is_open(start.rungs[up], goal.rungs[down]):
            return _crossing(start, up, [goal.rungs[down]], goal, down)
    if not (start.has_exit and goal.has_exit):
        return None
    up, down = (next(rung for rung in end.exits[::-1] if end.is_free_at(rung)) for end in (start, goal))
    ends = start.rungs[up], goal.rungs[down]
    across = through_via_point(is_open, *ends, home)
    if across is None and samples:
        across = by_sampling(is_open, *ends, start.body.limits, samples)
    return None if across is None else _crossing(start, up, across, goal, down)


def _rising_exits(start: Shaft, goal: Shaft) -> Iterator[tuple[int, int]]:
    """An end that is above the objects already is left as it is at first, which saves a move."""
    sparing = [end.exits if end.exits[0] else (0, 0, 0) for end in (start, goal)]
    yield from dict.fromkeys([*zip(*sparing, strict=True), (start.exits[-1], goal.exits[-1])])


def _crossing(start: Shaft, up: int, across: list[Joints], goal: Shaft, down: int) -> Crossing:
    return Crossing([start.rungs[up]] if up else [], across, [goal.foot] if down else [])
