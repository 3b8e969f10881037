"""The four learners from the same untrained networks, with the same CPU time each, and a plot of them.

    python benchmarks/learners.py --out docs/images/learners.png

The task is the paper's blocks, with our levels. Success is table 1's, on scenes that no learner has seen.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure
from numpy.random import default_rng

from appliance.geometry import Array
from train_sim.environment.choose import environment_for, task_for
from train_sim.learning.student import Student, students_for
from train_sim.learning.team import Team
from train_sim.learning.train import LEARNERS
from train_sim.paper.environment import Scan
from train_sim.paper.table import greedy_trials, held_out_scenes
from train_sim.tasks import Task

_PRESET = "paper-scenes"
_PIXELS = 16  # a quarter of the usual gaze, which gives the learners from rewards many more episodes
_TRIALS = 10
_POINTS = 4  # of a curve, after the untrained one

Point = tuple[float, float, float]  # CPU minutes, and success with 1 trial and with 10


def _small_task() -> Task:
    task = task_for("blocks", _PRESET).model_dump()
    for level in (*task["schedule"]["grasp"], task["schedule"]["outcome"]):
        level["gaze"]["pixels"] = _PIXELS
    return Task(**task)


_TASK = _small_task()


def main(minutes: float = 1, episodes: int = 100, seed: int = 0, out: Path = Path("learners.png")) -> None:
    scenes = [scene for scene, _ in held_out_scenes(_TASK, episodes, seed)]
    with Team([]) as team:
        untrained = (0.0, *_success(students_for(_TASK.schedule, seed, team), scenes))
        curves = {name: [untrained, *_curve(name, minutes, scenes, seed, team)] for name in LEARNERS}
    print(json.dumps(curves))
    _plot(curves).savefig(out, dpi=100)


def _curve(name: str, minutes: float, scenes: list[Scan], seed: int, team: Team) -> Iterator[Point]:
    students, rng = students_for(_TASK.schedule, seed, team), default_rng(seed)
    learner, spent = LEARNERS[name](environment_for(_TASK, _PRESET), students, team), 0.0
    for due in np.linspace(0, minutes, _POINTS + 1)[1:]:
        while spent < due:
            started = time.process_time()
            learner.round(spent / minutes, rng)
            spent += (time.process_time() - started) / 60
        yield spent, *_success(students, scenes)


def _success(students: dict[str, Student], scenes: list[Scan]) -> tuple[float, float]:
    """Trials are independent, so the mean over ten is the rate of one."""

    def networks(level: str, maps: Array, states: Array) -> Array:
        return students[level].answer(maps, states)

    rates, rng = [], default_rng(0)
    for scene in scenes:
        hands = greedy_trials(scene, networks, _TRIALS, rng).gaze
        passed = scene.judge.antipodal(hands) & scene.judge.collision_free(hands)
        rates.append((passed.sum() / _TRIALS, passed[:1].sum()))
    one, ten = np.mean(rates, axis=0)
    return float(one), float(ten)


def _plot(curves: dict[str, list[Point]]) -> Figure:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    figure.suptitle("Grasping the paper's blocks, simulated")
    panels = figure.subplots(1, 2, sharey=True)
    for column, (axes, title) in enumerate(zip(panels, ("1 trial", f"{_TRIALS} trials"), strict=True), 1):
        for name, curve in curves.items():
            axes.plot(*np.array(curve)[:, [0, column]].T, "o-", markersize=4, label=name)
        axes.axhline(curve[0][column], color="grey", linestyle=":", label="untrained")
        axes.set(title=title, xlabel="CPU minutes", ylim=(0, 1.02))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("antipodal and collision-free")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


if __name__ == "__main__":
    typer.run(main)
