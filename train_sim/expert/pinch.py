"""What happens between the pads when the hand closes on a shape, judged by geometry alone."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from appliance.clearance import grown, touches
from appliance.geometry import Array, Points, Transform, from_pose, invert, rigid
from appliance.hand import Hand
from appliance.kernels import kernel, rotated, transformed
from train_sim.physics import GRIP_FORCE
from train_sim.shapes.shape import Shape

_BAND = 0.0015  # surface this near a pad touches it once the rubber gives
_FACE = 0.006  # surface this near a pad shows how the pad should lie
_WALL = 0.025
_FRICTION = 0.6


class Pinch(NamedTuple):
    """One row a pose. The width is NaN where the pads close on nothing."""

    width: Array
    offset: Array  # of the object from midway between the pads: how far closing drags it
    slant: Array  # of the surfaces to the pads: how far closing turns it
    depth: Array  # of the contacts behind the fingertips
    sideways: Array  # of the contacts from the pads' centre line
    strain: Array  # the most torque that gravity can put about the closing axis, over what friction holds
    blocked: Array  # something other than a pad meets the object first
    remedy: Transform  # the motion of the hand that would centre the object and lay the pads flat on it

    @property
    def soundness(self) -> Array:
        """From 0 to 1: whether the object stays where it was in the hand."""
        margins = (
            (np.radians(14) - self.slant) / np.radians(2),
            (0.007 - np.abs(self.offset)) / 0.0012,
            (self.depth - 0.0035) / 0.001,
            (0.0095 - self.sideways) / 0.001,
            (0.8 - self.strain) / 0.12,
        )
        return np.nan_to_num(np.prod(expit(margins), axis=0)) * ~self.blocked


def pinch(hand: Hand, shape: Shape, object_from_tcp: Transform, opening: Array) -> Pinch:
    tcp_from_object = invert(object_from_tcp)
    pad = np.array([hand.pad.min, hand.pad.max])
    contacts = _contacts(*shape.surface, tcp_from_object, opening, pad, *np.array(hand.advance).T.copy())
    width, offset, slant, y, z, spread, lean_y, lean_z = contacts.T
    centre_of_mass = tcp_from_object[:, :3, :3] @ shape.centre_of_mass + tcp_from_object[:, :3, 3]
    lever = np.hypot(centre_of_mass[:, 1] - y, centre_of_mass[:, 2] - z)
    # A wall is caught at three places, but a body may bulge, and then turns on one point a side.
    patch = np.where(width < _WALL, spread, 0.3 * spread) + 0.002
    strain = shape.mass * 9.81 * lever / (2 * _FRICTION * GRIP_FORCE * patch)
    depth = hand.pad.max[2] + hand.advance_at(width) - z

    closed = np.isfinite(width)
    blocked = ~closed
    blocked[closed] = touches(
        grown(hand.boxes(width[closed])[:, 1:], -0.0005),
        centred(object_from_tcp, offset)[closed],
        np.zeros((closed.sum(), 3)),
        shape.surface.sparse,
    )
    zero = np.zeros_like(z)
    turn = from_pose(np.nan_to_num(np.column_stack([offset, zero, z, zero, -lean_z, lean_y])))
    remedy = turn @ rigid(position=np.column_stack([zero, zero, -z]))
    return Pinch(width, offset, slant, depth, np.abs(y), strain, blocked, remedy)


def centred(object_from_tcp: Transform, offset: Array) -> Transform:
    return object_from_tcp @ rigid(position=offset[:, None] * (1, 0, 0))


@kernel
def _contacts(
    points: Points,
    normals: Points,
    tcp_from_object: Transform,
    opening: Array,
    pad: Array,
    openings: Array,
    advances: Array,
) -> Array:
    """Rows of width, offset, slant, the contacts' y and z, their spread, and the faces' lean in y and z."""
    rows = np.full((len(opening), 8), np.nan)
    between = np.empty((len(points), 6))  # points, with their normals
    for pose in range(len(rows)):
        into_hand = tcp_from_object[pose]
        count, half, front = 0, opening[pose] / 2, pad[1, 2] + advances.max()
        for index in range(len(points)):
            x, y, z = transformed(into_hand, points, index)
            if (abs(y) < pad[1, 1]) & (abs(x) < half) & (pad[0, 2] < z) & (z < front):
                between[count, 0], between[count, 1], between[count, 2] = x, y, z
                between[count, 3], between[count, 4], between[count, 5] = rotated(into_hand, normals, index)
                count += 1
        # How far the pads reach depends on the width, and the width on how far they reach.
        near = between[:count]
        for _ in range(2 if count else 0):
            advance = np.interp(np.ptp(near[:, 0]), openings, advances)
            depths = between[:count, 2] - advance
            near = between[:count][(pad[0, 2] < depths) & (depths < pad[1, 2])]
            if not len(near):
                break
        if not len(near):
            continue
        left, right = _patch(near, -1.0, _BAND), _patch(near, 1.0, _BAND)
        if np.isfinite(left[0] + right[0]):
            low, high = near[:, 0].min(), near[:, 0].max()
            slant = (np.hypot(left[3], left[4]) + np.hypot(right[3], right[4])) / 2
            y, z, spread = (left[:3] + right[:3]) / 2
            lean_y, lean_z = (_patch(near, -1.0, _FACE)[3:] + _patch(near, 1.0, _FACE)[3:]) / 2
            rows[pose] = (high - low, (high + low) / 2, slant, y, z, spread, lean_y, lean_z)
    return rows


@kernel
def _patch(near: Array, outward: float, band: float) -> Array:
    """Of the surface that faces one pad: its middle in y and z, its spread, and its lean in y and z."""
    extreme = (near[:, 0] * outward).max()
    count, y, z, squares, nx, ny, nz = 0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for index in range(len(near)):
        if near[index, 0] * outward > extreme - band and near[index, 3] * outward > 0.5:
            count, y, z = count + 1, y + near[index, 1], z + near[index, 2]
            squares += near[index, 1] ** 2 + near[index, 2] ** 2
            nx, ny, nz = nx + near[index, 3], ny + near[index, 4], nz + near[index, 5]
    y, z = y / count, z / count
    spread = np.sqrt(abs(squares / count - y * y - z * z))
    return np.array([y, z, spread, np.arctan(ny / nx), np.arctan(nz / nx)])
