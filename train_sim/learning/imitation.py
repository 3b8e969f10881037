"""Rounds of DAgger on an endless stream of scenes. The cores take a scene, or a level, each."""

from collections import deque
from concurrent.futures import Executor

import numpy as np
from numpy.random import Generator

from appliance.hse3s.actions import Choice
from train_sim.expert.lesson import Lesson, study
from train_sim.learning import dagger
from train_sim.learning.student import BATCH, Replay, Student
from train_sim.tasks import Task
from train_sim.variety import varied_scene

_VISITS_A_ROUND = 24
_LESSONS_A_ROUND = 12
_LESSONS_AT_HAND = 150
_REPLAY = 40_000
_USES_A_GAZE = 3
_USES_A_CHOICE = 2  # choices need less: only the last nudges decide the precision
_CLONING = 0.15  # the share of the time over which the expert hands the steering to the policy
_WARM_UP_ROUNDS = 8
_COOLING = 0.7  # the share of the time over which the learning rate falls to zero


class Imitation:
    def __init__(self, task: Task, students: dict[str, Student], pool: Executor, rng: Generator) -> None:
        self.task, self.students, self.pool, self.rng = task, students, pool, rng
        self.replays = {name: Replay(student.level, _REPLAY) for name, student in students.items()}
        self.used = dict.fromkeys(students, 0)
        self.lessons: deque[Lesson] = deque(maxlen=_LESSONS_AT_HAND)
        self.rounds = 0

    def round(self, progress: float) -> dict[str, float]:
        """New scenes, searches of recent ones, then steps for each level. Returns the curves' points."""
        self.rounds += 1
        self.lessons.extend(self.pool.map(self._new_lesson, self.rng.spawn(_LESSONS_A_ROUND)))

        expert_share = max(0.0, 1 - progress / _CLONING)
        visits = self.pool.map(lambda rng: self._visit(expert_share, rng), self.rng.spawn(_VISITS_A_ROUND))
        row = self._curve_points(list(visits))

        pace = min(self.rounds / _WARM_UP_ROUNDS, 1.0, (1 - progress) / _COOLING)
        names = sorted(self.students, key=self._steps_due, reverse=True)
        list(self.pool.map(lambda name, rng: self._learn(name, pace, rng), names, self.rng.spawn(len(names))))
        return row

    def _new_lesson(self, rng: Generator) -> Lesson:
        return study(self.task, varied_scene(self.task, rng), rng)

    def _visit(self, expert_share: float, rng: Generator) -> dagger.Marks:
        lesson = self.lessons[rng.integers(len(self.lessons))]
        return dagger.visit(self.task, lesson, self.students, self.replays, expert_share, rng)

    def _steps_due(self, name: str) -> int:
        uses = _USES_A_CHOICE if isinstance(self.students[name].level.action, Choice) else _USES_A_GAZE
        return int(uses * self.replays[name].added - self.used[name]) // BATCH

    def _learn(self, name: str, pace: float, rng: Generator) -> None:
        for _ in range(self._steps_due(name)):
            self.students[name].learn(*self.replays[name].sample(BATCH, rng), pace)
            self.used[name] += BATCH

    def _curve_points(self, visits: list[dagger.Marks]) -> dict[str, float]:
        """Losses are taken before learning, so they show no memory of the gazes."""
        scores = [visit.score for visit in visits if visit.score is not None]
        row = {"success/expert's score": float(np.mean(scores))} if scores else {}
        for name, student in self.students.items():
            if batches := [batch[1:] for visit in visits for batch in visit.answers if batch[0] == name]:
                answers, labels = map(np.concatenate, zip(*batches, strict=True))
                row |= {f"{name}/{kind}": loss for kind, loss in student.losses(answers, labels).items()}
        return row
