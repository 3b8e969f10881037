"""What counts as a grasp, and as a place. There is no I/O here."""

import numpy as np
from scipy.spatial import KDTree

from appliance.cycle.orders import Miss
from appliance.devices.gripper import Grip
from appliance.geometry import Points, invert, transform_points
from appliance.perception.voxels import thin
from appliance.plan import Plan

_SPACING = 0.005
_ABOVE_SUPPORT = 0.01  # lower points may be the support's
_SLACK = 0.015  # in the load's size and in its position
_LEAST_POINTS = 20
_MOST_SPILL = 0.25  # new points beside the load, for each one within it
_TOPPLED = 0.7  # of its height
_MOUTH = 0.018  # the radius of a disc that fits well within any rim
_MOST_IN_MOUTH = 0.05  # of the top's points: edges smear


def judge_grasp(grip: Grip, plan: Plan, tolerance: float) -> Miss | None:
    if not grip.holding:
        return Miss.GRASP_MISSED
    return Miss.UNEXPECTED_WIDTH if abs(grip.width - plan.width) > tolerance else None


def judge_place(plan: Plan, before: Points, after: Points, open_topped: bool) -> Miss | None:
    """Something of the load's height must now stand at the place, and nothing have toppled out of it.

    An `open_topped` object, such as a mug, is upright only if its top is a ring.
    """
    load = plan.load
    object_from_base = invert(plan.world_from_place @ load.tcp_from_object)

    def around(points: Points) -> Points:
        local = transform_points(object_from_base, points)
        near = np.hypot(local[:, 0], local[:, 1]) < load.radius + load.height
        return thin(local[near & (local[:, 2] > _ABOVE_SUPPORT)], _SPACING)

    new = around(after)
    new = new[KDTree(around(before)).query(new)[0] > 2 * _SPACING]
    inside = np.hypot(new[:, 0], new[:, 1]) < load.radius + _SLACK
    # Around the pick, the load's neighbours have been uncovered or have shifted.
    pick = (object_from_base @ plan.world_from_pick)[:2, 3]
    spilt = ~inside & (np.linalg.norm(new[:, :2] - pick, axis=1) > load.radius + load.height)
    if inside.sum() < _LEAST_POINTS:
        return Miss.PLACE_NOT_CONFIRMED
    top = np.percentile(new[inside, 2], 98)
    if top < _TOPPLED * load.height - _SPACING or (
        open_topped and not _is_rim(new[inside & (new[:, 2] > top - _SLACK)])
    ):
        return Miss.NOT_UPRIGHT
    as_planned = abs(top - load.height) < _SLACK + 0.1 * load.height
    return None if as_planned and spilt.sum() <= _MOST_SPILL * inside.sum() else Miss.PLACE_NOT_CONFIRMED


def _is_rim(top: Points) -> bool:
    """A base, a flank and a handle all have points at their own middle, wherever the object has rolled."""
    middle = np.percentile(top[:, :2], (3, 97), axis=0).mean(axis=0)
    return bool(np.mean(np.linalg.norm(top[:, :2] - middle, axis=1) < _MOUTH) <= _MOST_IN_MOUTH)
