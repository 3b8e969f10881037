"""The paper's learner: act epsilon-greedily, keep a replay, and fit Q to the return that followed."""

import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from appliance.geometry import Array
from appliance.hse3s.actions import Choice
from appliance.hse3s.schedule import Level
from train_sim.learning.losses import action_columns, distance, judging_losses
from train_sim.learning.trial_and_error import Explorer, credit

_EXPLORING, _LEAST_EPSILON, _GREEDY_FROM = 0.5, 0.05, 0.975  # the first and the last are shares of the time
_SHARPNESS = 4.0  # of scores over Q's logits: the appliance draws from their softmax, and should be greedy


class MonteCarlo(Explorer):
    def choose(self, scores: Array, progress: float, rng: Generator) -> Array:
        at_random = np.argmax(np.isfinite(scores) * rng.random(scores.shape), axis=1)
        return np.where(rng.random(len(scores)) < _epsilon(progress), at_random, scores.argmax(axis=1))

    def nudge(self, offsets: Array, progress: float, rng: Generator) -> Array:
        return offsets + (rng.random((len(offsets), 1)) < _epsilon(progress)) * rng.normal(size=offsets.shape)

    @staticmethod
    def losses(level: Level, answers: Tensor, labels: Tensor) -> dict[str, Tensor]:
        losses = judging_losses(level, answers, labels)
        value, returns = answers[:, :1].detach(), labels[:, :1]
        answers, taken = answers[:, action_columns(level)], labels[:, action_columns(level)]
        if isinstance(level.action, Choice):
            q = value + answers / _SHARPNESS
            errors = functional.binary_cross_entropy_with_logits(q, returns.expand_as(q), reduction="none")
            losses["action"] = _SHARPNESS * (credit(level.action, taken) * errors).sum(dim=1).mean()
        elif level.action.outputs:
            # A nudge has no list to take the best from, so it moves towards those that beat the value.
            losses["action"] = 3 * distance(answers, taken, (returns - value.sigmoid()).relu())
        return losses


def _epsilon(progress: float) -> float:
    return max(_LEAST_EPSILON, 1 - progress / _EXPLORING) if progress < _GREEDY_FROM else 0.0
