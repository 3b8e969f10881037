"""The one thread that writes, in order, so that neither a stop nor a moving arm waits for the disk."""

import logging
import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version

from appliance.config import CellConfig
from appliance.cycle.help import HelpRequest
from appliance.cycle.ledger import Ledger
from appliance.cycle.look import Look
from appliance.cycle.orders import Order, Report
from appliance.cycle.recording import Answer, Consultation, Piece, Question, pack
from appliance.cycle.sight import Sight
from appliance.faults import Fault
from appliance.motion.retreats import Retreats
from appliance.plan import Decision

_log = logging.getLogger(__name__)


class Scribe:
    def __init__(self, config: CellConfig, on_fault: Callable[[Fault], None]) -> None:
        self._on_fault = on_fault
        self._ledger = Ledger(config.service.state_directory, round(1e6 * config.service.quota_mb))
        self._thread = ThreadPoolExecutor(1, "scribe")
        self._release = version("gazepick")
        self._config = config.model_dump(mode="json", exclude={"service"})  # a webhook's URL can be a secret
        self._unwritten: Report | None = None
        self.records = self._ledger.records

    def begin(self, order: Order) -> int:
        """Waits, for the order must be on the disk before anything moves."""
        return self._thread.submit(self._ledger.begin, order).result()

    def keep(self, fault: Fault | None, help: HelpRequest | None, report: Report | None) -> Future[None]:
        """A report that the disk refuses is written with the next state, so at the latest by the reset."""

        def write() -> None:
            self._unwritten = report or self._unwritten
            self._ledger.keep(fault, help, self._unwritten)
            self._unwritten = None

        return self._later(write)

    def retreats(self, number: int, retreats: Retreats) -> Future[None]:
        piece = Piece(retreats.model_dump_json(), b"")
        return self._later(lambda: self._ledger.attach(number, "retreats", piece))

    def look(self, number: int, look: Look) -> None:
        self._later(lambda: self._ledger.attach(number, "look", pack(look)))

    def decision(self, number: int, question: Question, decision: Decision | None) -> Future[None]:
        def write() -> None:
            header = Consultation(
                release=self._release,
                config=self._config,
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
    on_decision: Callable[[], None]  # once it can be read
    _looks: int = 0

    def saw(self, look: Look) -> int:
        """Which of the cycle's looks that was."""
        self.scribe.look(self.number, look)
        self._looks += 1
        return self._looks - 1

    def set_out(self, retreats: Retreats) -> Future[None]:
        return self.scribe.retreats(self.number, retreats)

    def decided(self, question: Question, decision: Decision | None) -> None:
        self.scribe.decision(self.number, question, decision).add_done_callback(lambda _: self.on_decision())
