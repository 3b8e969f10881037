"""Second chances for a sound grasp that the hand or the arm cannot make as it stands.

Two things can change while the pads stay on their contacts: how wide the hand opens, and its pitch about the
closing axis. The networks choose them knowing nothing of the arm, and little of the neighbours.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from appliance.geometry import Array, from_pose, rigid
from appliance.hand import Hand
from appliance.hse3s.trials import FINGER_ROOMS, Stage, Trials

Check = Callable[[Trials], Array]

_FINALISTS = 4  # of a trial's variants, for the slow check
_PITCHES = np.radians([0, 3, -3, 6, -6, 10, -10, 15, -15, 21, -21, 28, -28, 36, -36, 45, -45])
_CONTACT_DEPTH = 0.012  # behind the fingertips, typically


def rescued(hand: Hand, trials: Trials, quick_checks: Sequence[Check], slow_check: Check) -> Trials:
    """Of each trial, the least changed variant that passes all the checks."""
    parents, rooms, pitches = (
        grid.ravel() for grid in np.meshgrid(range(len(trials)), FINGER_ROOMS, _PITCHES, indexing="ij")
    )
    variants = _pitched(hand, replace(trials[parents], finger_room=rooms), pitches)
    for check in quick_checks:
        passed = check(variants)
        variants, parents = variants[passed], parents[passed]
    passed = np.arange(len(parents)) - np.searchsorted(parents, parents) < _FINALISTS
    passed[passed] = slow_check(variants[passed])
    return variants[passed][np.unique(parents[passed], return_index=True)[1]]


def _pitched(hand: Hand, trials: Trials, angles: Array) -> Trials:
    ahead = hand.pad.max[2] + hand.advance_at(trials.size("width")) - _CONTACT_DEPTH
    contacts = ahead[:, None] * (0, 0, 1)
    turns = from_pose(np.column_stack([contacts, angles[:, None] * (1, 0, 0)])) @ rigid(position=-contacts)
    return trials.looking_at(trials.pick @ turns).concluding(Stage.GRASP)
