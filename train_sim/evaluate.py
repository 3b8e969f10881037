"""Runs a bundle through the appliance's planner, and its plans through physics."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Literal

import numpy as np

from appliance.config import SearchSettings
from appliance.geometry import Transform, invert, rigid, transform_points
from appliance.hse3s import TRIALS
from appliance.hse3s.bundle import bundle_for
from appliance.inference.settings import InferenceSettings
from appliance.kernels import CORES
from appliance.motion.kinematics import forward
from appliance.motion.settings import RobotSettings
from appliance.motion.views import view_joints
from appliance.planner import Planner
from train_sim.attempt import attempt
from train_sim.cell.trial import run_scenes
from train_sim.report import Episode
from train_sim.scenes import dump
from train_sim.sensor import Sensor
from train_sim.shapes.meshes import read_solids
from train_sim.task_file import load_task
from train_sim.tasks import Task

_TABLE_ERROR = 0.003  # the table is up to this far from where the cell says it is


@dataclass(frozen=True)
class Setup:
    task: str
    bundle: Path | None = None
    meshes: Path | None = None
    trials: int = TRIALS
    threshold: float | None = None
    seed: int = 0
    fp16: bool = False  # as a GPU computes, but on the CPU
    sweep: tuple[float, ...] = ()  # other thresholds to try on the same scenes
    rival: Path | None = None  # another bundle to try on them


def with_floating_hand(setup: Setup, episodes: int) -> Iterator[Episode]:
    """An episode depends only on the setup and its number."""
    _planner(setup).warm_up()  # bad input is refused, and caches are filled, once and here
    if setup.meshes:
        read_solids(setup.meshes)
    with ProcessPoolExecutor(min(CORES, episodes), multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(partial(run_episode, setup), range(episodes))


def in_cell(setup: Setup, episodes: int, arm: Literal["ur5", "ur5e"]) -> Iterator[Episode]:
    """The same scenes through `POST /pick_place`, the real drivers and the emulated devices."""
    search = SearchSettings(trials=setup.trials, threshold=setup.threshold)
    outcomes = run_scenes(setup.task, setup.bundle, setup.meshes, episodes, setup.seed, arm, search)
    for number, seen in enumerate(outcomes):
        outcome = (
            "arm_contact" if seen.contacts else "success" if seen.success else seen.reason or seen.verdict
        )
        yield Episode(number, outcome, seen.value, seen.any_standing)


def run_episode(setup: Setup, number: int) -> Episode:
    task, planner = _task(setup), _planner(setup)
    rng = np.random.default_rng([setup.seed, number])
    things = dump(task, rng, setup.meshes)
    base_from_table = rigid(position=(0, 0, rng.uniform(-_TABLE_ERROR, _TABLE_ERROR)))
    table_from_base = invert(base_from_table)
    points = Sensor().observe(things, [table_from_base @ camera for camera in _cameras(setup)], rng)
    points, any_standing = transform_points(base_from_table, points), task.any_standing(things)
    outcomes: dict[bytes, str] = {}  # by plan

    def episode(threshold: float | None, planner: Planner = planner) -> Episode:
        decision = planner.attempting_from(threshold).decide(points, seed=number)
        if (plan := decision.plan) is None:
            assert decision.reason
            return Episode(number, decision.reason.value, None, any_standing)
        poses = table_from_base @ np.array([plan.world_from_pick, plan.world_from_place])
        if (key := poses.tobytes()) not in outcomes:
            outcomes[key] = attempt(task, things, poses[0], plan.opening, poses[1], deepcopy(rng)).outcome
        return Episode(number, outcomes[key], plan.value, any_standing)

    swept: list[Episode] = []
    for threshold in setup.sweep:  # rising. A plan stands until the threshold passes its value.
        stands = swept and (swept[-1].value or 1.0) >= threshold
        swept.append(swept[-1] if stands else episode(threshold))
    rival = episode(None, _planner(replace(setup, bundle=setup.rival))) if setup.rival else None
    return replace(episode(None), swept=tuple(swept), rival=rival)


def threshold_of(setup: Setup) -> float:
    return _planner(setup).schedule.outcome.threshold


def _inference(setup: Setup) -> InferenceSettings:
    return InferenceSettings(backend="onnxruntime-cpu", precision="fp16" if setup.fp16 else "fp32")


@cache
def _task(setup: Setup) -> Task:
    return load_task(setup.task)


@cache
def _planner(setup: Setup) -> Planner:
    task = _task(setup)
    bundle = bundle_for(task.name, setup.bundle)
    bundle.check_hand(task.hand, "the task's")
    return Planner(
        bundle,
        RobotSettings(),
        trials=setup.trials,
        threshold=setup.threshold,
        site=task.goal.seat,
        inference=_inference(setup),
    )


@cache
def _cameras(setup: Setup) -> list[Transform]:
    """Where the default cell's arm holds its camera."""
    robot, planner = RobotSettings(), _planner(setup)
    views = view_joints(robot, planner.manifest.hand, planner.workspace)
    return [forward(robot.dh, joints) @ robot.flange_from_camera for joints in views]
