"""What counts as a grasp, and as a place. There is no I/O here."""

from collections.abc import Sequence

import numpy as np

from appliance.cycle.look import Look, is_cut_off
from appliance.cycle.orders import Miss
from appliance.cycle.posture import Arrival, Posture
from appliance.devices.gripper import Grip
from appliance.geometry import Array, Points, Transform, invert, rigid, transform_points
from appliance.hse3s.goal import Seat
from appliance.part import surface_of
from appliance.perception.scene import Scene
from appliance.perception.voxels import are_near, without_specks
from appliance.placing import PLACE_GAP
from appliance.plan import Plan

_NEW = 0.007  # from all that was seen before
_ABOVE_SUPPORT, _ABOVE_TABLE = 0.006, 0.01  # lower points may be their noise
_SPECK = 0.012, 5  # fewer points in a cube of that side
_SLACK = 0.02  # in the load's radius and in its position
_LEAST_POINTS = 15
_STRAYS = 5  # points that an edge can smear above the top
_HEIGHT_ERROR = 0.008, 0.08  # of the load's estimate: in metres, and as a share
_SUPPORT_RADIUS, _SUPPORT_NOISE = 0.06, 0.003
_ON_PART, _LEAST_ON_PART, _PERCHED = 0.004, 0.8, 0.003
_SEEN_THROUGH, _MOST_SEEN_THROUGH = 0.004, 0.65


def judge_grasp(grip: Grip, plan: Plan, tolerance: float) -> Miss | None:
    if not grip.holding:
        return Miss.GRASP_MISSED
    return Miss.UNEXPECTED_WIDTH if abs(grip.width - plan.width) > tolerance else None


def judge_place(plan: Plan, before: Scene, looks: Sequence[Look], postures: Sequence[Posture]) -> Miss | None:
    """Something new, of the load's height, must stand at the place, on a support that has not gone.

    It stands upright whatever its lean as it was let go. `postures` add what is known of the task's objects.
    """
    load, base_from_table = plan.load, before.world_from_table
    spot = (invert(base_from_table) @ plan.world_from_place @ load.tcp_from_object)[:3, 3]
    spot[2] = max(spot[2] - PLACE_GAP, 0.0)
    base_from_spot = base_from_table @ rigid(position=spot)
    old = before.fine.points - spot
    floor = max(_ABOVE_SUPPORT, _ABOVE_TABLE - spot[2])
    new = _new_points(looks, invert(base_from_spot), old, floor, load.radius + 2 * _SLACK)
    there = np.hypot(new[:, 0], new[:, 1]) < load.radius + _SLACK
    if there.sum() < _LEAST_POINTS:
        core = np.outer(np.linspace(0.2, 0.8, 2 * _LEAST_POINTS), (0, 0, load.height))
        return Miss.MISPLACED if _has_gone(core, base_from_spot, looks) else Miss.PLACE_NOT_CONFIRMED
    points = new[there]
    highest = points[np.argsort(points[:, 2])[-_STRAYS:]]
    excess, allowed = highest[0, 2] - load.height, _HEIGHT_ERROR[0] + _HEIGHT_ERROR[1] * load.height
    cut_off = bool(is_cut_off(looks, transform_points(base_from_spot, highest)).any())
    # In a heap the plan can take two objects for one, so a posture may vouch for one that is too short.
    if excess < -allowed and not cut_off and not (postures and highest[0, 2] > _width(new[:, :2])):
        return Miss.NOT_UPRIGHT
    # The pick can drag a thin support away. Without a thicker one the height would have been wrong.
    if _SUPPORT_NOISE < spot[2] < allowed and _has_gone(_brim(old, load.radius), base_from_spot, looks):
        return Miss.MISPLACED
    arrival = Arrival(points, float(highest[0, 2]), cut_off, base_from_spot, looks)
    doubt = Miss.PLACE_NOT_CONFIRMED if excess > allowed and not postures else None
    return next(filter(None, (posture(arrival) for posture in postures)), doubt)


def judge_seat(seat: Seat, before: Scene, looks: Sequence[Look]) -> Miss | None:
    """What is new in the fixture must lie on the surface of a seated part, and end at its height."""
    seat_from_table, surface = invert(seat.frame(before.world_from_table)), surface_of(seat)[0]
    old = transform_points(seat_from_table, before.fine.points)
    floor = max(_ABOVE_SUPPORT, _ABOVE_TABLE - seat.height)
    new = _new_points(looks, seat_from_table @ invert(before.world_from_table), old, floor, seat.radius)
    if len(new) < _LEAST_POINTS:
        return Miss.PLACE_NOT_CONFIRMED
    on_part = are_near(new, surface, _ON_PART).mean()
    excess = np.sort(new[:, 2])[-_STRAYS] - surface[:, 2].max()
    return None if on_part >= _LEAST_ON_PART and excess < _PERCHED else Miss.MISPLACED


def _new_points(
    looks: Sequence[Look], spot_from_base: Transform, old: Points, floor: float, reach: float
) -> Points:
    """Around the spot, and in its frame."""
    points = np.concatenate([look.view.points() for look in looks])
    up = spot_from_base[2].astype(points.dtype)
    points = transform_points(spot_from_base, points.compress(points @ up[:3] + up[3] > floor, axis=0))
    points, old = (each[np.hypot(each[:, 0], each[:, 1]) < reach] for each in (points, old))
    return without_specks(points[~are_near(points, old, _NEW)], *_SPECK)


def _width(outline: Array) -> float:
    return 2 * float(np.percentile(np.linalg.norm(outline - outline.mean(axis=0), axis=1), 98))


def _brim(old: Points, radius: float) -> Points:
    """The support's top around the load. The table has no points in a scene."""
    aside = np.hypot(old[:, 0], old[:, 1])
    return old[(0.8 * radius < aside) & (aside < _SUPPORT_RADIUS) & (np.abs(old[:, 2]) < _SUPPORT_NOISE)]


def _has_gone(points: Points, base_from_spot: Transform, looks: Sequence[Look]) -> bool:
    """Whether the camera sees through most of those that are not hidden."""
    behind = np.concatenate([look.free_behind(transform_points(base_from_spot, points)) for look in looks])
    bare = behind[behind > -_SEEN_THROUGH]
    return len(bare) >= _LEAST_POINTS and bool(np.mean(bare > _SEEN_THROUGH) > _MOST_SEEN_THROUGH)
