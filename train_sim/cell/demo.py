"""`gazepick-sim demo`: the virtual cell and the service, a few picks, and then whatever is asked."""

import json
import signal
from contextlib import suppress
from math import degrees
from pathlib import Path
from queue import Empty
from secrets import token_hex
from urllib.parse import quote

import numpy as np

from appliance.cycle.jobs import JobReport
from appliance.cycle.orders import Report
from appliance.faults import Cause
from appliance.geometry import invert
from appliance.service.serve import listen
from train_sim.cell.cameras import random_bump
from train_sim.cell.controls import Wish, Wishes, controls
from train_sim.cell.rig import Rig, Tally
from train_sim.cell.service import Service
from train_sim.cell.trial import Outcome, observe, running
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.scenes import dump
from train_sim.shapes.shape import Thing
from train_sim.task_file import load_task
from train_sim.tasks import TILT_TOLERANCE, Task

_POLL_S = 0.1
_TOWER = 4
_WAITING = {
    "needs_help": "You are the operator: hold the help button below for two seconds.",
    "fault": "You are the operator: dump a new scene, which also takes the arm home, then reset.",
}


def demo(task: str, port: int, seed: int, cycles: int, bundle: Path | None = None) -> None:
    """Until Ctrl-C or SIGTERM."""
    chosen = load_task(task)
    listen("127.0.0.1", port).close()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _say("Starting a virtual UR5 and gazepick serve. The first start is slow: it compiles the kernels.")
    page = f"http://127.0.0.1:{(listener := listen('127.0.0.1', 0)).getsockname()[1]}"
    with (
        suppress(KeyboardInterrupt),
        listener,
        running(chosen, bundle, VirtualCell(seed=seed, hand=chosen.hand), port, embedded_by=(page,)) as (
            cell,
            service,
        ),
        controls(listener, service) as wishes,
    ):
        try:
            attendant = _Attendant(cell, service, chosen, np.random.default_rng(seed))
            for _ in range(cycles):
                attendant.attend(service.pick_place(task=chosen.name, request_id=_request_id()))
            service.make_ready()
            cell.pace, fragment = 1.0, f"/#token={quote(service.operator_token, safe='')}"
            _say(
                f"\nThe arm now moves in real time, until Ctrl-C. Watch it work:\n\n{page}{fragment}\n\n"
                f"Or ask for a pick, and follow it on the operator's page alone, {service.url}{fragment}\n\n"
                f"curl -s {service.url}/pick_place -H 'Authorization: Bearer {service.token}' "
                f"-H 'Content-Type: application/json' -d '{json.dumps({'task': chosen.name})}'\n\n"
                f"The operator's token is {service.operator_token}\n"
            )
            attendant.stay(wishes)
        finally:
            for ending in (signal.SIGINT, signal.SIGTERM):  # a second one must not cut the clean-up short
                signal.signal(ending, signal.SIG_IGN)


class _Attendant:
    """The person at the table, who says what became of each cycle and brings new objects."""

    def __init__(self, cell: VirtualCell, service: Service, task: Task, rng: np.random.Generator) -> None:
        self._cell, self._service, self._task, self._rng = cell, service, task, rng
        self._attended: str | None = None
        self._things: list[Thing] = []
        self._next_scene = self._scene_with_work()
        self._lay_table()

    def stay(self, wishes: Wishes) -> None:
        while True:
            with suppress(Empty):
                wish, granted = wishes.get(timeout=_POLL_S)
                granted.set_result(self._grant(wish))
            status = self._service.status()
            if (last := status.get("last_request_id")) and last != self._attended and not status["job"]:
                self.attend(Report(**self._service.client.get(f"/pick_place/{quote(last, safe='')}").json()))

    def _grant(self, wish: Wish) -> str:
        state = self._service.status()["state"]
        if wish is Wish.NEW_SCENE and state != "running":
            self._cell.restock([])
            self._lay_table()
            if state != "ready":
                return "The arm is home, and the table is laid anew. The next cycle will see it."
        if state != "ready":
            return _WAITING.get(state, "Waiting for the cell.")
        if wish is Wish.JOB:
            return self._run_job()
        bump = random_bump(self._rng) if wish is Wish.BUMP_CAMERA else np.eye(4)
        self._cell.call(lambda rig: rig.bump_camera(bump))
        self._cell.call(lambda rig: setattr(rig, "camera_covered", wish is Wish.COVER_CAMERA))
        order = {"task": self._task.name, "dry_run": wish is Wish.NEW_SCENE}  # a look shows the new scene
        answer = self._service.client.post("/pick_place", json=order | {"request_id": _request_id()})
        self._cell.call(lambda rig: setattr(rig, "camera_covered", False))
        self._cell.call(lambda rig: rig.bump_camera(invert(bump)))
        return self.attend(Report(**answer.json())) if answer.is_success else answer.json()["detail"]

    def _run_job(self) -> str:
        """What it has made stays on the table until the next cycle has ended."""
        height = min(_TOWER, len(self._things)) if self._task.stacks else None
        order = {"task": self._task.name, "height": height, "request_id": _request_id()}
        if not (answer := self._service.client.post("/jobs", json=order)).is_success:
            return answer.json()["detail"]
        job = JobReport(**answer.json())
        self._attended = job.steps[-1].request_id
        self._things = self._cell.call(lambda rig: rig.world.things)
        self._cell.call(lambda rig: setattr(rig, "tally", Tally()))
        _say(f"  POST /jobs: {(account := f'{job.status} after {job.step} steps')}")
        return account

    def attend(self, report: Report) -> str:
        self._attended = report.request_id
        outcome = observe(self._cell, self._task, self._things, report)
        _say(f"  POST /pick_place: {(account := _describe(outcome))}")
        self._things = self._cell.call(lambda rig: rig.world.things)
        if isinstance(report.reason, Cause) and report.reason is not Cause.STOP_REQUESTED:
            self._cell.restock([])
            self._lay_table()
            self._service.make_ready()
        elif report.status != "planned" and not (
            self._made_progress(outcome) and self._has_work(self._things)
        ):
            self._lay_table()
        return account

    def _lay_table(self) -> None:
        def lay_out(rig: Rig) -> bool:
            if unseen := not rig.controller.moving:
                rig.lay_out(self._next_scene)
            return unseen

        if self._service.status()["state"] != "running" and self._cell.call(lay_out):
            self._things, self._next_scene = self._next_scene, self._scene_with_work()
            fallen = sum(thing.tilt > TILT_TOLERANCE for thing in self._things)
            _say(f"New scene: {len(self._things)} on the table, {fallen} not upright")

    def _scene_with_work(self) -> list[Thing]:
        while not self._has_work(things := dump(self._task, self._rng)):
            pass
        return things

    def _made_progress(self, outcome: Outcome) -> bool:
        """Where fallen things come first, a standing one is moved only when none can be stood up."""
        stood_up = (outcome.tilt_before or 0.0) > TILT_TOLERANCE
        return outcome.status == "placed" and (stood_up or not self._task.goal.fallen_first)

    def _has_work(self, things: list[Thing]) -> bool:
        return not self._task.goal.fallen_first or any(thing.tilt > TILT_TOLERANCE for thing in things)


def _request_id() -> str:
    return f"demo-{token_hex(4)}"


def _describe(outcome: Outcome) -> str:
    said = f"{outcome.status} ({outcome.reason})" if outcome.reason else outcome.status
    seen = [outcome.verdict.replace("_", " ")]
    if outcome.tilt_before is not None and outcome.tilt_after is not None:
        seen.append(f"tilt {degrees(outcome.tilt_before):.0f} -> {degrees(outcome.tilt_after):.0f} degrees")
    if outcome.contacts:
        seen.append(f"{outcome.contacts} contacts of arm or camera")
    seen.append(f"{outcome.robot_seconds:.1f} s of motion")
    return f"{said}. The physics saw: {', '.join(seen)}"


def _say(line: str) -> None:
    print(line, flush=True)
