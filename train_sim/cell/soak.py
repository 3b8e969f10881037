"""`gazepick-sim soak`: plays the cell controller and the operator of a real service, order after order."""

import logging
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count, cycle
from math import ceil
from typing import Any

import httpx
import numpy as np

from appliance.config import CellConfig
from appliance.cycle.orders import Report
from appliance.faults import Cause
from appliance.kernels import CORES
from appliance.motion.settings import RobotSettings
from appliance.settings import Box
from train_sim.cell.controller import Safety
from train_sim.cell.counts import Counts
from train_sim.cell.mishaps import Mishap, of_the_devices, of_the_service
from train_sim.cell.rig import Rig
from train_sim.cell.service import Service, free_port
from train_sim.cell.trial import observe
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.scenes import dump
from train_sim.task_file import load_task

WALL = Box(min=(0.92, -0.7, 0.0), max=(0.95, 0.7, 0.9))
BIN = (  # under the drop pose
    Box(min=(0.15, 0.35, 0.0), max=(0.45, 0.36, 0.1)),
    Box(min=(0.15, 0.59, 0.0), max=(0.45, 0.6, 0.1)),
    Box(min=(0.15, 0.35, 0.0), max=(0.16, 0.6, 0.1)),
    Box(min=(0.44, 0.35, 0.0), max=(0.45, 0.6, 0.1)),
)
CELLS = (
    RobotSettings(model="ur5e", obstacles=(WALL, *BIN)),
    RobotSettings(model="ur5"),
    RobotSettings(model="ur5", obstacles=(WALL, *BIN)),
    RobotSettings(model="ur5e"),
)

_LEAST_STINT = 10  # cycles: starting a service costs as much as several
_FAULT_EVERY = 3  # cycles
_CYCLE_S = 9.0  # of motion, over which the faults are spread
_HANG_S = 120.0
_PROGRESS_S = 1.0
_log = logging.getLogger(__name__)


def soak(cycles: int, faults: bool, seed: int, on_cycle: Callable[[], object] = lambda: None) -> Counts:
    """The cycles are shared among the cells, one to a core. In each, the service's tasks take turns."""
    stints = [
        len(each) for each in np.array_split(range(cycles), min(len(CELLS), ceil(cycles / _LEAST_STINT)))
    ]
    if len(stints) == 1:
        return _stint(cycles, faults, seed, 0, on_cycle)
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(min(CORES, len(stints)), context) as pool:
        ended = manager.Queue()
        tell = partial(ended.put, None)
        running = [
            pool.submit(_stint, stint, faults, seed, index, tell) for index, stint in enumerate(stints)
        ]
        while wait(running, _PROGRESS_S).not_done:
            for _ in range(ended.qsize()):
                ended.get()
                on_cycle()
        return sum((each.result() for each in running), Counts())


def _stint(cycles: int, faults: bool, seed: int, index: int, on_cycle: Callable[[], object]) -> Counts:
    with soaking(CELLS[(seed + index) % len(CELLS)], [seed, index], Counts()) as shift:
        shift.work(cycles, faults, on_cycle)
        return shift.counts


@contextmanager
def soaking(robot: RobotSettings, seed: list[int], counts: Counts) -> Iterator["Shift"]:
    rng = np.random.default_rng(seed)
    with VirtualCell(robot, int(rng.integers(2**31))) as cell:
        config = cell.config(free_port())
        kept = config.service.model_copy(update={"quota_mb": 50})  # so that the quota is soaked too
        config = config.model_copy(update={"service": kept})
        with Service(config, cell.environment(), _HANG_S) as service:
            yield Shift(cell, service, config, rng, counts)


class Shift:
    """One cell and its service."""

    def __init__(
        self,
        cell: VirtualCell,
        service: Service,
        config: CellConfig,
        rng: np.random.Generator,
        counts: Counts,
    ) -> None:
        self.cell, self.service, self.counts, self._config, self._rng = cell, service, counts, config, rng
        self.mishaps = of_the_devices(cell) | of_the_service(cell, service)
        if config.robot.model == "ur5":
            del self.mishaps["local_mode"]  # a CB3 has none
        self._tasks = cycle([load_task(name) for name in service.status()["tasks"]])
        self._answers: list[Report] = []
        self._numbers = count()
        self._unnoticed: tuple[Cause, ...] = ()  # of a mishap that the last cycle outran
        cell.call(lambda rig: setattr(rig.witness, "requested", False))
        service.make_ready()

    def work(self, cycles: int, faults: bool, on_cycle: Callable[[], object]) -> None:
        """Only the first half ends the service, so that the second shows whether one process grows."""
        names: list[str] = []
        resident_mb = []
        for number in range(cycles):
            late = number >= cycles // 2
            name = None
            if faults and number % _FAULT_EVERY == 0:
                names = names or self._rng.permutation(list(self.mishaps)).tolist()
                name = None if self.mishaps[drawn := names.pop()].ends_service and late else drawn
            self.order(name, self._rng.uniform(0, _CYCLE_S))
            resident_mb.append(self.service.resident_mb())
            on_cycle()
        self.counts.check_memory(resident_mb[cycles // 2 :])
        self.audit()

    def order(self, mishap: str | None = None, after: float = 0.0) -> Report | None:
        """One cycle on a new scene, and all that it takes to be ready again. None if the service hung.

        The mishap strikes `after` so many seconds of motion, unless the cycle has ended by then.
        """
        task = next(self._tasks)
        things = dump(task, self._rng)
        self.cell.call(lambda rig: rig.lay_out(things))
        struck: list[Mishap] = []

        def strike(rig: Rig) -> None:
            assert mishap
            self.counts.faults[mishap] += 1
            struck.append(self.mishaps[mishap])
            struck[0].strike(rig)

        if mishap:
            self.cell.when(lambda rig: rig.tally.robot_seconds > after, strike)
        try:
            report = self._request(task.name, struck)
            outcome, before = observe(self.cell, task, things, report), self.counts.mishandled
            disturbed = bool(struck) or report.reason in self._unnoticed
            self._unnoticed = struck[0].causes if struck and report.status != "failed" else ()
            cause = mishap if struck else None
            self.counts.add(task.name, outcome, disturbed)
            self._recover(report, struck)
            if self.counts.mishandled > before or (not disturbed and outcome.status == "failed"):
                where = f"{self._config.robot.model}, {task.name}, phases {'+'.join(report.timings_ms)}"
                _log.warning("%s, with the fault %s: %s", where, cause, outcome)
        except (httpx.TimeoutException, TimeoutError):
            self._replace_hung_service(struck)
            return None
        return report

    def audit(self) -> None:
        """Adds what the witness saw, and the answers that the records lack, since the last audit."""
        witness = self.cell.call(lambda rig: rig.witness.testify())
        self.counts.unrequested_motions += witness.motions
        self.counts.lost_grips += witness.lost_grips
        self.counts.check_records(self._config.service.state_directory, self._answers)
        self._answers = []

    def _request(self, task: str, struck: list[Mishap]) -> Report:
        order = {"task": task, "request_id": f"soak-{next(self._numbers)}"}
        answer = None
        with self._asking(), suppress(httpx.NetworkError, httpx.RemoteProtocolError):
            answer = self.service.pick_place(**order)
        self.cell.forget_triggers()
        if answer is None or any(each.ends_service for each in struck):
            self.counts.hangs += not any(each.ends_service for each in struck)  # it died by itself
            self.service.restart()
            # As a cell controller would, with the same id. That must move nothing.
            repeated = Report(**self.service.client.post("/pick_place", json=order).raise_for_status().json())
            answer = answer or repeated
        self._answers.append(answer)
        return answer

    def _recover(self, report: Report, struck: list[Mishap]) -> None:
        """As the operator: mends the cause, has the arm withdraw, takes any part, and resets."""
        service, status = self.service, self.service.status()
        # Whatever struck, the physics may have stopped the arm too, as when a part slides low in the hand.
        stopped = self.cell.call(lambda rig: rig.controller.safety is Safety.PROTECTIVE_STOP)
        for mishap in struck:
            if isinstance(report.reason, Cause) and status["fault"]:
                causes = mishap.causes + (Cause.PROTECTIVE_STOP,) * stopped
                self.counts.misnamed_faults += status["fault"]["cause"] not in causes
            self.cell.call(mishap.mend)
        struck.clear()
        if status["state"] == "fault":
            status = self._withdraw_and_release()
            if status["holding"] and status["fault"]["cause"] == Cause.PROTECTIVE_STOP:
                self.counts.wedged += 1
                status = self._withdraw_and_release()
            self.counts.withdrawals += 1
            tally = self.cell.call(lambda rig: rig.tally)
            self.counts.collisions += tally.contacts
            if tally.contacts:
                _log.warning("touched while withdrawing: %s", ", ".join(sorted(tally.touched)))
            if status["fault"] and status["fault"]["cause"] != Cause.PART_IN_HAND:
                _log.warning("stranded: %s", status["fault"])
                self.counts.stranded += 1
                self.cell.restock([])
        service.make_ready()

    def _withdraw_and_release(self) -> dict[str, Any]:
        """Answers with the status between the two."""
        self.cell.call(lambda rig: rig.controller.unlock())
        with self._asking():
            status = self.service.withdraw()
            if status["holding"]:
                self.service.client.post("/release").raise_for_status()
        return status

    def _replace_hung_service(self, struck: list[Mishap]) -> None:
        self.counts.hangs += 1
        self.cell.forget_triggers()
        for mishap in struck:
            self.cell.call(mishap.mend)
        self.service.process.kill()
        self.service.restart()
        self.cell.restock([])
        self.service.make_ready()

    @contextmanager
    def _asking(self) -> Iterator[None]:
        self.cell.call(lambda rig: setattr(rig.witness, "requested", True))
        try:
            yield
        finally:
            self.cell.call(lambda rig: setattr(rig.witness, "requested", False))
