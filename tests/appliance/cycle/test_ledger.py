import pytest

from appliance.cycle.ledger import Ledger
from appliance.cycle.orders import Order, Report
from appliance.errors import InputError
from appliance.faults import Cause, Fault

ORDER = Order(task="mugs", request_id="a")


def test_reports_and_the_fault_survive_a_restart(tmp_path):
    ledger, placed = Ledger(tmp_path / "db"), Report(request_id="a", task="mugs", status="placed")
    ledger.begin(ORDER)
    ledger.finish(placed)
    ledger.keep_fault(Fault(Cause.STOP_REQUESTED))
    again = Ledger(tmp_path / "db")
    assert (again.find("a")[1], again.find("b"), again.count()) == (placed, None, 1)
    assert again.fault().cause is Cause.STOP_REQUESTED


def test_a_cycle_that_never_ended_is_a_failure_and_a_fault(tmp_path):
    Ledger(tmp_path / "db").begin(ORDER)
    again = Ledger(tmp_path / "db")
    _, report = again.find("a")
    assert (report.status, report.reason, again.fault().cause) == ("failed", "interrupted", Cause.INTERRUPTED)


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "db").write_text("not a database, but long enough to be read as one")
    with pytest.raises(InputError, match="db: file is not a database"):
        Ledger(tmp_path / "db")
