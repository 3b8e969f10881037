"""Whether the hand and the arm can carry a trial out, and the plan for the first that they can."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from appliance.geometry import Array, Transform, angle_between
from appliance.hand import Hand
from appliance.hse3s.goal import Goal
from appliance.hse3s.schedule import Level
from appliance.hse3s.trials import Stage, Trials
from appliance.motion.route import Route
from appliance.perception.scene import Scene
from appliance.placing import (
    are_by_neck,
    can_lift,
    can_pick,
    can_seat,
    can_stand,
    clear_places,
    load_of,
    opening_of,
)
from appliance.plan import Decision, Plan, Reason
from appliance.reach import Reach
from appliance.stopwatch import Stopwatch
from appliance.tipping import tipped_load

# A route that fails costs as much as several that succeed.
MOST_REFUSALS, _REFUSALS_A_PICK = 16, 3
_SAME_SPOT, _SAME_WAY = 0.015, np.cos(np.radians(20))  # within both, two picks are the same


@dataclass
class Feasibility:
    scene: Scene
    goal: Goal
    hand: Hand
    arm: Reach | None
    world_from_drop: Transform
    levels: tuple[Level, ...]  # that the trials have been through
    failed_picks: Sequence[Transform] = ()
    watch: Stopwatch = field(default_factory=Stopwatch)
    dropped: Counter[str] = field(default_factory=Counter)
    refused: list[Transform] = field(default_factory=list)  # picks for which the arm found no route
    must_tip: bool = False  # the load up on its foot. Otherwise it is only tipped where it can be.

    def is_new(self, trials: Trials) -> Array:
        """Unlike any pick that failed in an earlier attempt, or that the arm has been refused a route to."""
        if not len(self.failed_picks) + len(self.refused):
            return np.ones(len(trials), bool)
        return (self._likes(trials, self.failed_picks) == 0) & (
            self._likes(trials, self.refused) < _REFUSALS_A_PICK
        )

    def can_pick(self, trials: Trials) -> Array:
        return can_pick(self.hand, self.scene, trials)

    def can_stand(self, trials: Trials) -> Array:
        if self.goal.support == "none":
            return np.ones(len(trials), bool)
        if self.goal.seat:
            return can_seat(self.hand, self.scene, trials, self.goal.seat)
        return can_stand(self.hand, trials, self.goal.support_height[0])  # each spot's own height comes later

    def can_point(self, trials: Trials) -> Array:
        if self.arm is None:
            return np.ones(len(trials), bool)
        picks = self.scene.world_from_table @ trials.pick
        return self.arm.can_point(picks[:, :3, 3], picks[:, None, :3, 2])[:, 0]

    def can_reach(self, trials: Trials) -> Array:
        if self.arm is None:
            return np.ones(len(trials), bool)
        return self.arm.router.can_grasp(self.scene.world_from_table @ trials.pick)

    def possible(self, trials: Trials) -> Trials:
        """Those that pass every check short of a route, the cheapest first."""
        for check in (self.is_new, self.can_stand, self.can_pick, self.can_reach):
            trials = trials[check(trials)] if len(trials) else trials
        return trials

    def places(self, trial: Trials) -> Transform:
        """In the world."""
        if self.goal.support == "none":
            return self.world_from_drop[None]
        return self.scene.world_from_table @ clear_places(self.hand, self.scene, trial, self.goal.seat)

    def first(
        self,
        trials: Trials,
        values: Array,
        most_refusals: float = MOST_REFUSALS,
        places_for: Callable[[Trials], Transform] | None = None,
    ) -> Plan | Reason:
        dropped = self.dropped
        for row in range(len(trials)):
            trial = trials[row : row + 1]
            if len(self.refused) >= most_refusals:
                break
            if not self.is_new(trial)[0]:
                continue
            with self.watch("clearance"):
                if not can_lift(self.hand, self.scene, trial):
                    dropped["hand lifting"] += 1
                    continue
                if not len(places := (places_for or self.places)(trial)):
                    dropped["hand at the place"] += 1
                    continue
            with self.watch("reach"):
                if plan := self._plan(trial, places, float(values[row])):
                    return plan
            dropped["route"] += 1
            self.refused.append(self.scene.world_from_table @ trial.pick[0])
        return self.obstacle or Reason.NO_GOOD_GRASP

    @property
    def obstacle(self) -> Reason | None:
        """What has stopped the trial that came furthest through `first`, if one has passed its pick."""
        if self.dropped["route"]:
            return Reason.OUT_OF_REACH
        return Reason.NOWHERE_TO_PLACE if self.dropped["hand at the place"] else None

    def decision(self, found: Plan | Reason) -> Decision:
        plan, reason = (found, None) if isinstance(found, Plan) else (None, found)
        return Decision(self.scene, plan, reason, dict(+self.dropped), self.watch.read())

    def _likes(self, trials: Trials, world_from_picks: Sequence[Transform]) -> Array:
        """How many of those picks each trial's is much like, with the hand either way round."""
        picks, others = self.scene.world_from_table @ trials.pick, np.reshape(world_from_picks, (-1, 1, 4, 4))
        cosines = np.sum(picks[:, :3, :3] * others[..., :3, :3], axis=-2)
        near = np.linalg.norm(picks[:, :3, 3] - others[..., :3, 3], axis=-1) < _SAME_SPOT
        return np.sum(near & (np.abs(cosines[..., 0]) > _SAME_WAY) & (cosines[..., 2] > _SAME_WAY), axis=0)

    def _routes(self, arm: Reach, trial: Trials, opening: float, places: Transform) -> Iterator[Route | None]:
        pick = self.scene.world_from_table @ trial.pick[0]
        if self.goal.support != "none" and (tipped := tipped_load(self.hand, self.scene, trial)):
            yield arm.router.route(arm.joints, pick, opening, places, tipped)
        if not self.must_tip:
            yield arm.router.route(arm.joints, pick, opening, places, load_of(trial))

    def _plan(self, trial: Trials, places: Transform, value: float) -> Plan | None:
        pick, load, route = self.scene.world_from_table @ trial.pick[0], load_of(trial), None
        width = float(trial.size("width")[0])
        opening = round(float(opening_of(self.hand, trial)[0]), 4)
        if self.arm is None:
            place = places[np.argmin(angle_between(places, pick))]
        elif route := next(filter(None, self._routes(self.arm, trial, opening, places)), None):
            pick, place, load = route.base_from_pick, route.base_from_place, route.load
        else:
            return None
        values = round(float(trial.value(Stage.GRASP)[0]), 4), round(value, 4)
        glances = trial.glances(0, self.levels)
        by_neck = self.goal.support != "none" and bool(are_by_neck(trial)[0])
        return Plan(pick, place, opening, width, load, *values, route, glances, trial=trial, by_neck=by_neck)
