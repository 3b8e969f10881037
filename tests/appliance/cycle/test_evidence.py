from itertools import count

import numpy as np
import pytest

from appliance.cycle.evidence import judge_grasp, judge_place
from appliance.cycle.orders import Miss
from appliance.cycle.posture import Arrival, neck_up, top_level
from appliance.devices.gripper import Grip
from appliance.geometry import from_pose, rigid
from appliance.load import Load
from appliance.plan import Plan
from tests.appliance.cycle.evidence_survey import WRONG, Placing, looks_at, scene_of
from tests.cell_support import HEIGHT, PICK_SPOT, PLACE_SPOT, box
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import ring, stack


def plan_to(place):
    return Plan(np.eye(4), rigid(position=place), 0.04, 0.005, Load(np.eye(4), 0.03, HEIGHT), 1, 1, None, ())


@pytest.mark.parametrize(
    ("grip", "miss"),
    [
        (Grip(0.003, holding=True, moving=False), None),
        (Grip(0.0, holding=False, moving=False), Miss.GRASP_MISSED),
        (Grip(0.06, holding=True, moving=False), Miss.UNEXPECTED_WIDTH),
    ],
)
def test_a_grasp_needs_contact_at_about_the_planned_width(grip, miss):
    assert judge_grasp(grip, plan_to(PLACE_SPOT), 0.025) is miss


@pytest.mark.parametrize(
    ("pose", "miss"),
    [
        ((*PLACE_SPOT, 0, 0, 0.4), None),
        ((*PLACE_SPOT[:2], 0.02, np.pi / 2, 0, 0), Miss.NOT_UPRIGHT),  # toppled
        ((PLACE_SPOT[0] + 0.09, *PLACE_SPOT[1:], 0, 0, 0), Miss.MISPLACED),  # beside the place
        ((*PICK_SPOT, 0, 0, 0), Miss.MISPLACED),  # never arrived
    ],
)
def test_a_place_needs_the_object_standing_there(pose, miss, rng):
    neighbour = box(at=np.add(PLACE_SPOT, (-0.07, 0, 0)))
    before = scene_of(looks_at([box(), neighbour], rng))
    after = looks_at([Thing(box().shape, from_pose(pose)), neighbour], rng)
    assert judge_place(plan_to(PLACE_SPOT), before, after, []) is miss


def test_the_walls_of_a_fixture_are_not_taken_for_the_part(rng):
    x, y, _ = PLACE_SPOT
    floor = box((0.07, 0.07, 0.01), PLACE_SPOT)
    walls = [box((0.01, 0.07, 0.08), (x + side, y, 0)) for side in (-0.027, 0.027)]
    walls += [box((0.07, 0.01, 0.08), (x, y + side, 0)) for side in (-0.027, 0.027)]
    plan, before = plan_to((x, y, 0.013)), scene_of(looks_at([box(), floor, *walls], rng))
    assert judge_place(plan, before, looks_at([box(at=(x, y, 0.01)), floor, *walls], rng), []) is None
    assert judge_place(plan, before, looks_at([floor, *walls], rng), []) is not None


def test_a_posture_vouches_for_a_standing_object_that_the_plan_took_for_taller(rng):
    plan, before = plan_to(PLACE_SPOT), scene_of(looks_at([box()], rng))
    standing, lying = (
        looks_at([box(size, PLACE_SPOT)], rng) for size in ((0.03, 0.03, 0.06), (0.06, 0.03, 0.03))
    )
    assert judge_place(plan, before, standing, [top_level]) is None
    assert judge_place(plan, before, standing, []) is Miss.NOT_UPRIGHT
    assert judge_place(plan, before, lying, [top_level]) is Miss.NOT_UPRIGHT


def is_plain_to_see(placing):
    """No pill jar, on a coaster that is neither thin nor hidden under it."""
    coaster, load = placing.support[0], placing.plan.load
    return load.height > 0.145 and coaster.top > 0.008 and coaster.shape.radius > load.radius + 0.015


@pytest.mark.parametrize("task", list(WRONG))
def test_of_each_kind_only_an_upright_object_on_its_support_passes(task):
    rng = np.random.default_rng(1)  # the survey has the rates
    placings = (Placing.random(task, rng) for _ in count())
    placing = next(each for each in placings if task != "bottles" or is_plain_to_see(each))
    verdicts = {how: placing.verdict(placing.ending(how, rng))[0] for how in ("upright", *WRONG[task])}
    assert [how for how, miss in verdicts.items() if miss is None] == ["upright"]


def test_a_strip_of_its_foot_is_enough_to_pass_a_bottle(rng):
    shape = weigh(
        "bottle", stack([ring(0.03, 0), ring(0.03, 0.12), ring(0.012, 0.15), ring(0.012, 0.18)]), rng
    )
    looks = looks_at([Thing(shape, rigid(position=PLACE_SPOT))], rng)
    points = scene_of(looks).fine.points - PLACE_SPOT
    strip = points[(points[:, 2] > 0.04) | ((np.abs(points[:, 0]) < 0.006) & (points[:, 1] > 0))]
    assert neck_up(Arrival(strip, 0.18, False, rigid(position=PLACE_SPOT), looks)) is None
