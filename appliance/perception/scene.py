"""A scene: what stands on the table, and where the table itself was seen bare."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import ndimage

from appliance.geometry import Array, Points, Transform, invert, rigid, transform_points
from appliance.kernels import in_parallel, kernel, transformed
from appliance.perception.table import WORKSPACE, Table, table_in_view, table_under
from appliance.perception.voxels import Tiles, thin, tile, without_specks
from appliance.settings import Box

VOXEL = 0.003
COARSE_VOXEL = 0.006
CELL = 0.01  # of the maps of the table
THINNEST_OBJECT = 0.016  # anything lower is a coaster or noise, and no hand could pick it up
SHADOW = 0.03  # so near to an object, it is that object which hides the table
_BORDER = 0.05  # how far the maps reach beyond the workspace, for what overhangs its edge
_SURROUNDINGS = 0.3  # how far beyond the maps a point can be in the way of the arm
_LEAST_SHARE = 40_000  # points, to be worth waking a thread for
_CEILING = 1.0
_LEAST_RELIEF = 0.0015
_LOW = 0.016  # a point nearer the table than this may be the table's


@dataclass(frozen=True)
class Scene:
    """In the table's frame. The world is the frame that the points came in: the base's or the camera's."""

    world_from_table: Transform
    workspace: Box
    fine: Tiles  # everything above the table, in the workspace and around it
    coarse: Tiles
    bare: Array  # [x, y] over the workspace and its border: whether the table's surface was seen in that cell
    table_found: bool
    relief: Array | None = (
        None  # [x, y]: the mean height of the table and of what is too thin to tell from it
    )

    def world_points(self) -> Points:
        """Everything above the table, at the coarse spacing."""
        return transform_points(self.world_from_table, self.coarse.points)

    @cached_property
    def with_relief(self) -> Tiles:
        """The fine points, and more on the bulges of the relief. Those are hints: some are only noise."""
        if self.relief is None:
            return self.fine
        steps = round(CELL / VOXEL)
        heights = ndimage.zoom(self.relief, steps, order=1, mode="nearest", grid_mode=True)
        bulging = heights > _LEAST_RELIEF
        points = np.column_stack([(np.argwhere(bulging) + 0.5) * CELL / steps, heights[bulging]])
        return tile(np.concatenate([self.fine.points, points + _corner(self.workspace)]))

    @cached_property
    def inside(self) -> Points:
        """The coarse points within the workspace."""
        return self.coarse.points[self.workspace.contains(self.coarse.points)]

    @cached_property
    def starts(self) -> Points:
        """The points from which a search for a grasp may start."""
        return self.inside[self.inside[:, 2] > THINNEST_OBJECT]

    @cached_property
    def graspable(self) -> Points:
        """Those, and the points of what sticks out of the workspace."""
        points = self.coarse.points
        return points[self.workspace.over(points, -2 * _BORDER) & (points[:, 2] > THINNEST_OBJECT)]

    @cached_property
    def tops(self) -> Points:
        """The highest point over each cell of the workspace that has any."""
        points = self.inside[np.argsort(-self.inside[:, 2], kind="stable")]
        cells = np.ravel_multi_index(self.cells_under(points), self.bare.shape)
        return points[np.unique(cells, return_index=True)[1]]

    @cached_property
    def covered(self) -> Array:
        """[x, y]: whether anything stands over that cell. The outermost cells answer for all beyond them."""
        covered = np.zeros_like(self.bare)
        covered[self.cells_under(self.coarse.points)] = True
        return covered

    @cached_property
    def room(self) -> Array:
        """[x, y]: the radius of the largest disc there that lies on bare table."""
        # A hole in the depth that is narrower than three cells hides no object.
        seen = ndimage.binary_closing(np.pad(self.bare, 1), np.ones((3, 3)))
        free = seen & ~np.pad(self.covered, 1)
        return (ndimage.distance_transform_edt(free)[1:-1, 1:-1] - 0.5) * CELL

    @cached_property
    def cell_centres(self) -> Array:
        """[x, y, xyz], on the table."""
        cells = np.moveaxis(np.indices((*self.bare.shape, 1)), 0, -1)[:, :, 0]
        return (cells + np.array([0.5, 0.5, 0.0])) * CELL + _corner(self.workspace)

    def with_moved(self, is_own: Array, moved: Points) -> "Scene":
        """As it would be with some of its fine points elsewhere, and bare table where they lay and shaded."""
        left = np.zeros_like(self.bare)
        left[self.cells_under(self.fine.points[is_own])] = True
        bare = self.bare | ndimage.binary_dilation(left, iterations=round(SHADOW / CELL))
        fine = np.concatenate([self.fine.points[~is_own], moved])
        return replace(self, fine=tile(fine), coarse=tile(thin(fine, COARSE_VOXEL)), bare=bare)

    def cells_under(self, points: Points) -> tuple[Array, Array]:
        cells = np.floor((points[:, :2] - _corner(self.workspace)[:2]) / CELL).astype(int)
        x, y = np.clip(cells, 0, np.subtract(self.bare.shape, 1)).T
        return x, y

    def within(self, region: Box | None, points: Points) -> Array:
        """Which points of the table's frame lie in a region of the world. None is everywhere."""
        if region is None:
            return np.ones(len(points), bool)
        return region.contains(transform_points(self.world_from_table, points))

    def cells_in(self, region: Box | None, inset: float = 0.0) -> Array:
        """[x, y]: the cells of the workspace under a region of the world, less `inset` from its edges."""
        centres = self.cell_centres.reshape(-1, 3)
        inside = self.workspace.over(centres, inset)
        if region:
            inside &= region.over(transform_points(self.world_from_table, centres), inset)
        return inside.reshape(self.bare.shape)


def scene_in_base(points: Points, workspace: Box = WORKSPACE) -> Scene:
    """From a cloud in the base frame. The floor of the workspace is about where the table is."""
    on_table = Box(min=(*workspace.min[:2], 0.0), max=(*workspace.max[:2], workspace.size[2]))
    return _scene(points, table_under(points, workspace), rigid(position=(0, 0, workspace.min[2])), on_table)


def scene_in_view(points: Points) -> Scene:
    """From a cloud in the camera's frame, with the workspace around the objects in the middle."""
    x, y, z = WORKSPACE.size
    workspace = Box(min=(-x / 2, -y / 2, 0.0), max=(x / 2, y / 2, z))
    return _scene(points, table_in_view(points), np.eye(4), workspace)


def _scene(points: Points, table: Table | None, nominal: Transform, workspace: Box) -> Scene:
    """Drops the table's own points.

    Those just above it are noise, unless they lie in a raised patch as wide as a coaster.
    """
    world_from_table, roughness = table or Table(nominal, np.inf)
    points = np.ascontiguousarray(points, np.float32)
    table_from_world, corner = invert(world_from_table), _corner(workspace)
    shape = np.ceil((workspace.size[:2] + 2 * _BORDER) / CELL - 1e-6).astype(int)

    def by_shares(scan: Callable[..., Any], *more: object) -> list[Any]:
        return in_parallel(
            lambda share: scan(points[share], table_from_world, corner, *more), len(points), _LEAST_SHARE
        )

    counts, sums = np.sum(by_shares(_low_points_by_cell, *shape), axis=0)
    step = np.clip(1.2 * roughness, 0.0025, 0.004)
    around = np.ones((3, 3))
    raised = ndimage.convolve(sums - step * counts, around) > 0
    raised = ndimage.binary_opening(raised, around) & (sums > 0.5 * step * counts)
    noise = float(np.clip(5 * roughness, 0.004, _LOW))
    floors = np.where(raised, min(roughness, 0.002), noise)
    above = np.concatenate(by_shares(_points_above, floors, noise))
    fine = without_specks(thin(above, VOXEL), 4 * VOXEL, 4)
    bare = (counts > 0) & ~raised
    coarse, relief = thin(fine, COARSE_VOXEL), sums / np.maximum(counts, 1)
    return Scene(world_from_table, workspace, tile(fine), tile(coarse), bare, bool(table), relief)


def _corner(workspace: Box) -> Array:
    return np.subtract(workspace.min, (_BORDER, _BORDER, 0.0))


# NaN fails every comparison in these two, and so is dropped.


@kernel
def _low_points_by_cell(
    points: Points, table_from_world: Transform, corner: Array, rows: int, columns: int
) -> tuple[Array, Array]:
    """How many there are, and the sum of their heights."""
    counts, sums = np.zeros((rows, columns)), np.zeros((rows, columns))
    for index in range(len(points)):
        x, y, z = transformed(table_from_world, points, index)
        u, v = (x - corner[0]) * (1 / CELL), (y - corner[1]) * (1 / CELL)
        if abs(z) < _LOW and 0 <= u < rows and 0 <= v < columns:
            counts[int(u), int(v)] += 1
            sums[int(u), int(v)] += z
    return counts, sums


@kernel
def _points_above(
    points: Points, table_from_world: Transform, corner: Array, floors: Array, outside_floor: float
) -> Points:
    above = np.empty_like(points)
    count = 0
    rows, columns = floors.shape
    margin = _SURROUNDINGS / CELL
    for index in range(len(points)):
        x, y, z = transformed(table_from_world, points, index)
        u, v = (x - corner[0]) * (1 / CELL), (y - corner[1]) * (1 / CELL)
        floor = floors[int(u), int(v)] if 0 <= u < rows and 0 <= v < columns else outside_floor
        if floor < z < _CEILING and -margin < u < rows + margin and -margin < v < columns + margin:
            above[count, 0], above[count, 1], above[count, 2] = x, y, z
            count += 1
    return above[:count]
