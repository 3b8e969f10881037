from contextlib import closing

import pytest

from appliance.cycle.help import Call, HelpRequest
from appliance.cycle.jobs import MOST_IDLE_STEPS, Job, JobReport
from appliance.cycle.ledger import Ledger
from appliance.cycle.orders import JobOrder, Miss, Order


@pytest.fixture
def job():
    return Job(JobOrder(task="mugs", request_id="job"))


@pytest.mark.parametrize("is_in_a_step", [True, False])
def test_a_job_that_a_restart_cut_short_has_failed_and_keeps_its_steps(job, tmp_path, is_in_a_step):
    with closing(Ledger(tmp_path, 10**6)) as ledger:
        ledger.begin(Order(task="mugs", request_id="before"))
        for _ in range(2):
            ledger.begin(*job.next_step())
            job.steps[-1].status = "placed"
            assert job.conclude_step(None, None)
            ledger.keep(None, None, job.steps[-1])
        if is_in_a_step:
            ledger.begin(*job.next_step())
    with closing(Ledger(tmp_path, 10**6)) as ledger:
        ledger.begin(*Job(JobOrder(task="mugs")).next_step())
        report = JobReport.recalled(ledger.records.steps("job"))
        assert (report.status, report.reason) == ("failed", "interrupted")
        assert [step.status for step in report.steps] == ["placed"] * 2 + ["failed"] * is_in_a_step
        assert (ledger.records.fault() is not None) == is_in_a_step
        assert ledger.records.steps("before") == ledger.records.steps(report.steps[1].request_id) == []


def test_a_place_in_doubt_ends_no_job_but_a_call_for_a_person_does(job):
    _, step = job.next_step()
    step.status, step.reason = "failed", Miss.PLACE_NOT_CONFIRMED
    assert job.conclude_step(None, None)
    job.next_step()[1].status = "placed"
    assert not job.conclude_step(None, HelpRequest(reason=Call.BUTTON_PRESSED))
    assert (job.report().status, job.report().reason, job.report().step) == (
        "needs_help",
        "button_pressed",
        2,
    )


def test_a_tower_that_keeps_falling_is_given_up(job):
    stuck = []
    for layers in [1, 2, 3] + [1, 2, 3] * MOST_IDLE_STEPS:
        job.next_step()
        job.count(layers, 4 - layers)
        stuck.append(job.is_stuck)
    assert stuck.index(True) == 2 + MOST_IDLE_STEPS
