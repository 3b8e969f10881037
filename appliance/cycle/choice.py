"""Searches again while the plan is poor. A search takes a thirtieth of a second, and a poor plan seconds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import hypot

import numpy as np
from numpy.typing import ArrayLike

from appliance.deliberation import FAIR, GOOD
from appliance.devices.settings import PRODUCTION_SPEEDS
from appliance.errand import Errand
from appliance.geometry import Array, invert
from appliance.hse3s.goal import Goal
from appliance.motion.bulk import bounds_of_load
from appliance.motion.duration import duration
from appliance.motion.route import Route
from appliance.motion.router import Router
from appliance.motion.settings import SHOULDER_SWEEP
from appliance.placing import in_load
from appliance.plan import Decision, Plan, Reason
from appliance.planner import Planner

# Another search, or another view, may find what this one did not.
WORTH_ASKING_AGAIN = (Reason.NO_GOOD_GRASP, Reason.NOWHERE_TO_PLACE, Reason.OUT_OF_REACH)

_SEARCHES_FOR_GOOD = 4  # after which a fair plan will do
_QUICK_S = 6.6  # of the route at production speeds: with the views and the fingers, a cycle is under 10 s
_A_SECOND_MORE = 0.06  # of the plan's value
_A_METRE_INTO_IT = 0.3
# A grasp's own value, and the cost of falling short. Such a grasp has little room for an arm's errors.
_SOUND, _UNSOUND = 0.75, 0.3
_SAME_JOINTS = 0.001


def best_of(decisions: Iterable[Decision], goal: Goal) -> Decision:
    """It asks for no more of them than it needs."""
    made: list[Decision] = []
    for decision in decisions:
        made.append(decision)
        best = max(made, key=lambda each: _rank(each, goal))
        if _is_settled(best, GOOD if len(made) < _SEARCHES_FOR_GOOD else FAIR):
            break
    return best


def with_whole_load(decision: Decision, planner: Planner) -> Decision:
    """Routed again for all that may come up with the hand, if its task has no kind of object to go by."""
    plan = decision.plan
    if plan is None or plan.route is None or planner.manifest.goal.support != "none":
        return decision
    router, start, places = _router(decision, planner), plan.route.start.joints, plan.world_from_place[None]
    for load in bounds_of_load(decision.scene, planner.manifest.hand, plan.world_from_pick):
        if route := router.route(start, plan.world_from_pick, plan.opening, places, load):
            return replace(decision, plan=_along(plan, route))
    return replace(decision, plan=None, reason=Reason.OUT_OF_REACH)


def hastened(decision: Decision, planner: Planner, ends: Sequence[ArrayLike]) -> Decision:
    """By the quickest of several routes to those joints, if its own is slow or ends elsewhere.

    The router goes by the joints' travel, and so knows nothing of detours and high lifts until it has tried.
    """
    plan = decision.plan
    if plan is None or not ends:
        return decision
    own = plan.route
    assert own and planner.robot, "a planner that knows the robot gives a route"
    may_topple = planner.robot.has_low_shoulder and plan.load.height > 2 * plan.load.radius
    farthest_back = np.array(ends)[:, 0].min()

    def ends_well(route: Route) -> bool:
        """What topples may roll. So the shoulder, which trails the arm, comes no nearer before a look."""
        end = route.back[-1].joints
        advances = end[0] > max(route.lower[-1].joints[0], farthest_back) + _SAME_JOINTS
        is_an_end = any(np.allclose(end, each, atol=_SAME_JOINTS) for each in ends)
        return is_an_end and not (may_topple and advances)

    if ends_well(own) and not _overtime(plan):
        return decision
    rivals = _router(decision, planner).routes(
        own.start.joints, own.base_from_pick, plan.opening, own.base_from_places, own.load, ends
    )
    quickest = min(filter(ends_well, [own, *rivals]), key=_seconds, default=own)
    return replace(decision, plan=_along(plan, quickest))


def _router(decision: Decision, planner: Planner) -> Router:
    assert planner.robot, "it has made a route"
    return Router(planner.robot, planner.manifest.hand, decision.scene, planner.workspace)


def _along(plan: Plan, route: Route) -> Plan:
    pick, place = route.base_from_pick, route.base_from_place
    return replace(plan, world_from_pick=pick, world_from_place=place, load=route.load, route=route)


def _rank(decision: Decision, goal: Goal) -> tuple[int, float]:
    """A plan for an object that comes first, for another, one that only turns something over, and none."""
    if (plan := decision.plan) is None:
        return 0, 0.0
    if plan.turns_over:
        return 1, _worth(plan)
    scene = decision.scene
    table_from_object = invert(scene.world_from_table) @ plan.world_from_pick @ plan.load.tcp_from_object
    return 2 + int(Errand(scene, goal, None, None).comes_first(table_from_object)), _worth(plan)


def _is_settled(decision: Decision, enough: float) -> bool:
    if (plan := decision.plan) is None:
        return decision.reason not in WORTH_ASKING_AGAIN
    return not (plan.turns_over or _overtime(plan)) and _worth(plan) >= enough


def _worth(plan: Plan) -> float:
    if in_load(plan.load, plan.world_from_pick, _spot(plan)[None])[0]:
        return 0.0  # it would go back where it is, or on top of itself, and no look could confirm that
    risks = _A_METRE_INTO_IT * _fall_into_sweep(plan) + _UNSOUND * max(_SOUND - plan.pick_value, 0.0)
    return plan.value - _A_SECOND_MORE * _overtime(plan) - risks


def _overtime(plan: Plan) -> float:
    assert plan.route, "a planner that knows the robot gives a route"
    return max(_seconds(plan.route) - _QUICK_S, 0.0)


def _seconds(route: Route) -> float:
    return duration(route, PRODUCTION_SPEEDS)


def _fall_into_sweep(plan: Plan) -> float:
    """How far the load would reach if it toppled towards the base, into the shoulder's way."""
    return max(SHOULDER_SWEEP + plan.load.height - hypot(*_spot(plan)[:2]), 0.0)


def _spot(plan: Plan) -> Array:
    return (plan.world_from_place @ plan.load.tcp_from_object)[:3, 3]
