"""Whether the hand, moving in a straight line, touches points or the table."""

import numpy as np
from numpy.typing import ArrayLike

from appliance.geometry import Array, Points, Transform, invert
from appliance.hand import APPROACH, Hand
from appliance.hse3s.trials import FINGER_ROOMS
from appliance.kernels import in_parallel, kernel, transform_into

LIFT = 0.3
STRAYS = 2  # points that the hand may pass through: fewer than any real surface has
_SMALLEST_SWEEP = 1e-9
_LEAST_WORK = 400_000  # poses times points, to be worth waking a thread for
_CHUNK = 256  # points that are tested together, in SIMD


def opening_for(hand: Hand, width: ArrayLike, room: ArrayLike = FINGER_ROOMS[0]) -> Array:
    """No wider than needed, so that a finger fits between neighbours or inside a mug."""
    return np.minimum(np.add(width, room), hand.stroke)


def lowest_point(hand: Hand, table_from_tcp: Transform, opening: ArrayLike) -> Array:
    low, high = np.moveaxis(hand.boxes(opening), -2, 0)
    up = table_from_tcp[..., 2, :3, None].copy()
    up[..., 0, :] = -np.abs(up[..., 0, :])  # of the two mirror images, the lower
    corners = low @ np.maximum(up, 0) + high @ np.minimum(up, 0)
    return table_from_tcp[..., 2, 3] + corners.min(axis=(-2, -1))


def touches_approaching(boxes: Array, table_from_tcp: Transform, points: Points, spare: int = 0) -> Array:
    """On the way in, or out again. A pose may touch `spare` points, which noise can leave in mid-air."""
    return touches(boxes - np.array([(0, 0, APPROACH), (0, 0, 0)]), table_from_tcp, points, spare)


def touches_lifting(boxes: Array, table_from_tcp: Transform, points: Points, spare: int = 0) -> Array:
    """On the way straight up, or down."""
    return touches(boxes, table_from_tcp, points, spare, LIFT * table_from_tcp[:, 2, :3])


def touches(
    boxes: Array, table_from_tcp: Transform, points: Points, spare: int = 0, sweeps: Array | None = None
) -> Array:
    """`boxes` are as `Hand.boxes` gives them, for all poses or for each. `sweeps` are in the TCP frame."""
    count = len(table_from_tcp)
    boxes = np.array(np.broadcast_to(boxes, (count, *boxes.shape[-3:])), np.float32, order="C")
    moves = np.zeros((count, 3), np.float32)
    if sweeps is not None:
        moves[:] = np.where(np.abs(sweeps) < _SMALLEST_SWEEP, _SMALLEST_SWEEP, sweeps)
    tcp_from_table = invert(table_from_tcp).astype(np.float32)
    coordinates, touched = np.ascontiguousarray(points, np.float32).ravel(), np.zeros(count, bool)

    def check(share: slice) -> None:
        _touches(boxes[share], tcp_from_table[share], moves[share], coordinates, spare, touched[share])

    in_parallel(check, count, _LEAST_WORK // (len(points) + 1) + 1)
    return touched


def grown(boxes: Array, margin: float) -> Array:
    return boxes + np.array([[-margin], [margin]])


@kernel
def _touches(
    boxes: Array, tcp_from_table: Array, sweeps: Array, coordinates: Array, spare: int, touched: Array
) -> None:
    xs, ys, zs = np.empty(_CHUNK, np.float32), np.empty(_CHUNK, np.float32), np.empty(_CHUNK, np.float32)
    marks, around = np.empty(_CHUNK, np.int32), np.zeros((2, 3), np.float32)
    for pose in range(len(boxes)):
        own, sweep, count = boxes[pose], sweeps[pose], 0
        for axis in range(3):
            around[0, axis] = own[:, 0, axis].min() - abs(sweep[axis])
            around[1, axis] = own[:, 1, axis].max() + abs(sweep[axis])
        for start in range(0, len(coordinates), 3 * _CHUNK):
            chunk = coordinates[start : start + 3 * _CHUNK]
            transform_into(tcp_from_table[pose], chunk, xs, ys, zs)
            marked = marks[: len(chunk) // 3]
            marked[:] = 0
            _mark_inside(around, xs, ys, zs, marked)
            if not marked.sum():
                continue
            marked[:] = 0
            for box in own:
                if sweep[0] == 0:
                    _mark_inside(box, xs, ys, zs, marked)
                else:
                    _mark_swept(box, sweep, np.float32(1), xs, ys, zs, marked)
                    _mark_swept(box, sweep, np.float32(-1), xs, ys, zs, marked)
            count += int(marked.sum())
            if count > spare:
                touched[pose] = True
                break


@kernel
def _mark_inside(box: Array, xs: Array, ys: Array, zs: Array, marks: Array) -> None:
    """The box or its mirror image."""
    (x0, y0, z0), (x1, y1, z1) = box[0], box[1]
    for index in range(len(marks)):
        x, y, z = abs(xs[index]), ys[index], zs[index]
        marks[index] |= (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1) & (z0 <= z) & (z <= z1)


@kernel
def _mark_swept(
    box: Array, sweep: Array, side: np.float32, xs: Array, ys: Array, zs: Array, marks: Array
) -> None:
    """The slab test: whether there is a share of the sweep at which the box holds the point on all axes."""
    (x0, y0, z0), (x1, y1, z1) = box[0], box[1]
    none, whole = np.float32(0), np.float32(1)
    per_x, per_y, per_z = side / sweep[0], whole / sweep[1], whole / sweep[2]
    for index in range(len(marks)):
        x, y, z = side * xs[index], ys[index], zs[index]
        a, b, c = (x - x0) * per_x, (y - y0) * per_y, (z - z0) * per_z
        d, e, f = (x - x1) * per_x, (y - y1) * per_y, (z - z1) * per_z
        enters, leaves = (
            max(none, min(a, d), min(b, e), min(c, f)),
            min(whole, max(a, d), max(b, e), max(c, f)),
        )
        marks[index] |= enters <= leaves
