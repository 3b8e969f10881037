"""A pick or a place on one branch, and the two straight ways out of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from appliance.geometry import Transform
from appliance.hand import APPROACH
from appliance.motion.body import Body
from appliance.motion.collisions import Travel
from appliance.motion.crossing import Shaft
from appliance.motion.kinematics import Joints, forward
from appliance.motion.paths import STEP, follow_line, follow_poses
from appliance.motion.world import World, with_load_left

_BACK = round(APPROACH / STEP)
_FARTHER_BACK = (4, 8, 12)  # in steps, where 10 cm leave the fingers within the load's generous bounds


@dataclass(eq=False)
class Stop:
    """Its checks are made when first asked for: most stops are never looked at."""

    joints: Joints
    flip: int
    index: int  # of the pose, among those offered
    empty: Body
    loaded: Body
    world: World
    is_place: bool
    tipping: Sequence[Transform] = ()  # by move before the lift: the flange at each step, in its frame here

    @cached_property
    def is_usable(self) -> bool:
        return self.behind is not None and len(self.tipped) == len(self.tipping) and self.above.has_exit

    @cached_property
    def tipped(self) -> list[Joints]:
        """After each move of the tipping, for as far as the arm can follow it."""
        here, path = forward(self.empty.dh, self.joints), [self.joints]
        for poses in self.tipping:
            if (joints := follow_poses(self.loaded, self.world, path[-1], here @ poses)) is None:
                break
            path.append(joints)
        return path[1:]

    @cached_property
    def above(self) -> Shaft:
        """For the loaded hand."""
        return Shaft(self.loaded, self.world, [self.joints, *self.tipped][-1], at_work=True)

    @cached_property
    def behind(self) -> Shaft | None:
        """For the empty hand: from where the approach begins, or the withdrawal ends."""
        around = with_load_left(self.world, self.loaded, self.joints) if self.is_place else self.world
        x, y, z = (-forward(self.empty.dh, self.joints)[:3, 2]).tolist()
        most = _BACK + _FARTHER_BACK[-1] * self.is_place
        line = follow_line(self.empty, around, self.joints, (x, y, z), most, Travel.AT_WORK)
        if len(line) <= _BACK:
            return None
        shaft = Shaft(self.empty, around, line[_BACK], at_work=False)
        if shaft.has_exit:
            return shaft
        # Beyond 10 cm the planner has not looked, so the hand is checked too, against all but its load.
        farther = follow_line(
            self.empty, self.world, line[_BACK], (x, y, z), len(line) - 1 - _BACK, Travel.STRAIGHT
        )
        ends = [farther[steps] for steps in _FARTHER_BACK if steps < len(farther)]
        shafts = (Shaft(self.empty, around, end, at_work=False) for end in ends)
        return next((shaft for shaft in shafts if shaft.has_exit), None)
