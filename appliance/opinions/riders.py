"""What lies on an object comes up with it, turns it in the hand, and then falls and may roll to the arm."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from appliance.geometry import Array, Points, Transform, invert, transform_points
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Trials
from appliance.kernels import kernel, transformed
from appliance.placing import LOAD_MARGIN

_CORE = 0.8  # of its radius. What overhangs it by less is only beside it.
_BEYOND_BASE = 0.04  # under something higher, the object may go on unseen, and be twice as long as it seems
_STEP, _HIGHEST = 0.02, 0.2
_POINTS, _CHANCES = (3, 15, 50), (0.9, 0.8, 0.5)  # of the coarse cloud, and of success under so many
_LEANING = 10  # points over any part of it
_SAME_OBJECT = 0.025  # between two estimates of its middle


def checked_for_riders(search: Search, trials: Trials, keep_from_base: float = 0.0) -> Trials:
    """So the top of a heap goes first. A turn in the hand spoils only a load that must be put down.

    Within `keep_from_base` of the base's axis, nothing is lifted if another object so much as leans on it.
    """
    points, frames, sizes = search.scene.coarse.points, invert(trials.held), trials.sizes[:, 1:].copy()
    counts = _points_over(points, frames, sizes, _CORE)
    chances = _CHANCES[0] if search.goal.support == "none" else np.interp(counts, _POINTS, _CHANCES)
    ceiling = np.where(counts < _POINTS[0], np.inf, logit(chances))
    middles = trials.middles
    from_base = np.linalg.norm(transform_points(search.scene.world_from_table, middles)[:, :2], axis=1)
    near, safe = from_base < keep_from_base, np.ones(len(trials), bool)
    # The trials of one object share their counts, or the one that most underrates its radius would get by.
    alike = np.linalg.norm(middles[near, None] - middles[near], axis=2) < _SAME_OBJECT
    leaning = alike @ _points_over(points, frames[near], sizes[near], 1.0) / alike.sum(axis=1)
    safe[near] = (counts[near] < _POINTS[0]) & (leaning < _LEANING)
    return search.keep(replace(trials, ceiling=np.minimum(trials.ceiling, ceiling)), safe, "under another")


@kernel
def _points_over(points: Points, object_from_table: Transform, sizes: Array, core: float) -> Array:
    """For each radius and height: how many points are outside that cylinder, and plumb above its core."""
    counts = np.zeros(len(sizes), np.int64)
    for row, (radius, height) in enumerate(sizes):
        up_x, up_y, up_z = object_from_table[row, :3, 2]
        for index in range(len(points)):
            x, y, z = transformed(object_from_table[row], points, index)
            rise = x * up_x + y * up_y + (z - height / 2) * up_z
            beyond = _BEYOND_BASE * (rise > radius + LOAD_MARGIN)
            is_far = x * x + y * y + (z - height / 2) ** 2 - rise**2 > radius**2 + (height / 2 + beyond) ** 2
            if is_far or _is_within(x, y, z, radius, height, LOAD_MARGIN):
                continue
            for step in range(1, int(_HIGHEST / _STEP)):
                fall = step * _STEP
                along = z - fall * up_z + beyond
                if _is_within(x - fall * up_x, y - fall * up_y, along, core * radius, height + beyond, 0.0):
                    counts[row] += 1
                    break
    return counts


@kernel
def _is_within(x: float, y: float, z: float, radius: float, height: float, margin: float) -> bool:
    return x * x + y * y < (radius + margin) ** 2 and -margin < z < height + margin
