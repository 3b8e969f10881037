from dataclasses import replace

import numpy as np
import pytest

from appliance.cycle.evidence import judge_grasp, judge_place
from appliance.cycle.orders import Miss
from appliance.devices.gripper import Grip
from appliance.geometry import from_pose, rigid, transform_points
from appliance.load import Load
from appliance.plan import Plan
from tests.cell_support import HEIGHT, PICK_SPOT, PLACE_SPOT, box
from train_sim.shapes.shape import Thing

PLAN = Plan(np.eye(4), rigid(position=PLACE_SPOT), 0.04, 0.005, Load(np.eye(4), 0.03, HEIGHT), 1, 1, None, ())


def cloud(*poses):
    return np.concatenate([transform_points(pose, box().shape.surface.points) for pose in poses])


@pytest.mark.parametrize(
    ("grip", "miss"),
    [
        (Grip(0.003, holding=True, moving=False), None),
        (Grip(0.0, holding=False, moving=False), Miss.GRASP_MISSED),
        (Grip(0.06, holding=True, moving=False), Miss.UNEXPECTED_WIDTH),
    ],
)
def test_a_grasp_needs_contact_at_about_the_planned_width(grip, miss):
    assert judge_grasp(grip, PLAN, 0.025) is miss


@pytest.mark.parametrize(
    ("pose", "miss"),
    [
        ((*PLACE_SPOT, 0, 0, 0.4), None),
        ((*PLACE_SPOT[:2], 0.02, np.pi / 2, 0, 0), Miss.NOT_UPRIGHT),  # toppled
        ((PLACE_SPOT[0] + 0.05, *PLACE_SPOT[1:], 0, 0, 0), Miss.PLACE_NOT_CONFIRMED),  # beside the place
        ((*PICK_SPOT, 0, 0, 0), Miss.PLACE_NOT_CONFIRMED),  # never arrived
    ],
)
def test_a_place_needs_the_object_standing_there(pose, miss):
    neighbour = rigid(position=np.add(PLACE_SPOT, (-0.07, 0, 0)))
    before, after = cloud(rigid(position=PICK_SPOT), neighbour), cloud(from_pose(pose), neighbour)
    assert judge_place(PLAN, before, after, open_topped=False) is miss


@pytest.mark.parametrize(
    ("pose", "miss"),
    [
        ((*PLACE_SPOT, 0, 0, 0), None),
        ((*PLACE_SPOT[:2], 0.1, np.pi, 0, 0), Miss.NOT_UPRIGHT),
        ((PLACE_SPOT[0], PLACE_SPOT[1] + 0.05, 0.045, np.pi / 2, 0, 0), Miss.NOT_UPRIGHT),  # as tall, lying
    ],
)
def test_a_mug_must_show_its_mouth(mug, see, pose, miss):
    plan = replace(PLAN, load=Load(np.eye(4), 0.075, 0.1))
    before, after = see(Thing(mug, rigid(position=(0.5, -0.15, 0)))), see(Thing(mug, from_pose(pose)))
    assert judge_place(plan, before, after, open_topped=True) is miss
