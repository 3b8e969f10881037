"""Times a decision, stage by stage, on fresh simulated scenes: `python -m benchmarks.decision --help`."""

from collections import defaultdict
from itertools import product
from time import perf_counter
from typing import Annotated, Any

import numpy as np
import typer

from appliance.config import CellConfig
from appliance.geometry import Points
from appliance.hse3s import TRIALS
from appliance.hse3s.bundle import shipped_tasks
from appliance.kernels import CORES
from appliance.planner import planner_for
from benchmarks.interfaces import through_plan, through_rest
from train_sim.scenes import dump
from train_sim.sensor import Sensor, cameras_around
from train_sim.task_file import load_task

_STAGES = ("scene", "grasp", "held", "spot", "outcome", "clearance", "reach", "total")
_USUAL_POINTS = 200_000
_SCENES_AN_INTERFACE = 12
_POINTS_AT_FULL_SIZE = 600_000  # two views give a few more


def main(
    task: Annotated[list[str] | None, typer.Option(help="Repeat for several. All by default.")] = None,
    points: Annotated[list[int] | None, typer.Option(help="Repeat for several. 200,000 by default.")] = None,
    trials: Annotated[list[int] | None, typer.Option(help="Repeat for several. 100 by default.")] = None,
    scenes: int = 50,
    seed: int = 0,
    baseline: Annotated[bool, typer.Option(help="Time the authors' networks too. Needs torch.")] = True,
    interfaces: Annotated[bool, typer.Option(help="Time `gazepick plan` and REST too.")] = True,
) -> None:
    """Prints Markdown tables. A stage's figure is its median, in milliseconds."""
    print(f"{CORES} cores, {scenes} scenes a row")
    tasks, rows = task or shipped_tasks(), []
    for name, count in product(tasks, points or [_USUAL_POINTS]):
        clouds = _clouds(name, count, scenes, seed)
        for n in trials or [TRIALS]:
            times = _time_decisions(name, n, clouds)
            row = {stage: np.median(times[stage]) for stage in _STAGES}
            row["total p99"] = np.percentile(times["total"], 99)
            if baseline:
                theirs = row["baseline"] = _time_baseline(n)
                row |= {"speed-up": theirs / row["total"], "at p99": theirs / row["total p99"]}
            rows.append({"task": name, "points": f"{count:,}", "trials": str(n)} | row)
    _print_table(rows)
    if interfaces:
        few = min(scenes, _SCENES_AN_INTERFACE)
        _print_table(
            [
                {"task": name}
                | through_plan(name, _clouds(name, _USUAL_POINTS, few, seed))
                | through_rest(name, few, seed)
                for name in tasks
            ]
        )


def _print_table(rows: list[dict[str, Any]]) -> None:
    print("\n|", " | ".join(rows[0]), "|\n" + "|---" * len(rows[0]) + "|")
    for row in rows:
        print(
            "|",
            " | ".join(cell if isinstance(cell, str) else f"{cell:.1f}" for cell in row.values()),
            "|",
            flush=True,
        )


def _clouds(task: str, count: int, scenes: int, seed: int) -> list[Points]:
    return [_cloud(task, count, np.random.default_rng([seed, scene])) for scene in range(scenes)]


def _cloud(task: str, count: int, rng: np.random.Generator) -> Points:
    """Two views, by a camera with just enough pixels."""
    sensor = Sensor(scale=(count / _POINTS_AT_FULL_SIZE) ** 0.5)
    cloud = sensor.observe(dump(load_task(task), rng), cameras_around([np.pi / 2, -np.pi / 2]), rng)
    return cloud[np.sort(rng.choice(len(cloud), count, replace=len(cloud) < count))]


def _time_decisions(task: str, trials: int, clouds: list[Points]) -> dict[str, list[float]]:
    planner = planner_for(task, CellConfig(), trials=trials)
    planner.warm_up()
    times = defaultdict(list)
    for cloud in clouds:
        timings = planner.decide(cloud).timings_ms
        for stage in _STAGES:
            times[stage].append(timings.get(stage, 0.0))
    return times


def _time_baseline(trials: int) -> float:
    from benchmarks.baseline import authors_decision

    decide, times = authors_decision(trials), []
    for _ in range(6):
        start = perf_counter()
        decide()
        times.append(1000 * (perf_counter() - start))
    return float(np.median(times[1:]))


if __name__ == "__main__":
    typer.run(main)
