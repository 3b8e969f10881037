import pytest

from appliance.cycle.help import Call, HelpRequest
from appliance.cycle.machine import Machine, State
from appliance.cycle.orders import Conflict, NotReady
from appliance.faults import Cause, Fault
from appliance.plan import Decision, Reason

GUARD_OPEN = Fault(Cause.SAFEGUARD_STOP)


def test_a_device_that_fails_at_rest_needs_no_reset():
    machine = Machine()
    machine.observe({"arm": GUARD_OPEN})
    with pytest.raises(NotReady, match="Close the guard"):
        machine.start("a")
    machine.observe({"arm": None})
    assert (machine.state, machine.cycles) == (State.READY, 0)


def test_a_device_that_fails_in_a_cycle_leaves_a_fault_until_the_reset():
    machine = Machine()
    machine.start("a")
    machine.observe({"arm": GUARD_OPEN})
    machine.end()
    machine.observe({"arm": None})
    with pytest.raises(Conflict, match="safeguard_stop"):
        machine.start("b")
    machine.reset()
    assert machine.state is State.READY


def test_a_driver_that_is_being_replaced_is_not_taken_for_the_cause():
    machine = Machine()
    machine.start("a")
    machine.observe({"arm": Fault(Cause.STARTING)})
    assert machine.trouble is None
    machine.observe({"arm": Fault(Cause.STARTING), "gripper": (jammed := Fault(Cause.GRIPPER_FAULT))})
    assert machine.fault is jammed


def test_one_cycle_runs_at_a_time():
    machine = Machine()
    machine.start("a")
    with pytest.raises(Conflict, match="busy"):
        machine.start("b")
    assert (machine.request_id, machine.cycles) == ("a", 1)


def test_a_reset_cannot_take_back_a_stop_that_the_cycle_has_yet_to_see():
    machine = Machine()
    machine.start("a")
    machine.stop(Fault(Cause.STOP_REQUESTED))
    with pytest.raises(Conflict):
        machine.reset()
    assert machine.state is State.FAULT


def test_every_reason_to_call_a_person_has_plain_words():
    reasons = [reason for reason in Reason if Decision(None, None, reason).status == "needs_help"]
    requests = [HelpRequest(reason=reason) for reason in (*reasons, *Call)]
    assert len({request.problem for request in requests if request.remedy}) == len(requests)


def test_the_first_cause_stands():
    machine = Machine()
    machine.stop(GUARD_OPEN)
    machine.stop(Fault(Cause.STOP_REQUESTED))
    assert machine.fault is GUARD_OPEN
