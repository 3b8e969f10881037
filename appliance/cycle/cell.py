"""The cell at work: it takes orders, runs one cycle at a time, and calls a person when it must."""

import gc
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import TypeVar

from appliance.config import CellConfig
from appliance.cycle.desk import Desk
from appliance.cycle.guidance import Guidance
from appliance.cycle.help import Call, HelpRequest
from appliance.cycle.inventory import Inventory
from appliance.cycle.jobs import Job, JobReport, check_job
from appliance.cycle.machine import Machine, Phase
from appliance.cycle.memory import return_freed_memory
from appliance.cycle.monitors import Monitors, as_fault
from appliance.cycle.mover import Mover
from appliance.cycle.news import News
from appliance.cycle.orders import (
    Conflict,
    JobOrder,
    Miss,
    Missing,
    Order,
    Refusal,
    Report,
    StepOrder,
    check_known,
)
from appliance.cycle.progress import Progress
from appliance.cycle.purpose import Purpose
from appliance.cycle.repertoire import Repertoire
from appliance.cycle.scribe import Recorder, Scribe
from appliance.cycle.sequence import Cycle
from appliance.cycle.status import Status
from appliance.devices.button import Gesture
from appliance.devices.robot import Robot
from appliance.faults import Cause, Fault
from appliance.hse3s.bundle import fingerprint
from appliance.plan import Reason
from appliance.planner import Planner

_Report = TypeVar("_Report")


class Cell:
    """Any thread may call it. No call waits for a device, and `status` and `stop` not even for the disk."""

    def __init__(self, config: CellConfig, planners: Mapping[str, Planner]) -> None:
        self.config, self.planners = config, Repertoire(config, planners)
        self.robot = Robot.of(config)
        self.news, self.inventory = News(), Inventory()
        self.closing, self.warmed_up = threading.Event(), threading.Event()
        self.progress = Progress()
        self._scribe = Scribe(config, self._halt)
        self.records = self._scribe.records
        self.desk = Desk(self._scribe, self.planners, lambda: self.help)
        self._mover = Mover(config, self.robot, self.records.retreats())
        self._machine = Machine(self.records.fault(), self.records.count(), self.records.help())
        self._lock = threading.Lock()  # guards the machine, and is never held across I/O
        self._admission = threading.Lock()  # one order at a time is looked up and written down
        self._latest: tuple[Order, Future[Report]] | None = None
        self._job: Job | None = None  # while it runs
        self._help_at_press: HelpRequest | None = None
        self._planner_fault: Fault | None = Fault(Cause.STARTING)
        self._worker = ThreadPoolExecutor(1, "cycle")
        self._worker.submit(self._warm_up)
        self._monitors = Monitors(self.robot, lambda: self._machine.lamp, self._on_gesture, self.progress)

    def submit(self, order: Order) -> Future[Report]:
        """Starts a cycle, or finds the one with this request_id. Raises a Refusal if it can do neither."""
        with self._admission:
            if known := self._find(order.request_id):
                _check_repeat(order, known[0])
                return known[1]
            self._check_names(order)
            if order.object_id:
                self.inventory.check(order.object_id)
            return self._start(order, Report.begun(order), None)

    def submit_job(self, order: JobOrder) -> Future[JobReport]:
        """As `submit`. One that has ended, however it did, is never taken up again."""
        with self._admission:
            job = self._job
            if known := self._find(order.request_id):
                _check_repeat(order, known[0].job if isinstance(known[0], StepOrder) else known[0])
                if job and job.order.request_id == order.request_id:
                    return job.ending
                return _ended(self.job_report(order.request_id))
            self._check_names(order)
            check_job(order, self.planners.equipment(order.task)[2])
            job = Job(order)
            self._start(*job.next_step(), job)
            return job.ending

    def job_report(self, request_id: str) -> JobReport:
        with self._lock:
            if self._job and self._job.order.request_id == request_id:
                return self._job.report().model_copy(update={"status": "running", "reason": None})
        if steps := self.records.steps(request_id):
            return JobReport.recalled(steps)
        raise Missing("unknown_request_id", "no job had this request_id")

    def stop_job(self, request_id: str) -> JobReport:
        """Before its next pick. What the hand holds is put down first, and the cell stays ready."""
        with self._lock:
            if self._job and self._job.order.request_id == request_id:
                self._job.is_stopping = True
        return self.job_report(request_id)

    def report(self, request_id: str) -> Report | None:
        if (known := self._find(request_id)) is None:
            return None
        order, ending = known
        return ending.result() if ending.done() else Report.begun(order)

    def status(self) -> Status:
        with self._observed() as machine:
            return Status.of(machine, self.robot, self.planners, self._job)

    def stop(self) -> None:
        self._halt(Fault(Cause.STOP_REQUESTED))
        with self._lock:
            self._remember()

    def reset(self) -> None:
        """Moves nothing."""
        with self._changing() as machine:
            machine.reset()

    def withdraw(self) -> None:
        """Ends any fault, and starts the arm slowly home along its own route, with any part that it holds."""
        self._recover(Machine.withdraw, lambda: self._mover.withdraw(self.watch))

    def release(self) -> None:
        """Opens the hand where it is, and waits for that."""
        self._recover(Machine.release, self._mover.release).result()

    def call_person(self, note: str) -> None:
        with self._changing():
            self._open_help(HelpRequest(reason=Call.PERSON_CALLED, note=note))

    def press(self) -> HelpRequest | None:
        """The button went down. Answers with the request that was open before, which a hold may end."""
        with self._changing() as machine:
            before = machine.help
            self._open_help(HelpRequest(reason=Call.BUTTON_PRESSED))
            if before and not before.attended:
                self.news.tell("help_attended", machine.attend())
            return before

    def resolve(self, help_id: str | None = None) -> None:
        """The person is done. Moves nothing."""
        with self._changing() as machine:
            self.news.tell("help_resolved", machine.resolve(help_id))

    def dispute(self, report: Report, disputed: bool) -> Report:
        """An operator says that a cycle's verdict on its place is wrong, or takes that back."""
        if report.status != "placed" and not isinstance(report.reason, Miss):
            raise Conflict("nothing_to_dispute", "that cycle did not end with a verdict on a place")
        report.disputed = disputed
        with self._admission:
            if self.closing.is_set():
                raise Fault(Cause.INTERRUPTED)
            self._scribe.amend(report)
            if self._latest and self._latest[0].request_id == report.request_id:
                self._latest[1].result().disputed = disputed
        return report

    def close(self) -> None:
        """Stops a cycle where it is, keeping the grip, and lets go of the devices."""
        with self._lock:
            self.closing.set()
            self._machine.stop(Fault(Cause.INTERRUPTED))  # remembered only if it ends a cycle
        with self._admission:
            self._worker.shutdown()
        self._monitors.close()
        self._scribe.close()

    @contextmanager
    def _observed(self) -> Iterator[Machine]:
        with self._lock:
            gripper = self.robot.gripper
            holding = gripper.fault is None and gripper.last_grip.holding
            calibration = None if self.config.robot.is_calibrated else Fault(Cause.NOT_CALIBRATED)
            faults = self.robot.faults | {"planner": self._planner_fault, "calibration": calibration}
            self._machine.observe(faults, holding)
            yield self._machine

    @contextmanager
    def _changing(self) -> Iterator[Machine]:
        """The change is on the disk at the end."""
        with self._observed() as machine:
            if self.closing.is_set():
                raise Fault(Cause.INTERRUPTED)
            yield machine
            written = self._remember()
        wait(written)

    def _remember(self, report: Report | None = None) -> list[Future[None]]:
        """Under the lock, so that states reach the disk in the order in which they came about."""
        if self.closing.is_set() and report is None:
            return []
        return [self._scribe.keep(self._machine.fault, self._machine.help, report)]

    def _halt(self, fault: Fault) -> None:
        with self._lock:
            self._machine.stop(fault)

    def _open_help(self, request: HelpRequest) -> None:
        if self._machine.call(request):
            self.news.tell("help_opened", request)

    def _on_gesture(self, gesture: Gesture) -> None:
        """The hold that opened a request does not end it: somebody may be leaning on the button."""
        with suppress(Refusal, Fault):
            if gesture is Gesture.PRESS:
                self._help_at_press = self.press()
            elif self._help_at_press:
                self.resolve(self._help_at_press.id)

    def _find(self, request_id: str) -> tuple[Order, Future[Report]] | None:
        if (latest := self._latest) and latest[0].request_id == request_id:
            return latest
        if (record := self.records.find(request_id)) is None:
            return None
        return record.order, _ended(record.report)

    def _check_names(self, order: Order | JobOrder) -> None:
        check_known("task", order.task, self.planners)
        check_known("region", order.pick_region, self.config.regions)
        check_known("region", order.place_region, self.config.regions)

    def _start(self, order: Order, report: Report, job: Job | None) -> Future[Report]:
        with self._observed() as machine:
            machine.start(order.request_id)
            self._job = job
        number, ending = self._write_down(order, report)
        if job:
            self.news.tell("job_started", job.report())
        self._work(self._run, number, order, report, ending, job)
        return ending

    def _write_down(self, order: Order, report: Report) -> tuple[int, Future[Report]]:
        try:
            number = self._scribe.begin(order, report)
        except Fault as fault:
            with self._lock:
                self._machine.abandon(fault)
                self._job = None
            raise
        self._latest = order, Future()
        return number, self._latest[1]

    def _recover(self, begin: Callable[[Machine], None], work: Callable[[], None]) -> Future[None]:
        """The disk keeps the old fault until the work has ended, in case the process does not last."""
        with self._admission, self._observed() as machine:
            if self.closing.is_set():
                raise Fault(Cause.INTERRUPTED)
            begin(machine)
            return self._work(self._run_recovery, work)

    def _work(self, job: Callable[..., None], *arguments: object) -> Future[None]:
        """On the cycle's thread, which must keep calling `watch` until the job is done."""

        def watched() -> None:
            with self.progress.expected("cycle"):
                job(*arguments)

        return self._worker.submit(watched)

    def _run_recovery(self, work: Callable[[], None]) -> None:
        fault = self._fault_of(work)
        with self._lock:
            self._machine.blame(fault)
            written = self._remember()
        wait(written)
        with self._lock:
            self._machine.end()

    def _fault_of(self, work: Callable[[], None]) -> Fault | None:
        try:
            work()
        except Exception as error:
            self.robot.arm.close()
            return as_fault(error)
        return None

    def _run(
        self, number: int, order: Order, report: Report, ending: Future[Report], job: Job | None
    ) -> None:
        while (step := self._run_cycle(number, order, report, ending, job)) and job:
            order, report = step
            try:
                number, ending = self._write_down(order, report)
            except Fault as fault:
                report.status, report.reason = "failed", fault.cause
                job.conclude_step(fault, None)
                self._end(job)
                return

    def _run_cycle(
        self, number: int, order: Order, report: Report, ending: Future[Report], job: Job | None
    ) -> tuple[Order, Report] | None:
        """Answers with the job's next step, if there is one."""
        if fault := self._fault_of(lambda: self._cycle(number, order, report, job).run()):
            report.status, report.reason = "failed", fault.cause
        with self._lock:
            self._machine.blame(fault)
            if (
                report.status == "needs_help"
                and isinstance(report.reason, Reason | Call)
                and not order.dry_run
            ):
                self._open_help(HelpRequest(reason=report.reason, request_id=order.request_id))
            goes_on = job is not None and job.conclude_step(self._machine.fault, self._machine.help)
            written = self._remember(report)
        wait(written)
        with self._lock:
            if step := job.next_step() if job and goes_on else None:
                self._machine.go_on(step[0].request_id)
            else:
                self._machine.end()
                self._job = None
            self.news.tell("cycle_ended", report)
            ending.set_result(report)
            if job and not step:
                self._end(job)
        return_freed_memory()
        return step

    def _end(self, job: Job) -> None:
        self.news.tell("job_ended", report := job.report())
        job.ending.set_result(report)

    def _cycle(self, number: int, order: Order, report: Report, job: Job | None) -> Cycle:
        planner, config, surveyor = self.planners.equipment(order.task)
        report.bundle = fingerprint(planner.manifest)
        self.news.tell("cycle_started", report.model_copy(deep=True))
        recorder = Recorder(
            self._scribe,
            number,
            config,
            lambda: self.news.tell("cycle_planned", report.model_copy(deep=True)),
        )
        guidance = Guidance.for_order(self.records, order)
        purpose = Purpose(config, surveyor, self.inventory, number, order, job)
        return Cycle(
            config, self.robot, self._mover, planner, order, report, recorder, self, guidance, purpose
        )

    def watch(self) -> None:
        self.progress.advance("cycle")
        with self._observed() as machine:
            if machine.fault:
                raise machine.fault

    def enter(self, phase: Phase) -> None:
        with self._lock:
            self._machine.phase = phase

    @property
    def help(self) -> HelpRequest | None:
        return self._machine.help

    def _warm_up(self) -> None:
        try:
            self.planners.warm_up()
            gc.freeze()  # or each full collection walks all that the libraries have loaded, and delays a stop
            self._planner_fault = None
        except Exception as error:
            self._planner_fault = as_fault(error)
        self.warmed_up.set()


def _check_repeat(order: Order | JobOrder, known: Order | JobOrder) -> None:
    if known.model_dump() != order.model_dump():
        raise Conflict("request_id_reused", "this request_id was used for another order")


def _ended(report: _Report) -> Future[_Report]:
    ended: Future[_Report] = Future()
    ended.set_result(report)
    return ended
