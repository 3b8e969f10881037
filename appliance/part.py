"""A fixture's part, whose shape the bundle knows. Its frame is the object's."""

from functools import cache

import numpy as np

from appliance.contacts import contacts_of
from appliance.geometry import Array, Points, Transform, invert, unit
from appliance.hand import Hand
from appliance.hse3s.goal import Seat

_SPACING, _MOST_POINTS = 0.0012, 20_000
_MOST_SKEW = np.radians(25)  # a part that meets the pads more askew may turn either way


def squeezed(hand: Hand, seat: Seat, tcp_from_object: Transform, opening: Array) -> Transform:
    """The part in the closed hand. The pads centre it and turn it flat against them.

    That also takes half of the error out of an estimate of its pose.
    """
    for _ in range(2 if seat.part else 0):
        contacts = contacts_of(hand, *surface_of(seat), tcp_from_object, opening)
        turns = (contacts.skew < _MOST_SKEW)[:, None, None]
        tcp_from_object = np.where(turns, invert(contacts.remedy) @ tcp_from_object, tcp_from_object)
    return tcp_from_object


@cache
def surface_of(seat: Seat) -> tuple[Points, Points]:
    """Points, and their normals."""
    triangles, rng = np.array(seat.part), np.random.default_rng(0)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = np.linalg.norm(normals, axis=1) / 2
    faces = rng.choice(len(areas), min(int(areas.sum() / _SPACING**2), _MOST_POINTS), p=areas / areas.sum())
    points = np.einsum("pc,pcx->px", rng.dirichlet(np.ones(3), len(faces)), triangles[faces])
    return np.ascontiguousarray(points, np.float32), unit(normals[faces]).astype(np.float32)
