"""What the outcome model is told, and what it answers. It learns from attempts, so it must do with few.

Its gaze stands on the held object, with x along the closing direction, so that the hand's pose in it says
both how the object is picked and how it is put down. Its numbers do not change with a turn about gravity.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.special import expit

from appliance.geometry import Array, Transform, invert, rigid, turn_about_z
from appliance.hse3s.gaze import draw
from appliance.hse3s.schedule import Gaze, Model
from appliance.hse3s.trials import Stage, Trials
from appliance.perception.scene import Scene

END_UNIT = 0.02  # it says where the object ends up in this many metres
OF_THE_OBJECT = slice(-6, -4)  # of its numbers, those that do not depend on the pick

_CONTACT = 0.01  # ahead of the TCP
_BALANCES = (0.3, 0.5, 0.7)  # where the centre of mass may be, as a share of the height: no camera sees it
_DECIMETRE = 0.1
_PARENTS, _HEIGHTS = (
    4,
    (0.26, 0.35, 0.44, 0.53, 0.61, 0.68, 0.75),
)  # of `slid`: how many trials, and to which shares
_WORST_DROP = 0.5  # of a place's worth: a part that falls on the way stops the line
_A_METRE_OFF = 2.0
_WORTH_A_CHANGE = 0.04  # the best of many forecasts is too high by about this much


class Foreseen(IntEnum):
    """The columns of its answer."""

    PLACED = 0  # the log-odds that the object ends as the goal wants
    DROPPED = 1  # the log-odds that one which does not has left the hand early
    X = 2  # of the middle of one that is let go, from the planned spot, in the frame of `stance`
    Y = 3


@dataclass(frozen=True)
class Foresight:
    model: Model
    answer: Callable[[str, Array, Array], Array]  # a back end's

    def ranked(self, scene: Scene, own: Trials, others: Trials) -> tuple[Trials, Array]:
        """The best first, and each one's chance.

        Of like chances the levels' `own` trials win, as do a harmless failure and a true place.
        """
        trials = own + others
        answers = self.answer(self.model.name, *circumstances(scene, self.model.gaze, trials))
        placed, dropped = expit(answers[:, [Foreseen.PLACED, Foreseen.DROPPED]]).T
        off = np.hypot(answers[:, Foreseen.X], answers[:, Foreseen.Y]) * END_UNIT
        costs = _WORST_DROP * (1 - placed) * dropped + _A_METRE_OFF * off - placed
        costs[len(own) :] += _WORTH_A_CHANGE
        rows = np.argsort(costs, kind="stable")
        return trials[rows], placed[rows]


def slid(trials: Trials) -> Trials:
    """The best few, held at other heights of the object. The levels keep to where most things balance."""
    parents = trials.distinct()[:_PARENTS]
    parents, shares = parents[np.repeat(range(len(parents)), len(_HEIGHTS))], np.tile(_HEIGHTS, len(parents))
    hand = invert(parents.held) @ parents.pick
    rise = shares * parents.size("height") - (hand[:, 2, 3] + _CONTACT * hand[:, 2, 2])
    moved = rigid(position=parents.held[:, :3, 2] * rise[:, None]) @ parents.pick
    return parents.looking_at(moved).concluding(Stage.GRASP)


def stance(table_from_object: Transform, table_from_tcp: Transform) -> Transform:
    """The object's frame, turned about its up axis until the hand closes along x and comes from -y."""
    hand = invert(table_from_object) @ table_from_tcp
    closing = hand[:, :2, 0]
    side = np.where(closing[:, 0] * hand[:, 1, 2] < closing[:, 1] * hand[:, 0, 2], -1, 1)
    return table_from_object @ turn_about_z(np.arctan2(side * closing[:, 1], side * closing[:, 0]))


def circumstances(scene: Scene, gaze: Gaze, trials: Trials) -> tuple[Array, Array]:
    """Maps and numbers, for trials that the outcome's level has judged."""
    frames = stance(trials.held, trials.pick)
    hand, up = invert(frames) @ trials.pick, frames[:, 2, :3]
    closing, approach = hand[:, :3, 0], hand[:, :3, 2]
    contact = (hand[:, :3, 3] + _CONTACT * approach) / _DECIMETRE
    width, radius, height = np.maximum(trials.sizes.T / _DECIMETRE, 0.05)
    # Gravity's torque about the closing axis, for a density of 1: as the object lies, and as it will stand.
    torques = [
        radius**2
        * height
        * np.sum(np.cross(np.outer(height, (0, 0, share)) - contact, way) * closing, axis=1)
        for share in _BALANCES
        for way in (up, (0, 0, 1))
    ]
    columns = [
        np.log(np.abs(torques).T + 0.01),
        contact[:, 2] / height,
        np.hypot(contact[:, 0], contact[:, 1]) / radius,
        np.abs(closing[:, 2]),
        approach[:, 2],
        up[:, 2],
        np.abs(trials.pick[:, 2, 0]),
        trials.pick[:, 2, 2],
        trials.pick[:, 2, 3] / _DECIMETRE,
        trials.spot[:, 2, 3] / _DECIMETRE,
        width / radius,
        np.log([width, radius, height]).T,
        trials.log_odds,
    ]
    return draw(scene, gaze, frames), np.column_stack(columns).astype(np.float32)
