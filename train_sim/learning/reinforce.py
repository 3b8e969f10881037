"""REINFORCE with a baseline: draw each action, and make it likelier if its return beats the value."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.distributions import Categorical, Normal

from appliance.geometry import Array
from appliance.hse3s.actions import Choice
from appliance.hse3s.schedule import Level
from train_sim.learning.learner import BATCH
from train_sim.learning.losses import action_columns, judging_losses
from train_sim.learning.replay import Batch
from train_sim.learning.trial_and_error import Explorer, credit

_NUDGE_NOISE = 0.7  # in its units
_ENTROPY = 0.02  # without this bonus the policy settles on the first choice that works
_LEAST_SPREAD = 0.05  # of advantages: a batch without a success has nothing to magnify
_RESTRAINT = 0.05  # a nudge that wandered beyond all reward would never come back
_NEVER = -1e4


class Reinforce(Explorer):
    pace = 0.5  # faster, and the policy leaves its own trials behind within a round

    def choose(self, scores: Array, progress: float, rng: Generator) -> Array:
        return np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)  # a draw from their softmax

    def nudge(self, offsets: Array, progress: float, rng: Generator) -> Array:
        return rng.normal(offsets, _NUDGE_NOISE)

    def batches(self, level: Level, fresh: list[Batch], rng: Generator) -> Iterator[Batch]:
        """No replay: the gradient is right only for the policy that acted. Each gaze serves once."""
        if fresh:
            gazes = Batch(*map(np.concatenate, zip(*fresh, strict=True)))
            for rows in np.array_split(rng.permutation(len(gazes.maps)), max(1, len(gazes.maps) // BATCH)):
                yield Batch(*(part[rows] for part in gazes))

    @staticmethod
    def losses(level: Level, answers: Tensor, labels: Tensor) -> dict[str, Tensor]:
        losses = judging_losses(level, answers, labels)
        advantage = labels[:, 0] - answers[:, 0].detach().sigmoid()
        advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + _LEAST_SPREAD)
        answers, taken = answers[:, action_columns(level)], labels[:, action_columns(level)]
        if isinstance(level.action, Choice):
            policy = Categorical(logits=answers.masked_fill(taken.isnan(), _NEVER))
            log_likelihood = (credit(level.action, taken) * policy.logits).sum(dim=1)
            losses["action"] = -(advantage * log_likelihood + _ENTROPY * policy.entropy()).mean()
        elif level.action.outputs:
            log_likelihood = Normal(answers, _NUDGE_NOISE).log_prob(taken).sum(dim=1)
            losses["action"] = -(advantage * log_likelihood).mean() + _RESTRAINT * answers.square().mean()
        return losses
