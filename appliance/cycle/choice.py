"""Searches again while the plan is poor. A search takes a thirtieth of a second, and a poor plan seconds."""

from collections.abc import Iterable
from dataclasses import replace
from math import hypot

from appliance.devices.settings import PRODUCTION_SPEEDS
from appliance.errand import Errand
from appliance.geometry import Array, invert
from appliance.hse3s.goal import Goal
from appliance.motion.bulk import bounds_of_load
from appliance.motion.duration import duration
from appliance.motion.kinematics import Joints
from appliance.motion.router import Router
from appliance.placing import in_load
from appliance.plan import Decision, Plan, Reason
from appliance.planner import Planner

# Another search, or another view, may find what this one did not.
WORTH_ASKING_AGAIN = (Reason.NO_GOOD_GRASP, Reason.NOWHERE_TO_PLACE, Reason.OUT_OF_REACH)

_GOOD_ENOUGH = 0.95
_QUICK_S = 6.6  # of the route at production speeds: with the views and the fingers, a cycle is under 10 s
_A_SECOND_MORE = 0.03  # of the plan's value
_SHOULDER_SWEEP = 0.25  # around the base's axis, so low that it would strike what lies there
_A_METRE_INTO_IT = 0.3


def best_of(decisions: Iterable[Decision], goal: Goal) -> Decision:
    """It asks for no more of them than it needs."""
    made: list[Decision] = []
    for decision in decisions:
        made.append(decision)
        best = max(made, key=lambda each: _rank(each, goal))
        if _is_settled(best):
            break
    return best


def with_whole_load(decision: Decision, planner: Planner, joints: Joints) -> Decision:
    """Routed again for all that may come up with the hand, if its task has no kind of object to go by."""
    plan, scene, hand = decision.plan, decision.scene, planner.manifest.hand
    if plan is None or planner.manifest.goal.support != "none":
        return decision
    assert planner.robot, "a cell's planner knows the robot"
    router = Router(planner.robot, hand, scene, planner.workspace)
    for load in bounds_of_load(scene, hand, plan.world_from_pick):
        if route := router.route(
            joints, plan.world_from_pick, plan.opening, plan.world_from_place[None], load
        ):
            pick, place = route.base_from_pick, route.base_from_place
            routed = replace(plan, world_from_pick=pick, world_from_place=place, load=route.load, route=route)
            return replace(decision, plan=routed)
    return replace(decision, plan=None, reason=Reason.OUT_OF_REACH)


def _rank(decision: Decision, goal: Goal) -> tuple[int, float]:
    """A plan for an object that comes first, for another, one that only turns something over, and none."""
    if (plan := decision.plan) is None:
        return 0, 0.0
    if plan.turns_over:
        return 1, _worth(plan)
    scene = decision.scene
    table_from_object = invert(scene.world_from_table) @ plan.world_from_pick @ plan.load.tcp_from_object
    return 2 + int(Errand(scene, goal, None, None).comes_first(table_from_object)), _worth(plan)


def _is_settled(decision: Decision) -> bool:
    if (plan := decision.plan) is None:
        return decision.reason not in WORTH_ASKING_AGAIN
    return not plan.turns_over and _worth(plan) >= _GOOD_ENOUGH


def _worth(plan: Plan) -> float:
    assert plan.route, "a planner that knows the robot gives a route"
    if in_load(plan.load, plan.world_from_pick, _spot(plan)[None])[0]:
        return 0.0  # it would go back where it is, or on top of itself, and no look could confirm that
    overtime = max(duration(plan.route, PRODUCTION_SPEEDS) - _QUICK_S, 0.0)
    return plan.value - _A_SECOND_MORE * overtime - _A_METRE_INTO_IT * _fall_into_sweep(plan)


def _fall_into_sweep(plan: Plan) -> float:
    """How far the load would reach if it toppled towards the base, where the arm moves on before it looks."""
    return max(_SHOULDER_SWEEP + plan.load.height - hypot(*_spot(plan)[:2]), 0.0)


def _spot(plan: Plan) -> Array:
    return (plan.world_from_place @ plan.load.tcp_from_object)[:3, 3]
