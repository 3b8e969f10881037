from itertools import pairwise, product

import numpy as np
import pytest

from appliance.errors import InputError
from appliance.geometry import invert, to_pose, transform_points, unit
from appliance.hand import ROBOTIQ_2F85 as HAND
from appliance.motion.kinematics import forward, link_frames
from appliance.motion.links import capsules
from appliance.motion.router import Router
from appliance.motion.settings import RobotSettings
from appliance.motion.views import view_joints, views_between, without_robot
from appliance.perception.table import WORKSPACE
from appliance.settings import Box
from tests.appliance.motion.referee import Referee, replay
from train_sim.cell.cameras import random_bump

HALF_IMAGE = np.array([424, 240]) / 447  # of a D435 at 848 x 480, over its focal length


def in_image(points_in_camera):
    return np.all(np.abs(points_in_camera[:, :2]) < HALF_IMAGE * points_in_camera[:, 2:], axis=1)


def cameras(robot, views):
    return [forward(robot.dh, joints) @ robot.flange_from_camera for joints in views]


@pytest.mark.parametrize("model", ["ur5", "ur5e"])
def test_two_opposite_views_show_the_whole_workspace_from_45_to_55_degrees(model):
    robot = RobotSettings(model=model)
    first, second = cameras(robot, view_joints(robot, HAND, WORKSPACE))
    np.testing.assert_allclose(first[:3, 2] * (-1, -1, 1), second[:3, 2], atol=1e-9)
    assert 44.9 < np.degrees(np.arcsin(-first[2, 2])) < 55.1
    floor = np.array(list(product(np.linspace(0.25, 0.75, 21), np.linspace(-0.25, 0.25, 21), (0.0,))))
    seen = np.array([transform_points(invert(each), floor) for each in (first, second)])
    shown = np.array([in_image(each) for each in seen])
    assert shown.any(axis=0).all()
    assert shown.all(axis=0).mean() > 0.9
    assert seen[..., 2].min() > 0.195  # the camera's least range


@pytest.mark.parametrize("model", ["ur5", "ur5e"])
def test_the_tour_of_the_views_is_three_moves_above_the_clear_height(model):
    robot = RobotSettings(model=model)
    router = Router(robot, HAND, None, WORKSPACE)
    tour = [robot.home, *view_joints(robot, HAND, WORKSPACE), robot.home]
    moves = [move for start, end in pairwise(tour) for move in router.move_to(start, end, HAND.stroke)]
    assert len(moves) == 3
    unseen = Box(min=WORKSPACE.min, max=(*WORKSPACE.max[:2], robot.clear_height))
    assert Referee(robot, HAND.stroke, boxes=[unseen]).nearest(replay(robot, robot.home, moves))[0] > 0.005


@pytest.mark.parametrize("model", ["ur5", "ur5e"])
def test_the_views_between_look_along_the_other_axis_from_above_the_clear_height(model):
    robot = RobotSettings(model=model)
    views = view_joints(robot, HAND, WORKSPACE)
    between = views_between(robot, HAND, WORKSPACE, views)
    x, y = unit(cameras(robot, views)[0][:2, 2])
    across = sorted(unit(np.array(cameras(robot, between))[:, :2, 2]) @ (-y, x))
    assert across[0] < -(0.5**0.5) < 0.5**0.5 < across[1]
    unseen = Box(min=WORKSPACE.min, max=(*WORKSPACE.max[:2], robot.clear_height))
    assert Referee(robot, HAND.stroke, boxes=[unseen]).nearest(between)[0] > 0.005


def shoulder_gaps(robot):
    """From the workspace's near side, at each view."""
    shoulder = next(part for part in capsules(robot) if part.name == "shoulder_joint")
    frames = [link_frames(robot.dh, joints)[shoulder.link] for joints in view_joints(robot, HAND, WORKSPACE)]
    ends = np.array([(*shoulder.start, 1), (*shoulder.end, 1)])
    return [WORKSPACE.min[0] - (ends @ frame[0]).max() - shoulder.radius for frame in frames]


def test_by_default_the_shoulder_keeps_off_what_overhangs_the_workspace_and_more_so_at_the_first_view():
    first, second = shoulder_gaps(RobotSettings())
    assert first > 0.12
    assert second > 0.06


@pytest.mark.parametrize("seed", range(6))
def test_a_camera_that_is_mounted_2_cm_off_has_views_with_most_of_that_room(seed):
    askew = random_bump(np.random.default_rng(seed), 0.02, np.radians(5))
    pose = to_pose(RobotSettings().flange_from_camera @ askew).tolist()
    assert min(shoulder_gaps(RobotSettings(camera_pose=pose))) > 0.04


def test_the_views_turn_to_avoid_an_obstacle():
    workspace = Box(min=(0.3, -0.15, 0.0), max=(0.55, 0.15, 0.3))
    robot = RobotSettings(model="ur5e", obstacles=(Box(min=(0.3, 0.36, 0.0), max=(0.6, 0.6, 0.8)),))
    views = view_joints(robot, HAND, workspace)
    assert Referee(robot, HAND.stroke, boxes=robot.obstacles).nearest(views)[0] > 0.005
    assert abs(cameras(robot, views)[0][0, 2]) > 0.1


@pytest.mark.parametrize(
    ("robot", "cause"),
    [(RobotSettings(view_distance=1.5), "cannot view"), (RobotSettings(clear_height=0.5), "robot.home")],
)
def test_impossible_views_name_the_settings_to_check(robot, cause):
    with pytest.raises(InputError, match=cause):
        view_joints(robot, HAND, WORKSPACE)


def test_the_open_hand_keeps_to_the_edge_of_the_image():
    robot = RobotSettings()
    corners = np.array([corner for box in HAND.boxes(HAND.stroke) for corner in product(*box.T)])
    seen = transform_points(invert(robot.flange_from_camera) @ robot.flange_from_tcp(HAND), corners)
    seen = seen[seen[:, 2] > 0]
    assert np.min(seen[:, 1] / seen[:, 2]) > 0.7 * HALF_IMAGE[1]


def test_the_robot_is_removed_from_a_cloud_and_nothing_else():
    robot, rng = RobotSettings(), np.random.default_rng(0)
    joints = view_joints(robot, HAND, WORKSPACE)[0]
    frames = link_frames(robot.dh, joints)
    own = [transform_points(frames[6] @ robot.flange_from_tcp(HAND), HAND.boxes(0.05).reshape(-1, 3))]
    for part in capsules(robot):
        skin = np.linspace(part.start, part.end, 50) + (part.radius + 0.01) * unit(rng.normal(size=(50, 3)))
        own.append(transform_points(frames[part.link], skin))
    objects = rng.uniform(WORKSPACE.min, (0.75, 0.25, 0.25), (500, 3)).astype(np.float32)
    cloud = np.vstack([*own, objects], dtype=np.float32)
    np.testing.assert_array_equal(without_robot(cloud, robot, HAND, joints), objects)
