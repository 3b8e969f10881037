"""Writes what must outlive the process: orders, reports, recordings, the fault and the help request."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from appliance.cycle.help import HelpRequest
from appliance.cycle.orders import Order, Report
from appliance.cycle.recording import Piece
from appliance.cycle.records import FILE, SCHEMA, PieceKind, Records, connect
from appliance.errors import InputError, describe
from appliance.faults import Cause, Fault

_DURABLE = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8000000;"
_BYTES_USED = """
SELECT (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
# A correction took a person's time, so its cycle goes last.
_FORGET_OLDEST = """
DELETE FROM pieces WHERE cycle = (
    SELECT cycle FROM pieces WHERE cycle < ? GROUP BY cycle ORDER BY max(kind = 'correction'), cycle LIMIT 1)
"""


@contextmanager
def claimed(directory: Path) -> Iterator[None]:
    """For this process alone. The kernel ends the claim with the process, however that ends."""
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (directory / "lock").open("a")
    except OSError as error:
        raise InputError(f"{directory}: {describe(error)}") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"{directory}: another gazepick is using this state directory: stop it"
            ) from None
        yield


class Ledger:
    """For one thread at a time. Each write is whole or absent, and on the disk when it returns."""

    def __init__(self, directory: Path, quota_bytes: int) -> None:
        self._quota, path = quota_bytes, directory / FILE
        with ExitStack() as opened:
            opened.enter_context(claimed(directory))
            self._database = opened.enter_context(closing(connect(path)))
            try:
                self._database.executescript(_DURABLE + SCHEMA)
                self.records = opened.enter_context(closing(Records(path)))
                self._fail_what_was_interrupted()
            except (sqlite3.Error, Fault) as error:
                raise InputError(f"{path}: {describe(error)}") from error
            self.close = opened.pop_all().close

    def begin(self, order: Order, report: Report | None = None) -> int:
        """The cycle's number."""
        row = order.request_id, order.model_dump_json(), (report or Report.begun(order)).model_dump_json()
        with self._transaction() as database:
            statement = "INSERT INTO cycles (request_id, request, report) VALUES (?, ?, ?)"
            return database.execute(statement, row).lastrowid or 0

    def attach(self, number: int, kind: PieceKind, piece: Piece) -> None:
        with self._transaction() as database:
            self._make_room(len(piece.body), number)
            database.execute("INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?)", (number, kind, *piece))

    def correct(self, number: int, corrections: list[Piece]) -> None:
        """In place of the cycle's earlier ones."""
        with self._transaction() as database:
            database.execute("DELETE FROM pieces WHERE cycle = ? AND kind = 'correction'", (number,))
            rows = [(number, *piece) for piece in corrections]
            database.executemany("INSERT INTO pieces VALUES (NULL, ?, 'correction', ?, ?)", rows)

    def amend(self, report: Report) -> None:
        with self._transaction():
            self._write(report)

    def keep(self, fault: Fault | None, help: HelpRequest | None, report: Report | None = None) -> None:
        """What awaits a person, together with the report of the cycle that led to it."""
        with self._transaction() as database:
            database.execute("DELETE FROM fault")
            database.execute("DELETE FROM help")
            if fault:
                database.execute("INSERT INTO fault VALUES (1, ?, ?)", (fault.cause.value, fault.detail))
            if help:
                database.execute("INSERT INTO help VALUES (1, ?)", (help.model_dump_json(),))
            if report:
                self._write(report)

    def _write(self, report: Report) -> None:
        row = report.model_dump_json(), report.request_id
        self._database.execute("UPDATE cycles SET report = ? WHERE request_id = ?", row)

    def _make_room(self, size: int, current: int) -> None:
        """Only pieces go: a forgotten request_id could move the arm again."""
        while self._database.execute(_BYTES_USED).fetchone()[0] + size > self._quota:
            if not self._database.execute(_FORGET_OLDEST, (current,)).rowcount:
                return

    def _fail_what_was_interrupted(self) -> None:
        for record in self.records.latest(1):
            if record.report.status == "running":
                failed = record.report.model_copy(update={"status": "failed", "reason": Cause.INTERRUPTED})
                self.keep(Fault(Cause.INTERRUPTED), self.records.help(), failed)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._database:
                yield self._database
        except sqlite3.Error as error:
            raise Fault(Cause.STORAGE_FAILED, describe(error)) from error
