"""Measures what the paper's table 1 does, and the rewards of its pick and place."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.random import Generator

from appliance.geometry import Array
from appliance.hse3s.actions import Choice
from appliance.hse3s.schedule import Level
from appliance.hse3s.trials import Stage, Trials
from train_sim.paper.environment import PaperScenes, Scan
from train_sim.paper.pick_and_place import PickAndPlaceScenes
from train_sim.tasks import Task

COLUMNS = ("1-trial A", "1-trial A+CF", "10-trial A", "10-trial A+CF")  # antipodal; and collision-free
PUBLISHED = {
    "blocks": (0.86, 0.82, 0.99, 0.98),
    "mugs": (0.65, 0.58, 0.85, 0.80),
    "bottles": (0.83, 0.81, 0.94, 0.93),
}
_FEWEST_OBJECTS = 2
_TRIALS_A_SCENE = 10
_HELD_OUT = 1 << 31  # no round of training has this number, so none shares these scenes

Networks = Callable[[str, Array, Array], Array]  # a level's name, maps and states to answers


def held_out_scenes(task: Task, episodes: int, seed: int) -> Iterator[tuple[Scan, Generator]]:
    objects = task.objects.model_copy(update={"count": (_FEWEST_OBJECTS, task.objects.count[1])})
    environment = PaperScenes(task.model_copy(update={"objects": objects}))
    return ((environment.lesson(rng), rng) for rng in _held_out(episodes, seed))


def held_out_placings(task: Task, episodes: int, seed: int) -> Iterator[tuple[Scan, Generator]]:
    return ((PickAndPlaceScenes(task).lesson(rng), rng) for rng in _held_out(episodes, seed))


def _held_out(episodes: int, seed: int) -> list[Generator]:
    return np.random.default_rng([seed, _HELD_OUT]).spawn(episodes)


def greedy_trials(episode: Scan, networks: Networks, count: int, rng: Generator) -> Trials:
    """In order of their last value. Ties between choices are drawn at random."""

    def greedy(stage: Stage, level: Level, trials: Trials, maps: Array) -> Array:
        answers = episode.masked(level, trials, networks(level.name, maps, trials.state(stage)))
        if isinstance(level.action, Choice):
            scores = answers[:, 1 + len(level.measures) :]
            scores[scores < scores.max(axis=1, keepdims=True)] = -np.inf
        return answers

    return episode.try_out(greedy, count, rng)


def verdicts(episode: Scan, networks: Networks, rng: Generator) -> Array:
    """As in COLUMNS. The ten trials are independent, so one drawn from them by lot is a search of one."""
    hands = greedy_trials(episode, networks, 10, rng).gaze
    if not len(hands):
        return np.zeros(len(COLUMNS), bool)
    hands = hands[[int(rng.integers(len(hands))), 0]]
    antipodal = episode.judge.antipodal(hands)
    return np.column_stack([antipodal, antipodal & episode.judge.collision_free(hands)]).ravel()


def measure(scenes: Iterable[tuple[Scan, Generator]], networks: Networks) -> dict[str, float]:
    rates = np.mean([verdicts(scene, networks, rng) for scene, rng in scenes], axis=0)
    return dict(zip(COLUMNS, rates.tolist(), strict=True))


def mean_rewards(scenes: Iterable[tuple[Scan, Generator]], networks: Networks) -> dict[str, float]:
    """Of single greedy trials. As the authors log it, the place's is over the grasps that earned anything."""
    grasp, place, tried, placed = 0.0, 0.0, 0, 0
    for episode, rng in scenes:
        trials = greedy_trials(episode, networks, _TRIALS_A_SCENE, rng)
        grasp += episode.reward(Stage.GRASP, trials).sum()
        place += episode.reward(Stage.OUTCOME, trials).sum()
        tried, placed = tried + _TRIALS_A_SCENE, placed + len(trials)
    return {"grasp reward": grasp / tried, "place reward": place / max(placed, 1)}
