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


def judge_grasp(grip: Grip, plan: Plan, tolerance: float) -> Miss | None:
    if not grip.holding:
        return Miss.GRASP_MISSED
    return Miss.UNEXPECTED_WIDTH if abs(grip.width - plan.width) > tolerance else None


def stands_as_planned(plan: Plan, before: Points, after: Points) -> bool:
    """Whether something of the load's height now stands at the place, and nothing has toppled out of it."""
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
    if inside.sum() < _LEAST_POINTS or spilt.sum() > _MOST_SPILL * inside.sum():
        return False
    return bool(abs(np.percentile(new[inside, 2], 98) - load.height) < _SLACK + 0.1 * load.height)
