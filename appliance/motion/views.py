"""Where the arm looks from, and what it sees of itself."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise, product

import numpy as np
from numpy.typing import ArrayLike

from appliance.errors import InputError
from appliance.geometry import Array, Points, Transform, invert, rigid, turn_about_z
from appliance.hand import Hand
from appliance.kernels import kernel
from appliance.motion.body import Body, body_of, posed
from appliance.motion.collisions import half_bounds, lowest_on_flange
from appliance.motion.kinematics import Joints
from appliance.motion.paths import effort, every_winding, joint_move_is_clear, stances
from appliance.motion.router import Router
from appliance.motion.settings import RobotSettings
from appliance.motion.solids import distance_to, solid_at
from appliance.motion.world import World, world_of
from appliance.settings import Box

ELEVATION = np.radians(45)
# Square to the workspace its corners are in the image, so the other bearings are only a fallback.
_BEARINGS = np.radians([(90, 0), (75, 105), (60, 120), (45, 135), (30, 150), (15, 165)])
# A stretched arm lies low over the workspace. The image is wide enough to slide both views towards the base.
_SLIDES = (0.0, 0.025, 0.05, 0.075)
_TOURS_A_SLIDE = 2  # the shortest pair of views, in both orders
_OWN_POINTS_MARGIN = 0.015  # depth noise, and the errors of both calibrations


def view_joints(robot: RobotSettings, hand: Hand, workspace: Box) -> Joints:
    """(2, 6): two opposite views of the workspace, with little travel from home to one to the other."""
    body, world = body_of(robot, hand, hand.stroke), world_of(robot, None, workspace)
    router, home = Router(robot, hand, None, workspace), np.array(robot.home)
    if not joint_move_is_clear(body, world, home, home):
        raise InputError(
            "robot.home: the arm there is below robot.clear_height over the workspace, "
            "or touches itself, the table or an obstacle"
        )
    middle = np.array([*workspace.centre[:2], workspace.min[2]])
    outwards = turn_about_z(np.arctan2(middle[1], middle[0]))[:3, 0]
    for bearings in _BEARINGS:
        tours = []
        for slide in _SLIDES:
            target = middle - slide * outwards
            pairs = [pair for bearing in bearings for pair in _opposite(robot, body, world, target, bearing)]
            tours += sorted(([home, *pair, home] for pair in pairs), key=_effort_of)[:_TOURS_A_SLIDE]
        for can_move in (
            partial(joint_move_is_clear, body, world),
            partial(router.move_to, opening=hand.stroke),
        ):
            for tour in tours:
                if all(can_move(start, end) for start, end in pairwise(tour)):
                    return np.array(tour[1:-1])
    raise InputError(
        f"the arm cannot view the workspace from two opposite sides at {robot.view_distance:g} m: check "
        "the workspace, and robot.view_distance, clear_height, camera_pose, obstacles and the joint limits"
    )


def without_robot(points: Points, robot: RobotSettings, hand: Hand, joints: ArrayLike) -> Points:
    """A cloud in the base frame, less what is on the arm, the camera or the hand at those joints."""
    body = body_of(robot, hand, hand.stroke)
    solids = posed(body, np.array(joints, dtype=float).reshape(6))
    return _away_from(solids, body.first_aloft, np.ascontiguousarray(points), _OWN_POINTS_MARGIN)


def _effort_of(tour: list[Joints]) -> float:
    """Up to the last view, from which the arm goes on to a pick."""
    return float(sum(effort(start, end) for start, end in pairwise(tour[:-1])))


def _opposite(
    robot: RobotSettings, body: Body, world: World, target: Array, bearing: float
) -> Iterator[Joints]:
    """Every way to look from that bearing and from across it, in both orders."""
    sides = []
    for side in (bearing, bearing + np.pi):
        base_from_flanges = _cameras(robot, target, side) @ invert(robot.flange_from_camera)
        joints, _ = every_winding(stances(body, world, base_from_flanges, 0.0, False), body.limits)
        sides.append([each for each in joints if lowest_on_flange(body, each) >= robot.clear_height])
    for first, second in product(*sides):
        yield np.array([first, second])
        yield np.array([second, first])


def _cameras(robot: RobotSettings, target: Array, bearing: float) -> Transform:
    """base_from_camera with the image upright, and upside down."""
    sine, cosine = np.sin(ELEVATION), np.cos(ELEVATION)
    right, down, ahead = np.array([(0, 1, 0), (sine, 0, -cosine), (-cosine, 0, -sine)])
    upright = rigid(np.column_stack([right, down, ahead]), -robot.view_distance * ahead)
    return rigid(position=target) @ turn_about_z(bearing) @ upright @ turn_about_z([0.0, np.pi])


@kernel
def _away_from(solids: Array, first_aloft: int, points: Points, margin: float) -> Points:
    bounds = np.empty((len(solids), 2, 3))
    for index in range(len(solids)):
        solid = solid_at(solids, index)
        reach = half_bounds(solid)
        for axis in range(3):
            bounds[index, 0, axis] = solid.centre[axis] - reach[axis] - margin
            bounds[index, 1, axis] = solid.centre[axis] + reach[axis] + margin
    # Most points are too low for all but the first few solids.
    under_the_rest = np.inf
    for index in range(first_aloft, len(solids)):
        under_the_rest = min(under_the_rest, bounds[index, 0, 2])
    kept = np.empty_like(points)
    count = 0
    for index in range(len(points)):
        x, y, z = np.float64(points[index, 0]), np.float64(points[index, 1]), np.float64(points[index, 2])
        for part in range(first_aloft if z < under_the_rest else len(solids)):
            if (
                bounds[part, 0, 2] < z < bounds[part, 1, 2]
                and bounds[part, 0, 0] < x < bounds[part, 1, 0]
                and bounds[part, 0, 1] < y < bounds[part, 1, 1]
                and distance_to(solid_at(solids, part), (x, y, z)) < margin
            ):
                break
        else:
            kept[count, 0], kept[count, 1], kept[count, 2] = x, y, z
            count += 1
    return kept[:count]
