"""Where the pads meet a known surface as the hand closes."""

from typing import NamedTuple

import numpy as np

from appliance.geometry import Array, Points, Transform, from_pose, rigid
from appliance.hand import Hand
from appliance.kernels import kernel, rotated, transform_into

_BAND = 0.0015  # surface this near a pad touches it once the rubber gives
_FACE = 0.006  # surface this near a pad shows how the pad should lie


class Contacts(NamedTuple):
    """One row a pose, in the TCP frame. They are NaN where the pads close on nothing."""

    width: Array
    offset: Array  # of the object from midway between the pads
    y: Array
    z: Array
    spread: Array
    skew_y: Array  # the lean that both faces share
    skew_z: Array
    taper: Array  # the lean of each face towards the other

    @property
    def skew(self) -> Array:
        return np.hypot(self.skew_y, self.skew_z)

    @property
    def remedy(self) -> Transform:
        """The motion of the hand that would centre the object and lay the pads flat on it."""
        zero = np.zeros_like(self.z)
        turn = np.column_stack([self.offset, zero, self.z, zero, -self.skew_z, self.skew_y])
        return from_pose(np.nan_to_num(turn)) @ rigid(position=np.column_stack([zero, zero, -self.z]))


def contacts_of(
    hand: Hand, points: Points, normals: Points, tcp_from_object: Transform, opening: Array
) -> Contacts:
    """The surface is in float32."""
    pad, advance = np.array([hand.pad.min, hand.pad.max]), np.transpose(hand.advance).copy()
    return Contacts(*_contacts(points, normals, tcp_from_object.astype(np.float32), opening, pad, *advance).T)


@kernel
def _contacts(
    points: Points,
    normals: Points,
    tcp_from_object: Array,
    opening: Array,
    pad: Array,
    openings: Array,
    advances: Array,
) -> Array:
    rows = np.full((len(opening), 8), np.nan)
    local = np.empty((3, len(points)), np.float32)
    xs, ys, zs = local[0], local[1], local[2]
    between, near = np.empty(len(points) + 1, np.uint32), np.empty((len(points), 6))  # points, and normals
    side, back, front = np.float32(pad[1, 1]), np.float32(pad[0, 2]), np.float32(pad[1, 2] + advances.max())
    for pose in range(len(rows)):
        into_hand, half, count = tcp_from_object[pose], np.float32(opening[pose] / 2), np.uint64(0)
        transform_into(into_hand, points.ravel(), xs, ys, zs)
        for index in range(len(points)):
            between[count] = index
            x, y, z = xs[index], ys[index], zs[index]
            count += np.uint64((abs(x) < half) & (abs(y) < side) & (back < z) & (z < front))
        # How far the pads reach depends on the width, and the width on how far they reach.
        low, high = _extent(xs, zs, between[:count], float(back), float(front))
        for _ in range(2):
            advance = np.interp(high - low, openings, advances)
            low, high = _extent(xs, zs, between[:count], pad[0, 2] + advance, pad[1, 2] + advance)
        kept = 0
        for index in between[:count]:
            x, z = xs[index], zs[index]
            if pad[0, 2] < z - advance < pad[1, 2] and (x < low + _FACE or x > high - _FACE):
                near[kept, 0], near[kept, 1], near[kept, 2] = x, ys[index], z
                near[kept, 3], near[kept, 4], near[kept, 5] = rotated(into_hand, normals, index)
                kept += 1
        left, right = _patch(near[:kept], -1.0, low, _BAND), _patch(near[:kept], 1.0, high, _BAND)
        if np.isfinite(left[0] + right[0]):
            y, z, spread = (left[:3] + right[:3]) / 2
            left, right = _patch(near[:kept], -1.0, low, _FACE), _patch(near[:kept], 1.0, high, _FACE)
            (skew_y, skew_z), (taper_y, taper_z) = (left[3:] + right[3:]) / 2, (left[3:] - right[3:]) / 2
            taper = np.hypot(taper_y, taper_z)
            rows[pose] = (high - low, (high + low) / 2, y, z, spread, skew_y, skew_z, taper)
    return rows


@kernel
def _extent(xs: Array, zs: Array, indices: Array, back: float, front: float) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for index in indices:
        if back < zs[index] < front:
            low, high = min(low, xs[index]), max(high, xs[index])
    return low, high


@kernel
def _patch(near: Array, outward: float, extreme: float, band: float) -> Array:
    """Of the surface that faces one pad: its middle in y and z, its spread, and its lean in y and z."""
    count, y, z, squares, nx, ny, nz = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for index in range(len(near)):
        if (extreme - near[index, 0]) * outward < band and near[index, 3] * outward > 0.5:
            count, y, z = count + 1, y + near[index, 1], z + near[index, 2]
            squares += near[index, 1] ** 2 + near[index, 2] ** 2
            nx, ny, nz = nx + near[index, 3], ny + near[index, 4], nz + near[index, 5]
    y, z = y / count, z / count
    spread = np.sqrt(abs(squares / count - y * y - z * z))
    return np.array([y, z, spread, np.arctan(ny / nx), np.arctan(nz / nx)])
