"""Labels any gaze of any level, from the truth."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from appliance.clearance import opening_for
from appliance.geometry import Array, Points, Transform, aim_z, invert, rigid, transform_points
from appliance.hse3s.actions import Action, Aim, Choice, Nudge, Spin
from appliance.hse3s.schedule import SIZE_UNIT, Level
from appliance.hse3s.trials import Stage, Trials
from train_sim.expert.grasps import ease, ease_of_standing, room_among
from train_sim.expert.lesson import Lesson
from train_sim.expert.pinch import pinch
from train_sim.expert.soft_labels import pull, votes, votes_for_direction, votes_for_heading
from train_sim.fixture import FIXTURE
from train_sim.tasks import Task

_BURIED_ODDS = 0.7  # that a thing comes out from under another as planned
_NEARLY_UP = np.cos(np.radians(50))  # no later level rights a guess that is further off
_REMEDIABLE = np.radians(25)
_SET_BY_SURFACE = np.array([1, 0, 0, 0, 1, 1], bool)  # of a nudge: along the closing axis, and its two turns
_MOST_DROP, _MOST_PRESS = 0.009, 0.0045  # errors in a base's height: too low an estimate, and too high
_LEAD_IN = 0.004  # how far off a fixture still guides a part home
_ROUGHLY = 3  # the slack of a level that only has to get near
_WANTED_ROOM = 0.05  # around an object on the table, for the hand


class Teacher:
    """A label has the layout of a network's answer, with probabilities for logits and NaN for no opinion."""

    def __init__(self, task: Task, lesson: Lesson, base_from_table: Transform) -> None:
        self.task, self.hand, self.lesson, self.base_from_table = task, task.hand, lesson, base_from_table
        self.points, self.owners = lesson.surfaces()
        self.stances = np.array([stance.frame for stance in lesson.stances])
        self.radii, self.heights, self.tippings = np.transpose([stance[1:4] for stance in lesson.stances])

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
        elif stage == Stage.HELD and isinstance(action, Aim | Spin):
            held = self._held(trials.pick)
            known, stances = self.lesson.wanted[held], invert(gaze) @ self._stances(held, gaze, action)
            if isinstance(action, Aim):
                tally = votes_for_direction(action, stances[:, :3, 2])
            else:
                known = known & (stances[:, 2, 2] > _NEARLY_UP)
                tally = votes_for_heading(action, stances[:, :3, 0], self._turns)
            value, wanted = known.astype(float), _only(known, _shares(tally))
        elif stage == Stage.HELD and isinstance(action, Nudge):
            held = self._held(trials.pick)
            stances = invert(gaze) @ self._stances(held, gaze, action)
            known = self.lesson.wanted[held] & (stances[:, 2, 2] > _NEARLY_UP)
            if self.task.fixture and level.measures:  # the heading is chosen by now
                known &= stances[:, 0, 0] > _NEARLY_UP
            else:
                stances = rigid(position=stances[:, :3, 3]) @ aim_z(stances[:, :3, 2])
            value = self._stance_value(held, moved.gaze, slack=1 if level.measures else _ROUGHLY)
            wanted = _only(known, action.offsets(stances))
            sizes = {"radius": _only(known, self.radii[held]), "height": _only(known, self.heights[held])}
        elif stage == Stage.SPOT and self.task.fixture:
            value, wanted = np.full(len(trials), self._fixture_is_ready), np.zeros((len(trials), 0))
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
        if self.task.goal.support == "none":
            return self.holding_value(trials)
        return self.holding_value(trials) * self._spot_value(self._held(trials.pick), trials.spot)

    def holding_value(self, trials: Trials) -> Array:
        """The outcome's, given a good spot."""
        value = self._try_grasp(trials.pick, trials.size("width"))[0]
        if self.task.goal.support == "none":
            return value
        return value * self._stance_value(self._held(trials.pick), trials.held, slack=1.3)

    def nearest_things(self, points: Points) -> Array:
        """To points in the table's frame."""
        return self.owners[self._tree.query(transform_points(self.base_from_table, points))[1]]

    def _held(self, table_from_tcp: Transform) -> Array:
        """The thing nearest to where the pads close."""
        return self.nearest_things(table_from_tcp[:, :3, 3] + table_from_tcp[:, :3, 2] * self.hand.reach / 2)

    def _try_grasp(self, table_from_tcp: Transform, widths: Array) -> tuple[Array, Transform]:
        """The value of each, and the remedy of those that are nearly right: NaN for the others."""
        hands, held = self.base_from_table @ table_from_tcp, self._held(table_from_tcp)
        opening = opening_for(self.hand, widths)
        possible = self.lesson.wanted[held] & (ease(self.hand, hands, widths, 0.0) > 0)
        room = np.zeros(len(hands))
        room[possible] = room_among(self.hand, hands[possible], widths[possible], self.points, 0.0)
        possible &= room > 0
        value, remedy = np.zeros(len(hands)), np.full_like(hands, np.nan)
        for index in np.unique(held[possible]):
            rows, footing = possible & (held == index), self.lesson.footings[index]
            result = pinch(self.hand, self.lesson.things[index], footing, hands[rows], opening[rows])
            value[rows] = result.soundness
            if self.task.goal.support != "none":
                value[rows] *= ease_of_standing(self.hand, footing, hands[rows], widths[rows], 0.0) > 0
            remedy[rows] = _only((result.skew < _REMEDIABLE) & (result.depth > 0.004), result.remedy)
        return value * room * np.where(self.lesson.buried[held], _BURIED_ODDS, 1.0), remedy

    def _stances(self, held: Array, estimates: Transform, action: Action | None = None) -> Transform:
        """Of a symmetric thing's frames, the one nearest each estimate. Before any estimate, the expert's."""
        stances = self.stances[held]
        for index in () if isinstance(action, Aim) else np.unique(held):
            rows, twins = held == index, self.stances[index] @ self.lesson.things[index].shape.symmetries
            cosines = np.einsum("rij,tij->rtj", estimates[rows, :3, :3], twins[:, :3, :3])
            stances[rows] = twins[np.argmax(cosines @ (1, 0, 10), axis=1)]  # up first, then the heading
        return stances

    def _stance_value(self, held: Array, table_from_object: Transform, slack: float) -> Array:
        """Whether a thing that is put down by this estimate of its base lands gently and stays up."""
        estimates = self.base_from_table @ table_from_object
        error = invert(estimates) @ self._stances(held, estimates)
        tilt = np.arccos(np.clip(error[:, 2, 2], -1, 1))
        tipping = np.minimum(0.55 * self.tippings[held], np.radians(9))
        errors = [
            tilt / tipping,
            np.maximum(error[:, 2, 3] / _MOST_DROP, -error[:, 2, 3] / _MOST_PRESS),
            np.hypot(*error[:, :2, 3].T) / (_LEAD_IN if self.task.fixture else 0.3 * self.radii[held]),
        ]
        if self.task.fixture and slack < _ROUGHLY:
            errors.append(
                np.abs(np.arctan2(error[:, 1, 0], error[:, 0, 0])) / (1.5 * _LEAD_IN / self.radii[held])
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
        if self.task.fixture:
            return np.full(len(spots), self._fixture_is_ready)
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

    @property
    def _turns(self) -> int:
        return self.task.goal.seat.turns if self.task.goal.seat else 1

    @cached_property
    def _fixture_is_ready(self) -> float:
        """It is in its place, and nothing is in it."""
        (expected,), things = self.task.furniture(), self.lesson.things
        if things[0].shape.kind != FIXTURE:
            return 0.0
        moved = np.abs(transform_points(things[0].pose - expected.pose, expected.shape.vertices)).max()
        aside = np.linalg.norm(self.points[self.owners > 0, :2] - expected.pose[:2, 3], axis=1)
        return float(moved < _LEAD_IN and np.all(aside > 0.6 * expected.shape.radius))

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
