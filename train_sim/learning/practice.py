"""Fits the last value to physics: the Monte Carlo return of the policy's own plans.

An attempt costs as much as a thousand labels from the expert, so only the outcome's last layer is fitted.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from appliance.clearance import opening_for
from appliance.geometry import Array
from appliance.hse3s.gaze import draw
from appliance.hse3s.schedule import Level
from appliance.hse3s.trials import Stage, Trials
from appliance.perception.scene import scene_in_base
from appliance.placing import can_lift, clear_places
from train_sim.attempt import attempt
from train_sim.environment.rollout import roll_out
from train_sim.learning.student import Student
from train_sim.tasks import Task
from train_sim.variety import glimpse, varied_scene

_TRIALS = 40
_ATTEMPTS_A_SCENE, _EASY = 6, 0.92  # where the favourite is worth more than that, only it is tried
_DOUBT = 12.0  # how firmly new weights are held to zero, against the sum of the log-likelihoods


@dataclass(frozen=True)
class Experience:
    features: Array  # what the outcome's last layer saw, and then the grasp's log-odds
    success: bool


def practise(task: Task, students: dict[str, Student], rng: Generator) -> list[Experience]:
    """In a new scene: the policy's favourite, then others, the better the likelier."""
    hand, things = task.hand, varied_scene(task, rng)
    scene = scene_in_base(glimpse(things, rng))

    def policy(stage: Stage, level: Level, trials: Trials, maps: Array) -> Array:
        return students[level.name].answer(maps, trials.state(stage))

    trials = roll_out(task, scene, policy, _TRIALS, rng).distinct()
    luck = rng.exponential(size=len(trials)) / trials.value(Stage.OUTCOME) * (np.arange(len(trials)) > 0)
    outcome, experiences = task.schedule.outcome, []
    for row in np.argsort(luck):
        trial = trials[row : row + 1]
        places = (
            trial.pick if task.goal.support == "none" else clear_places(hand, scene, trial, task.goal.seat)
        )
        if not len(places) or not can_lift(hand, scene, trial):
            continue
        pick, place = scene.world_from_table @ np.array([trial.pick[0], places[rng.integers(len(places))]])
        result = attempt(task, things, pick, float(opening_for(hand, trial.size("width")[0])), place, rng)
        features = students[outcome.name].features(
            draw(scene, outcome.gaze, trial.pick), trial.state(Stage.OUTCOME)
        )
        features = np.append(features[0], trial.log_odds[0, Stage.GRASP]).astype(np.float32)
        experiences.append(Experience(features, result.outcome == "success"))
        if len(experiences) == (1 if trials.value(Stage.OUTCOME)[0] > _EASY else _ATTEMPTS_A_SCENE):
            break
    return experiences


def fit_head(head: nn.Linear, features: Tensor, successes: Tensor, heeds: float = 0.0) -> None:
    """Logistic regression: freely on the head's own answer, and warily on its features.

    The search adds `heeds` times the grasp's log-odds, which follow the features in each row.
    """
    features, heeded = features[:, : head.in_features], heeds * features[:, head.in_features :].sum(dim=1)
    with torch.no_grad():
        prior = head(features)[:, 0]
    middle, spread = features.mean(dim=0), features.std(correction=0) + 1e-6
    change, scale, shift = (torch.zeros(size, requires_grad=True) for size in (features.shape[1], 1, 1))
    optimiser = torch.optim.LBFGS([change, scale, shift], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        log_odds = scale.exp() * prior + shift + heeded + (features - middle) / spread @ change
        surprise = functional.binary_cross_entropy_with_logits(log_odds, successes, reduction="sum")
        total = (
            surprise
            + _DOUBT * len(change) ** 0.5 * change.square().sum()
            + scale.square().sum()
            + shift.square().sum()
        )
        total.backward()
        return total

    optimiser.step(loss)
    with torch.no_grad():
        head.weight.copy_(scale.exp() * head.weight + change / spread)
        head.bias.copy_(scale.exp() * head.bias + shift - middle / spread @ change)
