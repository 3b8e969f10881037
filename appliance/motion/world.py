"""Everything that stands still, in the base frame: the table, the obstacles and the cloud."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from appliance.geometry import Array, Points, Transform, rigid
from appliance.kernels import kernel, transformed
from appliance.motion.body import Body, posed
from appliance.motion.kinematics import Joints
from appliance.motion.settings import SHOULDER_SWEEP, RobotSettings
from appliance.motion.solids import CENTRE, HALF_SIZE, Z, box
from appliance.perception.scene import CELL, SHADOW, Scene
from appliance.perception.voxels import without_specks
from appliance.settings import Box

COLUMN = 0.008  # the side of a cell of the height map
BLOCK = 6  # columns to the side of a block, which a check can skip whole
_NOTHING = -1e3
_FLAT, _LYING = 0.02, 0.12  # no arm comes so low, and as tall as an object on its side
_FARTHEST_OUT = 0.12  # of an object whose middle is in the workspace
_SPECK = 0.012, 5  # fewer points in a cube of that side
_OVERHANGS = (0.05, 0.04, 0.03, 0.02, 0.01)  # a UR5 has no views that allow for more
_NARROWEST = np.ones((3, 3), bool)  # in cells: the least patch that an unseen object could stand in


class Skyline(NamedTuple):
    """The cloud as a height map: the space under a seen point is solid."""

    corner: tuple[float, float]
    columns: Array  # [x, y]: the highest point's z
    blocks: Array  # [x, y]: the highest column's
    highest: float


class World(NamedTuple):
    up: tuple[float, float, float]  # the table's normal
    level: float  # and its offset along that. The table is taken to have no edge
    seen: Skyline  # and, up to the clear height, patches without depth that no seen object accounts for
    seen_or_hidden: Skyline  # in the objects' shadows too, something may stand as tall as the rest
    solids: Array
    first_touchable: int  # from it on the solids are, like the table and the cloud, what the hand works on
    top: float  # the z of the tallest thing in the workspace


def world_of(
    robot: RobotSettings, scene: Scene | None, workspace: Box, beside: Points | None = None
) -> World:
    """Without a scene, the workspace is full up to the clear height, and `beside` is what lies around it."""
    floor = workspace.min[2]
    # A box that describes the table itself must not forbid picking from it.
    walls = [box(each.min, each.max) for each in robot.obstacles if each.max[2] > floor]
    tables = [box(each.min, each.max) for each in robot.obstacles if each.max[2] <= floor]
    if scene is None:
        base_from_table = rigid(position=(0, 0, floor))
        hidden = np.empty((0, 3), np.float32)
        seen = hidden if beside is None else (beside - (0, 0, floor)).astype(np.float32)
        top = max(robot.clear_height, floor)
        walls.append(box(workspace.min, (*workspace.max[:2], top)))
        if robot.overhang:
            aside = np.array([robot.overhang, robot.overhang, 0.0])
            walls.append(box(workspace.min - aside, np.append(workspace.max[:2], floor + _LYING) + aside))
    else:
        base_from_table, seen = scene.world_from_table, scene.coarse.points
        tallest = float(scene.inside[:, 2].max(initial=0.0))
        ceiling = max(robot.clear_height - floor, tallest)
        shaded, unexplained = _hidden(scene)
        hidden = np.concatenate([_over(scene, shaded, tallest), _over(scene, unexplained, ceiling)])
        seen = np.concatenate([seen, _over(scene, unexplained, ceiling)])
        top = float(base_from_table[2] @ (*scene.workspace.centre[:2], tallest, 1.0))
    x, y, z = base_from_table[:3, 2].tolist()
    level = float(base_from_table[:3, 2] @ base_from_table[:3, 3])
    solids = np.array(walls + tables).reshape(-1, 6, 3)
    skylines = _skyline(seen, base_from_table), _skyline(np.concatenate([seen, hidden]), base_from_table)
    return World((x, y, z), level, *skylines, solids, len(walls), top)


def wary_worlds(
    robot: RobotSettings,
    workspace: Box,
    beside: Points | None = None,
    overhangs: Iterable[float] = _OVERHANGS,
) -> list[World]:
    """Without a scene, and with more overhang than the robot must allow for. The most comes first."""
    wider = (robot.model_copy(update={"overhang": each}) for each in overhangs if each > robot.overhang)
    return [world_of(each, None, workspace, beside) for each in wider]


def lying_beside(cloud: Points, workspace: Box) -> Points:
    """What of a cloud in the base frame sticks out of the workspace, or has rolled out towards the arm."""
    heights = cloud[:, 2] - workspace.min[2]
    low = cloud.compress((heights > _FLAT) & (heights < _LYING), axis=0)
    near = workspace.over(low, -_FARTHEST_OUT) | (np.hypot(low[:, 0], low[:, 1]) < SHOULDER_SWEEP)
    return without_specks(low[near & ~workspace.over(low)], *_SPECK)


def with_load_left(world: World, loaded: Body, joints: Joints) -> World:
    """Once the hand has let go at those joints."""
    left = posed(loaded, joints)[-1:]
    top = float(left[0, CENTRE, 2] + abs(left[0, Z, 2]) * left[0, HALF_SIZE, 2])
    return world._replace(solids=np.concatenate([world.solids, left]), top=max(world.top, top))


def _hidden(scene: Scene) -> tuple[Array, Array]:
    """The workspace's cells that show neither table nor object: all, and those that are no mere shadow.

    Glass, or something black, leaves a patch of the second kind.
    """
    hidden = (scene.room < 0) & ~scene.covered & scene.cells_in(None)
    shaded = ndimage.binary_dilation(scene.covered, iterations=round(SHADOW / CELL))
    return hidden, ndimage.binary_opening(hidden & ~shaded, _NARROWEST)


def _over(scene: Scene, cells: Array, height: float) -> Points:
    points = scene.cell_centres[cells].astype(np.float32)
    points[:, 2] = height
    return points


@kernel
def _skyline(points: Points, base_from_table: Transform) -> Skyline:
    low_x = low_y = high_x = high_y = 0.0
    for index in range(len(points)):
        x, y, _ = transformed(base_from_table, points, index)
        low_x, low_y, high_x, high_y = min(low_x, x), min(low_y, y), max(high_x, x), max(high_y, y)
    across, along = int((high_x - low_x) / COLUMN) // BLOCK + 1, int((high_y - low_y) / COLUMN) // BLOCK + 1
    blocks, columns = np.full((across, along), _NOTHING), np.full((across * BLOCK, along * BLOCK), _NOTHING)
    highest = _NOTHING
    for index in range(len(points)):
        x, y, z = transformed(base_from_table, points, index)
        u, v = int((x - low_x) / COLUMN), int((y - low_y) / COLUMN)
        columns[u, v] = max(columns[u, v], z)
        blocks[u // BLOCK, v // BLOCK] = max(blocks[u // BLOCK, v // BLOCK], z)
        highest = max(highest, z)
    return Skyline((low_x, low_y), columns, blocks, highest)
