"""Whether the hand, moving in a straight line, touches points or the table."""

import numpy as np
from numpy.typing import ArrayLike

from appliance.geometry import Array, Points, Transform, invert
from appliance.hand import APPROACH, Hand
from appliance.kernels import in_parallel, kernel, transformed

LIFT = 0.3
_FINGER_ROOM = 0.026  # how much wider than the object the hand opens
_SMALLEST_SWEEP = 1e-9
_LEAST_WORK = 100_000  # poses times points, to be worth waking a thread for


def opening_for(hand: Hand, width: ArrayLike) -> Array:
    """No wider than needed, so that a finger fits between neighbours or inside a mug."""
    return np.minimum(np.asarray(width) + _FINGER_ROOM, hand.stroke)


def lowest_point(hand: Hand, table_from_tcp: Transform, opening: ArrayLike) -> Array:
    boxes = hand.boxes(opening)
    up = table_from_tcp[..., 2, :3].copy()
    up[..., 0] = -np.abs(up[..., 0])  # of the two mirror images, the lower
    return table_from_tcp[..., 2, 3] + (boxes * up[..., None, None, :]).min(axis=-2).sum(axis=-1).min(axis=-1)


def touches_approaching(boxes: Array, table_from_tcp: Transform, points: Points, spare: int = 0) -> Array:
    """On the way in, or out again. A pose may touch `spare` points, which noise can leave in mid-air."""
    return touches(boxes, table_from_tcp, np.tile((0, 0, -APPROACH), (len(table_from_tcp), 1)), points, spare)


def touches_lifting(boxes: Array, table_from_tcp: Transform, points: Points, spare: int = 0) -> Array:
    """On the way straight up, or down."""
    return touches(boxes, table_from_tcp, LIFT * table_from_tcp[:, 2, :3], points, spare)


def touches(boxes: Array, table_from_tcp: Transform, sweeps: Array, points: Points, spare: int = 0) -> Array:
    """`boxes` are as `Hand.boxes` gives them, for all poses or for each. `sweeps` are in the TCP frame."""
    boxes = np.array(np.broadcast_to(boxes, (len(table_from_tcp), *boxes.shape[-3:])), order="C")
    sweeps = np.where(np.abs(sweeps) < _SMALLEST_SWEEP, _SMALLEST_SWEEP, sweeps)
    tcp_from_table, points = invert(table_from_tcp), np.ascontiguousarray(points, np.float32)
    touched = np.zeros(len(boxes), bool)

    def check(share: slice) -> None:
        _touches(boxes[share], tcp_from_table[share], sweeps[share], points, spare, touched[share])

    in_parallel(check, len(boxes), _LEAST_WORK // (len(points) + 1) + 1)
    return touched


def grown(boxes: Array, margin: float) -> Array:
    return boxes + np.array([[-margin], [margin]])


@kernel
def _touches(
    boxes: Array, tcp_from_table: Transform, sweeps: Array, points: Points, spare: int, touched: Array
) -> None:
    for pose in range(len(boxes)):
        own, into_hand = boxes[pose], tcp_from_table[pose]
        sx, sy, sz = sweeps[pose, 0], sweeps[pose, 1], sweeps[pose, 2]
        wide, deep = own[:, 1, 0].max() + abs(sx), own[:, 1, 1].max() + abs(sy)
        back, front = own[:, 0, 2].min() + min(sz, 0), own[:, 1, 2].max() + max(sz, 0)
        count = 0
        for index in range(len(points)):
            x, y, z = transformed(into_hand, points, index)
            if (abs(x) < wide) & (abs(y) < deep) & (back < z) & (z < front):
                count += _swept(own, x, y, z, 1 / sx, 1 / sy, 1 / sz) or _swept(
                    own, -x, y, z, -1 / sx, 1 / sy, 1 / sz
                )
                if count > spare:
                    touched[pose] = True
                    break


@kernel
def _swept(boxes: Array, x: float, y: float, z: float, per_x: float, per_y: float, per_z: float) -> bool:
    """The slab test: whether there is a share of the sweep at which a box holds the point on all axes."""
    for box in range(len(boxes)):
        x0, x1 = (x - boxes[box, 0, 0]) * per_x, (x - boxes[box, 1, 0]) * per_x
        y0, y1 = (y - boxes[box, 0, 1]) * per_y, (y - boxes[box, 1, 1]) * per_y
        z0, z1 = (z - boxes[box, 0, 2]) * per_z, (z - boxes[box, 1, 2]) * per_z
        if max(0.0, min(x0, x1), min(y0, y1), min(z0, z1)) <= min(1.0, max(x0, x1), max(y0, y1), max(z0, z1)):
            return True
    return False
