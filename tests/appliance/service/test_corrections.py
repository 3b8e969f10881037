"""An operator teaches the shipped `mugs` policy, which leaves boxes alone."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from appliance.config import SearchSettings
from appliance.cycle.cell import Cell
from appliance.cycle.experience import Recollection
from appliance.cycle.replay import replay
from appliance.geometry import from_pose
from appliance.planner import planner_for
from tests.cell_support import box, plugged_in
from tests.service_support import OPERATOR, TOKENS, listening, moves, order, outcome, refusal, reset, tap
from train_sim.cell.virtual_cell import VirtualCell

SIZE = (0.12, 0.04, 0.03)  # it lies on its largest face
SPOT = (0.45, 0.14)
TAP = {"point": [0.5, -0.1, SIZE[2]]}


@pytest.fixture(scope="module")
def teachable():
    with plugged_in(VirtualCell()) as cell:
        config = cell.config().model_copy(update={"search": SearchSettings(open_topped=())})
        planners = {"mugs": planner_for("mugs", config)}
        with closing(Cell(config, planners)) as appliance, listening(appliance) as client:
            client.headers.update(OPERATOR)
            yield SimpleNamespace(cell=cell, client=client)


@pytest.fixture
def stuck(teachable):
    """Asking for help with a box."""
    for things in ([], [box(SIZE)]):  # a look at the bare table ends whatever was forbidden
        teachable.cell.restock(things)
        reset(teachable.client)
        answer = order(teachable.client, task="mugs")
    assert outcome(answer) == ("needs_help", "no_good_grasp")
    return teachable


def on_end(client):
    showings = client.post("/help/proposals", json=TAP).json()["showings"]
    return next(each for each in showings if each["height_m"] > 0.11)


def again(client, **fields):
    client.post("/help/resolve")
    return order(client, task="mugs", **fields).json()


def test_what_is_shown_is_previewed_stored_and_carried_out_once(stuck):
    client, cell, before = stuck.client, stuck.cell, moves(stuck.cell)
    showing = on_end(client) | {"spot": SPOT}
    assert showing["width_m"] == pytest.approx(SIZE[1], abs=0.004)
    preview = client.post(
        "/help/preview", json={"showing": showing, "adjust": [0, 0, -0.002, 0, 0, 0]}
    ).json()
    step = np.linalg.inv(from_pose(showing["pick"])) @ from_pose(preview["showing"]["pick"])
    assert step[:3, 3] == pytest.approx((0, 0, -0.002), abs=1e-5)
    assert client.get("/help/corrections").json() == {"corrections": []}
    assert client.put("/help/correction", json={"showing": showing}).json()["sight"]["plan"]["path"]
    assert moves(cell) == before

    assert again(client, dry_run=True)["status"] == "planned"  # which does not use it up
    report = again(client)
    assert (report["status"], report["shown"]) == ("placed", True)
    (thing,) = cell.call(lambda rig: rig.world.things)
    assert thing.centre == pytest.approx((*SPOT, SIZE[0] / 2), abs=0.006)

    records = client.appliance.records
    used, _, taught = (Recollection.of(records, record) for record in records.latest(3))
    assert [each.showing.spot for each in taught.corrections] == [pytest.approx(SPOT, abs=1e-4)]
    assert [(each.shown, each.result) for each in used.attempts] == [(True, "placed")]
    assert all(each.identical for each in replay(records, None, None))

    url = f"/history/{used.record.number}/disputed"
    rate = client.get("/history").json()["statistics"]["success_rate"]
    assert client.put(url, json={}).json()["disputed"]
    assert client.get(f"/pick_place/{report['request_id']}").json()["disputed"]
    assert client.get("/history").json()["statistics"]["success_rate"] < rate
    assert refusal(client.put(f"/history/{taught.record.number}/disputed", json={})) == (
        409,
        "nothing_to_dispute",
    )


def test_what_is_shown_is_not_used_once_the_object_has_moved(stuck):
    stuck.client.put("/help/correction", json={"showing": on_end(stuck.client)}).raise_for_status()
    stuck.cell.restock([box(SIZE, at=(0.51, -0.1, 0))])
    report = again(stuck.client)
    assert (report["status"], report["shown"]) == ("needs_help", False)


def test_a_forbidden_object_is_left_for_as_long_as_it_lies_there(stuck):
    client = stuck.client
    client.put("/help/correction", json={"showing": on_end(client)})
    assert client.delete("/help/corrections").json() == client.get("/help/corrections").json()
    client.put("/help/correction", json={"showing": on_end(client)})
    assert [each["showing"] for each in client.post("/help/forbid", json=TAP).json()["corrections"]] == [None]
    assert [again(client)["status"] for _ in range(2)] == ["nothing_to_pick"] * 2
    stuck.cell.restock([box(SIZE, at=(0.5, 0.1, 0))])
    assert again(client)["status"] == "needs_help"


def test_what_cannot_be_done_is_refused_with_its_cause(stuck):
    client, showing = stuck.client, on_end(stuck.client)
    drafts = {
        "touch something": {"showing": showing, "adjust": [0.03, 0, 0, 0, 0, 0]},
        "close on nothing": {"showing": showing, "adjust": [0, 0, -0.12, 0, 0, 0]},
        "put down there": {"showing": showing | {"spot": [1.5, 0]}},
    }
    for cause, draft in drafts.items():
        answer = client.put("/help/correction", json=draft)
        assert refusal(answer) == (422, "not_feasible") and cause in answer.json()["detail"]
    assert refusal(client.post("/help/proposals", json={"point": [0.5, 0.2, 0]})) == (422, "no_object")
    assert client.get("/help/corrections").json() == {"corrections": []}

    understated = client.post(
        "/help/preview", json={"showing": showing | {"height_m": 0.03, "radius_m": 0.002}}
    )
    assert (
        understated.json()["showing"]["height_m"] > 0.11 and understated.json()["showing"]["radius_m"] > 0.02
    )

    controller = {"Authorization": "Bearer controller-secret"}
    assert refusal(client.post("/help/forbid", json=TAP, headers=controller)) == (403, "operator_only")
    client.post("/help/resolve")
    assert refusal(client.post("/help/forbid", json=TAP)) == (409, "no_help_request")
    client.post("/help/press")
    assert refusal(client.post("/help/forbid", json=TAP)) == (409, "nothing_to_correct")


def test_the_page_shows_a_lesson_from_tap_to_place(stuck, browser):
    client = stuck.client
    with closing(browser.new_page(viewport={"width": 1280, "height": 800})) as page:
        page.set_default_timeout(60_000)
        page.goto(f"{client.base_url}/#token={TOKENS.operator}")
        expect(page.locator("#hint")).to_contain_text("tap an object")
        expect(page.locator("#shown")).to_contain_text("Cycle")
        tap(page, TAP["point"])
        expect(page.locator("#pick-tag")).to_have_text("Pick as shown")
        with page.expect_response("**/help/preview"):
            page.get_by_label("Depth less").click()
        page.get_by_text("Mark where it goes").click()
        tap(page, (*SPOT, 0))
        expect(page.locator("#hint")).to_contain_text("Choose a grasp")
        page.get_by_text("Use this").click()
        expect(page.locator("#hint")).to_contain_text("Noted")
        (correction,) = client.get("/help/corrections").json()["corrections"]
        assert correction["showing"]["spot"] == pytest.approx(SPOT, abs=0.005)

        assert again(client)["status"] == "placed"
        expect(page.locator("#lesson")).to_be_hidden()
        page.get_by_text("It was not placed well").click()
        expect(page.locator("#history li").first).to_contain_text("marked wrong")
