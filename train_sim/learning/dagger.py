"""DAgger: the policy searches, and the expert labels every gaze that it visits.

At first the expert also steers most trials, which is behaviour cloning.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from scipy.special import logit

from appliance.geometry import Array
from appliance.hse3s.actions import Choice
from appliance.hse3s.schedule import Level
from appliance.hse3s.trials import Stage, Trials
from appliance.perception.scene import scene_in_base
from train_sim.expert.lesson import Lesson
from train_sim.expert.teacher import Teacher
from train_sim.learning.rollout import roll_out
from train_sim.learning.student import Replay, Student
from train_sim.tasks import Task
from train_sim.variety import glimpse

_TRIALS = 56  # more would teach much the same, and fewer would not pay for the cloud
_TREMOR = 0.25  # in a nudge's units: keeps a second pass from only ever seeing what is already right


@dataclass
class Marks:
    """How the policy did on a scene that it had not yet learned from."""

    score: float | None  # the expert's, of the policy's favourite. None where no trial could have scored.
    # The level, its answers, their labels.
    answers: list[tuple[str, Array, Array]] = field(default_factory=list)


@dataclass
class _Supervised:
    """A policy that records the expert's label of each gaze, and lets the expert steer a share of them."""

    students: dict[str, Student]
    replays: dict[str, Replay]
    teacher: Teacher
    expert_share: float
    rng: Generator
    marks: Marks

    def __call__(self, stage: Stage, level: Level, trials: Trials, maps: Array) -> Array:
        states = trials.state(stage)
        answers = self.students[level.name].answer(maps, states)
        moved = trials if isinstance(level.action, Choice) else trials.after(stage, level, answers, self.rng)
        labels = self.teacher.label(stage, level, trials, moved)
        self.replays[level.name].add(maps, states, labels)
        self.marks.answers.append((level.name, answers.copy(), labels))
        if stage == Stage.OUTCOME:
            self.marks.score = float(labels[np.argmax(answers[:, 0]), 0])
        steered = (self.rng.random(len(labels)) < self.expert_share) & ~np.isnan(labels).any(axis=1)
        answers[steered] = self._as_answers(level, labels[steered])
        return answers

    def _as_answers(self, level: Level, labels: Array) -> Array:
        answers, split = labels.copy(), 1 + len(level.measures)
        answers[:, 0] = logit(np.clip(labels[:, 0], 0.3, 0.95))
        if isinstance(level.action, Choice):
            answers[:, split:] = np.log(labels[:, split:] + 1e-9)
        else:
            answers[:, split:] += self.rng.normal(0, _TREMOR, answers[:, split:].shape)
        return answers


def visit(
    task: Task,
    lesson: Lesson,
    students: dict[str, Student],
    replays: dict[str, Replay],
    expert_share: float,
    rng: Generator,
) -> Marks:
    """One search of one scene."""
    scene = scene_in_base(glimpse(lesson.things, rng))
    teacher = Teacher(task, lesson, scene.world_from_table)
    policy = _Supervised(students, replays, teacher, expert_share, rng, Marks(0.0))
    roll_out(task, scene, policy, _TRIALS, rng)
    return policy.marks if len(lesson.grasps) else Marks(None, policy.marks.answers)
