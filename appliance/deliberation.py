"""One decision under way: the search's stages, with the checks of geometry and reach between them.

Cheap checks come early, so that the networks are not spent on trials which could never be carried out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from appliance.clearance import opening_for
from appliance.geometry import Array, Transform, angle_between
from appliance.hand import Hand
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Stage, Trials
from appliance.motion.router import Router
from appliance.perception.scene import THINNEST_OBJECT
from appliance.placing import PLACE_INSET, can_lift, can_pick, can_stand, clear_places, load_of
from appliance.plan import Plan, Reason
from appliance.settings import Box
from appliance.stopwatch import Stopwatch
from appliance.turning import UPSIDE_DOWN, laid_down, lies_across

_STANDING = np.cos(np.radians(15))
_TURNING_INSET = 0.1  # it may roll, and must stay where it can be picked
_SAME_SPOT, _SAME_WAY = 0.015, np.cos(np.radians(20))  # within both, two picks are the same
_LEAST_OBJECT = 4  # cells under the smallest object
_LEAST_SEEN = 0.5  # of its cells, to call a table empty


@dataclass
class Deliberation:
    search: Search
    hand: Hand
    arm: tuple[Router, Array] | None  # and the joints that it starts from
    pick_region: Box | None
    place_region: Box | None
    world_from_drop: Transform
    may_turn_over: bool
    failed_picks: Sequence[Transform]
    watch: Stopwatch

    def __post_init__(self) -> None:
        self.scene, self.goal = self.search.scene, self.search.goal

    def conclude(self) -> Plan | Reason:
        """The reason is that of the step at which the last trial ended."""
        search, scene, watch = self.search, self.scene, self.watch
        with watch("grasp"):
            if reason := self._nothing_to_search():
                return reason
            trials = search.grasps(scene.starts[scene.within(self.pick_region, scene.starts)])
            trials = search.keep(trials, scene.within(self.pick_region, trials.pick[:, :3, 3]), "pick region")
            trials = search.keep(trials, ~self._failed_before(trials), "failed before")
        with watch("clearance"):
            if not (trials := search.keep(trials, can_pick(self.hand, scene, trials), "hand at the pick")):
                return Reason.NO_GOOD_GRASP
        with watch("reach"):
            if not (trials := search.keep(trials, self._can_reach(trials), "arm at the pick")):
                return Reason.OUT_OF_REACH
        with watch("held"):
            if not (trials := search.held_objects(trials)):
                return Reason.NO_GOOD_GRASP
            if not (trials := search.keep(trials, ~self._already_placed(trials), "already placed")):
                return Reason.ALREADY_PLACED if self._all_in_place_region() else Reason.NO_GOOD_GRASP
        found = self._place(trials)
        if isinstance(found, Reason) and self.may_turn_over and self.goal.support != "none":
            return self._turn_over(trials) or found
        return found

    def _place(self, trials: Trials) -> Plan | Reason:
        with self.watch("spot"):
            if self.goal.support != "none":
                if not (
                    trials := self.search.keep(trials, can_stand(self.hand, trials), "hand under the base")
                ):
                    return Reason.NO_GOOD_GRASP
                if not (trials := self._with_spots(trials)):
                    return Reason.NOWHERE_TO_PLACE
        with self.watch("outcome"):
            trials = self.search.judged(trials)
        if self.goal.fallen_first:
            trials = trials[np.argsort(_standing(trials), kind="stable")]
        return self._first_feasible(trials, trials.value(Stage.OUTCOME), self._places)

    def _turn_over(self, trials: Trials) -> Plan | None:
        """Lays an object that is upside down on its side, where it can be picked again."""
        values = trials.value(Stage.GRASP) * trials.value(Stage.HELD)
        rows = np.argsort(-values, kind="stable")
        rows = rows[
            (values[rows] >= self.search.schedule.outcome.threshold)
            & (trials.held[rows, 2, 2] < np.cos(UPSIDE_DOWN))
        ]
        with self.watch("spot"):
            allowed = self.scene.cells_in(self.pick_region, _TURNING_INSET)
            trials, fit = laid_down(self.scene, trials[rows], allowed, self.search.rng)

        def places(trial: Trials) -> Transform:
            turns = self._places(trial)
            return turns[lies_across(turns @ load_of(trial).tcp_from_object)]

        found = self._first_feasible(trials[fit], values[rows][fit], places)
        return replace(found, turns_over=True) if isinstance(found, Plan) else None

    def _nothing_to_search(self) -> Reason | None:
        scene = self.scene
        if not scene.table_found:
            return Reason.TOO_LITTLE_DEPTH
        if len(self._object_tops()) < _LEAST_OBJECT:
            seen = (scene.bare | scene.covered)[scene.cells_in(self.pick_region)]
            return Reason.EMPTY_TABLE if seen.size and seen.mean() >= _LEAST_SEEN else Reason.TOO_LITTLE_DEPTH
        # Whether a mug in the region still has to be stood up is for the search to find out.
        return Reason.ALREADY_PLACED if self._all_in_place_region() and not self.goal.fallen_first else None

    def _object_tops(self) -> Array:
        tops = self.scene.tops
        return tops[(tops[:, 2] > THINNEST_OBJECT) & self.scene.within(self.pick_region, tops)]

    def _all_in_place_region(self) -> bool:
        """Give or take a handle's overhang."""
        if self.place_region is None:
            return False
        region = self.scene.cells_in(self.place_region, -PLACE_INSET)
        return int(np.sum(~region[self.scene.cells_under(self._object_tops())])) < _LEAST_OBJECT

    def _failed_before(self, trials: Trials) -> Array:
        """With the hand either way round."""
        picks, same = self.scene.world_from_table @ trials.pick, np.zeros(len(trials), bool)
        for failed in self.failed_picks:
            closing, _, approach = np.sum(picks[:, :3, :3] * failed[:3, :3], axis=1).T
            near = np.linalg.norm(picks[:, :3, 3] - failed[:3, 3], axis=1) < _SAME_SPOT
            same |= near & (np.abs(closing) > _SAME_WAY) & (approach > _SAME_WAY)
        return same

    def _can_reach(self, trials: Trials) -> Array:
        if self.arm is None:
            return np.ones(len(trials), bool)
        return self.arm[0].can_grasp(self.scene.world_from_table @ trials.pick)

    def _already_placed(self, trials: Trials) -> Array:
        if self.place_region is None:
            return np.zeros(len(trials), bool)
        middle = trials.held[:, :3, 3] + trials.held[:, :3, 2] * trials.size("height")[:, None] / 2
        return self.scene.within(self.place_region, middle) & (
            _standing(trials) | (not self.goal.fallen_first)
        )

    def _with_spots(self, trials: Trials) -> Trials:
        on_table = self.goal.support == "table"
        allowed = self.scene.cells_in(self.place_region, PLACE_INSET * on_table)
        trials = self.search.spots(trials, allowed)
        cells = self.scene.cells_under(trials.spot[:, :3, 3])
        fits = allowed[cells] & (self.scene.room[cells] >= trials.size("radius") if on_table else True)
        return self.search.keep(trials, fits, "room at the spot")

    def _first_feasible(
        self, trials: Trials, values: Array, places_for: Callable[[Trials], Transform]
    ) -> Plan | Reason:
        dropped = self.search.dropped
        for row in range(len(trials)):
            trial = trials[row : row + 1]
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
        if dropped["route"]:
            return Reason.OUT_OF_REACH
        return Reason.NOWHERE_TO_PLACE if dropped["hand at the place"] else Reason.NO_GOOD_GRASP

    def _places(self, trial: Trials) -> Transform:
        """In the world."""
        if self.goal.support == "none":
            return self.world_from_drop[None]
        return self.scene.world_from_table @ clear_places(self.hand, self.scene, trial)

    def _plan(self, trial: Trials, places: Transform, value: float) -> Plan | None:
        pick, load, route = self.scene.world_from_table @ trial.pick[0], load_of(trial), None
        width = float(trial.size("width")[0])
        opening = round(float(opening_for(self.hand, width)), 4)
        if self.arm is None:
            place = places[np.argmin(angle_between(places, pick))]
        elif route := self.arm[0].route(self.arm[1], pick, opening, places, load):
            pick, place, load = route.base_from_pick, route.base_from_place, route.load
        else:
            return None
        values = round(float(trial.value(Stage.GRASP)[0]), 4), round(value, 4)
        glances = trial.glances(0, self.search.schedule.levels)
        return Plan(pick, place, opening, width, load, *values, route, glances)


def _standing(trials: Trials) -> Array:
    return trials.held[:, 2, 2] > _STANDING
