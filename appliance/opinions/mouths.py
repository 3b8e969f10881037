"""Which end of a lying mug is its mouth. Where both ends are edge-on to the cameras, few points tell.

Points across an end are a base. Points on the floor of the cylinder are its inside, seen through a mouth.
"""

from dataclasses import replace

import numpy as np

from appliance.geometry import Array, Points, Transform, invert
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Stage, Trials
from appliance.kernels import kernel, transformed
from appliance.opinions.ends import turned_end_for_end

_LYING = 0.8  # the sine of its axis's slope
_END, _DEEPEST = 0.01, 0.04  # around an end, and into a mouth
_RIM = 0.002, 0.016  # from an end: where its radius is measured
_ACROSS, _ROOF, _FLOOR = 0.65, 0.3, -0.65  # as shares of that radius
_MARGIN, _LEAST_POINTS = 0.008, 6
# Log-odds that the networks are right, by the ratio of the points for and against. A fit to 500 estimates.
_STRAYS, _TRUST, _WEIGHT = 3, 1.0, 2.4
_WALL = 0.03  # a narrower grip is on a rim, which the other end does not have


def checked_for_mouths(search: Search, trials: Trials) -> Trials:
    """None is worth more than the chance that its mug is the right way up."""
    lying = np.abs(trials.held[:, 2, 2]) < _LYING
    signs = signs_at_ends(
        search.scene.fine.points, invert(trials.held[lying]), trials.sizes[lying, 1:].copy()
    )
    ceiling, log_odds = trials.ceiling.copy(), trials.log_odds.copy()
    ceiling[lying] = _TRUST + _WEIGHT * np.log((signs[:, 0] + _STRAYS) / (signs[:, 1] + _STRAYS))
    wrong = (ceiling < 0) & (trials.size("width") > _WALL)
    ceiling[wrong] *= -1
    log_odds[:, Stage.HELD] = np.minimum(log_odds[:, Stage.HELD], ceiling)
    trials = replace(trials, ceiling=ceiling, log_odds=log_odds)
    trials = turned_end_for_end(search, trials, wrong, trials.size("height")[wrong])
    return search.keep(trials, trials.ceiling > 0, "way up")


@kernel
def signs_at_ends(points: Points, object_from_table: Transform, sizes: Array) -> Array:
    """For each radius and height: how many points speak for its way up, and how many against."""
    signs = np.zeros((len(sizes), 2))
    for row in range(len(sizes)):
        height = sizes[row, 1]
        along, radii, rises = _about_axis(points, object_from_table[row], sizes[row, 0] + _MARGIN, height)
        for end, inwards in enumerate((along.copy(), height - along)):
            rim = radii[(inwards > _RIM[0]) & (inwards < _RIM[1]) & (rises > _ROOF)]
            if len(rim) >= _LEAST_POINTS:
                shares = radii / np.median(rim)
                on_floor = (rises < _FLOOR) & (shares > _ACROSS) & (shares < 1)
                signs[row, end] += np.sum((inwards < _END) & (shares < _ACROSS))
                signs[row, 1 - end] += np.sum(on_floor & (inwards > 2 * _RIM[0]) & (inwards < _DEEPEST))
    return signs


@kernel
def _about_axis(
    points: Points, object_from_table: Transform, radius: float, height: float
) -> tuple[Array, Array, Array]:
    """Of the points in that cylinder: how far along, how far out, and the sine of their elevation."""
    near, count = np.empty((3, len(points))), 0
    up_x, up_y = object_from_table[0, 2], object_from_table[1, 2]
    for index in range(len(points)):
        x, y, z = transformed(object_from_table, points, index)
        squared = x * x + y * y
        if squared < radius * radius and abs(z - height / 2) < height / 2 + _END:
            near[0, count], near[1, count] = z, np.sqrt(squared)
            near[2, count] = (x * up_x + y * up_y) / np.sqrt(squared * (up_x**2 + up_y**2))
            count += 1
    return near[0, :count], near[1, :count], near[2, :count]
