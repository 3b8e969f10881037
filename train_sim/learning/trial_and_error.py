"""Learning from rewards: each gaze is labelled with what was done there, and the return that followed."""

from abc import abstractmethod
from functools import cache

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.distance import cdist
from torch import Tensor

from appliance.geometry import Array, angle_between
from appliance.hse3s.actions import Choice
from appliance.hse3s.schedule import Level
from appliance.hse3s.trials import Stage, Trials
from train_sim.environment.episode import Episode
from train_sim.learning.learner import TRIALS, Learner, Step, Visit
from train_sim.learning.losses import action_columns
from train_sim.learning.replay import Batch

_NEAR, _ALIKE = 0.01, np.radians(12)  # motions that differ by this much have much the same return


class Explorer(Learner):
    """A label holds the return, the true measures, then the action.

    A choice is 1 where it was taken, 0 where it was not, and NaN where it could not have been.
    """

    @abstractmethod
    def choose(self, scores: Array, progress: float, rng: Generator) -> Array:
        """A column for each row. A choice that is not allowed scores minus infinity."""

    @abstractmethod
    def nudge(self, offsets: Array, progress: float, rng: Generator) -> Array: ...

    def play(self, episode: Episode, progress: float, rng: Generator) -> Visit:
        visit, passed = Visit(), []

        def policy(stage: Stage, level: Level, trials: Trials, maps: Array) -> Array:
            states, action = trials.state(stage), action_columns(level)
            answers = self.students[level.name].answer(maps, states)
            acted = episode.masked(level, trials, answers)
            labels = episode.label(stage, level, trials, trials) if level.measures else np.empty_like(answers)
            if isinstance(level.action, Choice):
                scores = acted[:, action]
                taken = np.arange(level.action.outputs) == self.choose(scores, progress, rng)[:, None]
                labels[:, action] = np.where(np.isfinite(scores), taken, np.nan)
                acted[:, action] = np.where(taken, 0.0, -np.inf)
            else:
                labels[:, action] = acted[:, action] = self.nudge(acted[:, action], progress, rng)
            visit.steps.append(Step(level, Batch(maps, states, labels), answers))
            passed.append((stage, _names(trials)))
            return acted

        ended = episode.try_out(policy, TRIALS, rng)
        rewards = {effect: episode.reward(effect, ended) for effect in episode.effects if len(ended)}
        for step, (stage, names) in zip(visit.steps, passed, strict=True):
            to_go = [reward for effect, reward in rewards.items() if effect >= stage] or [np.zeros(0)]
            # The mean, not the sum, keeps a return between 0 and 1, where the networks' values are.
            step.batch.labels[:, 0] = (names[:, None] == _names(ended)) @ np.mean(to_go, axis=0)
        visit.scores["reward"] = float(np.sum(rewards.get(Stage.OUTCOME, 0.0))) / TRIALS
        return visit


def credit(choice: Choice, taken: Tensor) -> Tensor:
    """Each row's return is shared between the motion that was taken and the allowed ones like it.

    The authors' network has the motion as an input, and does so by itself. Ours has an output for each.
    """
    shares = _likeness(choice).to(taken.device)[taken.nan_to_num().argmax(dim=1)] * taken.isfinite()
    return shares / shares.sum(dim=1, keepdim=True)


@cache
def _likeness(choice: Choice) -> Tensor:
    motions = choice.motions
    apart = (cdist(motions[:, :3, 3], motions[:, :3, 3]) / _NEAR) ** 2
    apart += (angle_between(motions[:, None], motions) / _ALIKE) ** 2
    return torch.tensor(np.exp(-apart / 2) * (apart < 16), dtype=torch.float32)


def _names(trials: Trials) -> Array:
    """A number that tells each from the others, however they are sorted: the random heading of its start."""
    start = trials.trail[:, 0, 0] if trials.trail.shape[1] else trials.gaze
    return np.arctan2(start[:, 1, 0], start[:, 0, 0])
