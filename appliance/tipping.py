"""A long object that is held by its neck is tipped up on its foot, and only then lifted.

Lifted as it lies, it would droop between the pads by an angle that nothing measures.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from appliance.clearance import STRAYS, touches, touches_lifting
from appliance.geometry import from_pose, interpolate, invert, rigid, unit
from appliance.hand import Hand
from appliance.hse3s.trials import Trials
from appliance.load import Load
from appliance.perception.scene import Scene
from appliance.placing import are_by_neck, in_load, load_of

_LYING = np.sin(np.radians(15))  # of its axis's slope
_ON_TABLE = 0.015  # or on a coaster
_UNTIL = np.radians(15)  # from upright. Any nearer, one that is longer than it seemed would jam on the table.
_SHARES = np.arange(1, 5) / 4  # of that turn, at the ends of the straight moves
_RISE, _LATE_RISE = 0.003, 0.006  # of the foot: for the chords of the arc, and to clear a coaster


def tipped_load(hand: Hand, scene: Scene, trial: Trials) -> Load | None:
    """None if it needs no tipping, or if the hand or the object would touch something on the way."""
    load, pick, held = load_of(trial), trial.pick[0], trial.held[0]
    base, up = held[:3, 3], held[:3, 2]
    if not are_by_neck(trial)[0] or abs(up[2]) > _LYING or base[2] > load.radius + _ON_TABLE:
        return None
    axis = unit(np.cross(up, (0, 0, 1)))
    down = np.cross(up, axis)
    foot = base - down * base[2] / down[2]
    turns = from_pose([(*foot, *(axis * share * (np.arccos(up[2]) - _UNTIL))) for share in _SHARES])
    rises = rigid(position=np.outer(_RISE + _LATE_RISE * _SHARES**4, (0, 0, 1)))
    motions = rises @ turns @ rigid(position=-foot)

    points, boxes, hands = scene.coarse.points, hand.boxes(trial.size("width")[0]), motions @ pick
    others = points[~in_load(load, pick, points) & (points[:, 2] > _ON_TABLE)]
    between = [interpolate(*ends, _SHARES) for ends in pairwise([pick, *hands])]
    if (
        touches(boxes, np.concatenate(between), others, STRAYS).any()
        or touches_lifting(boxes, hands[-1:], others, STRAYS)[0]
        or in_load(load, hands[-1], others).sum() > STRAYS
    ):
        return None
    return replace(load, tipping=tuple(invert(held) @ motions @ held))
