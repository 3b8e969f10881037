"""One decision under way: the search's stages, with the checks of geometry and reach between them.

Cheap checks come early, so that the networks are not spent on trials which could never be carried out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from appliance.errand import Errand
from appliance.geometry import Array, Transform, angle_between, invert
from appliance.hand import Hand
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Stage, Trials
from appliance.placing import (
    PLACE_INSET,
    can_lift,
    can_pick,
    can_seat,
    can_stand,
    clear_places,
    load_of,
    opening_of,
)
from appliance.plan import Plan, Reason
from appliance.reach import Reach
from appliance.rescue import Check, rescued
from appliance.stopwatch import Stopwatch
from appliance.turning import UPSIDE_DOWN, laid_down, lies_across

_NARROW = 0.55  # the breadth of the first search
_CONFIDENT = 0.95  # a plan of this value needs no second search
_TURNING_INSET = 0.1  # it may roll, and must stay where it can be picked
_REFUSALS_A_PICK, _MOST_REFUSALS = 3, 16  # a route that fails costs as much as several that succeed
_MOST_RESCUES = 12
_SAME_SPOT, _SAME_WAY = 0.015, np.cos(np.radians(20))  # within both, two picks are the same


@dataclass
class Deliberation:
    search: Search
    errand: Errand
    hand: Hand
    arm: Reach | None
    world_from_drop: Transform
    may_turn_over: bool
    failed_picks: Sequence[Transform]
    watch: Stopwatch

    def __post_init__(self) -> None:
        self.scene, self.goal = self.search.scene, self.search.goal
        self._refused: list[Transform] = []  # picks for which the arm found no route

    def conclude(self) -> Plan | Reason:
        """Most scenes yield to a search that prunes hard. The others get a second, at the full breadth."""
        with self.watch("scene"):
            if reason := self.errand.nothing_to_search():
                return reason
        plans: list[Plan] = []
        grasped: list[Trials] = []
        reason = Reason.NO_GOOD_GRASP  # of the search that came furthest
        for breadth in (_NARROW, 1.0):
            self.search.breadth = breadth
            if isinstance(trials := self._grasps(), Reason):
                reason = reason if grasped else trials
                continue
            grasped.append(trials)
            if isinstance(found := self._place(trials), Reason):
                reason = found
            elif self._rank(found) >= (self.goal.fallen_first, _CONFIDENT):
                return found
            else:
                plans.append(found)
        if plans:
            return max(plans, key=self._rank)
        if self.errand.all_on_flat_supports():
            return Reason.ALREADY_PLACED
        if self.may_turn_over and self.goal.support != "none":
            return next(filter(None, map(self._turn_over, grasped)), reason)
        return reason

    def _rank(self, plan: Plan) -> tuple[bool, float]:
        table_from_object = (
            invert(self.scene.world_from_table) @ plan.world_from_pick @ plan.load.tcp_from_object
        )
        return bool(self.errand.comes_first(table_from_object)), plan.value

    def _grasps(self) -> Trials | Reason:
        """With what each would hold. The reason is that of the step at which the last trial ended."""
        search, scene, errand, watch = self.search, self.scene, self.errand, self.watch
        with watch("grasp"):
            trials = search.grasps(errand.starts())
            trials = search.keep(
                trials, scene.within(errand.pick_region, trials.pick[:, :3, 3]), "pick region"
            )
            trials = search.keep(trials, self._is_new(trials), "failed before")
        with watch("clearance"):
            clear = can_pick(self.hand, scene, trials)
            search.dropped["hand at the pick"] += int(np.sum(~clear))
        with watch("reach"):
            possible = clear.copy()
            possible[clear] = self._can_reach(trials[clear])
            search.dropped["arm at the pick"] += int(np.sum(clear & ~possible))
        if not (trials := trials[possible] + self._rescued(trials[~possible])):
            return Reason.OUT_OF_REACH if clear.any() else Reason.NO_GOOD_GRASP
        with watch("held"):
            if not (trials := search.held_objects(trials)):
                return Reason.NO_GOOD_GRASP
            if not (trials := search.keep(trials, ~errand.already_placed(trials), "already placed")):
                return Reason.ALREADY_PLACED if errand.all_in_place_region() else Reason.NO_GOOD_GRASP
        return trials

    def _place(self, trials: Trials) -> Plan | Reason:
        if self.goal.support != "none":
            with self.watch("clearance"):
                upright = self._can_stand(trials)
            kept = self.search.keep(trials, upright, "hand under the base")
            if not (trials := kept + self._rescued(trials[~upright], self._can_stand)):
                return Reason.NO_GOOD_GRASP
            with self.watch("spot"):
                if not (trials := self._with_spots(trials)):
                    return Reason.NOWHERE_TO_PLACE
        with self.watch("outcome"):
            trials = self.search.judged(trials)
        trials = trials[np.argsort(~self.errand.comes_first(trials.held), kind="stable")]
        return self._first_feasible(trials, trials.value(Stage.OUTCOME), self._places)

    def _rescued(self, failed: Trials, *checks: Check) -> Trials:
        """Variants of the best of them, in the second search only."""
        if self.search.breadth < 1 or not len(failed):
            return failed[:0]
        with self.watch("clearance"):
            best = failed[np.argsort(-failed.value(Stage.GRASP), kind="stable")[:_MOST_RESCUES]]
            quick: list[Check] = [
                self._can_point,
                self._is_new,
                *checks,
                partial(can_pick, self.hand, self.scene),
            ]
            variants = rescued(self.hand, best, quick, self._can_reach)
        with self.watch("grasp"):
            return self.search.revalued(variants)

    def _turn_over(self, trials: Trials) -> Plan | None:
        """Lays an object that is upside down on its side, where it can be picked again."""
        values = trials.value(Stage.GRASP) * trials.value(Stage.HELD)
        threshold = self.search.schedule.outcome.threshold**2  # of two values
        self._refused.clear()  # it was the places that they had no route to
        rows = np.argsort(-values, kind="stable")
        rows = rows[(values[rows] >= threshold) & (trials.held[rows, 2, 2] < np.cos(UPSIDE_DOWN))]
        with self.watch("spot"):
            allowed = self.scene.cells_in(self.errand.pick_region, _TURNING_INSET)
            trials, fit = laid_down(self.scene, trials[rows], allowed, self.search.rng)

        def places(trial: Trials) -> Transform:
            turns = self.scene.world_from_table @ clear_places(self.hand, self.scene, trial)
            return turns[lies_across(turns @ load_of(trial).tcp_from_object)]

        found = self._first_feasible(trials[fit], values[rows][fit], places)
        return replace(found, turns_over=True) if isinstance(found, Plan) else None

    def _likes(self, trials: Trials, world_from_picks: Sequence[Transform]) -> Array:
        """How many of those picks each trial's is much like, with the hand either way round."""
        picks, others = self.scene.world_from_table @ trials.pick, np.reshape(world_from_picks, (-1, 1, 4, 4))
        cosines = np.sum(picks[:, :3, :3] * others[..., :3, :3], axis=-2)
        near = np.linalg.norm(picks[:, :3, 3] - others[..., :3, 3], axis=-1) < _SAME_SPOT
        return np.sum(near & (np.abs(cosines[..., 0]) > _SAME_WAY) & (cosines[..., 2] > _SAME_WAY), axis=0)

    def _is_new(self, trials: Trials) -> Array:
        """Unlike any pick that failed in an earlier attempt, or that the arm has been refused a route to."""
        if not len(self.failed_picks) + len(self._refused):
            return np.ones(len(trials), bool)
        return (self._likes(trials, self.failed_picks) == 0) & (
            self._likes(trials, self._refused) < _REFUSALS_A_PICK
        )

    def _can_stand(self, trials: Trials) -> Array:
        if self.goal.seat:
            return can_seat(self.hand, self.scene, trials, self.goal.seat)
        return can_stand(self.hand, trials, self.goal.support_height[0])  # each spot's own height comes later

    def _can_point(self, trials: Trials) -> Array:
        if self.arm is None:
            return np.ones(len(trials), bool)
        picks = self.scene.world_from_table @ trials.pick
        return self.arm.can_point(picks[:, :3, 3], picks[:, None, :3, 2])[:, 0]

    def _can_reach(self, trials: Trials) -> Array:
        if self.arm is None:
            return np.ones(len(trials), bool)
        return self.arm.router.can_grasp(self.scene.world_from_table @ trials.pick)

    def _with_spots(self, trials: Trials) -> Trials:
        on_table = self.goal.support == "table"
        allowed = self.scene.cells_in(self.errand.place_region, PLACE_INSET * on_table)
        trials = self.search.spots(trials, allowed)
        cells = self.scene.cells_under(trials.spot[:, :3, 3])
        (low, high), heights = self.goal.support_height, trials.spot[:, 2, 3]
        fits = (
            self.scene.room[cells] >= trials.size("radius")
            if on_table
            else (low <= heights) & (heights <= high)
        )
        x, y, z = (invert(trials.held) @ trials.spot)[:, :3, 3].T
        on_itself = (np.hypot(x, y) < trials.size("radius") / 2) & (z > 0) & (z < 1.2 * trials.size("height"))
        return self.search.keep(trials, allowed[cells] & fits & ~on_itself, "room at the spot")

    def _first_feasible(
        self, trials: Trials, values: Array, places_for: Callable[[Trials], Transform]
    ) -> Plan | Reason:
        dropped = self.search.dropped
        for row in range(len(trials)):
            trial = trials[row : row + 1]
            if len(self._refused) >= _MOST_REFUSALS * self.search.breadth:
                break
            if not self._is_new(trial)[0]:
                continue
            with self.watch("clearance"):
                if not can_lift(self.hand, self.scene, trial):
                    dropped["hand lifting"] += 1
                    continue
                if not len(places := places_for(trial)):
                    dropped["hand at the place"] += 1
                    continue
            with self.watch("reach"):
                if plan := self._plan(trial, places, float(values[row])):
                    return plan
            dropped["route"] += 1
            self._refused.append(self.scene.world_from_table @ trial.pick[0])
        if dropped["route"]:
            return Reason.OUT_OF_REACH
        return Reason.NOWHERE_TO_PLACE if dropped["hand at the place"] else Reason.NO_GOOD_GRASP

    def _places(self, trial: Trials) -> Transform:
        """In the world."""
        if self.goal.support == "none":
            return self.world_from_drop[None]
        return self.scene.world_from_table @ clear_places(self.hand, self.scene, trial, self.goal.seat)

    def _plan(self, trial: Trials, places: Transform, value: float) -> Plan | None:
        pick, load, route = self.scene.world_from_table @ trial.pick[0], load_of(trial), None
        width = float(trial.size("width")[0])
        opening = round(float(opening_of(self.hand, trial)[0]), 4)
        if self.arm is None:
            place = places[np.argmin(angle_between(places, pick))]
        elif route := self.arm.router.route(self.arm.joints, pick, opening, places, load):
            pick, place, load = route.base_from_pick, route.base_from_place, route.load
        else:
            return None
        values = round(float(trial.value(Stage.GRASP)[0]), 4), round(value, 4)
        glances = trial.glances(0, self.search.schedule.levels)
        return Plan(pick, place, opening, width, load, *values, route, glances)
