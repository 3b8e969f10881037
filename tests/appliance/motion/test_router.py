from dataclasses import replace
from math import pi

import numpy as np
import pytest

from appliance.geometry import from_pose, invert, rigid, turn_about_z
from appliance.hand import APPROACH
from appliance.hand import ROBOTIQ_2F85 as HAND
from appliance.load import Load
from appliance.motion.detours import by_sampling
from appliance.motion.kinematics import forward, inverse_near
from appliance.motion.router import Router
from appliance.motion.settings import RobotSettings
from appliance.motion.views import view_joints
from appliance.perception.table import WORKSPACE
from appliance.settings import Box
from tests.appliance.motion.referee import Referee, replay
from tests.appliance.motion.routing_survey import OPENING, Post, hand_at, random_job, scene_of, standing_at

UR5 = RobotSettings()
HOME = np.array(UR5.home)
LEAST_GAP = 0.002  # that the referee may find: the cloud is a sample of the true shapes


def router_for(robot=UR5, posts=(), hole=None):
    return Router(robot, HAND, scene_of(posts, hole), WORKSPACE)


def joints_for(base_from_tcp):
    return inverse_near(UR5.dh, base_from_tcp @ invert(UR5.flange_from_tcp(HAND)), HOME)


def assert_sound(robot, start, route, posts, ends=None):
    base_from_object = route.base_from_place @ route.load.tcp_from_object
    placed = Post(*base_from_object[:2, 3], route.load.radius, route.load.height)
    before = Referee(robot, OPENING, posts, robot.obstacles)
    carrying = Referee(robot, OPENING, posts, robot.obstacles, route.load)
    after = Referee(robot, OPENING, [*posts, placed], robot.obstacles)
    referees = dict(to_pick=before, approach=before, lift=carrying, transfer=carrying, lower=carrying)
    ends = [start] if ends is None else ends
    for leg, referee in {**referees, "withdraw": after, "back": after}.items():
        way = replay(robot, start, getattr(route, leg))
        distance, between = referee.nearest(way, at_work=leg not in ("to_pick", "transfer", "back"))
        assert distance > LEAST_GAP, (leg, between)
        assert np.all((way >= robot.joint_min) & (way <= robot.joint_max))
        start = way[-1]
    assert any(np.allclose(start, end) for end in ends)


def assert_plain(route):
    """The moves around the pick and the place are the ones that the planner has checked."""
    pick, place = route.base_from_pick, route.base_from_place
    (approach,), (lift,), (lower,), (withdraw,) = route.approach, route.lift, route.lower, route.withdraw
    assert all(move.straight for move in (approach, lift, lower, withdraw))
    np.testing.assert_allclose(approach.base_from_tcp, pick, atol=1e-9)
    np.testing.assert_allclose(lower.base_from_tcp, place, atol=1e-9)
    before = pick @ rigid(position=(0, 0, -APPROACH))
    np.testing.assert_allclose(route.to_pick[-1].base_from_tcp, before, atol=1e-9)
    for foot, top in ((pick, lift.base_from_tcp), (place, route.transfer[-1].base_from_tcp)):
        height = top[2, 3] - foot[2, 3]
        assert 0.039 < height < 0.301
        np.testing.assert_allclose(top, rigid(position=(0, 0, height)) @ foot, atol=1e-9)
    back = invert(place) @ withdraw.base_from_tcp
    assert back[2, 3] < -APPROACH + 1e-9
    np.testing.assert_allclose(back, rigid(position=(0, 0, back[2, 3])), atol=1e-9)


@pytest.mark.parametrize("model", ["ur5", "ur5e"])
def test_random_jobs_are_routed_plainly_and_touch_nothing(model):
    robot, rng = RobotSettings(model=model), np.random.default_rng(2)
    start = view_joints(robot, HAND, WORKSPACE)[1]
    graspable = routed = 0
    for job in (random_job(rng) for _ in range(25)):
        router = Router(robot, HAND, job.scene, WORKSPACE)
        route = router.route(start, job.pick, OPENING, job.places, job.load)
        can_grasp = router.can_grasp(job.pick[None])[0]
        graspable += can_grasp
        if route:
            routed += 1
            assert can_grasp
            assert_plain(route)
            assert_sound(robot, start, route, job.bystanders)
            # Whichever way round the hand is, the object ends up where it was asked to.
            asked = job.places[route.place_index] @ job.load.tcp_from_object
            np.testing.assert_allclose(route.base_from_place @ route.load.tcp_from_object, asked, atol=1e-9)
            held = job.pick @ job.load.tcp_from_object
            np.testing.assert_allclose(route.base_from_pick @ route.load.tcp_from_object, held, atol=1e-9)
    assert routed >= max(17, graspable - 2)


def test_the_rivals_of_a_route_are_as_sound_and_end_where_they_are_asked_to():
    job, views = random_job(np.random.default_rng(2)), view_joints(UR5, HAND, WORKSPACE)
    router = Router(UR5, HAND, job.scene, WORKSPACE)
    routes = list(router.routes(HOME, job.pick, OPENING, job.places, job.load, views))
    assert {tuple(route.back[-1].joints) for route in routes} == set(map(tuple, views))
    assert len({route.place_index for route in routes}) > 1
    for route in routes[::3]:
        assert_plain(route)
        assert_sound(UR5, HOME, route, job.bystanders, views)


def test_a_bottle_that_is_longer_than_it_seemed_is_kept_off_the_forearm():
    """In the virtual cell, one of 249 mm struck it at these joints."""
    robot, joints = RobotSettings(model="ur5e"), np.array([-0.26, -2.31, -1.02, -2.68, 2.2, 0.11])
    router = Router(robot, HAND, scene_of([]), WORKSPACE)
    seeming = Load(from_pose((0, -0.09, 0.037, -1.766, 0, 0)), 0.04, 0.22)
    assert router.move_to(joints, joints, OPENING, replace(seeming, is_estimate=False))
    assert router.move_to(joints, joints, OPENING, seeming) is None


def test_the_referee_notices_a_move_that_was_not_checked():
    start, goal = joints_for(hand_at(0.5, -0.2, 0.1)), joints_for(hand_at(0.5, 0.2, 0.1))
    distance, between = Referee(UR5, OPENING, [Post(0.53, 0, 0.04, 0.2)]).nearest(np.linspace(start, goal))
    assert distance < 0
    assert "post 0" in between


def test_a_level_hand_five_centimetres_up_can_be_turned_over():
    pick = hand_at(0.55, -0.1, 0.052, tilt=pi / 2, heading=0.5)
    places, load = standing_at(hand_at(0.55, 0.12, 0.052, tilt=pi / 2) @ turn_about_z(pi), 0.04, 0.1)
    route = router_for().route(HOME, pick, OPENING, places, load)
    assert_plain(route)
    assert_sound(UR5, HOME, route, [])


def test_the_hand_is_flipped_to_keep_the_camera_off_a_post():
    pick = hand_at(0.5, 0, 0.03)
    places, load = standing_at(hand_at(0.6, 0.2, 0.03), 0.03, 0.05)
    for side in (1, -1):
        post = Post(*(pick[:2, 3] + side * 0.115 * pick[:2, 0]), 0.02, 0.2)
        route = router_for(posts=[post]).route(HOME, pick, OPENING, places, load)
        assert route.base_from_pick[:3, 0] @ pick[:3, 0] == pytest.approx(-side)
        assert_sound(UR5, HOME, route, [post])


def test_the_place_with_the_least_travel_is_taken():
    pick = forward(UR5.dh, HOME) @ UR5.flange_from_tcp(HAND)
    pick[:3, 3] = (0.5, 0.0, 0.03)
    places, load = standing_at(rigid(position=(0.08, 0, 0)) @ pick, 0.02, 0.05)
    route = router_for().route(HOME, pick, OPENING, np.roll(places, 5, axis=0), load)
    assert route.place_index == 5
    assert len(route.moves) == 7


def test_a_load_is_carried_round_a_wall():
    robot = RobotSettings(obstacles=(Box(min=(0.55, -0.01, 0.0), max=(0.9, 0.01, 0.8)),))
    places, load = standing_at(hand_at(0.62, 0.22, 0.04), 0.03, 0.06)
    route = router_for(robot).route(HOME, hand_at(0.62, -0.22, 0.04), OPENING, places, load)
    assert len(route.transfer) > 1
    assert_sound(robot, HOME, route, [])


def test_an_obstacle_stops_the_fingers_but_a_box_for_the_table_does_not():
    pick = hand_at(0.5, -0.1, 0.033)
    places, load = standing_at(hand_at(0.5, 0.1, 0.033), 0.03, 0.05)
    table = RobotSettings(obstacles=(Box(min=(0.2, -0.5, -0.05), max=(1.0, 0.5, 0.0)),))
    assert router_for(table).route(HOME, pick, OPENING, places, load)
    peg = router_for(RobotSettings(obstacles=(Box(min=(0.49, -0.14, 0.0), max=(0.51, -0.13, 0.03)),)))
    assert peg.route(HOME, pick, OPENING, places, load) is None
    assert peg.refusals == {"pick": 1}


def test_refusals_say_where_the_route_failed():
    router, pick = router_for(), hand_at(0.5, 0, 0.04)
    far, load = standing_at(hand_at(1.2, 0, 0.04), 0.03, 0.05)
    assert router.route(HOME, pick, OPENING, far, load) is None
    assert router.route(HOME, pick, OPENING, far[:0], load) is None
    assert router.route(HOME, far[0], OPENING, pick[None], load) is None
    buried = joints_for(hand_at(0.5, 0, -0.05))
    assert router.route(buried, pick, OPENING, pick[None], load) is None
    assert router.refusals == {"place": 2, "pick": 1, "between": 1}


def test_can_grasp_turns_down_what_the_arm_cannot_do():
    grasps = {
        "from above": (hand_at(0.5, -0.1, 0.02), True),
        "level": (hand_at(0.6, -0.1, 0.055, tilt=pi / 2), True),
        "with the wrist in the table": (hand_at(0.6, -0.1, 0.03, tilt=pi / 2), False),
        "from beyond reach": (hand_at(0.72, 0, 0.06, tilt=pi / 2, heading=pi), False),
        "from within the base": (hand_at(0.3, 0, 0.06, tilt=pi / 2), False),
        "with the wrist in a post": (hand_at(0.7, 0.25, 0.06, tilt=pi / 2), False),
        "nowhere": (np.full((4, 4), np.nan), False),
    }
    router = router_for(posts=[Post(0.47, 0.25, 0.03, 0.15)])
    found = router.can_grasp(np.array([pose for pose, _ in grasps.values()]))
    assert dict(zip(grasps, found, strict=True)) == {name: can for name, (_, can) in grasps.items()}
    assert router.can_grasp(np.empty((0, 4, 4))).shape == (0,)


def test_without_a_cloud_the_arm_stays_out_of_the_workspace():
    router = Router(UR5, HAND, None, WORKSPACE)
    assert router.move_to(HOME, joints_for(hand_at(0.5, 0, 0.2)), OPENING) is None
    assert not router.can_grasp(hand_at(0.5, 0, 0.05)[None])[0]
    low, swing = joints_for(hand_at(0.55, 0, 0.2)), np.eye(6)[0]
    start, goal = low - 1.2 * swing, low + 0.9 * swing
    way = replay(UR5, start, router.move_to(start, goal, OPENING))
    unseen = Box(min=WORKSPACE.min, max=(*WORKSPACE.max[:2], UR5.clear_height))
    assert Referee(UR5, OPENING, boxes=[unseen]).nearest(way)[0] > LEAST_GAP
    np.testing.assert_allclose(way[-1], goal)


def test_a_sweep_avoids_table_that_was_not_seen():
    start, goal = joints_for(hand_at(0.5, -0.2, 0.1)), joints_for(hand_at(0.5, 0.2, 0.1))
    tallest, glass = Post(0.72, 0.22, 0.02, 0.15), Post(0.53, 0, 0.04, 0.15)
    assert len(router_for(posts=[tallest]).move_to(start, goal, OPENING)) == 1
    moves = router_for(posts=[tallest], hole=glass).move_to(start, goal, OPENING)
    assert Referee(UR5, OPENING, [glass]).nearest(replay(UR5, start, moves))[0] > LEAST_GAP


def test_a_patch_without_depth_is_full_up_to_the_clear_height():
    glass = Post(0.53, 0, 0.04, UR5.clear_height)
    start, goal = joints_for(hand_at(0.5, -0.2, 0.2)), joints_for(hand_at(0.5, 0.2, 0.2))
    assert len(router_for().move_to(start, goal, OPENING)) == 1
    moves = router_for(hole=glass).move_to(start, goal, OPENING)
    assert Referee(UR5, OPENING, [glass]).nearest(replay(UR5, start, moves))[0] > LEAST_GAP


def test_a_move_minds_the_load():
    goal = joints_for(hand_at(0.5, 0, 0.1))
    _, long_load = standing_at(hand_at(0.5, 0, 0.15), 0.02, 0.16)
    assert router_for().move_to(HOME, goal, OPENING)
    assert router_for().move_to(HOME, goal, OPENING, long_load) is None


def test_a_wound_wrist_may_unwind_but_not_wind():
    wound = HOME + np.array([0, 0, 0, 0, 0, 2 * pi])
    assert len(router_for().move_to(wound, HOME, OPENING)) == 1
    assert router_for().move_to(HOME, wound, OPENING) is None
    with pytest.raises(ValueError, match="six finite"):
        router_for().move_to(np.full(6, np.nan), HOME, OPENING)


def test_sampling_finds_a_gap_in_a_wall_and_always_the_same_way():
    def is_open(start, end):
        joints = np.linspace(start, end, 100)
        return not np.any((np.abs(joints[:, 0]) < 0.2) & (joints[:, 1] < 1.0))

    goal, limits = np.eye(6)[0], np.outer((-3, 3), np.ones(6))
    way = by_sampling(is_open, -goal, goal, limits, 500)
    assert all(map(is_open, [-goal, *way], way))
    np.testing.assert_array_equal(way[-1], goal)
    np.testing.assert_array_equal(way, by_sampling(is_open, -goal, goal, limits, 500))
    assert by_sampling(is_open, -goal, goal, np.outer((-3, 0.9), np.ones(6)), 100) is None


def test_feeling_below_the_place_is_allowed_only_where_the_wrist_has_room_for_it():
    pick, level = hand_at(0.5, -0.1, 0.08), hand_at(0.55, 0.1, 0.055, tilt=pi / 2)
    router = router_for()
    route = router.route(HOME, pick, OPENING, *standing_at(level, 0.02, 0.08))
    assert [router.can_sink(route, OPENING, depth) for depth in (0.0, 0.015)] == [True, False]
