"""Clouds thinned to one point a voxel, and sorted into tiles so that a kernel can skip most of them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from appliance.geometry import Array, Points
from appliance.kernels import kernel

TILE = 0.036
TILE_RADIUS = TILE * 3**0.5 / 2
_KEY_BITS = 20


class Tiles(NamedTuple):
    points: Points  # float32
    centres: Points  # every point of a tile is within TILE_RADIUS of its centre
    starts: Array  # tile i holds points[starts[i] : starts[i + 1]]


def tile(points: Points) -> Tiles:
    points = np.ascontiguousarray(points, np.float32)
    tile_of_point, count = _number_cells(points, TILE)
    points = points[np.argsort(tile_of_point, kind="stable")]
    starts = np.concatenate([[0], np.cumsum(np.bincount(tile_of_point, minlength=count))])
    centres = (np.floor(points[starts[:-1]].astype(float) / TILE) + 0.5) * TILE
    return Tiles(points, centres.astype(np.float32), starts)


@kernel
def thin(points: Points, voxel: float) -> Points:
    """The mean of the points in each voxel."""
    voxel_of_point, count = _number_cells(points, voxel)
    sums = np.zeros((count, 4))
    for index in range(len(points)):
        for axis in range(3):
            sums[voxel_of_point[index], axis] += points[index, axis]
        sums[voxel_of_point[index], 3] += 1
    return (sums[:, :3] / sums[:, 3:]).astype(np.float32)


@kernel
def without_specks(points: Points, cell: float, least: int) -> Points:
    """Drops points with little company, in two grids so that a surface which clips a cell stays."""
    keep = np.zeros(len(points), np.bool_)
    for shift in (0.0, cell / 2):
        cell_of_point, _ = _number_cells(points + np.float32(shift), cell)
        keep |= np.bincount(cell_of_point)[cell_of_point] >= least
    return points[keep]


@kernel
def _number_cells(points: Points, side: float) -> tuple[Array, int]:
    """Numbers the occupied cells of a grid, through a hash table: time and memory follow the points."""
    bits = int(np.log2(2 * len(points) + 1)) + 1
    slots = np.full(1 << bits, -1, np.int32)
    keys = np.empty(len(points), np.int64)
    numbers = np.empty(len(points), np.int32)
    count = 0
    for index in range(len(points)):
        key = 0
        for axis in range(3):
            key = (key << _KEY_BITS) + int(np.floor(points[index, axis] / side))
        slot = np.int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits))
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], keys[count] = count, key
            count += 1
        numbers[index] = slots[slot]
    return numbers, count


def are_near(points: Points, others: Points, reach: float) -> Array:
    """Which of the points have one of the others within reach."""
    return np.isfinite(KDTree(others, balanced_tree=False).query(points, distance_upper_bound=reach)[0])
