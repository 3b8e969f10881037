"""What the tests of the devices, the cycle and the service share."""

import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh

from appliance.geometry import from_pose, invert, rigid
from appliance.hand import ROBOTIQ_2F85
from appliance.hse3s.bundle import shipped_bundle
from appliance.load import Load
from appliance.motion.router import Router
from appliance.plan import Decision, Plan
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.shapes.shape import Shape, Thing

PICK_SPOT, PLACE_SPOT = (0.5, -0.1, 0.0), (0.5, 0.12, 0.0)
HEIGHT = 0.09
GAP = 0.002  # under the box as it is let go


def box(size=(0.04, 0.04, HEIGHT), at=PICK_SPOT, mass=0.15):
    mesh = trimesh.creation.box(size, rigid(position=(0, 0, size[2] / 2)))
    corners = np.array(mesh.vertices)
    shape = Shape("block", corners, np.array(mesh.faces), (corners,), mass, mass, corners.mean(axis=0), 0.6)
    return Thing(shape, rigid(position=at))


def eventually(condition):
    """The limit only keeps a failure from hanging the suite."""
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.01)
    return result


@contextmanager
def plugged_in(cell: VirtualCell):
    """Runs the cell, with its camera visible to the camera drivers that this process starts."""
    with cell, pytest.MonkeyPatch.context() as patch:
        for name, value in cell.feed.environment().items():
            patch.setenv(name, value)
        yield cell


class BoxPlanner:
    """Knows where `box()` stands, and routes it to PLACE_SPOT through the cloud that the cycle saw."""

    backend, backend_reason = "none", "it has no networks"

    def __init__(self, config):
        self._config, self.manifest = config, shipped_bundle("mugs").manifest  # it places on the table
        self.robot, self.workspace, self.goal = config.robot, config.workspace, self.manifest.goal
        self.reason = None  # set it, and there is no plan
        self.asked = []
        self.gap, self.opening = GAP, 0.07
        self.turns_over = (
            False  # set it, and the box is laid back where it was for as long as that is allowed
        )

    def warm_up(self):
        pass

    def decide(self, scene, *, joints, may_turn_over, **question):
        self.asked.append(SimpleNamespace(scene=scene, may_turn_over=may_turn_over, **question))
        turns_over = self.turns_over and may_turn_over
        if isinstance(self.reason, Exception):
            raise self.reason
        if self.reason:
            return Decision(scene, None, self.reason)
        object_from_tcp = from_pose((0, 0, HEIGHT - 0.005, np.pi, 0, 0))
        pick = rigid(position=PICK_SPOT) @ object_from_tcp
        place = (
            rigid(position=np.add(PICK_SPOT if turns_over else PLACE_SPOT, (0, 0, self.gap)))
            @ object_from_tcp
        )
        load = Load(invert(object_from_tcp), 0.03, HEIGHT)
        router = Router(self._config.robot, ROBOTIQ_2F85, scene, self._config.workspace)
        route = router.route(joints, pick, self.opening, place[None], load)
        plan = Plan(
            route.base_from_pick,
            route.base_from_place,
            self.opening,
            0.04,
            route.load,
            0.99,
            0.98,
            route,
            (),
            turns_over,
        )
        return Decision(scene, plan, None)
