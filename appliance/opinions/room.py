"""An edge reaches a little beyond its last point, and a finger that comes down on it stops the arm."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from appliance.clearance import grown, lowest_point, touches_approaching
from appliance.geometry import Array
from appliance.hand import Hand
from appliance.hse3s.search import Search
from appliance.hse3s.trials import FINGER_ROOMS, Trials
from appliance.perception.scene import Scene
from appliance.placing import opening_of

_MARGIN, _STRAYS = 0.003, 2
_TIGHT = logit(0.955)  # so that a roomy grasp of like value goes first


def checked_for_room(hand: Hand, search: Search, trials: Trials) -> Trials:
    """A hand that would pass close by something opens less if that helps. Otherwise it is worth less."""
    tight = np.flatnonzero(~_have_room(hand, search.scene, trials))
    if not len(tight):
        return trials
    rooms, ceiling = trials.finger_room.copy(), trials.ceiling.copy()
    narrower = np.minimum(rooms[tight], np.mean(FINGER_ROOMS))
    helps = _have_room(hand, search.scene, replace(trials[tight], finger_room=narrower))
    rooms[tight[helps]] = narrower[helps]
    ceiling[tight[~helps]] = np.minimum(ceiling[tight[~helps]], _TIGHT)
    return replace(trials, finger_room=rooms, ceiling=ceiling)


def _have_room(hand: Hand, scene: Scene, trials: Trials) -> Array:
    opening = opening_of(hand, trials)
    grazes = touches_approaching(grown(hand.boxes(opening), _MARGIN), trials.pick, scene.fine.points, _STRAYS)
    return ~grazes & (lowest_point(hand, trials.pick, trials.size("width")) > _MARGIN)
