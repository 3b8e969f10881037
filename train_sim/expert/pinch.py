"""What happens between the pads when the hand closes on a shape, judged by geometry alone."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from appliance.clearance import grown, touches
from appliance.geometry import Array, Points, Transform, invert, rigid
from appliance.hand import Hand
from appliance.kernels import kernel, transformed
from train_sim.physics import GRIP_FORCE
from train_sim.shapes.shape import Shape

_BAND = 0.0015  # surface this near a pad touches it once the rubber gives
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
    width, offset, slant, y, z, spread = contacts.T
    centre_of_mass = tcp_from_object[:, :3, :3] @ shape.centre_of_mass + tcp_from_object[:, :3, 3]
    lever = np.hypot(centre_of_mass[:, 1] - y, centre_of_mass[:, 2] - z)
    strain = shape.mass * 9.81 * lever / (2 * _FRICTION * GRIP_FORCE * (spread + 0.002))
    depth = hand.pad.max[2] + hand.advance_at(width) - z

    closed = np.isfinite(width)
    blocked = ~closed
    blocked[closed] = touches(
        grown(hand.boxes(width[closed])[:, 1:], -0.0005),
        centred(object_from_tcp, offset)[closed],
        np.zeros((closed.sum(), 3)),
        shape.surface.sparse,
    )
    return Pinch(width, offset, slant, depth, np.abs(y), strain, blocked)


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
    """Rows of width, offset, slant, the contacts' y and z, and their spread."""
    rows = np.full((len(opening), 6), np.nan)
    between = np.empty((len(points), 3))
    which = np.empty(len(points), np.int64)
    for pose in range(len(rows)):
        into_hand = tcp_from_object[pose]
        count, half, front = 0, opening[pose] / 2, pad[1, 2] + advances.max()
        for index in range(len(points)):
            x, y, z = transformed(into_hand, points, index)
            if (abs(y) < pad[1, 1]) & (abs(x) < half) & (pad[0, 2] < z) & (z < front):
                between[count, 0], between[count, 1], between[count, 2], which[count] = x, y, z, index
                count += 1
        # How far the pads reach depends on the width, and the width on how far they reach.
        advance, low, high = advances.max(), 0.0, 0.0
        for _ in range(2):
            low, high, front = np.inf, -np.inf, pad[1, 2] + advance
            for index in range(count):
                if pad[0, 2] + advance < between[index, 2] < front:
                    low, high = min(low, between[index, 0]), max(high, between[index, 0])
            advance = np.interp(high - low, openings, advances)
        if not high > low:
            continue
        slant = spread = 0.0
        centres = np.zeros((2, 2))
        for side in range(2):
            extreme, outward = (low, -1.0) if side == 0 else (high, 1.0)
            touching, squares, nx, ny, nz = 0, 0.0, 0.0, 0.0, 0.0
            for index in range(count):
                x, y, z = between[index, 0], between[index, 1], between[index, 2]
                if abs(x - extreme) > _BAND or z >= front:
                    continue
                a, b, c = transformed(into_hand, normals, which[index])
                a, b, c = a - into_hand[0, 3], b - into_hand[1, 3], c - into_hand[2, 3]
                if a * outward > 0.5:
                    touching, squares, nx, ny, nz = (
                        touching + 1,
                        squares + y * y + z * z,
                        nx + a,
                        ny + b,
                        nz + c,
                    )
                    centres[side, 0] += y
                    centres[side, 1] += z
            centres[side] /= touching
            slant += np.arctan2(np.hypot(ny, nz), nx * outward) / 2 if touching else np.nan
            spread += np.sqrt(max(squares / touching - centres[side, 0] ** 2 - centres[side, 1] ** 2, 0)) / 2
        if np.isfinite(slant):
            middle = (centres[0] + centres[1]) / 2
            rows[pose] = (high - low, (high + low) / 2, slant, middle[0], middle[1], spread)
    return rows
