"""A move as a UR makes it: along a fixed path, with a trapezoid of speed."""

from math import ceil, sqrt

import numpy as np

from appliance.geometry import Array, Transform, angle_between, interpolate, invert
from appliance.kernels import kernel
from appliance.motion.kinematics import Joints, forward, refine

_KNOT_SPACING = 0.01  # m or rad, along a straight move
_LONGEST_JOINT_STEP = 0.3  # between knots: more is a singularity


class Trajectory:
    """`length`, `speed` and `acceleration` are in the move's own unit. The knots are evenly spaced."""

    def __init__(self, knots: Joints, length: float, speed: float, acceleration: float) -> None:
        self._knots, self._length = knots, max(length, 1e-9)
        self._top_speed, self._acceleration = speed, acceleration
        self._travelled, self._end, self._speed = 0.0, self._length, 0.0

    @property
    def ended(self) -> bool:
        return self._travelled >= self._end

    def advance(self, seconds: float, steps: int) -> Joints:
        """(steps, 6): the joints after each step of so many seconds."""
        travelled = np.empty(steps)
        for step in range(steps):
            can_stop_from = sqrt(2 * self._acceleration * (self._end - self._travelled))
            self._speed = min(self._speed + self._acceleration * seconds, self._top_speed, can_stop_from)
            travelled[step] = self._travelled = min(self._travelled + self._speed * seconds, self._end)
        return _along(self._knots, travelled / self._length)

    def brake(self, deceleration: float) -> None:
        """Stops short, on the path."""
        if (stop := self._travelled + self._speed**2 / (2 * deceleration)) < self._end:
            self._end, self._acceleration, self._top_speed = stop, deceleration, self._speed


@kernel
def _along(knots: Joints, shares: Array) -> Joints:
    path = np.empty((len(shares), 6))
    for step in range(len(shares)):
        position = shares[step] * (len(knots) - 1)
        knot = min(int(position), len(knots) - 2)
        for joint in range(6):
            start = knots[knot, joint]
            path[step, joint] = start + (position - knot) * (knots[knot + 1, joint] - start)
    return path


def joint_move(start: Joints, goal: Joints, speed: float, acceleration: float) -> Trajectory:
    """`movej`: the speed is that of the joint with the farthest to go."""
    return Trajectory(np.array([start, goal]), float(np.abs(goal - start).max()), speed, acceleration)


def straight_move(
    dh: Array, flange_from_tcp: Transform, start: Joints, goal: Transform, speed: float, acceleration: float
) -> Trajectory | None:
    """`movel`. None where the line leaves the arm's reach or passes a singularity."""
    origin = forward(dh, start) @ flange_from_tcp
    length = max(float(np.linalg.norm(goal[:3, 3] - origin[:3, 3])), 0.2 * float(angle_between(origin, goal)))
    fractions = np.linspace(0, 1, ceil(length / _KNOT_SPACING) + 2)[1:]
    knots = [start]
    for base_from_flange in interpolate(origin, goal, fractions) @ invert(flange_from_tcp):
        joints = refine(dh, base_from_flange, 2 * knots[-1] - knots[-2:][0])  # as the last step went
        if joints is None or np.abs(joints - knots[-1]).max() > _LONGEST_JOINT_STEP:
            return None
        knots.append(joints)
    return Trajectory(np.array(knots), length, speed, acceleration)
