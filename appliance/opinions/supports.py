"""What a gaze takes for a good support may lean by a few degrees, or be a sliver at an image's edge."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from appliance.geometry import Points
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Trials
from appliance.perception.scene import CELL, THINNEST_OBJECT

_SAME_SPOT = 0.008
_RADIUS, _DEPTH, _NOISE = 0.025, 0.006, 0.002
_FITS, _LEAST_POINTS = 3, 30  # each fit sheds more of the support's sides
_DEGREES, _CHANCES = (4, 6, 9), (0.999, 0.9, 0.6)  # noise alone tilts one top in a hundred by 5
_WIDEST_FOOT, _LEAST_SEEN = 0.03, 0.6


def checked_for_supports(search: Search, trials: Trials) -> Trials:
    """For trials with a spot on an object. A thick one may lean, and a thin one may be the table's noise."""
    scene, spots, ceiling = search.scene, trials.spot[:, :3, 3], trials.ceiling.copy()
    waiting, seen = np.ones((2, len(trials)), bool)
    while waiting.any():
        spot = spots[row := waiting.argmax()].astype(np.float32)
        alike = waiting & (np.linalg.norm(spots - spot, axis=1) < _SAME_SPOT)
        if spot[2] < THINNEST_OBJECT:
            foot = min(trials.size("radius")[row], _WIDEST_FOOT)
            seen[alike] = len(_around(scene.tops - spot, foot)) * CELL**2 >= _LEAST_SEEN * np.pi * foot**2
        elif (slope := _slope(_around(scene.fine.points - spot, _RADIUS))) > _DEGREES[0]:
            ceiling[alike] = np.minimum(ceiling[alike], logit(np.interp(slope, _DEGREES, _CHANCES)))
        waiting &= ~alike
    return search.keep(replace(trials, ceiling=ceiling), seen, "support not seen")


def _around(points: Points, radius: float) -> Points:
    """Those that are about level with the origin, and so near it."""
    points = points[np.abs(points[:, 2]) < _DEPTH]
    return points[np.hypot(points[:, 0], points[:, 1]) < radius]


def _slope(points: Points) -> float:
    """In degrees. 0 if they are too few."""
    x, y, z = points.T
    terms, on_top = np.column_stack([x, y, np.ones_like(x)]), np.ones(len(z), bool)
    for _ in range(_FITS):
        if on_top.sum() < _LEAST_POINTS:
            return 0.0
        plane = np.linalg.lstsq(terms[on_top], z[on_top], rcond=None)[0]
        on_top = np.abs(terms @ plane - z) < _NOISE
    return float(np.degrees(np.arctan(np.hypot(*plane[:2]))))
