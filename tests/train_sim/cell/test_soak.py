"""The soak against a real `gazepick serve`, and proof that its counters can fail."""

import json
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from typer.testing import CliRunner

from appliance.cycle import sequence
from appliance.cycle.orders import Report
from appliance.cycle.records import FILE
from appliance.geometry import from_pose
from appliance.motion.settings import RobotSettings
from appliance.settings import Box
from tests.cell_support import PLACE_SPOT, box, plugged_in
from tests.service_support import order, reset, served
from train_sim.cell.counts import Counts
from train_sim.cell.soak import CELLS, soaking
from train_sim.cell.trial import observe
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.cli import app
from train_sim.shapes.shape import Thing
from train_sim.task_file import load_task

NEVER = "collisions", "unrequested_motions", "hangs", "lost_records", "lost_grips", "misnamed_faults"


@pytest.fixture(scope="module")
def working():
    with soaking(CELLS[0], [0], Counts()) as shift:
        yield shift


@pytest.fixture
def shift(working):
    working.counts, working.cell.pace = Counts(), None
    working.cell.restock([])
    return working


def test_a_short_soak_with_faults():
    last_line = CliRunner().invoke(app, "soak --cycles 4 --faults --seed 8 --json").stdout.splitlines()[-1]
    counts = json.loads(last_line)
    assert counts["cycles"] == 4
    assert counts["withdrawals"] > 0  # with this seed, the first fault strikes before any plan
    assert [counts[name] for name in NEVER] == [0] * len(NEVER)
    assert {"placed", "false_placed"} < counts.keys()


@pytest.mark.parametrize(
    "name", ["stop", "sigterm", "sigkill", "arm_driver_killed", "camera_driver_killed", "full_disk", "nan"]
)
def test_a_fault_of_the_service_is_named_and_loses_no_record(shift, name):
    if name == "sigterm":  # it is found by polling, which the cycle must not outrun
        shift.cell.pace = 1.0
    report = shift.order(name, after=0.1)  # on the way to the first view, so before any plan
    shift.audit()
    assert (report.status, report.reason) == ("failed", *shift.mishaps[name].causes)
    assert shift.counts.passed, shift.counts
    assert shift.service.status()["state"] == "ready"


def test_a_part_that_stops_the_withdrawal_too_is_released_and_the_arm_is_not_stranded(shift, monkeypatch):
    stop, withdraw = shift.mishaps["protective_stop"].strike, shift.service.withdraw

    def withdraw_wedged():
        monkeypatch.undo()
        shift.cell.when(lambda rig: rig.controller.moving, stop)
        return withdraw()

    monkeypatch.setattr(shift.service, "withdraw", withdraw_wedged)
    shift.cell.when(lambda rig: rig.tally.grasped and rig.controller.moving, stop)
    assert shift.order().reason == "protective_stop"
    assert (shift.counts.wedged, shift.counts.stranded, shift.counts.collisions) == (1, 0, 0)
    assert shift.service.status()["state"] == "ready"


def test_a_motion_that_the_soak_did_not_ask_for_and_a_missing_record_are_counted(shift):
    report = shift.order("stop", after=0.3)
    with closing(sqlite3.connect(shift.service.config_file.with_name(FILE))) as records, records:
        records.execute("UPDATE cycles SET request_id = 'other' WHERE request_id = ?", (report.request_id,))
    shift.service.pick_place(task=report.task, dry_run=True)
    shift.audit()
    assert shift.counts.unrequested_motions > 0
    assert shift.counts.lost_records == 1
    assert not shift.counts.passed


def test_a_service_that_stops_answering_is_counted_as_a_hang_and_replaced(shift):
    shift.cell.when(
        lambda rig: rig.controller.moving, lambda _: shift.service.process.send_signal(signal.SIGSTOP)
    )
    shift.cell.pace, shift.service.client.timeout = 1.0, 1.0  # in place of two minutes
    assert shift.order() is None
    assert (shift.counts.hangs, shift.counts.passed) == (1, False)
    assert shift.service.status()["state"] == "ready"


@pytest.mark.parametrize(("mb_a_cycle", "passed"), [(0.0, True), (0.2, False)])
def test_a_leak_fails_the_soak_and_a_driver_that_was_replaced_does_not(mb_a_cycle, passed):
    resident_mb = 500 + mb_a_cycle * np.arange(125)
    resident_mb[[0, 3, 20]] -= 60
    counts = Counts()
    counts.check_memory(resident_mb)
    assert (counts + Counts()).passed is passed


def counted(cell, config):
    counts, things = Counts(), [box()]
    cell.restock(things)
    with served(config) as (client, _):
        reset(client)
        outcome = observe(cell, load_task("mugs"), things, Report(**order(client).json()))
        counts.add("box", outcome, disturbed=False)
    return counts


def test_a_collision_is_counted_when_the_appliance_is_not_told_of_a_wall():
    walls = tuple(Box(min=(0.0, y, 0.3), max=(1.0, y + 0.02, 1.0)) for y in (-0.42, 0.4))
    with plugged_in(VirtualCell(RobotSettings(obstacles=walls))) as cell:
        unaware = cell.config().robot.model_copy(update={"obstacles": ()})
        counts = counted(cell, cell.config().model_copy(update={"robot": unaware}))
    assert counts.collisions > 0
    assert not counts.passed


def test_a_false_placed_is_counted_when_the_second_look_is_switched_off(monkeypatch):
    def topple(rig):
        tally = rig.tally
        rig.lay_out([Thing(box().shape, from_pose((*PLACE_SPOT[:2], 0.02, np.pi / 2, 0, 0)))])
        rig.tally = tally

    monkeypatch.setattr(sequence, "judge_place", lambda *_: None)
    with plugged_in(VirtualCell()) as cell:
        cell.when(lambda rig: rig.tally.carried and rig.base_from_tcp[2, 3] > 0.2, topple)
        counts = counted(cell, cell.config())
    assert (counts.placed, counts.false_placed, counts.passed) == (1, 1, False)
