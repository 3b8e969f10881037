"""What must outlive the process: every order with its report, and the fault that awaits a reset."""

import sqlite3
from pathlib import Path
from typing import Any

from appliance.cycle.orders import Order, Report
from appliance.errors import InputError, describe
from appliance.faults import Cause, Fault

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS cycles (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    request_id TEXT NOT NULL UNIQUE,
    started TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    request TEXT NOT NULL,
    report TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS fault (id INTEGER PRIMARY KEY CHECK (id = 1), cause TEXT, detail TEXT);
"""


class Ledger:
    """For one thread at a time. Each write is on the disk when it returns."""

    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            self._database.executescript(_SCHEMA)
            self._fail_what_was_interrupted()
        except (OSError, sqlite3.Error, Fault) as error:
            raise InputError(f"{path}: {describe(error)}") from error

    def begin(self, order: Order) -> None:
        row = order.request_id, order.model_dump_json(), Report.begun(order).model_dump_json()
        self._run("INSERT INTO cycles (request_id, request, report) VALUES (?, ?, ?)", *row)

    def finish(self, report: Report) -> None:
        self._run(
            "UPDATE cycles SET report = ? WHERE request_id = ?", report.model_dump_json(), report.request_id
        )

    def find(self, request_id: str) -> tuple[Order, Report] | None:
        row = self._run("SELECT request, report FROM cycles WHERE request_id = ?", request_id)
        return (Order.model_validate_json(row[0]), Report.model_validate_json(row[1])) if row else None

    def count(self) -> int:
        return self._run("SELECT coalesce(max(number), 0) FROM cycles")[0]

    def fault(self) -> Fault | None:
        row = self._run("SELECT cause, detail FROM fault")
        return Fault(Cause(row[0]), row[1]) if row else None

    def keep_fault(self, fault: Fault | None) -> None:
        if fault:
            self._run("REPLACE INTO fault VALUES (1, ?, ?)", fault.cause.value, fault.detail)
        else:
            self._run("DELETE FROM fault")

    def _fail_what_was_interrupted(self) -> None:
        last = self._run("SELECT report FROM cycles ORDER BY number DESC LIMIT 1")
        if last and (report := Report.model_validate_json(last[0])).status == "running":
            self.keep_fault(Fault(Cause.INTERRUPTED))
            self.finish(report.model_copy(update={"status": "failed", "reason": Cause.INTERRUPTED}))

    def _run(self, statement: str, *values: object) -> Any:
        try:
            return self._database.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            raise Fault(Cause.STORAGE_FAILED, describe(error)) from error
