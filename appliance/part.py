"""A fixture's part, whose shape the bundle knows. Its frame is the object's."""

from functools import cache

import numpy as np
from scipy.spatial import KDTree

from appliance.geometry import Array, Points, unit
from appliance.hse3s.goal import Seat

_SPACING, _MOST_POINTS = 0.001, 40_000


class Part:
    def __init__(self, triangles: Array) -> None:
        sides = triangles[:, 1:] - triangles[:, :1]
        normals = np.cross(sides[:, 0], sides[:, 1])
        areas, rng = np.linalg.norm(normals, axis=1) / 2, np.random.default_rng(0)
        count = int(min(areas.sum() / _SPACING**2, _MOST_POINTS))
        faces = rng.choice(len(areas), count, p=areas / areas.sum())
        self.points = np.einsum("pc,pcx->px", rng.dirichlet(np.ones(3), count), triangles[faces])
        self.normals, self._tree = unit(normals[faces]), KDTree(self.points)
        self.height = float(triangles[..., 2].max())

    def distances(self, points: Points) -> Array:
        return self._tree.query(points)[0]


@cache
def part_of(seat: Seat) -> Part | None:
    return Part(np.array(seat.part)) if seat.part else None
