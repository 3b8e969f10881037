"""Whether what was put down is upright, by what all objects of a kind have in common.

It is geometry alone, so that it does not repeat a mistake of the networks that chose the way up. One look
passes only what is plain: after any miss the cycle takes the second, and asks again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import TypeAlias

import numpy as np

from appliance.config import SearchSettings
from appliance.cycle.look import Look
from appliance.cycle.orders import Miss
from appliance.geometry import Array, Points, Transform, transform_points, unit

_TOP = 0.012  # thick
_LEAST_POINTS = 6  # of a slice

_MOUTH = 0.016  # the radius of a disc that fits well within any rim
_DISC = _MOUTH * np.array([(x, y, 0) for x, y in product(np.linspace(-0.7, 0.7, 7), repeat=2)])
_MOST_IN_MOUTH = 0.05  # of the top's points: edges smear
_LEAST_OPEN = 0.2  # of the disc. The rest may be holes in the depth

_LEVEL, _TILTED = (1.5, 3), (8, 11, 15, 20, 26, 33, 40)  # degrees
_PLAINLY_LEVEL, _LIKELY_LEVEL = 1.05, 0.97  # the points on the best level plane, for each on the best tilted
_FACE_DEPTH, _NOISE, _MOST_POINTS = 0.035, 0.0015, 400

_SLICES = 10
_PLAINLY_NECK, _LEAST_FOOT, _PLAINLY_FOOT = 0.75, 0.6, 0.85  # their widths, as shares of the body's
_END, _RING = 0.38, 0.005  # the share of the height in which a neck is looked for, in rings so thick
_HEEL, _NOISY_TOP = 0.01, 0.0065  # left out of those ends
_LIKELY_NECK = 0.96  # the least radius at the upper end, as a share of that at the lower
_ON_AXIS, _ON_SUPPORT = 0.013, 0.024  # from the planned axis: of the top, and of the body
_MOST_LEAN = np.tan(np.radians(7))


@dataclass(frozen=True)
class Arrival:
    """What is new at the place. The spot's frame is upright, on the support, where the base was to stand."""

    points: Points
    height: float
    cut_off: bool  # whether it may go on above the images
    base_from_spot: Transform
    looks: Sequence[Look]

    @property
    def seen_once(self) -> bool:
        return len(self.looks) < 2

    def top(self, depth: float = _TOP) -> Points:
        return self.points[self.points[:, 2] > self.height - depth]

    def slices(self) -> list[Points]:
        """From the foot up."""
        z, levels = self.points[:, 2], np.linspace(0, self.height, _SLICES + 1)
        return [self.points[(low <= z) & (z < high)] for low, high in pairwise(levels)]


Posture: TypeAlias = Callable[[Arrival], Miss | None]


def postures_of(task: str, search: SearchSettings) -> list[Posture]:
    kinds: tuple[tuple[Sequence[str], list[Posture]], ...] = (
        (search.open_topped, [top_level, mouth_up]),
        (search.narrow_topped, [neck_up, body_plumb]),
        (search.flat_topped, [top_level]),
    )
    return [posture for tasks, postures in kinds if task in tasks for posture in postures]


def top_level(arrival: Arrival) -> Miss | None:
    """A face or a rim. A fit would be led astray by the sides, so planes of every tilt compete for points."""
    top = arrival.top(_FACE_DEPTH)
    top = top[:: 1 + len(top) // _MOST_POINTS]
    needed = _PLAINLY_LEVEL if arrival.seen_once else _LIKELY_LEVEL
    return None if _most_on_a_lid(top, _LEVEL) >= needed * _most_on_a_lid(top, _TILTED) else Miss.NOT_UPRIGHT


def mouth_up(arrival: Arrival) -> Miss | None:
    """A base, a flank and a handle all have points at their own middle. The camera sees down into a rim."""
    rim = arrival.top()
    middle = _middle(rim)
    if np.mean(np.linalg.norm(rim[:, :2] - middle, axis=1) < _MOUTH) > _MOST_IN_MOUTH:
        return Miss.NOT_UPRIGHT
    disc = transform_points(arrival.base_from_spot, _DISC + np.append(middle, arrival.height))
    is_open = any(np.mean(look.free_behind(disc) > _TOP) >= _LEAST_OPEN for look in arrival.looks)
    return None if is_open else Miss.PLACE_NOT_CONFIRMED


def neck_up(arrival: Arrival) -> Miss | None:
    """Its foot is wide, and its top narrow. A jar's lid may be as wide, but has a groove under it."""
    widths = _widths(arrival)
    if max(*widths[:2], _reach_of_foot(arrival)) <= (_PLAINLY_FOOT if arrival.cut_off else _LEAST_FOOT):
        return Miss.NOT_UPRIGHT
    if arrival.cut_off or 0 < widths[-1] < _PLAINLY_NECK:
        return None
    if arrival.seen_once:
        return Miss.PLACE_NOT_CONFIRMED
    end = _END * arrival.height
    upper = _radii(arrival.points, arrival.height - end, arrival.height - _NOISY_TOP)
    lower = _radii(arrival.points, _HEEL, end)
    if upper and lower:
        return None if min(upper) < _LIKELY_NECK * min(lower) else Miss.NOT_UPRIGHT
    return Miss.PLACE_NOT_CONFIRMED if lower else Miss.NOT_UPRIGHT


def body_plumb(arrival: Arrival) -> Miss | None:
    """A top that is off the planned axis may be a neck at one side, so then the body decides."""
    if np.linalg.norm(_middle(arrival.top())) < _ON_AXIS:
        return None
    body = [each for each in arrival.slices()[: _SLICES // 2 + 1] if len(each) >= 2 * _LEAST_POINTS]
    if arrival.seen_once or len(body) < 3:
        return Miss.PLACE_NOT_CONFIRMED
    middles = np.array([(*_middle(each), each[:, 2].mean()) for each in body])
    lower, upper = np.triu_indices(len(body), 1)
    steps = middles[upper] - middles[lower]
    if np.linalg.norm(np.median(steps[:, :2] / steps[:, 2:], axis=0)) > _MOST_LEAN:
        return Miss.NOT_UPRIGHT
    return None if np.linalg.norm(np.median(middles[:, :2], axis=0)) < _ON_SUPPORT else Miss.MISPLACED


def _widths(arrival: Arrival) -> Array:
    """Of each slice, as a share of the widest. They are across the first view, which is all that it shows."""
    x, y, _ = (arrival.looks[0].view.base_from_camera - arrival.base_from_spot)[:3, 3]
    across, slices = unit((-y, x, 0)), arrival.slices()
    widths = np.array([np.ptp(each @ across) if len(each) >= _LEAST_POINTS else 0.0 for each in slices])
    return widths / max(widths.max(), _NOISE)


def _reach_of_foot(arrival: Arrival) -> float:
    """From the axis, as a share of the whole's. A strip of it is enough, where a neighbour hides the rest."""
    radii = np.linalg.norm(arrival.points[:, :2] - _middle(arrival.points), axis=1)
    foot = radii[arrival.points[:, 2] < 2 * arrival.height / _SLICES]
    return float(np.median(foot) / np.percentile(radii, 95)) if len(foot) >= 2 * _LEAST_POINTS else 0.0


def _radii(points: Points, low: float, high: float) -> list[float]:
    """Of thin rings between those heights."""
    radii, z = np.linalg.norm(points[:, :2] - _middle(points), axis=1), points[:, 2]
    rings = (radii[np.abs(z - level) < _RING / 2] for level in np.arange(low + _RING / 2, high, _RING / 2))
    return [float(np.median(ring)) for ring in rings if len(ring) >= 2 * _LEAST_POINTS]


def _middle(points: Points) -> Array:
    """Of their outline from above."""
    return np.percentile(points[:, :2], (2, 98), axis=0).mean(axis=0)


def _most_on_a_lid(points: Points, degrees: Sequence[float]) -> float:
    """Of the planes that rest on the points at those tilts, how many points lie on the best."""
    tilt, heading = (grid.ravel() for grid in np.meshgrid(np.radians(degrees), np.arange(16) * np.pi / 8))
    normals = np.column_stack([np.sin(tilt) * np.cos(heading), np.sin(tilt) * np.sin(heading), np.cos(tilt)])
    heights = normals @ points.T / _NOISE
    heights -= np.percentile(heights, 97, axis=1, keepdims=True)
    return max(
        float(np.exp(-0.5 * (heights + sunk) ** 2).sum(axis=1).max()) for sunk in np.arange(0, 3, 2 / 3)
    )
