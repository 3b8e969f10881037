"""Each fault of the devices strikes a cycle, and the operator brings the cell back without a restart."""

from types import SimpleNamespace

import numpy as np
import pytest

from appliance.faults import Cause
from appliance.motion.settings import RobotSettings
from tests.cell_support import PICK_SPOT, PLACE_SPOT, box, eventually, plugged_in
from tests.service_support import (
    OPERATOR,
    is_home,
    lifted,
    moves,
    order,
    outcome,
    refusal,
    reset,
    served,
    status,
)
from train_sim.cell.controller import Program, Safety
from train_sim.cell.mishaps import of_the_devices
from train_sim.cell.virtual_cell import VirtualCell

IMPATIENT = {"timeout_s": 3.0}  # three of these faults are noticed by a timeout


def looking(rig):
    return rig.controller.moving


def approaching(rig):
    return rig.base_from_tcp[2, 3] < 0.13


def carrying(rig):
    return lifted(rig) and rig.base_from_tcp[1, 3] > 0


def lowering(rig):
    return carrying(rig) and rig.base_from_tcp[2, 3] < 0.13


def leaving(rig):
    return rig.tally.carried and rig.base_from_tcp[2, 3] > 0.11


@pytest.fixture(scope="module")
def running():
    with plugged_in(VirtualCell(RobotSettings(model="ur5e"))) as cell:
        config = cell.config()
        arm, camera = config.arm.model_copy(update=IMPATIENT), config.camera.model_copy(update=IMPATIENT)
        with served(config.model_copy(update={"arm": arm, "camera": camera})) as (client, planner):
            yield SimpleNamespace(cell=cell, client=client, planner=planner)


def stop_when(cell, client, moment):
    cell.when(moment, lambda rig: rig.controller.set_safety(Safety.PROTECTIVE_STOP))
    assert outcome(order(client)) == ("failed", "protective_stop")
    cell.call(lambda rig: rig.controller.unlock())


def withdraw(client):
    eventually(lambda: client.post("/withdraw", headers=OPERATOR).status_code == 202)
    eventually(lambda: status(client)["phase"] is None)
    return status(client)


def where_the_box_is(cell):
    return cell.call(lambda rig: rig.world.things[0].pose[:3, 3])


@pytest.mark.parametrize(
    ("name", "moment"),
    [
        ("protective_stop", approaching),
        ("safeguard_stop", carrying),
        ("emergency_stop", lowering),
        ("local_mode", leaving),
        ("power_off", lifted),
        ("sockets_dropped", carrying),
        ("silent_controller", lifted),
        ("gripper_fault", approaching),
        ("lost_activation", lifted),
        ("slip", lifted),
        ("camera_unplugged", looking),
        ("camera_frozen", looking),
        ("camera_lagging", looking),
    ],
)
def test_a_fault_is_named_resumes_nothing_and_the_arm_withdraws_when_told(line, name, moment):
    cell, client, mishap = line.cell, line.client, of_the_devices(line.cell)[name]

    def strike(rig):
        mishap.strike(rig)
        if name == "gripper_fault":  # it is found by polling, which the cycle must not outrun
            cell.pace = 0.1

    cell.when(moment, strike)
    ending, cause = outcome(order(client))
    assert (ending, cause in mishap.causes) == ("failed", True), cause
    assert status(client)["fault"]["remedy"] == Cause(cause).remedy

    cell.pace = None
    cell.call(lambda rig: setattr(rig.witness, "requested", False))
    cell.call(mishap.mend)
    eventually(lambda: all(device["ready"] for device in status(client)["devices"].values()))
    eventually(lambda: not cell.call(lambda rig: rig.controller.moving))
    assert cell.call(lambda rig: rig.controller.program) is Program.STOPPED
    assert status(client)["state"] == "fault"
    cell.call(lambda rig: setattr(rig.witness, "requested", True))
    assert cell.call(lambda rig: rig.witness.testify().motions) == 0

    holds = moment in (lifted, carrying, lowering) and name != "slip"
    after = withdraw(client)
    assert (after["holding"], after["state"]) == (holds, "fault" if holds else "ready")
    assert is_home(cell)
    assert cell.call(lambda rig: (lifted(rig), rig.tally.contacts)) == (holds, 0)


def test_registers_that_a_plc_has_claimed_are_named(line):
    cell, client = line.cell, line.client
    claim = of_the_devices(cell)["registers_claimed"]
    cell.when(looking, claim.strike)
    assert outcome(order(client)) == ("failed", "arm_unreachable")
    reset(client)
    assert outcome(order(client)) == ("failed", "registers_in_use")
    cell.call(claim.mend)
    reset(client)
    assert outcome(order(client, dry_run=True)) == ("planned", None)


def test_only_the_operator_has_the_arm_withdraw_and_it_goes_slowly(line):
    cell, client, speeds = line.cell, line.client, []
    stop_when(cell, client, approaching)
    assert refusal(client.post("/withdraw")) == refusal(client.post("/release")) == (403, "operator_only")
    assert refusal(client.post("/release", headers=OPERATOR)) == (409, "nothing_held")
    cell.when(lambda rig: speeds.append(np.abs(rig.controller.speeds).max()), print)
    assert withdraw(client)["state"] == "ready"
    cell.forget_triggers()
    assert 0 < max(speeds) < 0.42
    assert where_the_box_is(cell) == pytest.approx(PICK_SPOT, abs=0.001)


def test_a_hand_that_let_go_early_still_has_a_way_out(line):
    """The plan would press the box 15 mm into the table, so the arm feels it that far above the place."""
    line.planner.gap = -0.015
    stop_when(line.cell, line.client, lambda rig: rig.tally.carried and rig.controller.moving)
    assert withdraw(line.client)["state"] == "ready"
    assert where_the_box_is(line.cell) == pytest.approx(PLACE_SPOT, abs=0.002)


def test_after_a_reset_the_next_order_begins_by_withdrawing(line):
    stop_when(line.cell, line.client, approaching)
    reset(line.client)
    assert outcome(order(line.client)) == ("placed", None)
    assert line.cell.call(lambda rig: rig.tally.contacts) == 0


def test_an_arm_that_was_jogged_off_its_path_is_not_moved_blind(line):
    stop_when(line.cell, line.client, approaching)
    line.cell.call(lambda rig: np.add.at(rig.controller.joints, 0, 0.05))
    made = moves(line.cell)
    assert withdraw(line.client)["fault"]["cause"] == "no_clear_path"
    reset(line.client)
    assert outcome(order(line.client)) == ("failed", "no_clear_path")
    assert moves(line.cell) == made


def test_after_a_restart_with_a_part_in_the_hand_a_person_decides():
    with plugged_in(VirtualCell()) as cell:
        cell.restock([box()])
        with served(cell.config()) as (client, _):
            reset(client)
            stop_when(cell, client, lambda rig: lowering(rig) and rig.world.things[0].bottom < 0.02)
        made = moves(cell)
        with served(cell.config()) as (client, _):
            eventually(lambda: status(client)["holding"])
            assert client.post("/reset", headers=OPERATOR).json()["fault"]["cause"] == "part_in_hand"
            released = client.post("/release", headers=OPERATOR).json()
            assert (released["holding"], released["state"], moves(cell)) == (False, "fault", made)
            assert withdraw(client)["state"] == "ready"
        assert is_home(cell)
        assert where_the_box_is(cell) == pytest.approx(PLACE_SPOT, abs=0.005)
