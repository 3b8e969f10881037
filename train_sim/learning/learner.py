"""What all learners do in a round: draw scenes, play in them, then take steps for each level."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from appliance.geometry import Array
from appliance.hse3s.actions import Choice
from appliance.hse3s.schedule import Level
from train_sim.environment.episode import Environment, Episode
from train_sim.learning.replay import Batch, Replay
from train_sim.learning.student import Student
from train_sim.learning.team import Team

TRIALS = 56  # a visit: more would teach much the same, and fewer would not pay for the cloud
BATCH = 256
_VISITS_A_ROUND = 24
_LESSONS_A_ROUND = 12
_LESSONS_AT_HAND = 150
_RETAKES, _RETAKEN_SHARE = 3, 0.42  # a scene that was mastered teaches little, and soon most are
_REPLAY = 40_000
_USUAL_PIXELS = 32  # of larger gazes there are fewer in the replay, and in a batch
_USES_A_GAZE = 3
_USES_A_CHOICE = 2  # choices need less: only the last nudges decide the precision
_WARM_UP_ROUNDS = 8
_COOLING = 0.7  # the share of the time over which the learning rate falls to zero


class Step(NamedTuple):
    """All trials of a visit, at one gaze."""

    level: Level
    batch: Batch
    answers: Array  # the network's own


@dataclass
class Visit:
    steps: list[Step] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)  # for the curves
    blundered: bool = False


class Polish(NamedTuple):
    """For weights that are good already, and that the full learning rate would shake loose."""

    pace: float = 1.0  # a share of that rate
    levels: tuple[str, ...] = ()  # the only ones that learn. With none, all do.


class Learner(ABC):
    """An algorithm says how it plays and what it minimises. The cores take a scene, or a level, each."""

    pace = 1.0  # its share of the full learning rate

    def __init__(
        self,
        environment: Environment[Any],
        students: dict[str, Student],
        team: Team,
        polish: Polish | None = None,
    ) -> None:
        self.environment, self.students, self.team = environment, students, team
        pace, names = polish or Polish()
        self.pace *= pace
        levels = [level for level in environment.task.schedule.levels if level.name in (names or students)]
        self._levels = sorted(levels, key=_cost, reverse=True)
        self._replays = {
            level.name: Replay(level, int(_REPLAY * min(1, _USUAL_PIXELS / level.gaze.pixels) ** 2))
            for level in self._levels
        }
        self._lessons: deque[Any] = deque(maxlen=_LESSONS_AT_HAND)
        self._retakes: deque[Any] = deque(maxlen=_LESSONS_AT_HAND)
        self._rounds = 0

    @abstractmethod
    def play(self, episode: Episode, progress: float, rng: Generator) -> Visit: ...

    @staticmethod
    @abstractmethod
    def losses(level: Level, answers: Tensor, labels: Tensor) -> dict[str, Tensor]: ...

    def batches(self, level: Level, fresh: list[Batch], rng: Generator) -> Iterator[Batch]:
        """From a replay, until each gaze has been used a few times."""
        replay = self._replays[level.name]
        size = BATCH if level.gaze.pixels <= _USUAL_PIXELS else BATCH // 2
        for batch in fresh:
            replay.add(*batch)
        while replay.sampled + size <= _uses(level) * replay.added:
            yield replay.sample(size, rng)

    def round(self, progress: float, rng: Generator) -> dict[str, float]:
        """`progress` runs from 0 to 1. Returns the curves' points."""
        self._rounds += 1
        self._lessons.extend(self.team.map(self.environment.lesson, rng.spawn(_LESSONS_A_ROUND)))
        drawn, retaken = self._draw_lessons(rng)
        visits = self.team.map(
            lambda lesson, rng: self.play(self.environment.episode(lesson, rng), progress, rng),
            drawn + retaken,
            rng.spawn(_VISITS_A_ROUND),
        )
        for lesson, visit in zip(drawn, visits, strict=False):
            self._retakes.extend([lesson] * _RETAKES * visit.blundered)

        steps = [step for visit in visits for step in visit.steps]
        pace = self.pace * min(self._rounds / _WARM_UP_ROUNDS, 1.0, (1 - progress) / _COOLING)
        losses = self.team.map(
            lambda level, rng: self._learn(level, steps, pace, rng),
            self._levels,
            rng.spawn(len(self._levels)),
        )
        scores = _mean_scores(visits[: len(drawn)])
        return scores | {name: loss for each in losses for name, loss in each.items()}

    def _draw_lessons(self, rng: Generator) -> tuple[list[Any], list[Any]]:
        """Any, and some in which the policy has blundered. Each is seen afresh."""
        count = min(len(self._retakes), int(_RETAKEN_SHARE * _VISITS_A_ROUND))
        retaken = [self._retakes.pop() for _ in range(count)]
        rows = rng.integers(len(self._lessons), size=_VISITS_A_ROUND - len(retaken))
        return [self._lessons[row] for row in rows], retaken

    def _learn(self, level: Level, steps: list[Step], pace: float, rng: Generator) -> dict[str, float]:
        """Returns the losses from before it, which show no memory of the gazes."""
        steps = [step for step in steps if step.level.name == level.name]
        for batch in self.team.in_step(level.name, self.batches(level, [step.batch for step in steps], rng)):
            self.students[level.name].learn(self.losses, batch, pace)
        if not steps:
            return {}
        answers = torch.from_numpy(np.concatenate([step.answers for step in steps]))
        labels = torch.from_numpy(np.concatenate([step.batch.labels for step in steps]))
        return {
            f"{level.name}/{kind}": loss.item() for kind, loss in self.losses(level, answers, labels).items()
        }


def _uses(level: Level) -> int:
    return _USES_A_CHOICE if isinstance(level.action, Choice) else _USES_A_GAZE


def _cost(level: Level) -> float:
    """Roughly, of a round's steps. The dearest start first, so that the cores finish together."""
    return _uses(level) * level.passes * max(level.share, 0.7) * level.gaze.pixels**2


def _mean_scores(visits: list[Visit]) -> dict[str, float]:
    names = dict.fromkeys(name for visit in visits for name in visit.scores)
    return {
        f"success/{name}": float(np.mean([visit.scores[name] for visit in visits if name in visit.scores]))
        for name in names
    }
