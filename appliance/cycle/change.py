"""Whether an object, and the space beside it, are as they were seen before."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from appliance.cycle.look import Look
from appliance.geometry import Points, Transform, invert, transform_points
from appliance.perception.scene import THINNEST_OBJECT
from appliance.perception.voxels import are_near
from appliance.zones import Zone

_BESIDE = 0.016
_MOVED = 0.005
_MOST_COME, _MOST_GONE = 12, 30  # points. The earlier scene has more views, and so more noise.
_LEAST_SEEN_AGAIN = 0.5
_A_SURFACE = 8  # points that near. What the camera smears past an edge is sparser, and new each time.


class Sighting(NamedTuple):
    points: Points  # in the base frame
    looks: Sequence[Look]  # that they came from


def is_unchanged(zone: Zone, before: Sighting, now: Sighting, base_from_table: Transform) -> bool:
    """Whether nothing has come or gone in a zone or beside it, and its object is seen again, if in part."""

    def near(sighting: Sighting, margin: float) -> Sighting:
        on_table = transform_points(invert(base_from_table), sighting.points)
        kept = zone.contains(on_table, base_from_table, margin) & (on_table[:, 2] > THINNEST_OBJECT)
        return sighting._replace(points=sighting.points[kept])

    own, first, second = near(before, 0.0).points, near(before, _BESIDE), near(now, _BESIDE)
    if not len(own) or are_near(own, second.points, _MOVED).mean() < _LEAST_SEEN_AGAIN:
        return False
    return _count_denied(second, by=before) <= _MOST_COME and _count_denied(first, by=now) <= _MOST_GONE


def _count_denied(sighting: Sighting, by: Sighting) -> int:
    """The points that the other saw through. One that it only lacks may be hidden, or lost in a hole."""
    lacking = sighting.points[~are_near(sighting.points, by.points, _MOVED)]
    denied = lacking[np.any([look.free_behind(lacking) > _MOVED for look in by.looks], axis=0)]
    return int(
        np.sum(KDTree(sighting.points).query_ball_point(denied, _MOVED, return_length=True) >= _A_SURFACE)
    )
