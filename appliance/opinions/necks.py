"""Whether it has a neck, and at which end. The groove under a jar's lid is narrower than a gaze's pixel."""

import numpy as np

from appliance.geometry import Array, Points, Transform, invert
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Trials
from appliance.kernels import kernel, transformed
from appliance.opinions.ends import turned_end_for_end

_TALLEST = 0.145  # anything taller shows its way up to the networks, and may have a waist
_HEEL, _END = 0.009, 0.34  # a neck is looked for from this far in, to this share of the height
_SLICE, _SLICES_A_RING, _LEAST_POINTS = 0.002, 3, 6
_STEP = 0.00025  # of the radius
_MARGIN, _STRAYS = 0.012, 0.015  # around the estimate, and the share of the points there that are not its own
_HIDDEN_BASE = 0.004  # the points of one that stands begin above the table's noise
_NECK = 0.92  # the most that its radius can be, as a share of the other end's least


def checked_for_necks(search: Search, trials: Trials) -> Trials:
    """A short object gets its narrower end up. What is plainly without a neck may be a can, and is left."""
    lower, upper, tops = ends_of(search.scene.fine.points, invert(trials.held), trials.sizes[:, 1:].copy()).T
    wrong = (lower < _NECK * upper) & (trials.size("height") < _TALLEST)
    kept = wrong | ~(upper >= _NECK * lower)  # an end that does not show is NaN
    return turned_end_for_end(search, search.keep(trials, kept, "no neck"), wrong[kept], tops[wrong])


@kernel
def ends_of(points: Points, object_from_table: Transform, sizes: Array) -> Array:
    """For each radius and height: the least radius near the base, that near the top, and the top's height."""
    ends = np.empty((len(sizes), 3))
    for row, (radius, height) in enumerate(sizes):
        counts = _profile(points, object_from_table[row], radius + _MARGIN / 2, height + 2 * _MARGIN)
        below = counts.sum(axis=1).cumsum()
        first = min(np.searchsorted(below, _STRAYS * below[-1]), int((_MARGIN + _HIDDEN_BASE) / _SLICE))
        last = np.searchsorted(below, (1 - _STRAYS) * below[-1])
        own = counts[first : last + 1]
        ends[row] = _narrowest(own), _narrowest(own[::-1]), (last + 0.5) * _SLICE - _MARGIN
    return ends


@kernel
def _profile(points: Points, object_from_table: Transform, radius: float, length: float) -> Array:
    """[slice along the axis, step from the axis]: how many points."""
    counts = np.zeros((int(length / _SLICE) + 1, int(radius / _STEP) + 1), np.int64)
    for index in range(len(points)):
        x, y, z = transformed(object_from_table, points, index)
        if 0 <= z + _MARGIN < length and x * x + y * y < radius * radius:
            counts[int((z + _MARGIN) / _SLICE), int(np.sqrt(x * x + y * y) / _STEP)] += 1
    return counts


@kernel
def _narrowest(profile: Array) -> float:
    """The least median radius of the rings near its start. NaN if none shows."""
    least = np.nan
    for first in range(round(_HEEL / _SLICE), int(_END * len(profile))):
        within = profile[first : first + _SLICES_A_RING].sum(axis=0).cumsum()
        median = np.searchsorted(within, within[-1] / 2) * _STEP
        if within[-1] >= _LEAST_POINTS and not median >= least:
            least = median
    return least
