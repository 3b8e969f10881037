"""With the recogniser that ships, on things that are posed and rendered."""

from dataclasses import replace

import numpy as np
import pytest

from appliance.config import CellConfig
from appliance.cycle.intent import Table
from appliance.cycle.inventory import Inventory
from appliance.cycle.orders import Miss, Order
from appliance.cycle.purpose import Purpose
from appliance.cycle.quarry import Quarry
from appliance.cycle.survey import Survey, Surveyor
from appliance.cycle.towers import Tower
from appliance.focus import Focus, Voxels
from appliance.geometry import rigid
from appliance.load import Load
from appliance.objects.found import Found
from appliance.objects.recogniser import recogniser_for
from appliance.perception.scene import scene_in_base
from appliance.plan import Plan, Reason
from appliance.planner import planner_for
from tests.appliance.cycle.evidence_survey import looks_at
from tests.cell_support import box
from train_sim.shapes.bottles import bottle
from train_sim.shapes.families import make, weigh
from train_sim.shapes.shape import Thing

CONFIG = CellConfig()


def test_a_sure_stranger_is_left_unless_the_bundle_has_been_taught(mug, rng):
    planner = planner_for("bottles", CONFIG)
    surveyor = Surveyor(recogniser_for("bottles", CONFIG), "bottles", planner.goal)
    survey = Survey(surveyor, looks_at([Thing(mug, rigid(position=(0.5, 0, 0)))], rng), CONFIG, 1)
    (focus,) = Table(survey).for_any().foci
    assert focus.strangers.contains(survey.scene.starts).mean() > 0.95
    assert planner.decide(survey.cloud, focus=focus).status == "needs_help"
    mugs = replace(surveyor, task="mugs", goal=planner_for("mugs", CONFIG).goal)  # asks only in a job
    for unsure in (replace(surveyor, is_taught=True), replace(surveyor, task="an_owners"), mugs):
        lazy = replace(survey, surveyor=unsure)
        assert Table(lazy).for_any().foci == [None] and "found" not in vars(lazy)


@pytest.mark.parametrize("put_aside", [False, True])
def test_a_bottle_seen_awry_or_only_put_aside_is_not_finished_whatever_the_recogniser_says(rng, put_aside):
    coaster = Thing(make("coaster", rng), rigid(position=(0.5, 0, 0)))
    standing = Thing(weigh("bottle", bottle(rng, "round"), rng), rigid(position=(0.5, 0, coaster.top)))
    surveyor = Surveyor(recogniser_for("bottles", CONFIG), "bottles", planner_for("bottles", CONFIG).goal)
    purpose = Purpose(CONFIG, surveyor, Inventory(), 1, Order(task="bottles"), None)
    survey = purpose.survey(looks_at([coaster, standing], rng))
    assert purpose.intent(survey, []).foci[-1].verdict is Reason.ALREADY_PLACED
    plan = Plan(np.eye(4), standing.pose, 0.085, 0.05, Load(np.eye(4), 0.03, 0.2), 1, 1, None, ())
    purpose.set_out(replace(plan, turns_over=put_aside), survey.scene)
    if not put_aside:
        purpose.missed(Miss.NOT_UPRIGHT)
    focus = purpose.intent(survey, []).foci[-1]
    assert focus.verdict is None and not focus.bars(survey.scene.starts).any()


def test_a_planner_picks_only_what_the_focus_allows_and_places_on_no_stranger(see):
    cloud = see(*(box((0.05, 0.05, 0.04), (0.5, y, 0)) for y in (-0.15, 0, 0.15)))
    points, planner = scene_in_base(cloud).graspable, planner_for("blocks", CONFIG)
    left, strangers = Voxels.of(points[abs(points[:, 1]) < 0.07]), Voxels.of(points[points[:, 1] > 0.07])
    focus = Focus.model_validate_json(Focus(left=left, strangers=strangers).model_dump_json())
    for seed in range(3):
        plan = planner.decide(cloud, focus=focus, seed=seed).plan
        spot = plan.world_from_place @ plan.load.tcp_from_object
        assert (plan.world_from_pick[1, 3], spot[1, 3]) == pytest.approx((-0.15, 0), abs=0.03)
    assert planner.decide(cloud, focus=Focus(verdict=Reason.ALREADY_PLACED)).status == "nothing_to_pick"


@pytest.mark.parametrize(
    ("height", "is_growing", "layers"),
    [
        (0.07, False, 2),
        (0.07, True, 2),
        (0.1, True, 3),
        (0.1, False, None),
        (0.03, True, 1),
        (0.05, True, None),
    ],
)
def test_a_tower_has_only_the_layers_that_the_cell_can_account_for(see, height, is_growing, layers):
    tower = Tower(np.array([0.5, 0.0]), (0.03, 0.07), 0.05, is_growing)
    seen = tower.seen_again(scene_in_base(see(box((0.05, 0.05, height), (0.5, 0, 0)))))
    assert (seen and len(seen.tops)) == layers


def test_a_chosen_object_is_followed_only_through_the_cells_own_attempt():
    here, there, other = (
        Found("mug", rigid(position=(0.5, y, 0)), np.full(3, 0.1), 1.0, np.empty((0, 3)))
        for y in (-0.2, 0.2, 0.1)
    )
    quarry = Quarry(1)
    assert quarry.among({1: here, 2: other}) is here
    assert quarry.among({2: other, 3: there}) is None
    quarry.handled(np.array([here.base, there.base]))
    assert quarry.among({3: there, 4: other}) is None  # it could be either
    assert quarry.among({2: other, 3: there}) is there
