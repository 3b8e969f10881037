"""What happens between the pads when the hand closes on a shape, judged by geometry alone.

The constants follow a fit to 3,000 attempts in physics on procedural mugs and bottles. Those of play, depth,
taper and blocking are stricter than that fit, because another hand's pads and linkage will differ most there.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from appliance.clearance import grown, touches
from appliance.contacts import contacts_of
from appliance.geometry import Array, Transform, invert, rigid, unit
from appliance.hand import Hand
from train_sim.shapes.shape import Stance, Thing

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
    contacts = contacts_of(hand, *shape.surface, tcp_from_object, opening)
    width, offset, y, z, spread, _, _, taper = contacts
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
    play, skew, remedy = (opening - width) / 2 - np.abs(offset), contacts.skew, contacts.remedy
    return Pinch(width, offset, play, skew, taper, depth, np.abs(y), strain, blocked, remedy, stance.tipping)


def centred(base_from_tcp: Transform, offset: Array) -> Transform:
    return base_from_tcp @ rigid(position=offset[:, None] * (1, 0, 0))
