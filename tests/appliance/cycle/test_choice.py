from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from appliance.config import CellConfig
from appliance.cycle.choice import best_of, hastened, with_whole_load
from appliance.devices.settings import PRODUCTION_SPEEDS
from appliance.geometry import invert, transform_points
from appliance.hse3s.bundle import shipped_bundle
from appliance.motion.duration import duration
from appliance.motion.views import view_joints
from appliance.perception.scene import scene_in_base
from appliance.plan import Reason
from tests.cell_support import HEIGHT, PICK_SPOT, BoxPlanner, box
from train_sim.cell.trajectory import joint_move

CONFIG = CellConfig()
HOME = np.array(CONFIG.robot.home)
GOAL = shipped_bundle("mugs").manifest.goal


def decide(cloud):
    return BoxPlanner(CONFIG).decide(scene_in_base(cloud), joints=HOME, may_turn_over=False)


@pytest.fixture(scope="module")
def good(see):
    return decide(see(box()))


def but(decision, **changes):
    return replace(decision, plan=replace(decision.plan, **changes))


def test_a_good_plan_or_an_empty_table_ends_the_searches(good):
    for first in (good, replace(good, plan=None, reason=Reason.EMPTY_TABLE)):
        later = iter([first, good])
        assert best_of(later, GOAL) is first
        assert len(list(later)) == 1


def test_otherwise_the_best_is_taken_and_turning_over_comes_last(good):
    declined, fair = replace(good, plan=None, reason=Reason.NO_GOOD_GRASP), but(good, value=0.8)
    assert best_of([declined, but(good, turns_over=True), fair, but(good, value=0.7)], GOAL) is fair


def test_among_plans_of_like_value_the_quick_one_is_taken(good):
    route = good.plan.route
    slow = but(good, value=0.99, route=replace(route, back=route.back + 2 * route.moves))
    assert best_of([slow, good], GOAL) is good


def test_a_fair_plan_ends_the_searches_at_the_fourth_and_a_poor_or_slow_one_never(good):
    route = good.plan.route
    slow = but(good, value=1.0, route=replace(route, back=route.back + route.moves))
    for decision, searches in ((but(good, value=0.85), 4), (but(good, value=0.7), 10), (slow, 10)):
        later = iter([decision] * 10)
        best_of(later, GOAL)
        assert 10 - len(list(later)) == searches


def test_a_route_is_changed_only_if_it_is_slow_or_ends_at_no_view(good):
    planner, route = BoxPlanner(CONFIG), good.plan.route
    assert hastened(good, planner, [HOME]) is good
    slow = but(good, route=replace(route, back=route.back + 2 * route.moves))
    quick = hastened(slow, planner, [HOME]).plan.route
    assert duration(quick, PRODUCTION_SPEEDS) <= duration(route, PRODUCTION_SPEEDS)
    views = view_joints(CONFIG.robot, CONFIG.hand, CONFIG.workspace).tolist()
    assert hastened(good, planner, views).plan.route.back[-1].joints.tolist() in views


def test_after_a_load_that_may_topple_a_low_shoulder_turns_away_from_the_table(good):
    onwards = good.plan.route.transfer[-1].joints + np.array([0.2, 0, 0, 0, 0, 0])
    planner, ends = BoxPlanner(CONFIG), [view_joints(CONFIG.robot, CONFIG.hand, CONFIG.workspace)[0], onwards]
    squat = but(good, load=replace(good.plan.load, radius=0.05))
    taken = [hastened(each, planner, ends).plan.route.back[-1].joints for each in (good, squat)]
    assert np.allclose(taken, ends)


def test_a_plan_that_puts_the_load_back_where_it_is_gives_way_to_any_other(good):
    idle, fair = but(good, world_from_place=good.plan.world_from_pick), but(good, value=0.7)
    assert best_of([idle, fair], GOAL) is fair


def test_a_route_takes_as_long_as_the_controller_needs(good):
    there, back = good.plan.route.to_pick[0], good.plan.route.back[-1]
    legs = dict.fromkeys(("approach", "lift", "transfer", "lower", "withdraw"), ())
    route = replace(good.plan.route, start=back, to_pick=(there,), back=(back,), **legs)
    speeds, ticks = PRODUCTION_SPEEDS, 0
    trajectory = joint_move(back.joints, there.joints, speeds.joint, speeds.joint_acceleration)
    while not trajectory.ended:
        trajectory.advance(0.001, 1)
        ticks += 1
    assert duration(route, speeds) == pytest.approx(2 * 0.001 * ticks, rel=0.02)


def test_a_load_of_no_known_kind_is_routed_with_all_of_its_length(see):
    plank = box((0.04, 0.24, HEIGHT), np.add(PICK_SPOT, (0, -0.05, 0)))
    bystander = box(at=np.add(PICK_SPOT, (0.2, 0, 0)))
    planner = SimpleNamespace(**dict(CONFIG), manifest=shipped_bundle("grasp").manifest)
    plan = with_whole_load(decide(see(plank, bystander)), planner).plan

    def is_within(thing):
        load_from_thing = invert(plan.world_from_pick @ plan.route.load.tcp_from_object) @ thing.pose
        x, y, z = transform_points(load_from_thing, thing.shape.vertices).T
        return (np.hypot(x, y) < plan.route.load.radius) & (z > 0) & (z < plan.route.load.height)

    assert is_within(plank).all()
    assert not is_within(bystander).any()
