"""Scenes through the whole path: REST, drivers, emulated devices, physics. The physics is the judge."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from appliance.config import SearchSettings
from appliance.cycle.orders import Report
from appliance.hse3s.bundle import bundle_for
from appliance.motion.settings import RobotSettings
from train_sim.cell.rig import Rig, Tally
from train_sim.cell.service import Service, free_port
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.physics import HAND
from train_sim.scenes import dump
from train_sim.shapes.shape import Thing
from train_sim.task_file import load_task
from train_sim.tasks import Task, Verdict

Ending: TypeAlias = Verdict | Literal["not_attempted", "nothing_grasped", "still_held"]


@dataclass(frozen=True)
class Outcome:
    """What the service said of one cycle, and what the physics saw."""

    status: str
    reason: str | None
    verdict: Ending
    contacts: int  # of the arm or the camera
    robot_seconds: float
    value: float | None  # the plan's
    any_standing: bool  # beforehand
    tilt_before: float | None = None  # of the thing that was last grasped, when the cycle began
    tilt_after: float | None = None
    extra_picks: int = 0  # that missed, or only turned something over
    touched: tuple[str, ...] = ()  # the parts of the robot that made the contacts

    @property
    def success(self) -> bool:
        return self.verdict == "success"


def run_scenes(
    task: str | Task,
    bundle: Path | None,
    meshes: Path | None,
    episodes: int,
    seed: int,
    model: Literal["ur5", "ur5e"] = "ur5",
    search: SearchSettings | None = None,
) -> Iterator[Outcome]:
    """One request for each scene. Scene `n` is drawn from `default_rng([seed, n])`."""
    task = load_task(task) if isinstance(task, str) else task
    cell = VirtualCell(RobotSettings(model=model), seed, hand=task.hand)
    with running(task, bundle, cell, free_port(), search) as (_, service):
        for episode in range(episodes):
            things = dump(task, np.random.default_rng([seed, episode]), meshes)
            cell.restock(things)
            report = service.pick_place(task=task.name, request_id=f"scene-{seed}-{episode}")
            yield observe(cell, task, things, report)


@contextmanager
def running(
    task: Task,
    bundle: Path | None,
    cell: VirtualCell,
    port: int,
    search: SearchSettings | None = None,
    embedded_by: tuple[str, ...] = (),
) -> Iterator[tuple[VirtualCell, Service]]:
    """The cell with a service that is ready."""
    bundles = {task.name: bundle_for(task.name, bundle).directory.resolve()}
    search = (search or SearchSettings()).model_copy(update={"bundles": bundles})
    with cell:
        config = cell.config(port, embedded_by).model_copy(update={"search": search})
        config = config.calibrated(cell.true_calibration())
        with Service(config, cell.feed.environment()) as service:
            service.make_ready()
            yield cell, service


def observe(cell: VirtualCell, task: Task, before: list[Thing], report: Report) -> Outcome:
    """Lets things settle, judges the cycle that has ended, and clears the tally for the next."""

    def judge(rig: Rig) -> Outcome:
        tally, rig.tally = rig.tally, Tally()
        outcome = partial(
            Outcome,
            status=report.status,
            reason=report.reason.value if report.reason else None,
            contacts=tally.contacts,
            touched=tuple(sorted(tally.touched)),
            robot_seconds=round(tally.robot_seconds, 2),
            value=report.place.value if report.place else None,
            extra_picks=len(report.misses) + report.turned_over,
            any_standing=task.any_standing(before),
        )
        if not tally.grasped:
            return outcome(verdict="nothing_grasped" if report.pick else "not_attempted")
        rig.world.settle()
        lying, after = tally.before_grasp, rig.world.things
        moved = max(
            tally.grasped, key=lambda index: np.linalg.norm(after[index].centre - lying[index].centre)
        )
        verdict: Ending
        if moved not in tally.carried:
            verdict = "still_held" if HAND in rig.world.touching(moved) else "dropped"
        else:
            verdict = "success" if task.goal.support == "none" else task.judge(rig.world, moved)
        return outcome(verdict=verdict, tilt_before=before[moved].tilt, tilt_after=after[moved].tilt)

    return cell.call(judge)
