"""What happens between the pads when the hand closes on a shape, judged by geometry alone.

The constants follow a fit to 3,000 attempts in physics on procedural mugs and bottles. Those of play, depth,
taper and blocking are stricter than that fit, because another hand's pads and linkage will differ most there.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from appliance.clearance import grown, touches
from appliance.geometry import Array, Points, Transform, from_pose, invert, rigid, unit
from appliance.hand import Hand
from appliance.kernels import kernel, rotated, transform_into
from train_sim.shapes.shape import Stance, Thing

_BAND = 0.0015  # surface this near a pad touches it once the rubber gives
_FACE = 0.006  # surface this near a pad shows how the pad should lie
_WALL = 0.02
_USUAL_TIPPING = np.radians(20)
_LUCK = 0.25  # the share of things that stay up although they have turned in the hand


class Pinch(NamedTuple):
    """One row a pose. The width is NaN where the pads close on nothing."""

    width: Array
    offset: Array  # of the object from midway between the pads: how far closing drags it
    play: Array  # between the object and the nearer open pad
    skew: Array  # the lean that both faces share: how far closing turns it
    taper: Array  # the lean of each face towards the other, which squeezes it out
    depth: Array  # of the contacts behind the fingertips
    sideways: Array  # of the contacts from the pads' centre line
    strain: Array  # gravity's torque about the closing axis, over what the contacts bear
    blocked: Array  # something other than a pad meets the object first
    remedy: Transform  # the motion of the hand that would centre the object and lay the pads flat on it
    tipping: float

    @property
    def soundness(self) -> Array:
        """The chance that the object stays well enough in the hand to be put down."""
        margins = (
            (np.radians(33) - self.taper) / np.radians(3),
            (self.play - 0.0008) / 0.0007,
            (self.depth - 0.0025) / 0.001,
            (0.01 - self.sideways) / 0.001,
        )
        shifted = (0.45 * self.skew / min(self.tipping, np.radians(40))) ** 2 + (self.offset / 0.012) ** 2
        holds = _LUCK + (1 - _LUCK) / (1 + self.strain**2)
        return np.nan_to_num(np.prod(expit(margins), axis=0) * holds * np.exp(-shifted - 0.5 * self.blocked))


def pinch(hand: Hand, thing: Thing, stance: Stance, base_from_tcp: Transform, opening: Array) -> Pinch:
    """For a thing that is then turned to its `stance`."""
    shape, tcp_from_base = thing.shape, invert(base_from_tcp)
    tcp_from_object = tcp_from_base @ thing.pose
    pad, advance = np.array([hand.pad.min, hand.pad.max]), np.transpose(hand.advance).copy()
    contacts = _contacts(*shape.surface, tcp_from_object.astype(np.float32), opening, pad, *advance)
    width, offset, y, z, spread, skew_y, skew_z, taper = contacts.T
    depth = hand.pad.max[2] + hand.advance_at(width) - z

    centre_of_mass = tcp_from_object[:, :3, :3] @ shape.centre_of_mass + tcp_from_object[:, :3, 3]
    out_y, out_z = centre_of_mass[:, 1] - y, centre_of_mass[:, 2] - z
    before, after = np.array([0.0, 0.0, 1.0]), stance.frame[:3, 2]
    ups = tcp_from_base[:, :3, :3] @ unit([before, before + after + 1e-6, after]).T
    lever = np.abs(out_y[:, None] * ups[:, 2] - out_z[:, None] * ups[:, 1]).max(axis=1)
    lever += 0.1 * np.hypot(out_y, out_z)  # the arm accelerates, in any direction
    # A wall is caught at three places, but a body may bulge, and then turns on one point a side.
    patch = np.where(width < _WALL, 1.85, 0.6) * spread + 0.0004
    borne = 0.82 * np.mean(hand.force) * patch * (stance.tipping / _USUAL_TIPPING) ** 0.75
    strain = shape.usual_mass * 9.81 * lever / borne

    closed = np.isfinite(width)
    blocked = ~closed
    blocked[closed] = touches(
        grown(hand.boxes(width[closed])[:, 1:], -0.0005),
        centred(invert(tcp_from_object[closed]), offset[closed]),
        shape.surface.sparse,
    )
    zero = np.zeros_like(z)
    turn = from_pose(np.nan_to_num(np.column_stack([offset, zero, z, zero, -skew_z, skew_y])))
    remedy = turn @ rigid(position=np.column_stack([zero, zero, -z]))
    play, skew = (opening - width) / 2 - np.abs(offset), np.hypot(skew_y, skew_z)
    return Pinch(width, offset, play, skew, taper, depth, np.abs(y), strain, blocked, remedy, stance.tipping)


def centred(base_from_tcp: Transform, offset: Array) -> Transform:
    return base_from_tcp @ rigid(position=offset[:, None] * (1, 0, 0))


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
    """Rows of width, offset, the contacts' y and z, their spread, the skew in y and z, and the taper."""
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
