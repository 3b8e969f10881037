"""The authors' conditions. Each pair is what is required, and what earns partial credit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from appliance.geometry import Array


class GraspRules(NamedTuple):
    cone: Array = np.radians([30, 15])
    approach: Array | None = None  # its angle from down
    own_down: bool = False  # down is the object's own


class PlaceRules(NamedTuple):
    grasp: GraspRules
    support: str | None  # the kind of thing to stand on, if not the table
    tilt: Array
    least_gap: tuple[float, float]
    most_gap: tuple[float, float]
    lift: float  # an object that collides may be raised so far: straight up, or on a table along its own axis
    centred: bool  # whether closing moves the object to the middle of the hand
    in_hand: tuple[float, float, float]  # the sides of the gaze at what was grasped


GRASP_ONLY = GraspRules()
_FROM_ITS_TOP = GraspRules(approach=np.radians([130, 110]), own_down=True)
PICK_AND_PLACE = {
    "block": PlaceRules(
        grasp=GraspRules(cone=np.radians([20, 10]), approach=np.radians([65, 45])),
        support="block",
        tilt=np.radians([30, 15]),
        least_gap=(-np.inf, -np.inf),
        most_gap=(0.03, 0.015),
        lift=0.02,
        centred=True,
        in_hand=(0.09, 0.09, 0.22),
    ),
    "bottle": PlaceRules(
        grasp=_FROM_ITS_TOP,
        support="coaster",
        tilt=np.radians([30, 15]),
        least_gap=(-np.inf, -np.inf),
        most_gap=(0.04, 0.02),
        lift=0.02,
        centred=True,
        in_hand=(0.09, 0.2, 0.09),
    ),
    "mug": PlaceRules(
        grasp=_FROM_ITS_TOP,
        support=None,
        tilt=np.radians([40, 20]),
        least_gap=(-0.01, 0.0),
        most_gap=(0.04, 0.03),
        lift=0.01,
        centred=False,
        in_hand=(0.2, 0.2, 0.2),
    ),
}


def reward_for(conditions: Sequence[Sequence[Array] | Array]) -> Array:
    """Nothing unless all that is required holds. Then a share, and one more for each partial condition."""
    required, partial = np.moveaxis(np.array(conditions), 1, 0)
    return required.all(axis=0) * (1 + partial.sum(axis=0)) / (1 + len(partial))
