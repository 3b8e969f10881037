"""The authors' antipodal test, on the whole surface of an object."""

from typing import NamedTuple

import numpy as np

from appliance.geometry import Array, Points, Transform, invert
from appliance.hand import Hand
from appliance.kernels import kernel, rotated, transform_into
from train_sim.shapes.shape import Thing

_BAND = 0.01  # a contact is this near an extreme of what is between the fingers
_ACROSS = 0.01  # two contacts oppose each other if they are this near, seen along the closing direction
_HOPELESS = np.radians(45)


class Closing(NamedTuple):
    """One row a pose. Middle and width are NaN where nothing is between the fingers."""

    cone: Array  # the half-angle of the narrowest friction cone in which the grasp is antipodal
    middle: Array  # along the closing direction
    width: Array


def close(hand: Hand, thing: Thing, table_from_tcp: Transform) -> Closing:
    tcp_from_object = (invert(table_from_tcp) @ thing.pose).astype(np.float32)
    region = np.array([hand.stroke / 2, *hand.pad.max[1:]], np.float32)
    cosines, low, high = _close(*thing.shape.surface, tcp_from_object, region).T
    return Closing(np.arccos(np.minimum(cosines, 1)), (low + high) / 2, high - low)


@kernel
def _close(points: Points, normals: Points, tcp_from_object: Array, region: Array) -> Array:
    """Rows of the cone's cosine, and the extremes."""
    rows = np.full((len(tcp_from_object), 3), np.nan)
    rows[:, 0] = 0.0
    local = np.empty((3, len(points)), np.float32)
    xs, ys, zs = local[0], local[1], local[2]
    between, contacts = np.empty(len(points) + 1, np.uint32), np.empty((2, len(points), 3))
    half_x, half_y, half_z = region
    for pose in range(len(rows)):
        transform_into(tcp_from_object[pose], points.ravel(), xs, ys, zs)
        count = np.uint64(0)
        for index in range(len(points)):
            between[count] = index
            count += np.uint64(
                (abs(xs[index]) < half_x) & (abs(ys[index]) < half_y) & (abs(zs[index]) < half_z)
            )
        if count == 0:
            continue
        low, high = xs[between[:count]].min(), xs[between[:count]].max()
        left, right = 0, 0
        for index in between[:count]:
            outward = rotated(tcp_from_object[pose], normals, index)[0]
            if xs[index] < low + _BAND and -outward > np.cos(_HOPELESS):
                contacts[0, left] = ys[index], zs[index], -outward
                left += 1
            if xs[index] > high - _BAND and outward > np.cos(_HOPELESS):
                contacts[1, right] = ys[index], zs[index], outward
                right += 1
        rows[pose, 0] = _best_pair(contacts[0, :left], contacts[1, :right])
        rows[pose, 1:] = low, high
    return rows


@kernel
def _best_pair(left: Array, right: Array) -> float:
    """Of opposed contacts, each a row of y, z and cosine: the greatest of the lesser cosines."""
    best = 0.0
    for one in range(len(left)):
        if left[one, 2] > best:
            for other in range(len(right)):
                if (left[one, 0] - right[other, 0]) ** 2 + (left[one, 1] - right[other, 1]) ** 2 < _ACROSS**2:
                    best = max(best, min(left[one, 2], right[other, 2]))
    return best
