"""The one thread that writes, in order, so that neither a stop nor a moving arm waits for the disk."""

import logging
import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version

from appliance.config import CellConfig
from appliance.cycle.experience import Attempt, Result
from appliance.cycle.help import HelpRequest
from appliance.cycle.ledger import Ledger
from appliance.cycle.look import Look
from appliance.cycle.orders import Order, Report
from appliance.cycle.recording import Answer, Consultation, Piece, Question, pack
from appliance.cycle.sight import Sight
from appliance.faults import Fault
from appliance.motion.retreats import Retreats
from appliance.perception.scene import Scene
from appliance.plan import Decision, Plan

_log = logging.getLogger(__name__)


class Scribe:
    def __init__(self, config: CellConfig, on_fault: Callable[[Fault], None]) -> None:
        self._on_fault = on_fault
        self._ledger = Ledger(config.service.state_directory, round(1e6 * config.service.quota_mb))
        self._thread = ThreadPoolExecutor(1, "scribe")
        self._release = version("gazepick")
        self._unwritten: Report | None = None
        self.records = self._ledger.records

    def begin(self, order: Order, report: Report) -> int:
        """Waits, for the order must be on the disk before anything moves."""
        return self._thread.submit(self._ledger.begin, order, report).result()

    def keep(self, fault: Fault | None, help: HelpRequest | None, report: Report | None) -> Future[None]:
        """A report that the disk refuses is written with the next state, so at the latest by the reset."""

        def write() -> None:
            self._unwritten = report or self._unwritten
            self._ledger.keep(fault, help, self._unwritten)
            self._unwritten = None

        return self._later(write)

    def correct(self, number: int, corrections: list[Piece]) -> None:
        self._thread.submit(self._ledger.correct, number, corrections).result()

    def amend(self, report: Report) -> None:
        self._thread.submit(self._ledger.amend, report).result()

    def attempt(self, number: int, attempt: Attempt) -> None:
        self._later(lambda: self._ledger.attach(number, "attempt", Piece(attempt.model_dump_json(), b"")))

    def retreats(self, number: int, retreats: Retreats) -> Future[None]:
        piece = Piece(retreats.model_dump_json(), b"")
        return self._later(lambda: self._ledger.attach(number, "retreats", piece))

    def look(self, number: int, look: Look) -> None:
        self._later(lambda: self._ledger.attach(number, "look", pack(look)))

    def decision(
        self, number: int, config: CellConfig, question: Question, decision: Decision | None
    ) -> Future[None]:
        def write() -> None:
            header = Consultation(
                release=self._release,
                config=config.model_dump(mode="json", exclude={"service"}),  # a webhook can be a secret
                question=question,
                answer=Answer.of(decision) if decision else None,
                timings_ms=decision.timings_ms if decision else {},
            )
            sight = zlib.compress(Sight.of(decision).model_dump_json().encode(), 1) if decision else b""
            self._ledger.attach(number, "decision", Piece(header.model_dump_json(), sight))

        return self._later(write)

    def close(self) -> None:
        self._thread.shutdown()
        self._ledger.close()

    def _later(self, write: Callable[[], None]) -> Future[None]:
        def attempt() -> None:
            try:
                write()
            except Fault as fault:
                self._on_fault(fault)
            except Exception:  # a picture that cannot be drawn is no reason to stop the line
                _log.exception("a piece of a record was lost")

        return self._thread.submit(attempt)


@dataclass
class Recorder:
    """Takes down one cycle."""

    scribe: Scribe
    number: int
    config: CellConfig
    on_decision: Callable[[], None]  # once it can be read
    _looks: int = 0
    _decisions: int = 0
    _looks_by_then: int = 0  # of the last decision

    def saw(self, look: Look) -> int:
        """Which of the cycle's looks that was."""
        self.scribe.look(self.number, look)
        self._looks += 1
        return self._looks - 1

    def set_out(self, retreats: Retreats) -> Future[None]:
        return self.scribe.retreats(self.number, retreats)

    def decided(self, question: Question, decision: Decision | None) -> None:
        written = self.scribe.decision(self.number, self.config, question, decision)
        written.add_done_callback(lambda _: self.on_decision())
        self._decisions, self._looks_by_then = self._decisions + 1, self._looks

    def attempted(self, plan: Plan, scene: Scene, result: Result) -> None:
        """The plan is the last decision's. One that turns an object over has no result to judge."""
        if plan.trial and not plan.turns_over:
            attempt = Attempt(
                decision=self._decisions - 1,
                base_from_chosen=(scene.world_from_table @ plan.trial.chosen[0]).tolist(),
                sizes=plan.trial.sizes[0].tolist(),
                log_odds=plan.trial.log_odds[0].tolist(),
                shown=plan.shown,
                result=result,
                looks_after=list(range(self._looks_by_then, self._looks)),
            )
            self.scribe.attempt(self.number, attempt)
