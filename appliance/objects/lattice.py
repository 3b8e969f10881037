"""A cloud as the segmenter sees it: only the voxels that hold points, at four sizes, and how they adjoin."""

from itertools import product
from typing import NamedTuple

import numpy as np

from appliance.geometry import Array, Points
from appliance.kernels import kernel
from appliance.perception.scene import COARSE_VOXEL

SIDE = 2 * COARSE_VOXEL  # of the smallest voxels. Each storey's are twice as large as the last's.
CAPACITIES = (2560, 896, 320, 128)  # the voxels of each storey that the stored network has room for
FEATURES = 12
# The columns of a storey's links. They count from 1, and 0 is for a voxel that is not there.
NEIGHBOURS, CHILDREN, SLOT = slice(0, 27), slice(27, 35), 35  # a slot is one of its parent's eighths

_AROUND = np.array(list(product((-1, 0, 1), repeat=3)))
_EIGHTH = np.array([4, 2, 1])


class Lattice(NamedTuple):
    links: list[Array]  # by storey, a row a voxel
    features: Array  # of the smallest voxels
    slots: Array  # for each point: 8 x its voxel + its eighth of that
    origins: Points  # for each point: the middle of its voxel

    @property
    def fits(self) -> bool:
        return all(len(links) <= most for links, most in zip(self.links, CAPACITIES, strict=True))

    def padded(self) -> tuple[Array, Array]:
        """The stored network's maps and state: one row of each."""
        links = np.concatenate([_padded(*each) for each in zip(self.links, CAPACITIES, strict=True)])
        return links[None], _padded(self.features, CAPACITIES[0])[None]


def lattice_of(points: Points) -> Lattice:
    """Of at least one point, in the table's frame."""
    cells = np.floor(points / np.float32(COARSE_VOXEL)).astype(np.int32)
    origins = ((cells // 2 + 0.5) * SIDE).astype(np.float32)
    storeys: list[Array] = []
    for _ in CAPACITIES:
        parents, cells_above, neighbours = _adjoined(cells // 2)
        slots = 8 * parents + cells % 2 @ _EIGHTH
        links = np.zeros((len(cells_above), SLOT + 1), np.int32)
        links[:, NEIGHBOURS] = neighbours
        if storeys:
            storeys[-1][:, SLOT] = slots + 1
            links[parents, CHILDREN.start + slots % 8] = np.arange(len(cells)) + 1
        else:
            slots_of_points = slots
        storeys.append(links)
        cells = cells_above
    features = _moments(points, origins, slots_of_points // 8, len(storeys[0]))
    return Lattice(storeys, features, slots_of_points, origins)


def labels_at(places: Points, points: Points, labels: Array) -> Array:
    """The label of a point in the same coarse voxel as each place, or -1."""
    if not len(points):
        return np.full(len(places), -1)
    known, asked = (np.floor(each / np.float32(COARSE_VOXEL)).astype(np.int32) for each in (points, places))
    low, high = known.min(axis=0) - 1, known.max(axis=0) + 1
    grid = np.full(high - low + 1, -1, np.int16)
    grid[tuple((known - low).T)] = labels
    return grid[tuple((np.clip(asked, low, high) - low).T)]


def _adjoined(cells: Array) -> tuple[Array, Array, Array]:
    """Which distinct cell each is, those cells, and their neighbours."""
    low = cells.min(axis=0) - 1
    shape = cells.max(axis=0) + 2 - low
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    keys, first, numbers = np.unique((cells - low) @ strides, return_index=True, return_inverse=True)
    grid = np.zeros(np.prod(shape), np.int32)
    grid[keys] = np.arange(len(keys)) + 1
    return numbers, cells[first], grid[keys[:, None] + _AROUND @ strides]


def _padded(rows: Array, count: int) -> Array:
    return np.pad(rows, ((0, count - len(rows)), (0, 0)))


@kernel
def _moments(points: Points, origins: Points, voxels: Array, count: int) -> Array:
    """How many points each voxel has, where in it they lie, and how high it is."""
    features = np.zeros((count, FEATURES), np.float32)
    for index in range(len(points)):
        row = features[voxels[index]]
        x = (points[index, 0] - origins[index, 0]) * (3 / SIDE)
        y = (points[index, 1] - origins[index, 1]) * (3 / SIDE)
        z = (points[index, 2] - origins[index, 2]) * (3 / SIDE)
        height = points[index, 2]
        moments = (1.0, x, y, z, x * x, y * y, z * z, 2 * x * y, 2 * x * z, 2 * y * z, 8 * height)
        for column in range(len(moments)):
            row[column] += moments[column]
        row[11] += 2 * np.exp(-height / SIDE)
    for row in features:
        row[1:] /= row[0]
        row[0] = np.sqrt(row[0]) / 2
    return features
