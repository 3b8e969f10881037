import os
import sqlite3
from contextlib import closing

import pytest

from appliance.cycle.help import Call, HelpRequest
from appliance.cycle.ledger import Ledger
from appliance.cycle.orders import Order, Report
from appliance.cycle.recording import Piece
from appliance.cycle.records import FILE
from appliance.errors import InputError
from appliance.faults import Cause, Fault

ORDER = Order(task="mugs", request_id="a")
QUOTA = 1_000_000


def opened(directory):
    return closing(Ledger(directory, QUOTA))


def test_reports_the_fault_and_the_help_request_survive_a_restart(tmp_path):
    placed, request = (
        Report(request_id="a", task="mugs", status="placed"),
        HelpRequest(reason=Call.PERSON_CALLED),
    )
    with opened(tmp_path) as ledger:
        ledger.begin(ORDER)
        ledger.keep(Fault(Cause.STOP_REQUESTED), request, placed)
    with opened(tmp_path) as ledger:
        records = ledger.records
        assert (records.find("a").report, records.find("b"), records.count()) == (placed, None, 1)
        assert (records.fault().cause, records.help()) == (Cause.STOP_REQUESTED, request)


def test_a_cycle_that_never_ended_is_a_failure_and_a_fault(tmp_path):
    with opened(tmp_path) as ledger:
        ledger.begin(ORDER)
    with opened(tmp_path) as ledger:
        report = ledger.records.find("a").report
        assert (report.status, report.reason) == ("failed", "interrupted")
        assert ledger.records.fault().cause is Cause.INTERRUPTED


def test_the_quota_takes_the_oldest_views_and_never_a_request_id(tmp_path):
    with opened(tmp_path) as ledger:
        for index in range(20):
            number = ledger.begin(Order(task="mugs", request_id=str(index)))
            ledger.attach(number, "look", Piece("{}", os.urandom(200_000)))
        assert [bool(ledger.records.pieces(number, "look")) for number in range(1, 21)] == [False] * 16 + [
            True
        ] * 4
        assert all(ledger.records.find(str(index)) for index in range(20))
    assert (tmp_path / FILE).stat().st_size <= QUOTA


def test_the_quota_takes_corrected_cycles_last(tmp_path):
    with opened(tmp_path) as ledger:
        for index in range(20):
            number = ledger.begin(Order(task="mugs", request_id=str(index)))
            ledger.attach(number, "look", Piece("{}", os.urandom(200_000)))
            if number == 2:
                ledger.attach(number, "correction", Piece("{}", b""))
        assert [number for number in range(1, 21) if ledger.records.pieces(number, "look")] == [2, 18, 19, 20]


def test_statistics_leave_out_dry_runs_and_empty_tables(tmp_path):
    ends = ["placed", "placed", "failed", "needs_help", "nothing_to_pick", "needs_help"]
    with opened(tmp_path) as ledger:
        for index, end in enumerate(ends):
            ledger.begin(Order(task="mugs", request_id=str(index), dry_run=index == 5))
            timings = {"total": 1000 * (index + 1)}
            ledger.keep(
                None, None, Report(request_id=str(index), task="mugs", status=end, timings_ms=timings)
            )
        assert list(ledger.records.statistics().model_dump().values()) == [4, 0.5, 0.25, 1.5]
        assert [record.number for record in ledger.records.latest(2, before=5)] == [4, 3]


def test_two_services_cannot_share_a_state_directory(tmp_path):
    with opened(tmp_path) as ledger:
        ledger.begin(ORDER)
        with pytest.raises(InputError, match="another gazepick is using"):
            opened(tmp_path)
        assert ledger.records.find("a").report.status == "running"


def test_a_newer_format_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE)) as database:
        database.execute("PRAGMA user_version = 3")
    before = (tmp_path / FILE).read_bytes()
    with pytest.raises(InputError, match="format 3, and this release reads up to 2"):
        opened(tmp_path)
    assert (tmp_path / FILE).read_bytes() == before


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / FILE).write_text("not a database, but long enough to be read as one")
    with pytest.raises(InputError, match="sqlite: file is not a database"):
        opened(tmp_path)
