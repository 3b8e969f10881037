"""Times a decision, stage by stage, on fresh simulated scenes: `python -m benchmarks.decision --help`."""

from collections import defaultdict
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Annotated

import numpy as np
import typer

from appliance.config import CellConfig
from appliance.geometry import Points
from appliance.hse3s.bundle import shipped_tasks
from appliance.kernels import CORES
from appliance.planner import planner_for
from train_sim.scenes import dump
from train_sim.sensor import Sensor, cameras_around
from train_sim.tasks import load_task

_STAGES = ("scene", "grasp", "held", "spot", "outcome", "clearance", "reach", "total")
_POINTS_AT_FULL_SIZE = 600_000  # two views give a few more


def main(
    task: Annotated[list[str] | None, typer.Option(help="Repeat for several. All by default.")] = None,
    points: Annotated[list[int] | None, typer.Option(help="Repeat for several. 200,000 by default.")] = None,
    trials: Annotated[list[int] | None, typer.Option(help="Repeat for several. 100 by default.")] = None,
    scenes: int = 50,
    seed: int = 0,
    bundle: Path | None = None,
    baseline: Annotated[bool, typer.Option(help="Time the authors' networks too. Needs torch.")] = True,
) -> None:
    """Prints a Markdown table of milliseconds: each stage's median, and the total's 99th percentile."""
    print(f"{CORES} cores, {scenes} scenes a row\n")
    columns = [
        "task",
        "points",
        "trials",
        *_STAGES,
        "total p99",
        *(["baseline", "speed-up"] if baseline else []),
    ]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for name, count in product(task or shipped_tasks(), points or [200_000]):
        clouds = [_cloud(name, count, np.random.default_rng([seed, scene])) for scene in range(scenes)]
        for n in trials or [100]:
            times = _time_decisions(name, bundle, n, clouds)
            figures = [*(np.median(times[stage]) for stage in _STAGES), np.percentile(times["total"], 99)]
            if baseline:
                figures += [theirs := _time_baseline(n), theirs / np.median(times["total"])]
            print(
                f"| {name} | {count:,} | {n} |",
                " | ".join(f"{each:.1f}" for each in figures),
                "|",
                flush=True,
            )


def _cloud(task: str, count: int, rng: np.random.Generator) -> Points:
    """Two views, by a camera with just enough pixels."""
    sensor = Sensor(scale=(count / _POINTS_AT_FULL_SIZE) ** 0.5)
    cloud = sensor.observe(dump(load_task(task), rng), cameras_around([np.pi / 2, -np.pi / 2]), rng)
    return cloud[np.sort(rng.choice(len(cloud), count, replace=len(cloud) < count))]


def _time_decisions(
    task: str, bundle: Path | None, trials: int, clouds: list[Points]
) -> dict[str, list[float]]:
    planner = planner_for(task, CellConfig(), bundle, trials)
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
