"""The shipped policies and recogniser, in front of the virtual cell."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from appliance.cycle.cell import Cell
from appliance.cycle.replay import replay
from appliance.geometry import rigid
from appliance.planner import planner_for
from tests.cell_support import box, eventually, plugged_in
from tests.service_support import TOKENS, listening, moves, order, outcome, refusal, reset, status, tap
from train_sim.cell.jobs import finished
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.shapes.shape import Thing
from train_sim.task_file import load_task

SPOTS = [(0.42, -0.12, 0), (0.58, 0.0, 0), (0.45, 0.13, 0)]
BLOCKS = [box((side, side, 0.035), at) for side, at in zip((0.04, 0.06, 0.05), SPOTS, strict=True)]


@pytest.fixture(scope="module")
def shipped():
    with plugged_in(VirtualCell()) as cell:
        planners = {task: planner_for(task, cell.config()) for task in ("blocks", "mugs")}
        with closing(Cell(cell.config(), planners)) as appliance, listening(appliance) as client:
            assert client.get("/objects").json() == {"objects": [], "task": None, "seen": None, "views": 0}
            yield SimpleNamespace(cell=cell, client=client)


@pytest.fixture
def table(shipped):
    shipped.cell.pace = None
    shipped.cell.restock(BLOCKS)
    reset(shipped.client)
    return shipped


def listed(client, at):
    objects = client.get("/objects").json()["objects"]
    return min(objects, key=lambda each: np.linalg.norm(np.subtract(each["pose"][:3], at)))


def bottoms(cell):
    return cell.call(lambda rig: [round(thing.bottom, 3) for thing in rig.world.things])


def job(client, **fields):
    return client.post("/jobs", json={"task": "blocks", "height": 3, **fields})


def test_the_operator_chooses_an_object_which_cannot_be_chosen_again_once_it_has_moved(table, browser):
    client, cell = table.client, table.cell
    order(client, task="blocks", dry_run=True)
    ids = [listed(client, at)["id"] for at in SPOTS]
    assert listed(client, SPOTS[1])["class"] == "block"
    assert listed(client, SPOTS[1])["pose"][:3] == pytest.approx(SPOTS[1], abs=0.005)
    with closing(browser.new_page(viewport={"width": 1280, "height": 800})) as page:
        page.set_default_timeout(60_000)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"{client.base_url}/#token={TOKENS.operator}")
        expect(page.locator("#object-list li")).to_have_count(3)
        expect(page.locator("#shown")).to_contain_text("Cycle")
        tap(page, (*SPOTS[2][:2], 0.035))
        expect(page.locator("#object-list [aria-pressed=true]")).to_contain_text(str(ids[2]))
        with page.expect_response("**/pick_place"):
            page.click("#pick-it")
    eventually(lambda: status(client)["state"] != "running")
    assert outcome(client.get(f"/pick_place/{status(client)['last_request_id']}")) == ("placed", None)
    assert bottoms(cell) == pytest.approx([0, 0, 0.035], abs=0.002)
    assert ids[2] not in [each["id"] for each in client.get("/objects").json()["objects"]]
    assert all(each.identical for each in replay(client.appliance.records, None, None))

    assert refusal(order(client, task="blocks", object_id=ids[2])) == (409, "object_moved")
    assert refusal(order(client, task="blocks", object_id=7)) == (422, "unknown_object")


def test_an_object_that_somebody_has_moved_is_not_picked_and_the_others_keep_their_ids(table):
    client, cell = table.client, table.cell
    order(client, task="blocks", dry_run=True)
    ids = [listed(client, at)["id"] for at in SPOTS]
    cell.restock([Thing(BLOCKS[0].shape, rigid(position=(0.02, 0, 0)) @ BLOCKS[0].pose), *BLOCKS[1:]])
    assert outcome(order(client, task="blocks", object_id=ids[0])) == ("failed", "object_moved")
    assert status(client)["state"] == "ready" and not cell.call(lambda rig: rig.tally.grasped)
    assert [listed(client, at)["id"] in ids for at in SPOTS] == [False, True, True]


def test_a_tower_is_stopped_between_steps_and_finished_by_the_next_job(table):
    client, cell = table.client, table.cell
    cell.when(lambda rig: rig.tally.grasped, lambda _: setattr(cell, "pace", 0.02))
    assert job(client, request_id="first", wait=False).status_code == 202
    eventually(lambda: cell.pace)
    assert refusal(order(client, task="blocks")) == (409, "busy")
    assert client.post("/jobs/first/stop").json()["status"] == "running"
    assert status(client)["job"] == {"request_id": "first", "step": 1, "stopping": True}
    cell.pace = None
    stopped = job(client, request_id="first").json()
    assert (stopped["status"], [step["status"] for step in stopped["steps"]]) == ("stopped", ["placed"])
    assert status(client)["state"] == "ready"

    kinds = []
    with client.appliance.news.listening(lambda event: kinds.append(event.kind)):
        done = job(client, request_id="second").json()
    assert (done["status"], done["finished"], done["remaining"]) == ("done", 3, 0)
    assert [step["job"]["finished"] for step in done["steps"]] == [2, 3]
    assert (kinds[0], kinds.count("cycle_ended"), kinds[-1]) == ("job_started", 2, "job_ended")
    assert len(cell.call(lambda rig: finished(load_task("blocks"), rig.world))) == 3
    assert sorted(bottoms(cell)) == pytest.approx([0, 0.035, 0.07], abs=0.002)

    made = moves(cell)
    assert [job(client, request_id=name).json() for name in ("first", "second")] == [stopped, done]
    assert client.get("/jobs/second").json() == done
    assert refusal(job(client, request_id="second", height=4)) == (409, "request_id_reused")
    assert refusal(order(client, task="blocks", request_id="second")) == (409, "request_id_reused")
    assert moves(cell) == made


def test_only_the_fallen_mug_is_moved(table, mug, fallen_mug):
    table.cell.restock([Thing(mug, rigid(position=(0.6, 0.15, 0))), fallen_mug])
    report = job(table.client, task="mugs", height=None).json()
    assert (report["status"], report["finished"]) == ("done", 2)
    assert [each["at_goal"] for each in table.client.get("/objects").json()["objects"]] == [True, True]
    standing, stood = table.cell.call(lambda rig: rig.world.things)
    assert standing.pose[:2, 3] == pytest.approx((0.6, 0.15), abs=0.002) and stood.tilt < 0.05


def test_a_fault_or_a_call_for_help_ends_a_job_and_nothing_takes_it_up_again(table):
    client, cell = table.client, table.cell
    cell.restock(BLOCKS[:1])
    assert outcome(job(client, height=4, request_id="lacking")) == ("needs_help", "too_few_objects")
    assert refusal(job(client)) == (409, "needs_help")
    reset(client)
    cell.pace = 0.02
    job(client, request_id="halted", wait=False)
    client.post("/stop")
    cell.pace = None
    assert outcome(job(client, request_id="halted")) == ("failed", "stop_requested")
    reset(client)
    assert outcome(job(client, height=4, request_id="lacking")) == ("needs_help", "too_few_objects")
    assert status(client)["job"] is None


def test_a_job_that_makes_no_sense_is_refused(table):
    for fields in ({"height": None}, {"task": "mugs"}):
        assert refusal(job(table.client, **fields)) == (422, "not_feasible")
    assert refusal(job(table.client, height=1)) == (422, "malformed")
    assert refusal(table.client.post("/jobs/never/stop")) == (404, "unknown_request_id")
