"""The records' database, and reading it. Any process may, while the service runs."""

import sqlite3
import threading
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from appliance.calibration.result import NewerFormat
from appliance.cycle.help import HelpRequest
from appliance.cycle.orders import Order, Report, StepOrder
from appliance.cycle.recording import Piece
from appliance.errors import InputError, describe
from appliance.faults import Cause, Fault
from appliance.motion.retreats import Retreats

FILE = "cycles.sqlite"
# SQLite's user_version. Raise it only with a migration from every format before. 2 only adds to an order.
FORMAT = 2
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS cycles (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    request_id TEXT NOT NULL UNIQUE,
    started TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    request TEXT NOT NULL,
    report TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS pieces (
    id INTEGER PRIMARY KEY,
    cycle INTEGER NOT NULL REFERENCES cycles,
    kind TEXT NOT NULL,
    header TEXT NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS pieces_of_cycle ON pieces (cycle, kind);
CREATE TABLE IF NOT EXISTS fault (id INTEGER PRIMARY KEY CHECK (id = 1), cause TEXT, detail TEXT);
CREATE TABLE IF NOT EXISTS help (id INTEGER PRIMARY KEY CHECK (id = 1), request TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
"""
PieceKind = Literal["look", "decision", "retreats", "attempt", "correction"]

_ORDERS: TypeAdapter[Order | StepOrder] = TypeAdapter(Order | StepOrder)
_RECENT = 100
_COLUMNS = "number, started, request, report"


class Record(BaseModel):
    number: int
    started: datetime
    order: Order | StepOrder
    report: Report


class Statistics(BaseModel):
    """Of the last 100 cycles, less dry runs and those that found nothing to pick."""

    cycles: int
    success_rate: float | None
    help_rate: float | None
    median_cycle_s: float | None = Field(description="Of those that placed.")


class Records:
    """Any thread may call it. It never waits for a writer."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        if not path.is_file():
            raise InputError(f"{path}: there are no records here")
        self._database = connect(path)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def find(self, request_id: str) -> Record | None:
        return next(iter(self._records("WHERE request_id = ?", request_id)), None)

    def steps(self, job_id: str) -> list[Report]:
        """They are consecutive, and the first bears the job's request_id."""
        clause = """WHERE number >= ?1 AND number < coalesce((
            SELECT number FROM cycles
            WHERE number >= ?1 AND json_extract(request, '$.job.request_id') IS NOT ?2
            ORDER BY number LIMIT 1), 1 << 62) ORDER BY number"""
        first = self.find(job_id)
        return [record.report for record in self._records(clause, first.number, job_id)] if first else []

    def latest(self, limit: int, before: int | None = None) -> list[Record]:
        """The newest first."""
        return self._records("WHERE number < ? ORDER BY number DESC LIMIT ?", before or 2**62, limit)

    def statistics(self) -> Statistics:
        reports = [record.report for record in self.latest(_RECENT) if not record.order.dry_run]
        ends = [
            report.true_status for report in reports if report.status in ("placed", "needs_help", "failed")
        ]
        times = [report.timings_ms["total"] / 1000 for report in reports if report.status == "placed"]
        return Statistics(
            cycles=len(ends),
            success_rate=ends.count("placed") / len(ends) if ends else None,
            help_rate=ends.count("needs_help") / len(ends) if ends else None,
            median_cycle_s=median(times) if times else None,
        )

    def pieces(self, number: int, kind: PieceKind) -> list[Piece]:
        """In the order they were made. None are left once the quota has taken them."""
        found = self._rows(
            "SELECT header, body FROM pieces WHERE cycle = ? AND kind = ? ORDER BY id", number, kind
        )
        return [Piece(*row) for row in found]

    def headers(self, number: int, kind: PieceKind) -> list[str]:
        found = self._rows("SELECT header FROM pieces WHERE cycle = ? AND kind = ? ORDER BY id", number, kind)
        return [header for (header,) in found]

    def last_to_decide(self) -> Record | None:
        """Of those that are no dry run."""
        clause = """WHERE number = (
            SELECT cycle FROM pieces JOIN cycles ON number = cycle
            WHERE kind = 'decision' AND NOT json_extract(request, '$.dry_run') ORDER BY cycle DESC LIMIT 1)"""
        return next(iter(self._records(clause)), None)

    def with_experience(self, task: str) -> list[Record]:
        """The task's cycles that still have an attempt or a correction, the oldest first."""
        clause = """WHERE json_extract(request, '$.task') = ?
            AND number IN (SELECT cycle FROM pieces WHERE kind IN ('attempt', 'correction'))
            ORDER BY number"""
        return self._records(clause, task)

    def numbered(self, number: int) -> Record | None:
        return next(iter(self._records("WHERE number = ?", number)), None)

    def retreats(self) -> Retreats | None:
        """From the last route that the arm set out on."""
        found = self._rows("SELECT header FROM pieces WHERE kind = 'retreats' ORDER BY id DESC LIMIT 1")
        return Retreats.model_validate_json(found[0][0]) if found else None

    def count(self) -> int:
        return self._rows("SELECT coalesce(max(number), 0) FROM cycles")[0][0]

    def fault(self) -> Fault | None:
        found = self._rows("SELECT cause, detail FROM fault")
        return Fault(Cause(found[0][0]), found[0][1]) if found else None

    def help(self) -> HelpRequest | None:
        found = self._rows("SELECT request FROM help")
        return HelpRequest.model_validate_json(found[0][0]) if found else None

    def _records(self, clause: str, *values: object) -> list[Record]:
        return [
            Record(
                number=number,
                started=started,
                order=_ORDERS.validate_json(order),
                report=Report.model_validate_json(report),
            )
            for number, started, order, report in self._rows(
                f"SELECT {_COLUMNS} FROM cycles {clause}", *values
            )
        ]

    def _rows(self, statement: str, *values: object) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise Fault(Cause.STORAGE_FAILED, describe(error)) from error


def connect(path: Path) -> sqlite3.Connection:
    """Refuses a newer format before it writes a byte."""
    try:
        database = sqlite3.connect(path, check_same_thread=False)
        found = database.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.Error as error:
        raise InputError(f"{path}: {describe(error)}") from error
    if found > FORMAT:
        database.close()
        raise NewerFormat(path, found, FORMAT)
    return database
