"""The segmenter's answers: each point votes for its object's centre, and those that agree are an instance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from appliance.geometry import Array, Points
from appliance.kernels import kernel
from appliance.objects.lattice import lattice_of

UNIT = 0.05  # of the lengths that the networks take and give
# The columns of a point's answer. The spread is the vote's likely error. The reach is how far from the centre
# a vote may fall before it is another object's. Both are logarithms.
OFFSET, SPREAD, REACH, SOLID, KINDS = slice(0, 3), 3, 4, 5, slice(6, None)

_LEAST_POINTS = 8
_KINDS_APART = 0.035  # votes for two kinds lie apart, which parts a bottle from its coaster
_REACHES_APART, _SPREADS_APART = 0.7, 1.7  # between two centres, at least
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
    overlap = min(_OVERLAP, float(extents.max()) / 4)
    low, high = along < overlap, along >= -overlap
    lows, highs = votes_of(points[low], segmenter), votes_of(points[high], segmenter)
    votes = np.empty((len(points), lows.shape[1]), np.float32)
    votes[along < 0], votes[along >= 0] = lows[along[low] < 0], highs[along[high] >= 0]
    return votes


def as_votes(answers: Array, origins: Points) -> Array:
    return np.hstack([origins + UNIT * answers[:, OFFSET], answers[:, OFFSET.stop :]])


def instances_of(votes: Array) -> list[Instance]:
    solid = np.flatnonzero(votes[:, SOLID] > 0)
    places = np.hstack([votes[solid, OFFSET], _KINDS_APART * softmax(votes[solid, KINDS], axis=1)])
    spreads, reaches = UNIT * np.exp(np.clip(votes[solid][:, [SPREAD, REACH]], -5, 2)).T.copy()
    modes = _modes(np.column_stack([spreads, reaches, places]).astype(float))
    if not len(modes):
        return []
    distances = cdist(places, modes[:, 2:])
    nearest = np.argmin(distances, axis=1)
    nearest[distances.min(axis=1) > 2.5 * modes[nearest, 1] + 2.5 * spreads] = -1
    groups = [(solid[nearest == number], mode[2:5]) for number, mode in enumerate(modes)]
    return [
        Instance(members, centre, votes[members, KINDS].mean(axis=0))
        for members, centre in groups
        if len(members) >= _LEAST_POINTS
    ]


@kernel
def _modes(votes: Array) -> Array:
    """By mean shift from the surest vote that is still free. Each row is a spread, a reach and a place."""
    modes, count = np.empty_like(votes), 0
    free = np.argsort(votes[:, 0] / votes[:, 1])
    while len(free) >= _LEAST_POINTS:
        mode, near = votes[free[0]], np.zeros(len(free), np.bool_)
        for _ in range(3):
            total, weight = np.zeros_like(mode), 0.0
            for number, index in enumerate(free):
                near[number] = _gap(votes[index], mode) < 0.85 * mode[1]
                if near[number]:
                    weight += votes[index, 0] ** -2
                    for column in range(len(mode)):
                        total[column] += votes[index, column] * votes[index, 0] ** -2
            mode = total / weight
        # Stray votes gather too, but they know that they are unsure, and lie near a true centre.
        is_new = near.sum() >= _LEAST_POINTS
        for other in modes[:count]:
            is_new &= _gap(mode, other) > _REACHES_APART * max(mode[1], other[1]) + _SPREADS_APART * mode[0]
        if is_new:
            modes[count] = mode
            count += 1
        near[0] = True
        free = free[~near]
    return modes[:count]


@kernel
def _gap(one: Array, other: Array) -> float:
    square = 0.0
    for column in range(2, len(one)):
        square += (one[column] - other[column]) ** 2
    return np.sqrt(square)
