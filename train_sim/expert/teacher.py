"""Labels any gaze of any level, from the truth."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from appliance.clearance import opening_for, touches_approaching
from appliance.geometry import Array, Transform, aim_z, invert, rigid
from appliance.hand import Hand
from appliance.hse3s.actions import Aim, Choice, Nudge
from appliance.hse3s.schedule import SIZE_UNIT, Level
from appliance.hse3s.trials import Stage, Trials
from train_sim.expert.grasps import ease
from train_sim.expert.lesson import Lesson
from train_sim.expert.pinch import pinch
from train_sim.expert.soft_labels import pull, votes, votes_for_direction
from train_sim.tasks import Task

_BURIED_ODDS = 0.7  # that a thing comes out from under another as planned
_REMEDIABLE = np.radians(25)
_SET_BY_SURFACE = np.array([1, 0, 0, 0, 1, 1], bool)  # of a nudge: along the closing axis, and its two turns
_WANTED_ROOM = 0.05  # around an object on the table, for the hand


class Teacher:
    """A label has the layout of a network's answer, with probabilities for logits and NaN for no opinion."""

    def __init__(self, task: Task, hand: Hand, lesson: Lesson, base_from_table: Transform) -> None:
        self.task, self.hand, self.lesson, self.base_from_table = task, hand, lesson, base_from_table
        self.points, self.owners = lesson.surfaces()
        self.stances, self.radii, self.heights = (
            np.array(column) for column in zip(*lesson.stances, strict=True)
        )

    def label(self, stage: Stage, level: Level, trials: Trials, moved: Trials) -> Array:
        """`moved` is where the network's own answer leads. The value of a nudge is that of where it leads."""
        gaze, action = self.base_from_table @ trials.gaze, level.action
        sizes: dict[str, Array] = {}
        if stage == Stage.GRASP and isinstance(action, Choice):
            tally, best = votes(action, gaze, self.lesson.grasps)
            value, wanted = np.sqrt(np.minimum(best, 1)), _shares(tally)
        elif stage == Stage.GRASP and isinstance(action, Nudge):
            motion, sizes["width"] = pull(gaze, self.lesson.grasps)
            wanted = _only(np.isfinite(sizes["width"]), action.offsets(motion))
            # The list of grasps is too sparse to say exactly how to lie on the object. The surface says it.
            value, remedy = self._try_grasp(moved.gaze, moved.size("width"))
            exact = np.isfinite(remedy).all(axis=(1, 2)) & np.isfinite(wanted[:, 0])
            remedied = invert(trials.gaze[exact]) @ moved.gaze[exact] @ remedy[exact]
            wanted[exact] = np.where(_SET_BY_SURFACE, action.offsets(remedied), wanted[exact])
        elif stage == Stage.HELD and isinstance(action, Aim | Nudge):
            held = self._held(trials.pick)
            stance, known = invert(gaze) @ self.stances[held], self.lesson.wanted[held]
            if isinstance(action, Aim):
                value, wanted = (
                    known.astype(float),
                    _only(known, _shares(votes_for_direction(action, stance[:, :3, 2]))),
                )
            else:
                known = known & (stance[:, 2, 2] > np.cos(np.radians(50)))  # no nudge rights a wrong guess
                value = self._stance_value(held, moved.gaze, slack=1 if level.measures else 3)
                wanted = _only(
                    known, action.offsets(rigid(position=stance[:, :3, 3]) @ aim_z(stance[:, :3, 2]))
                )
                sizes = {"radius": _only(known, self.radii[held]), "height": _only(known, self.heights[held])}
        elif stage == Stage.SPOT and isinstance(action, Nudge):
            held = self._held(trials.pick)
            goal, known = self._spot_near(gaze[:, :3, 3], held)
            value = self._spot_value(held, moved.gaze)
            wanted = _only(known, action.offsets(invert(gaze) @ rigid(gaze[:, :3, :3], goal)))
        elif stage == Stage.OUTCOME:
            value, wanted = self.outcome_value(trials), np.zeros((len(trials), 0))
        else:
            raise ValueError(f"the expert cannot label a {action.kind} among the {stage.name.lower()} levels")
        measures = [sizes[name] / SIZE_UNIT for name in level.measures]
        return np.column_stack([value, *measures, wanted]).astype(np.float32)

    def outcome_value(self, trials: Trials) -> Array:
        value = self._try_grasp(trials.pick, trials.size("width"))[0]
        if self.task.goal.support == "none":
            return value
        held = self._held(trials.pick)
        return value * self._stance_value(held, trials.held, slack=1.3) * self._spot_value(held, trials.spot)

    def _held(self, table_from_tcp: Transform) -> Array:
        """The thing nearest to where the pads close."""
        hands = self.base_from_table @ table_from_tcp
        return self.owners[self._tree.query(hands[:, :3, 3] + hands[:, :3, 2] * self.hand.reach / 2)[1]]

    def _try_grasp(self, table_from_tcp: Transform, widths: Array) -> tuple[Array, Transform]:
        """The value of each, and the remedy of those that are nearly right: NaN for the others."""
        hands, held = self.base_from_table @ table_from_tcp, self._held(table_from_tcp)
        opening = opening_for(self.hand, widths)
        possible = self.lesson.wanted[held] & (ease(self.hand, hands, widths, 0.0) > 0)
        if self.task.goal.support != "none":
            possible &= ease(self.hand, invert(self.lesson.footings[held]) @ hands, widths, -0.001) > 0
        possible[possible] = ~touches_approaching(
            self.hand.boxes(opening[possible]), hands[possible], self.points, 1
        )
        value, remedy = np.zeros(len(hands)), np.full_like(hands, np.nan)
        for index in np.unique(held[possible]):
            rows, thing = possible & (held == index), self.lesson.things[index]
            result = pinch(self.hand, thing.shape, invert(thing.pose) @ hands[rows], opening[rows])
            value[rows] = result.soundness
            remedy[rows] = _only((result.slant < _REMEDIABLE) & (result.depth > 0.004), result.remedy)
        return value * np.where(self.lesson.buried[held], _BURIED_ODDS, 1.0), remedy

    def _stance_value(self, held: Array, table_from_object: Transform, slack: float) -> Array:
        """Whether a thing that is put down by this estimate of its base lands gently and stays up."""
        error = invert(self.base_from_table @ table_from_object) @ self.stances[held]
        tilt = np.arccos(np.clip(error[:, 2, 2], -1, 1))
        tipping = np.clip(0.6 * np.arctan2(self.radii[held], self.heights[held] / 2), 0, np.radians(9))
        errors = (
            tilt / tipping,
            np.abs(error[:, 2, 3]) / 0.006,
            np.hypot(*error[:, :2, 3].T) / (0.3 * self.radii[held]),
        )
        return self.lesson.wanted[held] * np.prod(expit(6 * (1 - np.array(errors) / slack)), axis=0)

    def _spot_near(self, starts: Array, held: Array) -> tuple[Array, Array]:
        """Where each held thing should stand, and whether there is any such place near the start."""
        if self.task.goal.support == "table":
            distance, nearest = self._flat_tree.query(starts[:, :2])
            away = (starts[:, :2] - self.points[nearest, :2]) / np.maximum(distance, 1e-6)[:, None]
            step = np.clip(self.radii[held] + _WANTED_ROOM - distance, 0, 0.01)
            return np.pad(starts[:, :2] + away * step[:, None], ((0, 0), (0, 1))), np.ones(len(starts), bool)
        under = self._support_under(starts)
        near = np.linalg.norm(self._tops[under] - starts, axis=1) < self.radii[under] + 0.012
        return self._tops[under], self.lesson.supports[under] & near

    def _spot_value(self, held: Array, table_from_spot: Transform) -> Array:
        spots = (self.base_from_table @ table_from_spot)[:, :3, 3]
        if self.task.goal.support == "table":
            return expit((self._flat_tree.query(spots[:, :2])[0] - self.radii[held]) / 0.003)
        under = self._support_under(spots)
        error = spots - self._tops[under]
        value = (self.lesson.supports[under] & (under != held)) * expit(6 * (1 - np.abs(error[:, 2]) / 0.006))
        value *= expit(6 * (1 - np.hypot(*error[:, :2].T) / np.maximum(0.3 * self.radii[under], 0.006)))
        for row in np.flatnonzero(value > 0.02):
            column = self._flat_tree.query_ball_point(spots[row, :2], self.radii[held[row]])
            value[row] *= not np.any(self.points[column, 2] > self._tops[under[row], 2] + 0.004)
        return value

    def _support_under(self, spots: Array) -> Array:
        return self.owners[self._tree.query(spots)[1]]

    @cached_property
    def _tops(self) -> Array:
        return self.stances[:, :3, 3] + self.stances[:, :3, 2] * self.heights[:, None]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points, leafsize=64, balanced_tree=False, compact_nodes=False)

    @cached_property
    def _flat_tree(self) -> KDTree:
        return KDTree(self.points[:, :2], leafsize=64, balanced_tree=False, compact_nodes=False)


def _shares(tally: Array) -> Array:
    total = tally.sum(axis=1, keepdims=True)
    return np.divide(tally, total, out=np.full_like(tally, np.nan), where=total > 0)


def _only(known: Array, rows: Array) -> Array:
    return np.where(known, rows.T, np.nan).T
