"""An edge reaches a little beyond its last point, and a finger that comes down on it stops the arm."""

from dataclasses import replace

import numpy as np
from scipy.special import logit

from appliance.clearance import STRAYS, grown, lowest_point, touches_approaching
from appliance.geometry import Array, rigid
from appliance.hand import Hand
from appliance.hse3s.search import Search
from appliance.hse3s.trials import FINGER_ROOMS, Stage, Trials
from appliance.perception.scene import Scene
from appliance.placing import opening_of

_MARGIN = 0.003
_FEW = 6  # points within that margin
_TIGHT, _GRAZING = logit([0.94, 0.78])  # so that a roomy grasp of like value goes first
_WALL, _SHORT = 0.02, 0.005  # a pinch on a wall holds as well if the hand stops that much short


def checked_for_room(hand: Hand, search: Search, trials: Trials) -> Trials:
    """A hand that would pass close by something opens less, or stops short, or else is worth less."""
    scene = search.scene
    are_clear = _are_clear(hand, scene, trials)
    roomy, tight = trials[are_clear], trials[~are_clear]
    for remedy in (_narrower, _shorter):
        if not len(tight):
            return roomy
        remedied = remedy(tight)
        helps = _are_clear(hand, scene, remedied)
        roomy, tight = roomy + remedied[helps], tight[~helps]
    ceiling = np.where(_are_clear(hand, scene, tight, _FEW, over_table=0.0), _TIGHT, _GRAZING)
    return roomy + replace(tight, ceiling=np.minimum(tight.ceiling, ceiling))


def _narrower(trials: Trials) -> Trials:
    return replace(trials, finger_room=np.minimum(trials.finger_room, np.mean(FINGER_ROOMS)))


def _shorter(trials: Trials) -> Trials:
    """Where the hand comes at a rim aslant, a finger's link meets it before the pads are deep."""
    back = np.outer(trials.size("width") < _WALL, (0, 0, -_SHORT))
    return trials.looking_at(trials.pick @ rigid(position=back)).concluding(Stage.GRASP)


def _are_clear(
    hand: Hand, scene: Scene, trials: Trials, spare: int = STRAYS, over_table: float = _MARGIN
) -> Array:
    """With the fingertips as far forward as they come in closing."""
    width, opening = trials.size("width"), opening_of(hand, trials)
    boxes = grown(hand.boxes(opening), _MARGIN)
    boxes[:, : 1 + len(hand.finger), 1, 2] += (hand.advance_at(width) - hand.advance_at(opening))[:, None]
    grazes = touches_approaching(boxes, trials.pick, scene.fine.points, spare)
    return ~grazes & (lowest_point(hand, trials.pick, width) > over_table)
