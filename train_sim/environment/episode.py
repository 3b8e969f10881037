"""What a learner may ask of a simulator.

A trial senses, moves its gaze as each level chooses, and then has an effect: the hand closes, or opens.
"""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np
from numpy.random import Generator

from appliance.geometry import Array, Points
from appliance.hse3s.schedule import Level
from appliance.hse3s.search import Policy, Search
from appliance.hse3s.trials import Stage, Trials
from appliance.perception.scene import Scene
from appliance.placing import PLACE_INSET
from train_sim.tasks import Task

LessonT = TypeVar("LessonT")


class Episode(ABC):
    """One cloud, and the truth behind it. Trials leave it as it is, so any number can be tried."""

    def __init__(self, task: Task, scene: Scene, starts: Points) -> None:
        self.task, self.scene, self.starts = task, scene, starts

    @property
    def effects(self) -> tuple[Stage, ...]:
        """The stages whose end earns a reward: the grasp, if a place follows it, and the whole."""
        return (Stage.OUTCOME,) if self.task.goal.support == "none" else (Stage.GRASP, Stage.OUTCOME)

    @abstractmethod
    def reward(self, effect: Stage, trials: Trials) -> Array:
        """From 0 to 1."""

    @abstractmethod
    def label(self, stage: Stage, level: Level, trials: Trials, moved: Trials) -> Array:
        """The expert's, laid out as a network's answer, with probabilities for logits and NaN for no opinion.

        `moved` is where the network's own answer leads.
        """

    @property
    @abstractmethod
    def solvable(self) -> bool:
        """Whether the expert knows a good grasp."""

    def allowed(self, level: Level, trials: Trials) -> Array | bool:
        """Which of a level's choices are open to each trial."""
        return True

    def masked(self, level: Level, trials: Trials, answers: Array) -> Array:
        """A copy, in which no choice can be drawn that is not allowed."""
        masked, scores = answers.copy(), slice(1 + len(level.measures), None)
        masked[:, scores] = np.where(self.allowed(level, trials), answers[:, scores], -np.inf)
        return masked

    def try_out(self, policy: Policy, count: int, rng: Generator) -> Trials:
        """Independent trials, best first. Only one that finds no support ends early."""
        search = Search(policy, self.task.schedule.unpruned(), self.task.goal, self.scene, count, rng)
        trials = search.held_objects(search.grasps(self.starts))
        return search.judged(search.spots(trials, self.scene.cells_in(None, PLACE_INSET)))

    def search(self, policy: Policy, count: int, rng: Generator) -> Trials:
        """As the policy will be used, with any pruning."""
        return self.try_out(policy, count, rng)


class Environment(ABC, Generic[LessonT]):
    """An endless stream of lessons: scenes with their truth. Each is dear, and serves several episodes."""

    def __init__(self, task: Task) -> None:
        self.task = task

    @abstractmethod
    def lesson(self, rng: Generator) -> LessonT: ...

    @abstractmethod
    def episode(self, lesson: LessonT, rng: Generator) -> Episode: ...
