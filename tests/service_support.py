"""A service in this process, and the words that its tests use."""

from contextlib import closing, contextmanager

import httpx
import numpy as np

from appliance.cycle.cell import Cell
from appliance.service.app import create_app
from appliance.service.serve import listen
from appliance.service.tokens import Tokens
from tests.cell_support import BoxPlanner, eventually
from train_sim.cell.controls import serving

TOKENS = Tokens("controller-secret", "operator-secret")
CONTROLLER, OPERATOR = (
    {"Authorization": f"Bearer {token}"} for token in (TOKENS.controller, TOKENS.operator)
)


@contextmanager
def served(config, **planners):
    """A client with the cell controller's token, and the planner of the task `box`."""
    planner = BoxPlanner(config)
    with closing(Cell(config, {"box": planner, **planners})) as cell, listening(cell) as client:
        yield client, planner


@contextmanager
def listening(cell, port=0):
    with listen("127.0.0.1", port) as listener, serving(create_app(cell, TOKENS), listener):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=url, headers=CONTROLLER, timeout=120, trust_env=False) as client:
            client.appliance = cell
            yield client


def status(client):
    return client.get("/status").json()


def reset(client):
    """Waits for any cycle, and then does all that an operator could."""
    eventually(
        lambda: client.post("/reset", headers=OPERATOR).is_success and client.get("/healthz").is_success
    )
    client.post("/help/resolve", headers=OPERATOR)


def order(client, **fields):
    return client.post("/pick_place", json={"task": "box", **fields})


def outcome(answer):
    return answer.json()["status"], answer.json()["reason"]


def refusal(answer):
    return answer.status_code, answer.json()["reason"]


def moves(cell):
    return cell.call(lambda rig: rig.controller.moves)


def is_home(cell):
    return cell.call(lambda rig: np.allclose(rig.controller.joints, rig.robot.home))


def lifted(rig):
    return rig.world.things[0].bottom > 0.01


def crawl_once_lifted(cell):
    cell.when(lifted, lambda rig: setattr(cell, "pace", 0.02))
    return lambda: eventually(lambda: cell.pace)


def tap(page, point):
    """Where the operator's page draws a point of the base frame."""
    where = "async (point) => (await import('/page/main.js')).view.pixelOf(point)"
    pixel = eventually(lambda: page.evaluate(where, list(point)))
    page.locator("#view").click(position={"x": pixel["x"], "y": pixel["y"]})
