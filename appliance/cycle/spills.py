"""What falls off a heap during a transfer is seen by no look, and a low shoulder may turn into it."""

from dataclasses import replace

import numpy as np

from appliance.geometry import invert, transform_points
from appliance.motion.bulk import joined_to_pinch
from appliance.motion.settings import SHOULDER_SWEEP
from appliance.placing import in_load
from appliance.plan import Decision, Reason
from appliance.planner import Planner

_PERCHED = 0.12  # what is higher in a heap of mixed objects leans or lies on others
_LEAST_POINTS = 10


def unless_it_spills(decision: Decision, planner: Planner) -> Decision:
    """Near the base, nothing is taken out of a heap whose top could then fall into the shoulder's sweep.

    The shoulder trails the arm. So there is no danger if the transfer turns it away from the workspace.
    """
    plan, scene, robot = decision.plan, decision.scene, planner.robot
    if not (plan and plan.route and robot and robot.has_low_shoulder) or planner.goal.support != "none":
        return decision
    if plan.route.lower[-1].joints[0] <= plan.route.lift[-1].joints[0]:
        return decision
    table_from_tcp = invert(scene.world_from_table) @ plan.world_from_pick
    heap = joined_to_pinch(scene, planner.manifest.hand, table_from_tcp)
    perched = heap[(heap[:, 2] > _PERCHED) & ~in_load(plan.load, table_from_tcp, heap)]
    from_axis = np.linalg.norm(transform_points(scene.world_from_table, perched)[:, :2], axis=1)
    may_spill = np.sum(from_axis - perched[:, 2] < SHOULDER_SWEEP) >= _LEAST_POINTS
    return replace(decision, plan=None, reason=Reason.NO_GOOD_GRASP) if may_spill else decision
