"""The appliance's tasks: things settled in physics, seen by a noisy camera, and judged by the expert."""

import numpy as np
from numpy.random import Generator

from appliance.geometry import Array, Points
from appliance.hse3s.goal import Goal
from appliance.hse3s.schedule import Level
from appliance.hse3s.search import Policy
from appliance.hse3s.trials import Stage, Trials
from appliance.perception.scene import Scene, scene_in_base
from train_sim.environment.episode import Environment, Episode
from train_sim.environment.rollout import roll_out
from train_sim.expert.lesson import Lesson, study
from train_sim.expert.teacher import Teacher
from train_sim.tasks import Task
from train_sim.variety import glimpse, varied_scene

_SCRAP = 100  # points: what shows fewer is mostly hidden


class Tabletop(Environment[Lesson]):
    def lesson(self, rng: Generator) -> Lesson:
        return study(self.task, varied_scene(self.task, rng), rng)

    def episode(self, lesson: Lesson, rng: Generator) -> Episode:
        return Glimpse(self.task, lesson, scene_in_base(glimpse(lesson.things, rng)))


class Glimpse(Episode):
    def __init__(self, task: Task, lesson: Lesson, scene: Scene) -> None:
        super().__init__(task, scene, scene.starts)
        self._lesson, self._teacher = lesson, Teacher(task, lesson, scene.world_from_table)

    def reward(self, effect: Stage, trials: Trials) -> Array:
        """The expert's chance of success. Physics would cost a thousand times as much."""
        if effect == Stage.OUTCOME:
            return self._teacher.outcome_value(trials)
        lifting = self.task.model_copy(update={"goal": Goal(support="none")})
        return Teacher(lifting, self._lesson, self.scene.world_from_table).outcome_value(trials)

    def label(self, stage: Stage, level: Level, trials: Trials, moved: Trials) -> Array:
        return self._teacher.label(stage, level, trials, moved)

    @property
    def solvable(self) -> bool:
        return len(self._lesson.grasps) > 0

    def search(self, policy: Policy, count: int, rng: Generator) -> Trials:
        return roll_out(self.task, self.scene, policy, count, rng, self._fair_starts(count, rng))

    def _fair_starts(self, count: int, rng: Generator) -> Points:
        """A pill jar has a tenth of a flask's surface, and as much to teach."""
        if not len(self.starts):
            return self.starts
        owners = self._teacher.nearest_things(self.starts)
        odds = (np.bincount(owners)[owners] + _SCRAP) ** -0.7
        return rng.choice(self.starts, count, p=odds / odds.sum())
