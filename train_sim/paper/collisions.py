"""How far the open hand is from touching anything: its boxes against triangles, exactly."""

import numpy as np

from appliance.clearance import lowest_point
from appliance.geometry import Array, Points, Transform, invert, rigid
from appliance.hand import Hand
from appliance.kernels import kernel, transformed
from train_sim.paper.scenes import triangles
from train_sim.shapes.shape import Thing

_FAR = 0.008  # gaps and overlaps are measured up to this
_RETREAT = rigid(position=(0, 0, -0.01))

Vector = tuple[float, float, float]


class Obstacles:
    def __init__(self, hand: Hand, things: list[Thing]) -> None:
        self._hand, self._corners = hand, [triangles(thing).reshape(-1, 3) for thing in things]
        self._centres = np.array([thing.centre for thing in things])
        self._radii = np.array([thing.shape.radius for thing in things])
        low, high = np.moveaxis(hand.boxes(hand.stroke), 1, 0)
        self._middles = np.concatenate([(low + high) / 2, (low + high) / 2 * (-1, 1, 1)])
        self._halves = np.tile((high - low) / 2, (2, 1))

    def freedom(self, table_from_tcp: Transform) -> Array:
        """Whether each hand is free at least after a retreat, and whether it is free as it is."""
        free = self.gaps(table_from_tcp) > 0
        return np.array([free | (self.gaps(table_from_tcp @ _RETREAT) > 0), free])

    def gaps(self, table_from_tcp: Transform) -> Array:
        """To the table or any thing. Negative in a collision."""
        gaps = np.minimum(lowest_point(self._hand, table_from_tcp, self._hand.stroke), _FAR)
        tcp_from_table, around = invert(table_from_tcp), (np.abs(self._middles) + self._halves).max(axis=0)
        for corners, centre, radius in zip(self._corners, self._centres, self._radii, strict=True):
            _narrow(gaps, tcp_from_table, corners, centre[None], around + radius, self._middles, self._halves)
        return np.maximum(gaps, -_FAR)


@kernel
def _narrow(
    gaps: Array,
    tcp_from_table: Transform,
    corners: Points,
    centre: Points,
    reach: Array,
    middles: Points,
    halves: Points,
) -> None:
    """Lowers each gap to that from one mesh."""
    thickness = float((np.abs(middles[:, 1]) + halves[:, 1]).max())
    for pose in range(len(gaps)):
        into_hand, gap = tcp_from_table[pose], gaps[pose]
        x, y, z = transformed(into_hand, centre, 0)
        if max(abs(x) - reach[0], abs(y) - reach[1], abs(z) - reach[2]) > gap:
            continue
        for first in range(0, len(corners), 3):
            if gap < -_FAR:
                break
            a = transformed(into_hand, corners, first)
            b = transformed(into_hand, corners, first + 1)
            c = transformed(into_hand, corners, first + 2)
            if _outside(a[1], b[1], c[1], thickness) < gap:
                for box in range(len(middles)):
                    middle = (middles[box, 0], middles[box, 1], middles[box, 2])
                    half = (halves[box, 0], halves[box, 1], halves[box, 2])
                    gap = min(gap, _gap(_less(a, middle), _less(b, middle), _less(c, middle), half, gap))
        gaps[pose] = gap


@kernel
def _gap(a: Vector, b: Vector, c: Vector, half: Vector, enough: float) -> float:
    """From a triangle to a box about the origin, along the best of the thirteen separating axes."""
    gap = max(
        _outside(a[0], b[0], c[0], half[0]),
        _outside(a[1], b[1], c[1], half[1]),
        _outside(a[2], b[2], c[2], half[2]),
    )
    if gap >= enough:
        return gap
    edges = _less(b, a), _less(c, b), _less(a, c)
    gap = max(gap, _gap_along(_cross(edges[0], edges[1]), a, b, c, half))
    for edge in edges:
        for axis in ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)):
            if gap < enough:
                gap = max(gap, _gap_along(_cross(edge, axis), a, b, c, half))
    return gap


@kernel
def _gap_along(axis: Vector, a: Vector, b: Vector, c: Vector, half: Vector) -> float:
    length = np.sqrt(_dot(axis, axis))
    extent = _dot((abs(axis[0]), abs(axis[1]), abs(axis[2])), half)
    return (
        _outside(_dot(axis, a), _dot(axis, b), _dot(axis, c), extent) / length if length > 1e-12 else -np.inf
    )


@kernel
def _outside(a: float, b: float, c: float, extent: float) -> float:
    """How far three numbers all lie to one side of the interval from -extent to extent."""
    return max(min(a, b, c), -max(a, b, c)) - extent


@kernel
def _less(u: Vector, v: Vector) -> Vector:
    return u[0] - v[0], u[1] - v[1], u[2] - v[2]


@kernel
def _dot(u: Vector, v: Vector) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@kernel
def _cross(u: Vector, v: Vector) -> Vector:
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]
