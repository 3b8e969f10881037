"""The views of the board: turned about every axis, above the clear height, and joined by checked moves."""

import numpy as np

from appliance.errors import InputError
from appliance.geometry import Transform, aim_z, angle_between, invert, rigid, turn_about_z
from appliance.hand import Hand
from appliance.motion.body import body_of
from appliance.motion.collisions import lowest_on_flange
from appliance.motion.kinematics import Joints, forward
from appliance.motion.paths import effort, every_winding, joint_move_is_clear, stances
from appliance.motion.route import Move
from appliance.motion.router import Router
from appliance.motion.settings import RobotSettings
from appliance.motion.world import world_of
from appliance.settings import Box

VIEWS, LEAST_VIEWS = 30, 15
LEEWAY = 0.025  # the camera may be this far from where it is believed to be
DISTANCES = (0.42, 0.62)  # at 848 x 480 a D455 has depth from 0.34 m, and a marker is legible to 0.65 m

_CANDIDATES = 1000
_MOST_TILT = np.radians(45)
_MOST_ASIDE = (0.14, 0.05)  # of the board from the middle of the image, across it and down it
_MOST_SWING = np.radians(100)  # of base, shoulder and elbow from home: the arm keeps its posture


def board_tour(robot: RobotSettings, hand: Hand, workspace: Box) -> list[list[Move]]:
    """The moves from home to each view in turn, and last those that lead home."""
    body = robot.camera_body
    roomy = Box(min=tuple(np.subtract(body.min, LEEWAY)), max=tuple(np.add(body.max, LEEWAY)))
    robot = robot.model_copy(update={"camera_body": roomy})
    router = Router(robot, hand, None, workspace)
    left, here, legs = _most_varied(robot, _reachable(robot, hand, workspace)), router.home, []
    while left:
        goal = left.pop(int(np.argmin(effort(here, np.array(left)))))
        if moves := router.move_to(here, goal, hand.stroke):
            legs.append(moves)
            here = goal
    if len(legs) < LEAST_VIEWS or (home := router.move_to(here, router.home, hand.stroke)) is None:
        raise InputError(
            f"the arm cannot tour {LEAST_VIEWS} views of the board: check the workspace, "
            "camera.rough_pose, and robot.home, clear_height, obstacles and the joint limits"
        )
    return [*legs, home]


def _reachable(robot: RobotSettings, hand: Hand, workspace: Box) -> Joints:
    body, world = body_of(robot, hand, hand.stroke), world_of(robot, None, workspace)
    base_from_flanges = _cameras(workspace) @ invert(robot.flange_from_camera)
    joints, _ = every_winding(stances(body, world, base_from_flanges, 0.0, False), body.limits)
    joints = joints[np.abs(joints - robot.home)[:, :3].max(axis=1) < _MOST_SWING]
    joints = joints[np.sin(joints[:, 4]) * np.sin(robot.home[4]) > 0]  # nor does the wrist turn over
    joints = joints[[lowest_on_flange(body, each) >= robot.clear_height for each in joints]]
    return joints[[joint_move_is_clear(body, world, each, each) for each in joints]]


def _cameras(workspace: Box) -> Transform:
    """base_from_camera, always the same ones."""
    rng = np.random.default_rng(0)
    bearing, roll = rng.uniform(-np.pi, np.pi, (2, _CANDIDATES))
    lean = np.tan(_MOST_TILT * np.sqrt(rng.random(_CANDIDATES)))
    ahead = np.column_stack([lean * np.cos(bearing), lean * np.sin(bearing), -np.ones(_CANDIDATES)])
    back = rng.uniform((*np.negative(_MOST_ASIDE), DISTANCES[0]), (*_MOST_ASIDE, DISTANCES[1]), ahead.shape)
    middle = rigid(position=(*workspace.centre[:2], workspace.min[2]))
    return middle @ aim_z(ahead) @ turn_about_z(roll) @ rigid(position=-back)


def _most_varied(robot: RobotSettings, joints: Joints) -> list[Joints]:
    """Each is turned as far as can be from all before it: it is turns that reveal the camera's position."""
    flanges = np.array([forward(robot.dh, each) for each in joints])
    chosen, nearest = [], np.full(len(joints), np.inf)
    for _ in range(min(VIEWS, len(joints))):
        chosen.append(farthest := int(np.argmax(nearest)))
        nearest = np.minimum(nearest, angle_between(flanges, flanges[farthest]))
    return list(joints[chosen])
