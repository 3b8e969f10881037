"""One convex shape for everything, and whether two of them are apart.

A solid is a box, grown sideways by a disc about its z, then all round by a ball. With the unused sizes at
zero it is a box, a cylinder or a capsule. Kernels are handed solids as rows of arrays, and work on tuples.
"""

from math import hypot, sqrt
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from appliance.geometry import Array, Transform, aim_z, rigid
from appliance.kernels import kernel

Vector: TypeAlias = tuple[float, float, float]

CENTRE, X, Y, Z, HALF_SIZE, RADII = range(6)  # the rows of a solid as a (6, 3) array
_MOST_PROJECTIONS = 24
_UNTURNED = np.eye(4)


class Solid(NamedTuple):
    centre: Vector
    x: Vector
    y: Vector
    z: Vector
    half_size: Vector
    disc: float
    ball: float


def box(low: ArrayLike, high: ArrayLike, parent_from_box: Transform = _UNTURNED) -> Array:
    return _rows(parent_from_box, np.add(low, high) / 2, np.subtract(high, low) / 2, 0.0, 0.0)


def cylinder(parent_from_foot: Transform, radius: float, height: float) -> Array:
    return _rows(parent_from_foot, (0, 0, height / 2), (0, 0, height / 2), radius, 0.0)


def capsule(start: ArrayLike, end: ArrayLike, radius: float) -> Array:
    axis = np.subtract(end, start)
    half = (0, 0, np.linalg.norm(axis) / 2)
    return _rows(rigid(position=start) @ aim_z(axis), half, half, 0.0, radius)


def _rows(frame: Transform, centre: ArrayLike, half_size: ArrayLike, disc: float, ball: float) -> Array:
    axes = frame[:3, :3]
    return np.array([axes @ np.asarray(centre) + frame[:3, 3], *axes.T, half_size, (disc, ball, 0.0)])


@kernel
def solid_at(solids: Array, index: int) -> Solid:
    return Solid(
        (solids[index, CENTRE, 0], solids[index, CENTRE, 1], solids[index, CENTRE, 2]),
        (solids[index, X, 0], solids[index, X, 1], solids[index, X, 2]),
        (solids[index, Y, 0], solids[index, Y, 1], solids[index, Y, 2]),
        (solids[index, Z, 0], solids[index, Z, 1], solids[index, Z, 2]),
        (solids[index, HALF_SIZE, 0], solids[index, HALF_SIZE, 1], solids[index, HALF_SIZE, 2]),
        solids[index, RADII, 0],
        solids[index, RADII, 1],
    )


@kernel
def upright_box(centre: Vector, half_size: Vector) -> Solid:
    return Solid(centre, (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), half_size, 0.0, 0.0)


@kernel
def extent(solid: Solid, direction: Vector) -> float:
    """How far it reaches from its centre along a unit direction."""
    x, y, z = dot(solid.x, direction), dot(solid.y, direction), dot(solid.z, direction)
    half = solid.half_size
    reach = half[0] * abs(x) + half[1] * abs(y) + half[2] * abs(z) + solid.ball
    return reach + solid.disc * sqrt(x * x + y * y) if solid.disc else reach


@kernel
def are_apart(a: Solid, b: Solid, gap: float) -> bool:
    """True only with proof: a slab of thickness `gap` that fits between them.

    Projecting a point on each in turn closes in on their nearest points, and so on the slab's normal.
    """
    on_a = _nearest_in_core(a, b.centre)
    for _ in range(_MOST_PROJECTIONS):
        on_b = _nearest_in_core(b, on_a)
        across = _minus(on_b, on_a)
        distance = sqrt(dot(across, across))
        if distance <= a.ball + b.ball + gap:
            return False
        normal = (across[0] / distance, across[1] / distance, across[2] / distance)
        if dot(_minus(b.centre, a.centre), normal) - extent(a, normal) - extent(b, normal) >= gap:
            return True
        a, b, on_a = b, a, on_b
    return False


@kernel
def distance_to(solid: Solid, point: Vector) -> float:
    """Zero inside."""
    across = _minus(point, _nearest_in_core(solid, point))
    return max(sqrt(dot(across, across)) - solid.ball, 0.0)


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def _nearest_in_core(solid: Solid, point: Vector) -> Vector:
    """The core is the solid without its ball."""
    offset, half = _minus(point, solid.centre), solid.half_size
    wanted_x, wanted_y = dot(offset, solid.x), dot(offset, solid.y)
    x, y = min(max(wanted_x, -half[0]), half[0]), min(max(wanted_y, -half[1]), half[1])
    z = min(max(dot(offset, solid.z), -half[2]), half[2])
    if solid.disc:
        share = solid.disc / max(hypot(wanted_x - x, wanted_y - y), solid.disc)
        x, y = x + share * (wanted_x - x), y + share * (wanted_y - y)
    return (
        solid.centre[0] + x * solid.x[0] + y * solid.y[0] + z * solid.z[0],
        solid.centre[1] + x * solid.x[1] + y * solid.y[1] + z * solid.z[1],
        solid.centre[2] + x * solid.x[2] + y * solid.y[2] + z * solid.z[2],
    )
