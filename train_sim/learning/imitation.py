"""Learning from the expert, who labels each gaze with a wish for every action."""

from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from appliance.geometry import Array
from appliance.hse3s.actions import Choice
from appliance.hse3s.schedule import Level
from appliance.hse3s.trials import Stage, Trials
from train_sim.environment.episode import Episode
from train_sim.learning.learner import TRIALS, Learner, Step, Visit
from train_sim.learning.losses import action_columns, distance, judging_losses
from train_sim.learning.replay import Batch

_TREMOR = 0.25  # in a nudge's units: keeps a second pass from only ever seeing what is already right
_CAUTION = 3.0
_BLUNDER = 0.5  # a favourite that scores less, though there was a good grasp or the policy was sure of it
_SCORE = "expert's score"  # of the policy's favourite trial


class Imitator(Learner):
    def supervised_search(self, episode: Episode, expert_share: float, rng: Generator) -> Visit:
        """The expert labels every gaze, and steers a share of them."""
        visit = Visit(scores={_SCORE: 0.0}, blundered=episode.solvable)

        def policy(stage: Stage, level: Level, trials: Trials, maps: Array) -> Array:
            states = trials.state(stage)
            answers = self.students[level.name].answer(maps, states)
            judged_by_result = stage == Stage.OUTCOME or not isinstance(level.action, Choice)
            moved = trials.after(stage, level, answers, rng) if judged_by_result else trials
            labels = episode.label(stage, level, trials, moved)
            visit.steps.append(Step(level, Batch(maps, states, labels), answers))
            if stage == Stage.OUTCOME:
                visit.scores[_SCORE] = score = float(labels[np.argmax(answers[:, 0]), 0])
                visit.blundered = score < _BLUNDER and bool(episode.solvable or answers[:, 0].max() > 0)

            acted = episode.masked(level, trials, answers)
            steered = (rng.random(len(labels)) < expert_share) & ~np.isnan(labels).any(axis=1)
            acted[steered] = _as_answers(level, labels[steered], rng)
            return acted

        episode.search(policy, TRIALS, rng)
        return visit if episode.solvable else replace(visit, scores={})

    @staticmethod
    def losses(level: Level, answers: Tensor, labels: Tensor) -> dict[str, Tensor]:
        losses = judging_losses(level, answers, labels)
        answers, wishes = answers[:, action_columns(level)], labels[:, action_columns(level)]
        if isinstance(level.action, Choice):
            surprise = functional.cross_entropy(answers, wishes.nan_to_num(), reduction="sum")
            losses["action"] = surprise / wishes[:, 0].isfinite().sum().clamp(min=1)
        elif level.action.outputs:
            weights = torch.ones_like(wishes)
            if "height" in level.measures:
                # A base that is lower than thought is pressed into its support. A higher one merely drops.
                weights[:, 2] = torch.where(answers[:, 2] > wishes[:, 2], _CAUTION, 1.0)
            losses["action"] = 3 * distance(answers, wishes, weights)
        return losses


def _as_answers(level: Level, labels: Array, rng: Generator) -> Array:
    answers, action = labels.copy(), action_columns(level)
    answers[:, 0] = logit(np.clip(labels[:, 0], 0.3, 0.95))
    if isinstance(level.action, Choice):
        answers[:, action] = np.log(labels[:, action] + 1e-9)
    else:
        answers[:, action] += rng.normal(0, _TREMOR, answers[:, action].shape)
    return answers
