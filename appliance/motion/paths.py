"""Checks the two ways in which a UR moves, and finds the joints from which a hand can work."""

from math import ceil, sin, sqrt, tau

import numpy as np

from appliance.geometry import Array, Transform, interpolate
from appliance.kernels import kernel
from appliance.motion.body import Body
from appliance.motion.collisions import JOINT_GAP, STRAIGHT_GAP, Travel, half_bounds, is_clear
from appliance.motion.kinematics import (
    BRANCHES,
    Joints,
    branch_of,
    fill_link_frames,
    forward,
    inverse_near,
    solve_branch,
    unwound,
)
from appliance.motion.links import FLANGE
from appliance.motion.solids import Vector, dot, solid_at
from appliance.motion.world import World

# Between two checks the hand travels at most twice the gap that it keeps, so it grazes nothing unnoticed.
STEP = 2 * STRAIGHT_GAP  # along a straight move

# A straight move keeps away from singularities.
_LEAST_WRIST_SINE = 0.12  # 7 degrees from straight
_LEAST_ELBOW_SINE = 0.21  # 12 degrees, or 4.5 mm of reach: an arm as built may be 3 mm short
_MOST_TURN = 15 * STEP  # of any joint in a step. The mover slows down for it: see `turn_per_metre`


@kernel
def joint_move_is_clear(body: Body, world: World, start: Joints, end: Joints) -> bool:
    steps = max(1, ceil(_farthest_travel(body, start, end) / (2 * JOINT_GAP)))
    joints = np.empty(6)
    for offset in (0, 4, 2, 6, 1, 5, 3, 7):  # coarsely first, to fail early
        for step in range(steps - offset, -1, -8):
            for joint in range(6):
                joints[joint] = start[joint] + (end[joint] - start[joint]) * step / steps
            if not is_clear(body, world, joints, Travel.BY_JOINTS):
                return False
    return True


@kernel
def follow_line(
    body: Body, world: World, start: Joints, direction: Vector, steps: int, travel: Travel
) -> Joints:
    """The joints at `start` and after each step that the hand can take without turning, up to `steps`."""
    frames = np.empty((FLANGE + 1, 4, 4))
    fill_link_frames(body.dh, start, frames)
    branch, base_from_flange = branch_of(start, frames), frames[FLANGE]
    path, half_way = np.empty((steps + 1, 6)), np.empty(6)
    previous = start
    for step in range(steps + 1):
        joints = path[step]
        if not solve_branch(body.dh, base_from_flange, branch, joints):
            return path[:step]
        turn = 0.0
        for joint in range(6):
            joints[joint] = unwound(joints[joint], previous[joint])
            if not body.limits[0, joint] <= joints[joint] <= body.limits[1, joint]:
                return path[:step]
            turn = max(turn, abs(joints[joint] - previous[joint]))
            half_way[joint] = (joints[joint] + previous[joint]) / 2
        if turn > _MOST_TURN or _is_singular(joints) or not is_clear(body, world, joints, travel):
            return path[:step]
        if turn > _MOST_TURN / 2 and not is_clear(
            body, world, half_way, travel
        ):  # the elbow outruns the hand
            return path[:step]
        for axis in range(3):
            base_from_flange[axis, 3] += STEP * direction[axis]
        previous = joints
    return path


def follow_poses(body: Body, world: World, start: Joints, base_from_flanges: Transform) -> Joints | None:
    """The joints at the last of them, if the arm is clear at all. They must be no more than a step apart."""
    joints = start
    for pose in base_from_flanges:
        following = inverse_near(body.dh, pose, joints)
        if following is None or np.abs(following - joints).max() > _MOST_TURN / 2:
            return None
        if not len(follow_line(body, world, joints := following, (0.0, 0.0, 0.0), 0, Travel.AT_WORK)):
            return None
    return joints


@kernel
def stances(
    body: Body, world: World, base_from_flanges: Transform, back_off: float, first_only: bool
) -> Joints:
    """(pose, branch, 6): where the arm is clear at that pose and `back_off` behind it, and otherwise NaN.

    Each joint is at the lowest of its values, a whole turn apart, that is within its limits.
    """
    found = np.full((len(base_from_flanges), BRANCHES, 6), np.nan)
    joints, back, backed_off = np.empty(6), np.empty(6), np.empty((4, 4))
    for index in range(len(base_from_flanges)):
        pose = base_from_flanges[index]
        for row in range(4):
            for column in range(4):
                backed_off[row, column] = pose[row, column]
            backed_off[row, 3] -= back_off * pose[row, 2]
        for branch in range(BRANCHES - 1, -1, -1):  # the usual branches come last
            if _stands(body, world, pose, branch, joints) and _stands(body, world, backed_off, branch, back):
                for joint in range(6):
                    found[index, branch, joint] = joints[joint]
                if first_only:
                    break
    return found


@kernel
def _stands(body: Body, world: World, base_from_flange: Transform, branch: int, joints: Joints) -> bool:
    if not solve_branch(body.dh, base_from_flange, branch, joints) or _is_singular(joints):
        return False
    for joint in range(6):
        joints[joint] = unwound(joints[joint], body.limits[0, joint] + tau / 2)
        if joints[joint] > body.limits[1, joint]:
            return False
    return is_clear(body, world, joints, Travel.AT_WORK)


@kernel
def _is_singular(joints: Joints) -> bool:
    return abs(sin(joints[2])) < _LEAST_ELBOW_SINE or abs(sin(joints[4])) < _LEAST_WRIST_SINE


@kernel
def _farthest_travel(body: Body, start: Joints, end: Joints) -> float:
    """No point of the body goes farther: each joint's turn, times the longest lever that it can have."""
    lever = 0.0
    for index in range(len(body.solids)):
        if body.links[index] == FLANGE:
            solid = solid_at(body.solids, index)
            reach = half_bounds(solid)
            lever = max(lever, sqrt(dot(solid.centre, solid.centre)) + sqrt(dot(reach, reach)))
    distance = 0.0
    for joint in range(5, -1, -1):
        lever += abs(body.dh[joint, 2])
        distance += lever * abs(end[joint] - start[joint])
        lever += abs(body.dh[joint, 1])
    return distance


def every_winding(found: Joints, limits: Joints) -> tuple[Joints, Array]:
    """The stances as a list, with each whole turn more that the limits allow, and the pose of each."""
    poses, branches = np.nonzero(np.isfinite(found[..., 0]))
    joints = found[poses, branches]
    for joint in np.flatnonzero((joints + tau <= limits[1]).any(axis=0)):
        again = joints[:, joint] + tau <= limits[1, joint]
        joints = np.concatenate([joints, joints[again] + tau * (np.arange(6) == joint)])
        poses = np.concatenate([poses, poses[again]])
    return joints, poses


def turn_per_metre(dh: Array, start: Joints, base_from_flange: Transform) -> float:
    """The most that any joint turns along a straight move, which bounds the speed that the hand may have."""
    origin = forward(dh, start)
    length = max(float(np.linalg.norm((base_from_flange - origin)[:3, 3])), STEP)
    steps, joints, most = ceil(length / STEP), start, 0.0
    for pose in interpolate(origin, base_from_flange, np.arange(1, steps + 1) / steps):
        if (following := inverse_near(dh, pose, joints)) is None:  # only just beyond the nominal arm's reach
            return _MOST_TURN / STEP
        joints, most = following, max(most, float(np.abs(following - joints).max()))
    return most * steps / length


def effort(start: Joints, end: Joints) -> Array:
    """The cost of a joint move. Its time goes with the joint that turns most; the rest break ties."""
    turns = np.abs(end - start)
    return turns.max(axis=-1) + 0.2 * turns.sum(axis=-1)
