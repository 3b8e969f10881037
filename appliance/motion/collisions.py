"""Whether the body, at given joints, is clear of itself and of the world."""

from enum import IntEnum
from math import floor

import numpy as np

from appliance.geometry import Array
from appliance.kernels import kernel
from appliance.motion.body import Body, posed
from appliance.motion.kinematics import Joints
from appliance.motion.solids import Solid, Vector, are_apart, dot, extent, solid_at, upright_box
from appliance.motion.world import BLOCK, COLUMN, Skyline, World

# What is kept clear, on top of the solids' own slack.
STRAIGHT_GAP = 0.005
JOINT_GAP = 0.01
SELF_GAP = 0.004  # the forearm passes the wrist at little more than this


class Travel(IntEnum):
    """How the arm is moving, which decides how much room it needs."""

    AT_WORK = 0  # straight, with hand and load let touch table and objects: the planner has judged those
    STRAIGHT = 1
    BY_JOINTS = 2  # fast and sweeping, so with a wider gap, and not over table that was hidden


@kernel
def is_clear(body: Body, world: World, joints: Joints, travel: Travel) -> bool:
    gap = JOINT_GAP if travel == Travel.BY_JOINTS else STRAIGHT_GAP
    skyline = world.seen_or_hidden if travel == Travel.BY_JOINTS else world.seen
    solids = posed(body, joints)
    bounds = np.empty((len(solids), 2, 3))
    for index in range(len(solids) - 1, -1, -1):  # the far end is the likeliest to hit something
        solid = solid_at(solids, index)
        reach = half_bounds(solid)
        for axis in range(3):
            bounds[index, 0, axis] = solid.centre[axis] - reach[axis]
            bounds[index, 1, axis] = solid.centre[axis] + reach[axis]
        if index < body.first_swinging:
            continue
        may_touch = travel == Travel.AT_WORK and index >= body.first_of_hand
        for other in range(world.first_touchable if may_touch else len(world.solids)):
            if not are_apart(solid, solid_at(world.solids, other), gap):
                return False
        if may_touch:
            continue
        if index >= body.first_aloft and _height(solid, world.up, world.level) < gap:
            return False
        near_cloud = bounds[index, 0, 2] - gap < skyline.highest
        if near_cloud and not _is_over(skyline, solid, reach, gap):
            return False
    return _misses_itself(solids, bounds, body.pairs, body.doubt)


@kernel
def lowest_on_flange(body: Body, joints: Joints) -> float:
    """The least z of the camera, the hand and the load."""
    solids = posed(body, joints)
    lowest = np.inf
    for index in range(body.first_of_hand - 1, len(solids)):
        lowest = min(lowest, _height(solid_at(solids, index), (0.0, 0.0, 1.0), 0.0))
    return lowest


@kernel
def half_bounds(solid: Solid) -> Vector:
    return extent(solid, (1.0, 0.0, 0.0)), extent(solid, (0.0, 1.0, 0.0)), extent(solid, (0.0, 0.0, 1.0))


@kernel
def _height(solid: Solid, up: Vector, level: float) -> float:
    return dot(solid.centre, up) - extent(solid, up) - level


@kernel
def _misses_itself(solids: Array, bounds: Array, pairs: Array, doubt: float) -> bool:
    for pair in range(len(pairs)):
        inner, outer = pairs[pair, 0], pairs[pair, 1]
        if outer >= len(solids):
            continue
        between, gap = 0.0, SELF_GAP + doubt * (outer == len(solids) - 1)
        for axis in range(3):
            ahead = bounds[inner, 0, axis] - bounds[outer, 1, axis]
            behind = bounds[outer, 0, axis] - bounds[inner, 1, axis]
            between = max(between, ahead, behind)
        if between < gap and not are_apart(solid_at(solids, inner), solid_at(solids, outer), gap):
            return False
    return True


@kernel
def _is_over(skyline: Skyline, solid: Solid, reach: Vector, gap: float) -> bool:
    corner, columns, blocks = skyline.corner, skyline.columns, skyline.blocks
    bottom = solid.centre[2] - reach[2] - gap
    first_u, last_u = _columns_under(solid.centre[0] - corner[0], reach[0] + gap, columns.shape[0])
    first_v, last_v = _columns_under(solid.centre[1] - corner[1], reach[1] + gap, columns.shape[1])
    for i in range(first_u // BLOCK, last_u // BLOCK + 1):
        for j in range(first_v // BLOCK, last_v // BLOCK + 1):
            if _misses_pillar(solid, gap, corner, i, j, BLOCK * COLUMN, bottom, blocks[i, j]):
                continue
            for u in range(max(i * BLOCK, first_u), min((i + 1) * BLOCK, last_u + 1)):
                for v in range(max(j * BLOCK, first_v), min((j + 1) * BLOCK, last_v + 1)):
                    if not _misses_pillar(solid, gap, corner, u, v, COLUMN, bottom, columns[u, v]):
                        return False
    return True


@kernel
def _columns_under(middle: float, reach: float, count: int) -> tuple[int, int]:
    return max(floor((middle - reach) / COLUMN), 0), min(floor((middle + reach) / COLUMN), count - 1)


@kernel
def _misses_pillar(
    solid: Solid,
    gap: float,
    corner: tuple[float, float],
    u: int,
    v: int,
    side: float,
    low: float,
    high: float,
) -> bool:
    if high <= low:
        return True
    centre = (corner[0] + (u + 0.5) * side, corner[1] + (v + 0.5) * side, (low + high) / 2)
    return are_apart(solid, upright_box(centre, (side / 2, side / 2, (high - low) / 2)), gap)
