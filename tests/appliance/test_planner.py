import numpy as np
import pytest

from appliance.config import CellConfig, SearchSettings
from appliance.errors import InputError
from appliance.geometry import from_pose, invert, rigid, transform_points
from appliance.plan import Reason
from appliance.planner import planner_for
from appliance.service.serve import planners_of
from appliance.settings import Box
from train_sim.attempt import attempt
from train_sim.sensor import Sensor, cameras_around
from train_sim.shapes.bottles import bottle
from train_sim.shapes.families import make, weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import box
from train_sim.task_file import load_task

LEFT = Box(min=(0.25, 0.02, 0), max=(0.75, 0.25, 0.3))
RIGHT = Box(min=(0.25, -0.25, 0), max=(0.75, -0.02, 0.3))


@pytest.fixture(scope="module")
def planner():
    return planner_for("mugs", CellConfig())


@pytest.fixture
def standing_mug(mug):
    return Thing(mug, rigid(position=(0.38, 0.14, 0)))


def carried_out(planner, things, plan, base_from_world=None):
    base_from_world = np.eye(4) if base_from_world is None else base_from_world
    pick, place = base_from_world @ plan.world_from_pick, base_from_world @ plan.world_from_place
    task = load_task(planner.manifest.task)
    return attempt(task, things, pick, plan.opening, place, np.random.default_rng(0))


def test_the_fallen_mug_comes_first_and_ends_upright(planner, see, fallen_mug, standing_mug):
    things = [standing_mug, fallen_mug]
    plan = planner.decide(see(*things)).plan
    result = carried_out(planner, things, plan)
    assert (result.outcome, result.moved) == ("success", 1)
    assert plan.route.approach[-1].base_from_tcp == pytest.approx(plan.world_from_pick, abs=1e-6)


def test_a_bottle_that_lies_on_the_only_coaster_is_laid_aside_but_not_one_that_has_none(see, rng):
    planner, flat = planner_for("bottles", CellConfig()), make("coaster", rng)
    coaster = Thing(flat, rigid(position=(0.5, -0.14, 0)))
    shape = weigh("bottle", bottle(rng, "round"), rng)
    radius, height = shape.vertices.max(axis=0)[[0, 2]]
    lying = Thing(shape, from_pose((0.5 - height / 3, -0.14, coaster.top + radius, 0, np.pi / 2, 0)))
    assert planner.decide(see(coaster, lying)).reason is Reason.NOWHERE_TO_PLACE
    plan = planner.decide(see(coaster, lying), may_turn_over=True).plan
    assert (plan.turns_over, plan.by_neck) == (True, False)
    after = carried_out(planner, [coaster, lying], plan).after
    assert planner.decide(see(*after)).plan
    alone = (planner.decide(see(lying), seed=seed, may_turn_over=True) for seed in range(3))
    assert {each.reason for each in alone} == {Reason.NOWHERE_TO_PLACE}


def test_one_view_in_the_cameras_frame_is_enough(fallen_mug, rng):
    planner, (camera,) = planner_for("mugs", CellConfig(), with_arm=False), cameras_around([1.2])
    points = transform_points(invert(camera), Sensor(scale=0.6).observe([fallen_mug], [camera], rng))
    plan = planner.decide(points).plan
    assert plan.route is None
    assert carried_out(planner, [fallen_mug], plan, camera).outcome == "success"


def test_the_same_seed_gives_the_same_plan(planner, see, fallen_mug):
    first, again, other = (planner.decide(see(fallen_mug), seed=seed).plan for seed in (1, 1, 2))
    assert first.place_report() == again.place_report() != other.place_report()


def test_a_pick_that_failed_is_not_tried_again(planner, see, fallen_mug):
    points = see(fallen_mug)
    first = planner.decide(points).plan
    again = planner.decide(points, failed_picks=[first.world_from_pick])
    assert again.dropped["failed before"] > 0
    assert again.plan is None or again.plan.pick_report() != first.pick_report()


def test_regions_say_where_to_pick_and_where_to_place(planner, see, fallen_mug, standing_mug):
    things = [standing_mug, Thing(fallen_mug.shape, rigid(position=(0.17, 0, 0)) @ fallen_mug.pose)]
    result = carried_out(
        planner, things, planner.decide(see(*things), pick_region=LEFT, place_region=RIGHT).plan
    )
    assert (result.outcome, result.moved) == ("success", 0)
    assert RIGHT.contains(result.after[0].centre)


def test_a_mug_that_stands_in_its_region_is_left_there(planner, see, standing_mug):
    decision = planner.decide(see(standing_mug), place_region=LEFT)
    assert (decision.status, decision.reason) == ("nothing_to_pick", Reason.ALREADY_PLACED)


def test_an_empty_table_calls_nobody_but_a_blind_camera_does(planner, see):
    points = see()
    assert planner.decide(points).status == "nothing_to_pick"
    for few in (points[points[:, 0] < 0.35], points[:0]):
        decision = planner.decide(few)
        assert (decision.status, decision.reason) == ("needs_help", Reason.TOO_LITTLE_DEPTH)


def test_a_carton_is_not_a_mug(planner, see, rng):
    carton = Thing(weigh("carton", box((0.16, 0.06, 0.21)), rng), from_pose([0.5, 0, 0, 0, 0, 0.5]))
    assert planner.decide(see(carton)).reason is Reason.NO_GOOD_GRASP


def test_nothing_is_placed_on_table_that_was_not_seen(planner, see, fallen_mug):
    points = see(fallen_mug)
    around = np.all(np.abs(points[:, :2] - fallen_mug.centre[:2]) < 0.11, axis=1)
    assert planner.decide(points[around]).reason is Reason.NOWHERE_TO_PLACE


def test_a_mug_beyond_the_arm_is_out_of_reach(see, fallen_mug):
    far = CellConfig(workspace=Box(min=(1.05, -0.25, 0), max=(1.55, 0.25, 0.35)))
    points = see(fallen_mug) + np.float32([0.8, 0, 0])
    assert planner_for("mugs", far).decide(points).reason is Reason.OUT_OF_REACH


def test_below_the_threshold_there_is_no_attempt(see, fallen_mug):
    decision = planner_for("mugs", CellConfig(search=SearchSettings(threshold=1.0))).decide(see(fallen_mug))
    assert (decision.status, decision.plan) == ("needs_help", None)
    assert decision.dropped["outcome"] > 0


def test_only_a_scene_without_a_fair_plan_gets_all_the_searches(planner, see, fallen_mug):
    points, fussy = see(fallen_mug), planner.attempting_from(1.0)
    few, many = (fussy.decide(points, searches=each).dropped["outcome"] for each in (2, 5))
    assert many > 2 * few
    assert planner.decide(points, searches=2).dropped == planner.decide(points, searches=5).dropped


def test_a_bundle_for_another_hand_is_refused():
    stronger = CellConfig(hand=CellConfig().hand.model_copy(update={"name": "mine", "force": (90, 200)}))
    with pytest.raises(InputError, match=r"made for the hand robotiq_2f85.*mine, differs in name, force"):
        planner_for("mugs", stronger)
    with pytest.raises(InputError, match="no shipped bundle is for the hand mine"):
        planners_of(stronger)
