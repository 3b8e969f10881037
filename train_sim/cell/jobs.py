"""`gazepick-sim jobs`: whole jobs through REST and the virtual cell. Nobody helps, and physics judges."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from appliance.cycle.jobs import JobReport
from appliance.errors import InputError
from train_sim.cell.rig import Rig
from train_sim.cell.service import free_port
from train_sim.cell.trial import running
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.physics import TABLE, World
from train_sim.scenes import dump
from train_sim.tasks import TILT_TOLERANCE, Task

_SEATED = 0.005  # how far a block's lowest point may be under its support's highest


@dataclass(frozen=True)
class Run:
    number: int
    ending: str  # as the service said
    is_done: bool  # as physics says
    steps: int
    undone: int  # objects that were finished at some pick, and not at a later one or at the end
    regrasped: int  # picks of an object that was finished
    contacts: int  # of the arm or the camera
    robot_seconds: float

    @property
    def success(self) -> bool:
        return self.is_done and self.ending == "done"


def run_jobs(
    task: Task, numbers: Iterable[int], seed: int, height: int, meshes: Path | None
) -> Iterator[Run]:
    """Run `n` is drawn from `default_rng([seed, n])`. It has the task's most objects, or enough to stack."""
    if task.goal.support not in ("table", "object"):
        raise InputError(f"the objects of {task.name} do not stay on the table: try mugs, bottles or blocks")
    most, stacks = task.objects.count[1], task.stacks
    count = (height, max(height, most)) if stacks else (most, most)
    task = task.model_copy(update={"objects": task.objects.model_copy(update={"count": count})})
    with running(task, None, VirtualCell(seed=seed, hand=task.hand), free_port()) as (cell, service):
        for number in numbers:
            cell.restock(dump(task, np.random.default_rng([seed, number]), meshes))
            service.make_ready()
            referee = _Referee(task, height if stacks else None)
            cell.when(referee.watch, lambda _: None)
            order = {"task": task.name, "request_id": f"job-{seed}-{number}", "height": referee.height}
            report = JobReport(**service.client.post("/jobs", json=order).raise_for_status().json())
            cell.forget_triggers()
            yield cell.call(partial(referee.judge, number=number, report=report))


def summarise(runs: Sequence[Run]) -> dict[str, Any]:
    successes = [run for run in runs if run.success]
    return {
        "runs": len(runs),
        "success": len(successes),
        "wrongly_done": sum(run.ending == "done" and not run.is_done for run in runs),
        "other_endings": dict(Counter(run.ending for run in runs if run.ending != "done").most_common()),
        "picks_of_finished": sum(run.regrasped for run in runs),
        "finished_then_upset": sum(run.undone for run in runs),
        "contacts": sum(run.contacts for run in runs),
        "median_robot_s": round(float(np.median([run.robot_seconds for run in successes or runs])), 1),
    }


def finished(task: Task, world: World) -> set[int]:
    """The things that are at their goal, or the layers of the tallest tower."""
    things = world.things
    own = [index for index, thing in enumerate(things) if thing.shape.kind in task.objects.kinds]
    if not task.stacks:
        return {index for index in own if task.judge(world, index) == "success"}
    towers: dict[int, set[int]] = {}  # by their top layer
    for index in sorted(own, key=lambda index: things[index].bottom):
        touching, bottom = world.touching(index), things[index].bottom
        under = [towers[each] for each in touching if each in towers and things[each].top < bottom + _SEATED]
        if things[index].tilt <= TILT_TOLERANCE and (under or TABLE in touching):
            towers[index] = max(under, key=len, default=set()) | {index}
    return max(towers.values(), key=len, default=set())


class _Referee:
    """Looks at the table each time that the fingers begin to close."""

    def __init__(self, task: Task, height: int | None) -> None:
        self.task, self.height = task, height
        self._closing = False
        self._grasped: set[int] = set()
        self._finished: set[int] = set()
        self._undone = self._regrasped = 0

    def watch(self, rig: Rig) -> None:
        if rig.gripper.closing and not self._closing:
            self._take_stock(rig)
        if rig.tally.grasped is not self._grasped:
            self._grasped = rig.tally.grasped
            self._regrasped += bool(self._grasped & self._finished)
        self._closing = rig.gripper.closing

    def judge(self, rig: Rig, number: int, report: JobReport) -> Run:
        rig.world.settle()
        self._take_stock(rig)
        wanted = self.height or self.task.objects.count[1]
        ending = f"{report.status}: {report.reason.value}" if report.reason else report.status
        return Run(
            number,
            "done" if report.status == "done" else ending,
            len(self._finished) >= wanted,
            len(report.steps),
            self._undone,
            self._regrasped,
            rig.tally.contacts,
            round(rig.tally.robot_seconds, 1),
        )

    def _take_stock(self, rig: Rig) -> None:
        now = finished(self.task, rig.world)
        if self.height and len(now) < 2:  # one block is no tower yet
            now = set()
        self._undone += max(len(self._finished) - len(now), 0) if self.height else len(self._finished - now)
        self._finished = now
