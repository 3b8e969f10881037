"""Help requests, from REST and from the panel's lines to the lamp and the webhook."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import SimpleQueue
from types import SimpleNamespace

import gpiod
import pytest
from gpiod.line import Direction, Value

from appliance.devices import button
from appliance.devices.panel import Panel
from appliance.devices.settings import ArmSettings, PanelSettings, Pin
from appliance.plan import Reason
from appliance.service.webhook import Webhook
from tests.cell_support import eventually, plugged_in
from tests.service_support import (
    OPERATOR,
    crawl_once_lifted,
    is_home,
    moves,
    order,
    outcome,
    refusal,
    reset,
    served,
    status,
)
from train_sim.cell.controller import Safety
from train_sim.cell.virtual_cell import VirtualCell

WIRINGS = {
    "gpio": PanelSettings(
        button=Pin(gpio="PQ.05", active_low=True), lamp=Pin(gpio="PAC.06"), guard=Pin(gpio=7)
    ),
    "ur": PanelSettings(button=Pin(ur=2), lamp=Pin(ur=3), guard=Pin(ur=9)),
}


class Header:
    """The Jetson's pins, in place of the kernel's."""

    def __init__(self):
        self.levels = {"PQ.05": True, 7: True}

    def request_lines(self, path, consumer, config):
        self.config = config
        return self

    def get_value(self, line):
        assert self.config[line].direction is Direction.INPUT
        return Value(int(self.levels[line]))

    def set_value(self, line, value):
        assert self.config[line].direction is Direction.OUTPUT
        self.levels[line] = value is Value.ACTIVE

    def release(self):
        self.config = None

    def set(self, pressed=False, guard_closed=True):
        self.levels.update({"PQ.05": not pressed, 7: guard_closed})

    def lit(self):
        return self.levels["PAC.06"]


class ControlBox:
    def __init__(self, cell):
        self._controller = cell.call(lambda rig: rig.controller)

    def set(self, pressed=False, guard_closed=True):
        self._controller.digital_inputs = pressed << 2 | guard_closed << 9

    def lit(self):
        return self._controller.digital_outputs == 1 << 3


@pytest.fixture(scope="module")
def cell():
    with plugged_in(VirtualCell()) as cell:
        yield cell


@pytest.fixture(scope="module")
def running(cell):
    with served(cell.config()) as (client, planner):
        yield SimpleNamespace(cell=cell, client=client, planner=planner)


@pytest.fixture
def client(line):
    return line.client


def test_no_plan_calls_a_person_whom_only_the_operator_can_send_away(cell, running, client):
    running.planner.reason = Reason.NOWHERE_TO_PLACE
    assert outcome(order(client, dry_run=True))[0] == "needs_help"
    assert status(client)["state"] == "ready"
    order(client, request_id="stuck")
    request, made = client.get("/help").json()["help"], moves(cell)
    assert (request["request_id"], request["problem"]) == (
        "stuck",
        "There is nowhere to put the object down.",
    )
    assert refusal(order(client)) == (409, "needs_help")
    assert client.post("/help").json()["help"] == request
    assert {refusal(client.post(path)) for path in ("/help/resolve", "/help/press")} == {
        (403, "operator_only")
    }
    assert client.post("/reset", headers=OPERATOR).json()["state"] == "needs_help"
    assert refusal(client.post("/help/resolve", json={"id": "old"}, headers=OPERATOR)) == (
        409,
        "no_help_request",
    )
    assert client.post("/help/resolve", headers=OPERATOR).json() == {"help": None}
    assert (status(client)["state"], moves(cell)) == ("ready", made)
    assert 'gazepick_help_requests_total{reason="nowhere_to_place"} 1.0' in client.get("/metrics").text


def test_a_call_before_the_pick_leaves_the_object_alone(cell, client):
    cell.pace = 0.02
    order(client, request_id="early", wait=False)
    client.post("/help", json={"note": "Infeed"})
    assert refusal(client.post("/help/resolve", headers=OPERATOR)) == (409, "busy")
    cell.pace = None
    assert outcome(order(client, request_id="early")) == ("needs_help", "person_called")
    assert is_home(cell)
    assert not cell.call(lambda rig: rig.tally.grasped)


def test_a_call_with_a_part_in_the_hand_lets_it_be_put_down(cell, client):
    wait_until_lifted = crawl_once_lifted(cell)
    order(client, request_id="late", wait=False)
    wait_until_lifted()
    client.post("/help/press", headers=OPERATOR)
    cell.pace = None
    assert outcome(order(client, request_id="late")) == ("placed", None)
    assert status(client)["state"] == "needs_help"


def test_the_webhook_tries_again_and_a_silent_one_holds_nothing_up(client):
    heard, may_answer, codes = SimpleQueue(), threading.Event(), iter([500])

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            may_answer.wait()
            self.send_response_only(next(codes, 204))
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        with client.appliance.news.listening(Webhook(f"http://127.0.0.1:{server.server_port}/")):
            client.post("/help", json={"note": "Infeed"})
            reset(client)
            assert outcome(order(client, dry_run=True)) == ("planned", None)
            may_answer.set()
            posts = [heard.get(timeout=120) for _ in range(3)]
        server.shutdown()
    assert [post["event"] for post in posts] == ["help_opened", "help_opened", "help_resolved"]
    assert posts[0]["help"]["note"] == "Infeed"


@pytest.mark.parametrize("wiring", WIRINGS)
def test_the_button_the_lamp_and_the_guard(wiring, monkeypatch):
    monkeypatch.setattr(button, "HOLD_S", 0.2)
    with plugged_in(VirtualCell()) as cell:
        panel = Header() if wiring == "gpio" else ControlBox(cell)
        if wiring == "gpio":
            monkeypatch.setattr(gpiod, "request_lines", panel.request_lines)
        config = cell.config().model_copy(update={"panel": WIRINGS[wiring]})
        panel.set()

        def hold(client):
            for pressed in (True, False):
                panel.set(pressed)
                eventually(lambda down=pressed: client.appliance.robot.panel.button._down is down)
                time.sleep(0.3)

        with served(config) as (client, _):
            reset(client)
            eventually(lambda: client.appliance.robot.panel.button._down is False)
            assert not panel.lit()
            hold(client)
            request = eventually(lambda: status(client)["help"])
            assert (request["reason"], request["attended"]) == ("button_pressed", False)
            eventually(panel.lit)
            eventually(lambda: not panel.lit())

        # The person who comes opens the guard, which takes the arm's link down.
        cell.call(lambda rig: rig.controller.set_safety(Safety.SAFEGUARD_STOP))
        with served(config) as (client, _):
            assert status(client)["help"] == request
            eventually(lambda: client.appliance.robot.panel.button._down is False)
            panel.set(pressed=True)
            eventually(lambda: status(client)["help"]["attended"] and panel.lit())
            eventually(lambda: hold(client) or status(client)["help"] is None)
            eventually(lambda: not panel.lit())
            cell.call(lambda rig: rig.controller.set_safety(Safety.NORMAL))
            reset(client)
            panel.set(guard_closed=False)
            eventually(lambda: status(client)["state"] == "not_ready")
            assert "guard_open" in order(client).json()["detail"]
            assert moves(cell) == 0

            panel.set()
            reset(client)
            cell.when(lambda rig: rig.controller.moving, lambda _: setattr(cell, "pace", 0.1))
            cell.when(lambda rig: rig.controller.moving, lambda _: panel.set(guard_closed=False))
            assert outcome(order(client)) == ("failed", "guard_open")


def test_a_missing_gpio_chip_is_named_and_leaves_the_guard_open(tmp_path):
    panel = Panel(PanelSettings(guard=Pin(gpio=7), chip=str(tmp_path / "gpiochip0")), ArmSettings())
    assert "gpiochip0: No such file" in str(panel.lines["gpio"].check())
    assert panel.guard["guard"].cause == "guard_open"
