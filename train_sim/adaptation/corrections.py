"""DAgger on an operator's corrections: the policy searches, and every gaze that it visits gets a label.

Three kinds of scene share a round. In a recorded one the operator's choice gives the labels, and in a
simulated one the expert does, with twins of the objects that were pointed out. In the task's usual scenes the
parent's own answers are the labels, so that the policy keeps what it knew.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

from appliance.geometry import Array, Points, Transform, angle_between, invert, rigid, turn_about_z
from appliance.hse3s.actions import Choice, Nudge
from appliance.hse3s.gaze import draw
from appliance.hse3s.schedule import Level
from appliance.hse3s.search import Policy
from appliance.hse3s.trials import Stage, Trials
from appliance.perception.scene import Scene, scene_in_base
from train_sim.adaptation.twins import Twin
from train_sim.environment.episode import Environment, Episode
from train_sim.environment.rollout import roll_out
from train_sim.environment.tabletop import Glimpse
from train_sim.expert.grasps import Grasps
from train_sim.expert.lesson import Lesson, study
from train_sim.expert.teacher import Teacher
from train_sim.learning.imitation import Imitator
from train_sim.learning.learner import Visit
from train_sim.learning.losses import action_columns
from train_sim.scenes import arrange
from train_sim.scenes import draw as draw_shapes
from train_sim.shapes.shape import Shape, Thing
from train_sim.tasks import Task
from train_sim.variety import glimpse, varied_scene

Answer: TypeAlias = Callable[[str, Array, Array], Array]  # a back end's

_FORBIDDEN = "forbidden"  # the kind of a twin that must not be picked
_RECORDED, _TWINS = 0.17, 0.38  # shares of the scenes
_AMPLE = 10  # fewer corrections get smaller shares
_OPERATORS_VOTES = 0.25  # as a share of the expert's
_SAME_PLACE, _SAME_WAY = 0.005, np.radians(10)
_ON_THE_OBJECT, _AT_THE_SPOT = 0.03, 0.025


@dataclass(frozen=True)
class Taught:
    """One correction, in its scene's table frame."""

    scene: Scene
    points: Points  # of the object
    twin: Twin
    table_from_twin: Transform
    trial: Trials | None  # None: it must not be picked


class Corrected(Imitator):
    pace = 0.15

    def play(self, episode: Episode, progress: float, rng: Generator) -> Visit:
        return self.supervised_search(episode, expert_share=max(0.0, 0.5 - progress), rng=rng)


class Corrections(Environment[Callable[[Generator], Episode]]):
    def __init__(self, task: Task, taught: Sequence[Taught], parent: Answer) -> None:
        super().__init__(task)
        self._taught, self._parent = taught, parent

    def lesson(self, rng: Generator) -> Callable[[Generator], Episode]:
        task, chance = self.task, rng.random() / min(len(self._taught) / _AMPLE, 1.0)
        if chance < _RECORDED:
            taught = self._any(rng)
            shown = _Shown(task, taught, self._lesson_of(taught, rng), self._parent)
            return lambda rng: shown
        if chance < _RECORDED + _TWINS:
            twins = [self._any(rng) for _ in range(rng.integers(1, 4))]
            shapes = [self._shape(each, rng, varied=True) for each in twins]
            standing = rng.binomial(len(shapes), 0.15)
            stood = draw_shapes(task.supports, rng) + shapes[:standing]
            lesson = study(task, arrange(stood, shapes[standing:], rng, furniture=task.furniture()), rng)
            return lambda rng: Glimpse(task, lesson, scene_in_base(glimpse(lesson.things, rng)))
        while self._has_new_kind(things := varied_scene(task, rng)):
            pass
        return partial(self._usual, things)

    def episode(self, lesson: Callable[[Generator], Episode], rng: Generator) -> Episode:
        return lesson(rng)

    def _usual(self, things: list[Thing], rng: Generator) -> Episode:
        return _Usual(self.task, scene_in_base(glimpse(things, rng)), self._parent)

    def _any(self, rng: Generator) -> Taught:
        return self._taught[int(rng.integers(len(self._taught)))]

    def _shape(self, taught: Taught, rng: Generator, varied: bool) -> Shape:
        if taught.trial and self.task.fixture:  # only the task's own part fits it
            return draw_shapes(self.task.objects, rng)[0]
        return taught.twin.shape(self.task.objects.kinds[0] if taught.trial else _FORBIDDEN, rng, varied)

    def _has_new_kind(self, things: list[Thing]) -> bool:
        """A stranger that is like what the operator now wants picked. The parent would teach the opposite."""
        strangers = [thing.shape for thing in things if thing.shape.kind in self.task.strangers_and_kin]
        return any(each.trial and each.twin.resembles(shape) for shape in strangers for each in self._taught)

    def _lesson_of(self, taught: Taught, rng: Generator) -> Lesson:
        """The twin where the object lay, and the operator's grasp as the best of the expert's."""
        pose = taught.trial.held[0] if taught.trial and self.task.fixture else taught.table_from_twin
        things = [*self.task.furniture(), Thing(self._shape(taught, rng, varied=False), pose)]
        lesson = study(self.task, things, rng)
        if taught.trial is None:
            return lesson
        copies = taught.trial[np.zeros(1 + int(_OPERATORS_VOTES * len(lesson.grasps)), int)]
        merits = np.full(len(copies), lesson.grasps.merits.max(initial=1.0))
        shown = Grasps(copies.pick, copies.size("width"), merits)
        return replace(lesson, grasps=Grasps.joined([lesson.grasps, shown]))


class _Usual(Episode):
    solvable = False  # there is no expert to ask

    def __init__(self, task: Task, scene: Scene, parent: Answer) -> None:
        super().__init__(task, scene, scene.starts)
        self._parent = parent

    def reward(self, effect: Stage, trials: Trials) -> Array:
        return self.label(Stage.OUTCOME, self.task.schedule.outcome, trials, trials)[:, 0]

    def label(self, stage: Stage, level: Level, trials: Trials, moved: Trials) -> Array:
        labels = self._parent(level.name, draw(self.scene, level.gaze, trials.gaze), trials.state(stage))
        labels[:, 0] = expit(labels[:, 0])
        if isinstance(level.action, Choice):
            labels[:, action_columns(level)] = softmax(labels[:, action_columns(level)], axis=1)
        return labels

    def search(self, policy: Policy, count: int, rng: Generator) -> Trials:
        return roll_out(self.task, self.scene, policy, count, rng, self.starts)


class _Shown(_Usual):
    """The operator spoke of one object and one spot. Of the rest of the scene nothing is known."""

    def __init__(self, task: Task, taught: Taught, lesson: Lesson, parent: Answer) -> None:
        super().__init__(task, taught.scene, parent)
        self.starts, self._shown, self._thing = taught.points, taught.trial, lesson.things[-1]
        self._teacher = Teacher(task, lesson, np.eye(4))

    def label(self, stage: Stage, level: Level, trials: Trials, moved: Trials) -> Array:
        if stage == Stage.SPOT:
            return self._spot_label(level, trials, moved)
        hands = moved.gaze if stage == Stage.GRASP else trials.pick
        if stage == Stage.OUTCOME:
            value = np.maximum(self._teacher.holding_value(trials), self._likeness(hands))
            labels = (value * (trials.value(Stage.SPOT) if self.task.schedule.spot else 1))[:, None]
        else:
            labels = self._teacher.label(stage, level, trials, moved)
        if stage == Stage.GRASP:  # The twin is solid, so the expert would fault a grasp by a rim.
            labels[:, 0] = np.maximum(labels[:, 0], self._likeness(hands))
        away = np.linalg.norm(hands[:, :3, 3] - self._thing.centre, axis=1) - self._thing.shape.radius
        labels[away > _ON_THE_OBJECT] = np.nan
        return labels.astype(np.float32)

    def _spot_label(self, level: Level, trials: Trials, moved: Trials) -> Array:
        labels = super().label(Stage.SPOT, level, trials, moved)
        if (
            self._shown
            and self._shown.spot.any()
            and self.task.goal.support == "object"
            and isinstance(level.action, Nudge)
        ):
            spot = self._shown.spot[0, :3, 3]
            near = np.linalg.norm(trials.gaze[:, :3, 3] - spot, axis=1) < _AT_THE_SPOT
            wanted = level.action.offsets(invert(trials.gaze) @ rigid(trials.gaze[:, :3, :3], spot))
            missed = np.linalg.norm(moved.gaze[:, :3, 3] - spot, axis=1) / (2 * _SAME_PLACE)
            labels[near] = np.column_stack([np.exp(-(missed**2)), wanted])[near]
        return labels

    def _likeness(self, hands: Transform) -> Array:
        """To the operator's grasp, with the hand either way round."""
        if self._shown is None:
            return np.zeros(len(hands))
        pick = self._shown.pick[0]
        turn = np.minimum(angle_between(hands, pick), angle_between(hands, pick @ turn_about_z(np.pi)))
        apart = np.linalg.norm(hands[:, :3, 3] - pick[:3, 3], axis=1)
        return np.exp(-((apart / _SAME_PLACE) ** 2) - (turn / _SAME_WAY) ** 2)
