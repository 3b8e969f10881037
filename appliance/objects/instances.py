"""The segmenter's answers: each point votes for its object's centre, and those that agree are an instance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from appliance.geometry import Array, Points
from appliance.kernels import kernel
from appliance.objects.lattice import lattice_of

UNIT = 0.05  # of the lengths that the networks take and give
# The columns of a point's answer. The spread is the vote's likely error. The reach is how far from the centre
# a vote may fall before it is another object's. Both are logarithms.
OFFSET, SPREAD, REACH, SOLID, KINDS = slice(0, 3), 3, 4, 5, slice(6, None)

_LEAST_POINTS = 8
_OVERLAP = 0.06  # of the halves of a cloud that is too large for the network

Answer = Callable[[Array, Array], Array]  # a network: from maps and states to a row of answers for each


class Instance(NamedTuple):
    members: Array  # indices of its points
    centre: Array
    kinds: Array  # a logit for each


def votes_of(points: Points, segmenter: Answer) -> Array:
    """A row for each point, with the centre itself in place of its offset."""
    lattice = lattice_of(points)
    if lattice.fits:
        links, features = lattice.padded()
        answers = segmenter(links, features).reshape(8 * features.shape[1], -1)
        return as_votes(answers[lattice.slots], lattice.origins)
    extents = np.ptp(points, axis=0)
    along = points[:, np.argmax(extents)] - points[:, np.argmax(extents)].min() - extents.max() / 2
    overlap = min(_OVERLAP, extents.max() / 4)
    low, high = along < overlap, along >= -overlap
    lows, highs = votes_of(points[low], segmenter), votes_of(points[high], segmenter)
    votes = np.empty((len(points), lows.shape[1]), np.float32)
    votes[along < 0], votes[along >= 0] = lows[along[low] < 0], highs[along[high] >= 0]
    return votes


def as_votes(answers: Array, origins: Points) -> Array:
    return np.hstack([origins + UNIT * answers[:, OFFSET], answers[:, OFFSET.stop :]])


def instances_of(votes: Array) -> list[Instance]:
    solid = np.flatnonzero(votes[:, SOLID] > 0)
    places = np.ascontiguousarray(votes[solid, OFFSET])
    spreads, reaches = UNIT * np.exp(np.clip(votes[solid][:, [SPREAD, REACH]], -5, 2)).T.copy()
    modes = _modes(places, spreads, reaches)
    if not len(modes):
        return []
    distances = cdist(places, modes[:, :3])
    nearest = np.argmin(distances, axis=1)
    nearest[distances.min(axis=1) > 2 * modes[nearest, 3] + 2 * spreads] = -1
    groups = [(solid[nearest == number], mode[:3]) for number, mode in enumerate(modes)]
    return [
        Instance(members, centre, votes[members, KINDS].mean(axis=0))
        for members, centre in groups
        if len(members) >= _LEAST_POINTS
    ]


@kernel
def _modes(places: Points, spreads: Array, reaches: Array) -> Array:
    """Rows of a centre and its reach, by mean shift from the surest vote that is still free."""
    modes, count = np.empty((len(places), 4), np.float32), 0
    free = np.arange(len(places))[np.argsort(spreads / reaches)]
    while len(free) >= _LEAST_POINTS:
        x, y, z = places[free[0]]
        reach = reaches[free[0]]
        near = np.zeros(len(free), np.bool_)
        for _ in range(3):
            total = np.zeros(6)
            for number, index in enumerate(free):
                u, v, w = places[index, 0], places[index, 1], places[index, 2]
                near[number] = (u - x) ** 2 + (v - y) ** 2 + (w - z) ** 2 < reach**2
                if near[number]:
                    for column, value in enumerate((u, v, w, reaches[index], spreads[index], np.float32(1))):
                        total[column] += value / spreads[index] ** 2
            x, y, z, reach, spread, _one = (total / total[5]).astype(np.float32)
        gaps = np.sqrt(
            (modes[:count, 0] - x) ** 2 + (modes[:count, 1] - y) ** 2 + (modes[:count, 2] - z) ** 2
        )
        # Stray votes gather too, but they know that they are unsure, and lie near a true centre.
        if near.sum() >= _LEAST_POINTS and np.all(gaps > np.maximum(modes[:count, 3], reach) + 3 * spread):
            modes[count] = x, y, z, reach
            count += 1
        near[0] = True
        free = free[~near]
    return modes[:count]
