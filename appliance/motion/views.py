"""Where the arm looks from, and what it sees of itself."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product

import numpy as np
from numpy.typing import ArrayLike

from appliance.errors import InputError
from appliance.geometry import (
    Array,
    Points,
    Transform,
    from_pose,
    invert,
    rigid,
    transform_points,
    turn_about_z,
)
from appliance.hand import Hand
from appliance.kernels import kernel
from appliance.motion.body import Body, body_of, posed
from appliance.motion.collisions import Travel, half_bounds, is_clear, lowest_on_flange
from appliance.motion.kinematics import Joints, forward
from appliance.motion.paths import effort, every_winding, joint_move_is_clear, stances
from appliance.motion.router import Router
from appliance.motion.settings import RobotSettings
from appliance.motion.solids import distance_to, solid_at
from appliance.motion.world import World, wary_worlds, world_of
from appliance.settings import Box

ELEVATION = np.radians(45)
_ELEVATIONS = ELEVATION + np.radians([0, 5, 10])  # steeper for a mounting that leaves the arm too stretched
# Square to the workspace its corners are in the image, so the other bearings are only a fallback.
_BEARINGS = ((90, 0), (75, 105), (60, 120), (45, 135), (30, 150), (15, 165))  # degrees
# A stretched arm lies low over the workspace. The image is wide enough to slide both views towards the base.
_SLIDES = (0.0, 0.025, 0.05, 0.075, 0.1, 0.125)
# For the views between: elevations and bearings off the square, the most telling first.
_BETWEEN = np.radians(list(product((45, 55, 65, 75), (0, 20, -20, 40, -40))))
_FAR_EDGE = np.radians(16)  # of the workspace, from the line of sight to its middle
_MOST_LEAN = np.radians(15)
_ROOMS = (0.12, 0.1, 0.08, 0.06, 0.04, 0.02)  # from the workspace's sides, by which two views are compared
_TOURS_A_SLIDE = 2  # the shortest pair of views, in both orders
_OWN_POINTS_MARGIN = 0.015  # depth noise, and the errors of both calibrations


def view_joints(robot: RobotSettings, hand: Hand, workspace: Box) -> Joints:
    """(2, 6): two opposite views of the workspace. At the first, the arm keeps farther from its sides."""
    body, views = body_of(robot, hand, hand.stroke), _opposite_views(robot, hand, workspace)
    worlds = wary_worlds(robot, workspace, overhangs=_ROOMS)
    rooms = [sum(is_clear(body, world, view, Travel.BY_JOINTS) for world in worlds) for view in views]
    return views[::-1] if rooms[1] > rooms[0] else views


def _opposite_views(robot: RobotSettings, hand: Hand, workspace: Box) -> Joints:
    """With little travel from home to one to the other."""
    body, world = body_of(robot, hand, hand.stroke), world_of(robot, None, workspace)
    router, home = Router(robot, hand, None, workspace), np.array(robot.home)
    if not joint_move_is_clear(body, world, home, home):
        raise InputError(
            "robot.home: the arm there is below robot.clear_height over the workspace, "
            "or touches itself, the table or an obstacle"
        )
    lean = _lean_past_hand(robot, hand)
    tours_in = partial(_tours, robot, body, _middle_of(workspace))
    # Things stick out of the workspace. To keep off them the views may steepen, but turn only a little.
    for wary, elevation, bearings in product(wary_worlds(robot, workspace), _ELEVATIONS, _BEARINGS[:2]):
        tours = tours_in(wary, True, lean, elevation, bearings)
        brisk = [tour for tour in tours if np.abs(tour[1] - tour[2]).max() < np.pi]
        if (found := _first_open(brisk, partial(joint_move_is_clear, body, wary))) is not None:
            return found
    # With one image upside down, a camera that slid sideways would move both clouds alike, and go unnoticed.
    for way_of_looking in product((True, False), dict.fromkeys((lean, 0.0)), _ELEVATIONS, _BEARINGS):
        tours = tours_in(world, *way_of_looking)
        for can_move in (
            partial(joint_move_is_clear, body, world),
            partial(router.move_to, opening=hand.stroke),
        ):
            if (found := _first_open(tours, can_move)) is not None:
                return found
    raise InputError(
        f"the arm cannot view the workspace from two opposite sides at {robot.view_distance:g} m: check "
        "the workspace, and robot.view_distance, clear_height, camera_pose, obstacles and the joint limits"
    )


def views_between(robot: RobotSettings, hand: Hand, workspace: Box, views: Joints) -> Joints:
    """(0 to 2, 6): from either side of the line that joins the two views, as squarely as the arm can.

    They show what those leave dark, such as the ends of a mug that lies across both.
    """
    body, worlds = body_of(robot, hand, hand.stroke), wary_worlds(robot, workspace)
    # They keep as far from the workspace's sides as those two do.
    roomy = (each for each in worlds if all(is_clear(body, each, view, Travel.BY_JOINTS) for view in views))
    world = next(roomy, None) or world_of(robot, None, workspace)
    router, middle = Router(robot, hand, None, workspace), _middle_of(workspace)
    x, y, _ = (forward(robot.dh, views[0]) @ robot.flange_from_camera)[:3, 2]
    sight_from_flange = invert(
        robot.flange_from_camera @ from_pose((0, 0, 0, _lean_past_hand(robot, hand), 0, 0))
    )
    stations = [np.array(robot.home), *views]

    def candidates(side: int) -> Iterator[Joints]:
        for elevation, skew in _BETWEEN:
            sights = _sights(robot, middle, np.arctan2(y, x) + np.pi / 2 + skew, elevation)[side]
            joints, _ = _high_stances(robot, body, world, sights @ sight_from_flange)
            yield from joints[np.argsort(effort(views[:, None], joints).sum(axis=0))]

    found: list[Joints] = []
    for side in (0, 1):
        for view in candidates(side):
            ways = [way for other in stations + found for way in ((other, view), (view, other))]
            if all(router.move_to(start, end, hand.stroke) for start, end in ways):
                found.append(view)
                break
    return np.reshape(found, (-1, 6))


def nearest_needed(robot: RobotSettings, workspace: Box) -> float:
    """With depth from here on, all that is below the clear height is in range of one view or the other."""
    return float(robot.view_distance - (robot.clear_height - workspace.min[2]) * np.sin(ELEVATION))


def without_robot(points: Points, robot: RobotSettings, hand: Hand, joints: ArrayLike) -> Points:
    """A cloud in the base frame, less what is on the arm, the camera or the hand at those joints."""
    body = body_of(robot, hand, hand.stroke)
    solids = posed(body, np.array(joints, dtype=float).reshape(6))
    return _away_from(solids, body.first_aloft, np.ascontiguousarray(points), _OWN_POINTS_MARGIN)


def _tours(
    robot: RobotSettings,
    body: Body,
    middle: Array,
    world: World,
    alike: bool,
    lean: float,
    elevation: float,
    bearings: tuple[int, int],
) -> list[list[Joints]]:
    """From home by two opposite views to home, the least slid first. The moves are unchecked."""
    home = np.array(robot.home)
    outwards = turn_about_z(np.arctan2(middle[1], middle[0]))[:3, 0]
    sight_from_flange = invert(robot.flange_from_camera @ from_pose((0, 0, 0, lean, 0, 0)))
    tours = []
    for slide in _SLIDES:
        sights = [_sights(robot, middle - slide * outwards, each, elevation) for each in np.radians(bearings)]
        pairs = [
            pair for each in sights for pair in _opposite(robot, body, world, each @ sight_from_flange, alike)
        ]
        tours += sorted(([home, *pair, home] for pair in pairs), key=_effort_of)[:_TOURS_A_SLIDE]
    return tours


def _first_open(tours: list[list[Joints]], can_move: Callable[[Joints, Joints], object]) -> Joints | None:
    """The views of the first tour that can be made."""
    can = (tour for tour in tours if all(can_move(start, end) for start, end in pairwise(tour)))
    return next((np.array(tour[1:-1]) for tour in can), None)


def _effort_of(tour: list[Joints]) -> float:
    """Up to the last view, from which the arm goes on to a pick."""
    return float(sum(effort(start, end) for start, end in pairwise(tour[:-1])))


def _opposite(
    robot: RobotSettings, body: Body, world: World, flanges: Transform, alike: bool
) -> Iterator[Joints]:
    """Every way to look from one side and then the other, in both orders, `alike` in which way is up."""
    sides = [list(zip(*_high_stances(robot, body, world, side), strict=True)) for side in flanges]
    for (first, first_roll), (second, second_roll) in product(*sides):
        if (first_roll == second_roll) == alike:
            yield np.array([first, second])
            yield np.array([second, first])


def _high_stances(robot: RobotSettings, body: Body, world: World, flanges: Transform) -> tuple[Joints, Array]:
    """With hand and camera above the clear height, and which of the poses each is at."""
    joints, poses = every_winding(stances(body, world, flanges, 0.0, False), body.limits)
    is_high = [lowest_on_flange(body, each) >= robot.clear_height for each in joints]
    return joints[is_high], poses[is_high]


def _middle_of(workspace: Box) -> Array:
    return np.array([*workspace.centre[:2], workspace.min[2]])


def _lean_past_hand(robot: RobotSettings, hand: Hand) -> float:
    """Up the image, to a line of sight around which the hand hides none of the workspace. Mostly 0."""
    camera_from_tcp = invert(robot.flange_from_camera) @ robot.flange_from_tcp(hand)
    across, down, _ = camera_from_tcp[:3, 3]
    if abs(across) > abs(down):  # the image has width to spare
        return 0.0
    corners = np.array(
        [corner for low, high in hand.boxes(hand.stroke) for corner in product(*zip(low, high, strict=True))]
    )
    _, y, z = transform_points(camera_from_tcp, np.concatenate([corners, corners * (-1, 1, 1)])).T
    edge = np.arctan2(np.sign(down) * y, z)[z > 0].min(initial=np.pi)
    return float(np.sign(down) * np.clip(_FAR_EDGE - edge, 0, _MOST_LEAN))


def _sights(robot: RobotSettings, target: Array, bearing: float, elevation: float) -> Transform:
    """(side, roll): base_from_sight from that bearing and from across it, upright and upside down."""
    sine, cosine = np.sin(elevation), np.cos(elevation)
    right, down, ahead = np.array([(0, 1, 0), (sine, 0, -cosine), (-cosine, 0, -sine)])
    upright = rigid(np.column_stack([right, down, ahead]), -robot.view_distance * ahead)
    half_turns = turn_about_z([0.0, np.pi])
    return rigid(position=target) @ turn_about_z(bearing) @ half_turns[:, None] @ upright @ half_turns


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
