"""Whole cycles through REST, the real drivers and the virtual cell."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from appliance.cycle.sequence import MOST_SEARCHES, MOST_TURNS
from appliance.geometry import from_pose
from appliance.motion.settings import RobotSettings
from appliance.plan import Reason
from appliance.settings import Box
from tests.cell_support import PLACE_SPOT, box, eventually, plugged_in
from tests.service_support import (
    OPERATOR,
    crawl_once_lifted,
    is_home,
    lifted,
    moves,
    order,
    outcome,
    refusal,
    reset,
    served,
)
from train_sim.cell.controller import Program
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.shapes.shape import Thing

LEFT = Box(min=(0.25, 0.0, 0.0), max=(0.75, 0.25, 0.3))


def gone_clear(rig):
    return rig.tally.carried and rig.base_from_tcp[2, 3] > 0.2


@pytest.fixture(scope="module")
def running():
    with plugged_in(VirtualCell()) as cell:
        config = cell.config().model_copy(update={"regions": {"left": LEFT}})
        with served(config) as (client, planner):
            yield SimpleNamespace(cell=cell, client=client, planner=planner)


@pytest.mark.parametrize(("model", "gap"), [("ur5", -0.003), ("ur5e", -0.012)])
def test_a_box_is_moved_once_however_often_it_is_asked_for(model, gap):
    """The plan would press it into the table. A UR5e feels that, and a CB3 lets go a little higher."""
    with plugged_in(VirtualCell(RobotSettings(model=model), seed=1)) as cell:
        cell.restock([box()])
        with served(cell.config()) as (client, planner):
            planner.gap = gap
            reset(client)
            answer = order(client, request_id="<b>a/1</b>")
            assert outcome(answer) == ("placed", None)
            thing, tally = cell.call(lambda rig: (rig.world.things[0], rig.tally))
            assert thing.pose[:3, 3] == pytest.approx(PLACE_SPOT, abs=0.001)
            assert (tally.carried, tally.contacts) == ({0}, 0)
            made = moves(cell)
            assert order(client, request_id="<b>a/1</b>", wait=False).json() == answer.json()
        with served(cell.config()) as (client, _):
            assert order(client, request_id="<b>a/1</b>").json() == answer.json()
            assert client.get("/pick_place/<b>a/1</b>").json() == answer.json()
            assert refusal(order(client, request_id="<b>a/1</b>", dry_run=True)) == (409, "request_id_reused")
            reset(client)
            assert (moves(cell), client.get("/status").json()["cycles"]) == (made, 1)


def test_a_dry_run_plans_in_its_regions_and_touches_nothing(line):
    answer = order(line.client, dry_run=True, place_region="left")
    assert outcome(answer) == ("planned", None)
    assert answer.json()["place"]["pose"][:2] == pytest.approx(PLACE_SPOT[:2])
    assert (line.planner.asked[-1].pick_region, line.planner.asked[-1].place_region) == (None, LEFT)
    assert not line.cell.call(lambda rig: rig.tally.grasped)


@pytest.mark.parametrize(
    ("reason", "status"), [(Reason.NO_GOOD_GRASP, "needs_help"), (Reason.EMPTY_TABLE, "nothing_to_pick")]
)
def test_without_a_plan_nothing_is_attempted(line, reason, status):
    line.planner.reason = reason
    assert outcome(order(line.client)) == (status, reason.value)
    assert not line.cell.call(lambda rig: rig.tally.grasped)
    assert is_home(line.cell)


def test_before_it_declines_it_searches_again_and_looks_from_between_the_views(line):
    line.planner.reason = Reason.OUT_OF_REACH
    order(line.client)
    asked = line.planner.asked
    assert len({each.seed for each in asked}) == len(asked) == 2 * MOST_SEARCHES
    assert len(asked[-1].scene.fine.points) > 1.1 * len(asked[0].scene.fine.points)
    assert line.cell.call(lambda rig: rig.tally.contacts) == 0


def test_a_toppled_part_that_the_planner_then_overlooks_is_not_called_nothing_to_pick(line):
    def topple(rig):
        rig.lay_out([Thing(box().shape, from_pose((*PLACE_SPOT[:2], 0.02, np.pi / 2, 0, 0)))])
        line.planner.reason = Reason.ALREADY_PLACED

    line.cell.when(gone_clear, topple)
    assert outcome(order(line.client)) == ("failed", "not_upright")
    assert len(line.planner.asked) == 2


def test_a_missed_grasp_is_tried_another_way_and_then_a_person_is_called(line):
    line.cell.restock([])
    answer = order(line.client)
    assert outcome(answer) == ("needs_help", "repeated_misses")
    assert answer.json()["misses"] == ["grasp_missed"] * 3
    assert [len(asked.failed_picks) for asked in line.planner.asked] == [0, 1, 2]
    assert is_home(line.cell)
    assert line.client.get("/help").json()["help"]["reason"] == "repeated_misses"


def test_a_part_that_fills_the_open_hand_is_not_carried_off(line):
    line.cell.restock([box((0.0846, 0.0846, 0.09))])
    line.planner.opening = 0.085
    assert outcome(order(line.client)) == ("failed", "part_in_hand")
    assert line.cell.call(lambda rig: rig.world.things[0].bottom) < 0.005


def test_turning_over_is_bounded_and_is_not_a_place(line):
    line.planner.turns_over = True
    assert outcome(order(line.client, dry_run=True)) == ("planned", None)
    answer = order(line.client)
    assert (*outcome(answer), answer.json()["turned_over"]) == ("placed", None, MOST_TURNS)
    allowed = [asked.may_turn_over for asked in line.planner.asked]
    assert allowed == [False, *[True] * MOST_TURNS * MOST_SEARCHES, False]


def test_an_object_that_is_lost_as_it_is_put_aside_is_no_empty_table(line):
    line.planner.turns_over = True
    line.cell.when(gone_clear, lambda rig: setattr(line.planner, "reason", Reason.EMPTY_TABLE))
    assert outcome(order(line.client)) == ("failed", "misplaced")


def test_a_place_that_is_seen_to_be_empty_is_a_miss(line):
    line.cell.when(gone_clear, lambda rig: rig.lay_out([box()]))
    answer = order(line.client)
    assert (*outcome(answer), answer.json()["misses"]) == ("placed", None, ["misplaced"])


def test_a_place_that_cannot_be_seen_is_neither_claimed_nor_tried_again(line):
    line.cell.when(gone_clear, lambda rig: setattr(rig, "camera_covered", True))
    assert outcome(order(line.client)) == ("failed", "place_not_confirmed")


def test_a_stop_keeps_the_grip_and_only_the_operator_ends_it(line):
    client, cell = line.client, line.cell
    wait_until_lifted = crawl_once_lifted(cell)
    assert order(client, request_id="stopped", wait=False).status_code == 202
    wait_until_lifted()
    assert client.get("/pick_place/stopped").json()["status"] == "running"
    assert refusal(order(client)) == (409, "busy")
    assert client.post("/stop").json()["state"] == "fault"
    cell.pace = 1.0
    assert outcome(order(client, request_id="stopped")) == ("failed", "stop_requested")
    assert cell.call(lambda rig: (lifted(rig), rig.controller.program)) == (True, Program.STOPPED)
    assert refusal(order(client)) == (409, "fault")
    assert refusal(client.post("/reset")) == (403, "operator_only")
    made = moves(cell)
    assert client.post("/reset", headers=OPERATOR).json()["fault"]["cause"] == "part_in_hand"
    assert refusal(order(client)) == (409, "fault")
    assert moves(cell) == made


def test_an_error_in_inference_is_a_fault_and_not_a_crash(line):
    line.planner.reason = FloatingPointError("NaN")
    assert outcome(order(line.client)) == ("failed", "planning_failed")


def test_simultaneous_orders_start_one_cycle(line):
    line.cell.pace, line.planner.reason = 0.02, Reason.EMPTY_TABLE
    with ThreadPoolExecutor(50) as pool:
        answers = list(pool.map(lambda _: order(line.client, wait=False), range(50)))
    line.cell.pace = None
    eventually(lambda: line.client.get("/status").json()["state"] == "ready")
    assert sorted(answer.status_code for answer in answers) == [202] + [409] * 49


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b'{"task": "cakes"}', "unknown_task"),
        (b'{"task": "box", "pick_region": "moon"}', "unknown_region"),
        (b'{"task": "box", "dryrun": true}', "malformed"),
        (b'{"task": "box", "dry_run": NaN}', "malformed"),
        (b'{"task": "box", "request_id": "\\ud800"}', "malformed"),
        (b'{"task": ', "malformed"),
    ],
)
def test_a_bad_order_is_refused(line, body, reason):
    answer = line.client.post("/pick_place", content=body, headers={"Content-Type": "application/json"})
    assert refusal(answer) == (422, reason)


def test_only_healthz_answers_without_a_token(line):
    client, stranger = line.client, {"Authorization": "Bearer wrong"}
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            expected = 200 if path == "/healthz" else 401
            assert client.request(method, path, headers=stranger).status_code == expected
    assert client.get("/openapi.json", headers=stranger).status_code == 401
    assert refusal(client.post("/pick_place", content=b" " * 1_000_001)) == (413, "too_large")
    assert client.post("/pick_place", content=iter([b" " * 600_000] * 2)).status_code == 413
    assert refusal(client.get("/pick_place/never")) == (404, "unknown_request_id")


def test_the_service_comes_up_without_its_devices_and_names_them(tmp_path):
    with VirtualCell() as cell:
        config = cell.config()
    service = config.service.model_copy(update={"state_directory": tmp_path})
    camera = config.camera.model_copy(update={"serial": "no such camera"})
    with served(config.model_copy(update={"service": service, "camera": camera})) as (client, _):

        def causes():
            devices = client.get("/status").json()["devices"]
            return [device["fault"]["cause"] for device in devices.values()]

        eventually(lambda: "starting" not in causes())
        assert causes() == ["arm_unreachable", "gripper_unreachable", "camera_missing"]
        assert refusal(order(client)) == (503, "not_ready")
        assert client.get("/healthz").status_code == 503


def test_a_cell_whose_camera_was_never_measured_does_not_move():
    with plugged_in(VirtualCell()) as cell:
        config = cell.config().model_copy(update={"robot": RobotSettings()})
        with served(config) as (client, _):
            eventually(lambda: client.get("/status").json()["fault"]["cause"] == "not_calibrated")
            assert refusal(order(client)) == (503, "not_ready")
            assert moves(cell) == 0
