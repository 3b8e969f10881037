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
_TIGHT, _GRAZING = logit([0.955, 0.8])  # so that a roomy grasp of like value goes first


def checked_for_room(hand: Hand, search: Search, trials: Trials) -> Trials:
    """A hand that would pass close by something opens less if that helps. Otherwise it is worth less."""
    scene, rooms, ceiling = search.scene, trials.finger_room.copy(), trials.ceiling.copy()
    tight = np.flatnonzero(~_are_clear(hand, scene, trials, _MARGIN))
    if not len(tight):
        return trials
    narrower = np.minimum(rooms[tight], np.mean(FINGER_ROOMS))
    helps = _are_clear(hand, scene, replace(trials[tight], finger_room=narrower), _MARGIN)
    rooms[tight[helps]], tight = narrower[helps], tight[~helps]
    caps = np.where(_are_clear(hand, scene, trials[tight], 0.0), _TIGHT, _GRAZING)
    ceiling[tight] = np.minimum(ceiling[tight], caps)
    return replace(trials, finger_room=rooms, ceiling=ceiling)


def _are_clear(hand: Hand, scene: Scene, trials: Trials, margin: float) -> Array:
    """With the fingertips as far forward as they come in closing."""
    width, opening = trials.size("width"), opening_of(hand, trials)
    boxes = grown(hand.boxes(opening), margin)
    boxes[:, : 1 + len(hand.finger), 1, 2] += (hand.advance_at(width) - hand.advance_at(opening))[:, None]
    grazes = touches_approaching(boxes, trials.pick, scene.fine.points, _STRAYS)
    return ~grazes & (lowest_point(hand, trials.pick, width) > margin)
