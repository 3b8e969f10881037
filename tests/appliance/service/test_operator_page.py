"""The page in Chromium, in front of the virtual cell."""

from contextlib import closing
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect

from appliance.cycle.cell import Cell
from appliance.plan import Reason
from appliance.service import stream
from appliance.service.serve import listen
from tests.cell_support import BoxPlanner, eventually, plugged_in
from tests.service_support import TOKENS, crawl_once_lifted, listening, moves, order, outcome, status
from train_sim.cell.controls import serving
from train_sim.cell.virtual_cell import VirtualCell

MARKUP = '<img src=x onerror="document.title=1"><b>'


@pytest.fixture(scope="module")
def running():
    with plugged_in(VirtualCell()) as cell:
        planner = BoxPlanner(cell.config())
        with closing(Cell(cell.config(), {"box": planner})) as appliance, listening(appliance) as client:
            yield SimpleNamespace(cell=cell, client=client, planner=planner)


@pytest.fixture
def page(browser, line):
    with closing(browser.new_page(viewport={"width": 1024, "height": 700})) as page:
        page.set_default_timeout(60_000)
        errors, urls = [], []
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("request", lambda request: urls.append(request.url.partition("#")[0]))
        yield page
    assert [error for error in errors if error != "Failed to fetch"] == []
    assert all("//127.0.0.1:" in url and TOKENS.operator not in url for url in urls)


def visit(page, client):
    page.goto(f"{client.base_url}/#token={TOKENS.operator}")
    expect(page.locator("h1")).to_have_text("Ready")
    assert "token" not in page.url


def test_a_pick_is_shown_and_its_request_id_stays_text(line, page):
    visit(page, line.client)
    empty = page.locator("#view").screenshot()
    assert outcome(order(line.client, request_id=MARKUP)) == ("placed", None)
    expect(page.locator("#history li").first).to_contain_text("Placed")
    expect(page.locator("#history li").first).to_contain_text(MARKUP)
    expect(page.locator("#history img")).to_have_count(0)
    expect(page.locator("#pick-tag")).to_have_text("Pick 99%")
    assert page.locator("#view").screenshot() != empty
    with page.expect_download() as download:
        page.click("#support")
    with ZipFile(download.value.path()) as archive:
        assert "status.json" in archive.namelist()


def test_a_help_request_is_explained_attended_and_ended(line, page):
    visit(page, line.client)
    line.planner.reason = Reason.NO_GOOD_GRASP
    order(line.client)
    made = moves(line.cell)
    expect(page.locator("#advice")).to_contain_text("Move the objects apart")
    expect(page.locator("#lamp")).to_have_class("blinking")
    page.locator("#help").dispatch_event("pointerdown")
    expect(page.locator("#lamp")).to_have_class("steady")
    page.locator("#help").dispatch_event("pointercancel")
    assert status(line.client)["state"] == "needs_help"
    page.click("#help", delay=2500)
    expect(page.locator("h1")).to_have_text("Ready")
    assert moves(line.cell) == made


def test_the_arm_is_stopped_withdrawn_and_relieved_of_its_part(line, page):
    visit(page, line.client)
    wait_until_lifted = crawl_once_lifted(line.cell)
    order(line.client, request_id="stopped", wait=False)
    wait_until_lifted()
    expect(page.locator("h1")).to_have_text("Placing")
    page.click("#stop")
    expect(page.locator("h1")).to_have_text("Stopped")
    line.cell.pace = None
    assert outcome(order(line.client, request_id="stopped")) == ("failed", "stop_requested")
    page.on("dialog", lambda dialog: dialog.accept())
    # The arm's driver is replaced after a fault, and until then a withdrawal is refused.
    eventually(lambda: all(device["ready"] for device in status(line.client)["devices"].values()))
    page.click("#withdraw")
    expect(page.locator("h1")).to_have_text("Part in hand")
    page.click("#release")
    expect(page.locator("#release")).to_be_hidden()
    eventually(lambda: status(line.client)["phase"] is None)
    page.click("#reset")
    expect(page.locator("h1")).to_have_text("Ready")


def test_a_lost_connection_is_shown_in_place_of_stale_state(line, page, monkeypatch):
    with listening(line.client.appliance) as client:
        visit(page, client)
    expect(page.locator("h1")).to_have_text("No connection")
    expect(page.locator("main")).to_be_hidden()
    page.click("#stop")
    expect(page.locator("#notice")).to_contain_text("Use the emergency stop")
    with listening(line.client.appliance, client.base_url.port):
        expect(page.locator("h1")).to_have_text("Ready")
        monkeypatch.setattr(stream, "_PERIOD_S", 600)  # the link stays open, and goes quiet
        expect(page.locator("h1")).to_have_text("No connection")


def test_without_a_token_the_page_asks_for_one(line, page):
    page.goto(str(line.client.base_url))
    expect(page.locator("h1")).to_have_text("Sign in")
    page.fill("#token", TOKENS.operator)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Ready")


def test_another_site_can_neither_order_nor_frame_the_page(line, page):
    visit(page, line.client)
    cycles, url = status(line.client)["cycles"], str(line.client.base_url)
    with listen("127.0.0.1", 0) as listener, serving(FastAPI(), listener):
        page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        page.evaluate(
            """async (url) => {
                const order = { method: "POST", body: '{"task": "box"}', credentials: "include" };
                await fetch(`${url}/pick_place`, { ...order, mode: "no-cors" });
                const frame = Object.assign(document.createElement("iframe"), { src: url });
                await new Promise((loaded) => document.body.append(Object.assign(frame, { onload: loaded })));
            }""",
            url,
        )
        assert page.frames[1].locator("#stop").count() == 0
    assert status(line.client)["cycles"] == cycles
