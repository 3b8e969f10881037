"""A support that leans on something by a few degrees looks level in a gaze, but nothing rests flat on it."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from appliance.geometry import Points
from appliance.hse3s.trials import Trials
from appliance.perception.scene import THINNEST_OBJECT, Scene

_RADIUS, _DEPTH, _NOISE = 0.025, 0.006, 0.002
_FITS, _LEAST_POINTS = 3, 30  # each fit sheds more of the support's sides
_DEGREES, _CHANCES = (4, 6, 9), (0.999, 0.9, 0.6)  # noise alone tilts one top in a hundred by 5


def checked_for_slopes(scene: Scene, trials: Trials) -> Trials:
    """For trials with a spot. None on top of an object is worth more than the chance that it is level."""
    spots, ceiling = trials.spot[:, :3, 3], trials.ceiling.copy()
    waiting = spots[:, 2] > THINNEST_OBJECT
    while waiting.any():
        spot = spots[waiting.argmax()]
        alike = waiting & (np.linalg.norm(spots - spot, axis=1) < 2 * _DEPTH)
        if (slope := _slope(scene.fine.points - spot.astype(np.float32))) > _DEGREES[0]:
            ceiling[alike] = np.minimum(ceiling[alike], logit(np.interp(slope, _DEGREES, _CHANCES)))
        waiting &= ~alike
    return replace(trials, ceiling=ceiling)


def _slope(points: Points) -> float:
    """In degrees, of the surface around the origin. 0 if too little of it shows."""
    points = points[np.abs(points[:, 2]) < _DEPTH]
    x, y, z = points[np.hypot(points[:, 0], points[:, 1]) < _RADIUS].T
    terms, on_top = np.column_stack([x, y, np.ones_like(x)]), np.ones(len(z), bool)
    for _ in range(_FITS):
        if on_top.sum() < _LEAST_POINTS:
            return 0.0
        plane = np.linalg.lstsq(terms[on_top], z[on_top], rcond=None)[0]
        on_top = np.abs(terms @ plane - z) < _NOISE
    return float(np.degrees(np.arctan(np.hypot(*plane[:2]))))
