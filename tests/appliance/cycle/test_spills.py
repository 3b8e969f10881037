from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from appliance.config import CellConfig
from appliance.cycle.spills import unless_it_spills
from appliance.geometry import from_pose, invert
from appliance.hse3s.bundle import shipped_bundle
from appliance.load import Load
from appliance.motion.router import Router
from appliance.motion.settings import RobotSettings
from appliance.perception.scene import scene_in_base
from appliance.plan import Decision, Plan, Reason
from tests.cell_support import box

GRASP = shipped_bundle("grasp").manifest


def pulling_out_a_plank(see, rider_at=0.33, drop_side=1, model="ur5"):
    """By its far end. Something tall stands on it."""
    robot, workspace = RobotSettings(model=model), CellConfig().workspace
    plank, rider = box((0.3, 0.04, 0.05), (0.45, 0, 0)), box((0.05, 0.05, 0.1), (rider_at, 0, 0.05))
    scene = scene_in_base(see(plank, rider))
    pick = from_pose((0.57, 0, 0.04, np.pi / np.sqrt(2), np.pi / np.sqrt(2), 0))
    load = Load(invert(pick) @ from_pose((0.57, 0, 0, 0, 0, 0)), 0.03, 0.05)
    drop = from_pose([(0.3, 0.47 * drop_side, 0.35, np.pi, 0, 0)])
    route = Router(robot, GRASP.hand, scene, workspace).route(np.array(robot.home), pick, 0.07, drop, load)
    plan = Plan(route.base_from_pick, route.base_from_place, 0.07, 0.04, route.load, 0.9, 0.9, route, ())
    return Decision(scene, plan, None), SimpleNamespace(robot=robot, manifest=GRASP, goal=GRASP.goal)


def test_nothing_is_pulled_from_under_what_could_fall_to_the_shoulder(see):
    assert unless_it_spills(*pulling_out_a_plank(see)).reason is Reason.NO_GOOD_GRASP


@pytest.mark.parametrize("safe", [{"rider_at": 0.45}, {"drop_side": -1}, {"model": "ur5e"}], ids=str)
def test_unless_it_is_far_or_the_shoulder_turns_away_or_is_high(see, safe):
    decision, planner = pulling_out_a_plank(see, **safe)
    assert unless_it_spills(decision, planner) is decision


def test_the_top_of_the_heap_may_go(see):
    decision, planner = pulling_out_a_plank(see)
    top = Load(invert(decision.plan.world_from_pick) @ from_pose((0.33, 0, 0.05, 0, 0, 0)), 0.036, 0.1)
    assert unless_it_spills(replace(decision, plan=replace(decision.plan, load=top)), planner).plan
