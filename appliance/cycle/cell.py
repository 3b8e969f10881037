"""The cell at work: it takes orders, runs one cycle at a time, and keeps an eye on the devices."""

import logging
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from appliance.config import CellConfig
from appliance.cycle.ledger import Ledger
from appliance.cycle.machine import Machine, Phase
from appliance.cycle.mover import Mover
from appliance.cycle.orders import Conflict, Order, Report, Unknown
from appliance.cycle.sequence import Cycle
from appliance.cycle.status import DeviceStatus, Status, Trouble
from appliance.devices.device import Device
from appliance.devices.robot import Robot
from appliance.errors import describe
from appliance.faults import Cause, Fault
from appliance.planner import Planner

_CHECK_PERIOD_S = 0.5
_log = logging.getLogger(__name__)


class Cell:
    """Any thread may call it. No call waits for a device."""

    def __init__(self, config: CellConfig, planners: Mapping[str, Planner]) -> None:
        self._config, self._planners = config, planners
        self._robot = Robot.of(config)
        self._mover = Mover(config, self._robot)
        self._ledger = Ledger(config.service.state_directory / "cycles.sqlite")
        self._machine = Machine(self._ledger.fault(), self._ledger.count())
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._latest: tuple[Order, Future[Report]] | None = None
        self._planner_fault: Fault | None = Fault(Cause.STARTING)
        self._worker = ThreadPoolExecutor(1, "cycle")
        self._worker.submit(self._warm_up)
        self._monitors = [
            threading.Thread(target=self._monitor, args=(name, device), name=name, daemon=True)
            for name, device in self._robot.devices.items()
        ]
        for monitor in self._monitors:
            monitor.start()

    def submit(self, order: Order) -> Future[Report]:
        """Starts a cycle, or finds the one with this request_id. Raises a Refusal if it can do neither."""
        with self._observed() as machine:
            if known := self._find(order.request_id):
                if known[0].model_dump() != order.model_dump():
                    raise Conflict("request_id_reused", "this request_id was used for another order")
                return known[1]
            _check_known("task", order.task, self._planners)
            _check_known("region", order.pick_region, self._config.regions)
            _check_known("region", order.place_region, self._config.regions)
            machine.check_start()
            self._ledger.begin(order)  # on the disk before anything moves
            machine.start(order.request_id)
            self._latest = order, self._worker.submit(self._run, order)
            return self._latest[1]

    def report(self, request_id: str) -> Report | None:
        with self._lock:
            known = self._find(request_id)
        if known is None:
            return None
        order, ending = known
        return ending.result() if ending.done() else Report.begun(order)

    def status(self) -> Status:
        with self._observed() as machine:
            return Status(
                state=machine.state,
                fault=Trouble.of(machine.trouble),
                request_id=machine.request_id,
                phase=machine.phase,
                last_request_id=machine.last_request_id,
                cycles=machine.cycles,
                devices={
                    name: DeviceStatus(
                        ready=name not in machine.unwell, fault=Trouble.of(machine.unwell.get(name))
                    )
                    for name in self._robot.devices
                },
                backend=", ".join(sorted({planner.backend for planner in self._planners.values()})),
                tasks=sorted(self._planners),
            )

    def stop(self) -> None:
        with self._observed() as machine:
            machine.stop(Fault(Cause.STOP_REQUESTED))
            if not machine.request_id:  # a cycle must not wait for the disk to learn of it
                self._remember()

    def reset(self) -> None:
        """Moves nothing."""
        with self._observed() as machine:
            machine.reset()
            self._remember()

    def close(self) -> None:
        """Stops a cycle where it is, keeping the grip, and lets go of the devices."""
        with self._lock:
            self._closing.set()
            self._machine.stop(Fault(Cause.INTERRUPTED))  # remembered only if it ends a cycle
        self._worker.shutdown()
        for monitor in self._monitors:
            monitor.join()

    @contextmanager
    def _observed(self) -> Iterator[Machine]:
        with self._lock:
            devices = {name: device.fault for name, device in self._robot.devices.items()}
            self._machine.observe(devices | {"planner": self._planner_fault})
            yield self._machine

    def _find(self, request_id: str) -> tuple[Order, Future[Report]] | None:
        if self._latest and self._latest[0].request_id == request_id:
            return self._latest
        if (known := self._ledger.find(request_id)) is None:
            return None
        ended: Future[Report] = Future()
        ended.set_result(known[1])
        return known[0], ended

    def _run(self, order: Order) -> Report:
        report, fault = Report.begun(order), None
        try:
            planner = self._planners[order.task]
            Cycle(
                self._config, self._robot, self._mover, planner, order, report, self._watch, self._enter
            ).run()
        except Exception as error:
            fault = _as_fault(error)
            self._robot.arm.close()
            report.status, report.reason = "failed", fault.cause
        with self._lock:
            self._machine.end(fault)
            self._remember(report)
        _log.info("cycle %s", report.model_dump_json(include={"request_id", "task", "status", "reason"}))
        return report

    def _watch(self) -> None:
        with self._observed() as machine:
            if machine.fault:
                raise machine.fault

    def _enter(self, phase: Phase) -> None:
        with self._lock:
            self._machine.phase = phase

    def _remember(self, report: Report | None = None) -> None:
        """The fault first: a report that is missing counts as one after a restart, but not the reverse."""
        try:
            self._ledger.keep_fault(self._machine.fault)
            if report:
                self._ledger.finish(report)
        except Fault as fault:
            self._machine.stop(fault)

    def _warm_up(self) -> None:
        try:
            for planner in self._planners.values():
                planner.warm_up()
            self._planner_fault = None
        except Exception as error:
            self._planner_fault = _as_fault(error)

    def _monitor(self, name: str, device: Device[Any]) -> None:
        logged = ""
        while not self._closing.is_set():
            try:
                news = str(device.check() or "ready")
            except Exception as error:
                device.fault = _as_fault(error)
                device.close()
                news = str(device.fault)
            if news != logged:
                _log.info("%s: %s", name, logged := news)
            self._closing.wait(_CHECK_PERIOD_S)
        self._worker.shutdown()  # a cycle needs its devices until it has stopped
        device.close()


def _check_known(kind: str, name: str | None, choices: Iterable[str]) -> None:
    if name is not None and name not in choices:
        listed = ", ".join(sorted(choices)) or "none"
        raise Unknown(f"unknown_{kind}", f"unknown {kind} {name!r}: this cell has {listed}")


def _as_fault(error: Exception) -> Fault:
    if isinstance(error, Fault):
        _log.warning("fault: %s", error)
        return error
    _log.error("internal error", exc_info=error)
    return Fault(Cause.INTERNAL_ERROR, describe(error))
