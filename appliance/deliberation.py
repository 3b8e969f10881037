"""One decision under way: the search's stages, with the checks of geometry and reach between them.

Cheap checks come early, so that the networks are not spent on trials which could never be carried out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from appliance.errand import STANDING, Errand
from appliance.feasibility import MOST_REFUSALS, Feasibility
from appliance.geometry import Array, invert
from appliance.hse3s.foresight import Foresight, slid
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Stage, Trials
from appliance.opinions.choose import Opinion
from appliance.opinions.supports import checked_for_supports
from appliance.placing import are_by_neck
from appliance.plan import Plan, Reason
from appliance.rescue import Check, rescued
from appliance.shortlist import Shortlist
from appliance.turning import UPSIDE_DOWN, laid_down, lie_on_supports, put_aside, spots_aside

_NARROW = 0.4  # the breadth of the first search
GOOD, FAIR = 0.95, 0.8  # a plan of this value needs no second search, and no third
_REFUSALS = MOST_REFUSALS / 2  # of a route, for each search
_MOST_RESCUES = 12
_TO_BE_TIPPED = 0.2  # the least value of a grasp by the neck: it is low for fear of a droop


@dataclass
class Deliberation:
    search: Search
    errand: Errand
    checks: Feasibility
    foresight: Foresight | None
    may_turn_over: bool
    second_opinions: Sequence[Opinion]

    def __post_init__(self) -> None:
        self.scene, self.goal = self.search.scene, self.search.goal
        self.hand, self.watch = self.checks.hand, self.checks.watch

    def conclude(self, searches: int) -> Plan | Reason:
        """Most scenes yield to a search that prunes hard. The others get more, at the full breadth."""
        with self.watch("scene"):
            if reason := self.errand.nothing_to_search():
                return reason
        waiting = Shortlist()
        grasped: list[Trials] = []
        reason = Reason.NO_GOOD_GRASP  # of the search that came furthest
        for number in range(searches):
            self.search.breadth = 1.0 if number else _NARROW
            if isinstance(trials := self._grasps(), Trials):
                grasped.append(trials)
                reason = self._shortlist(trials, waiting) or Reason.NO_GOOD_GRASP
            elif not grasped:
                reason = trials
            if number == searches - 1:
                taken = waiting.take_all()
            else:
                taken = waiting.take(FAIR if number else GOOD, self.goal.fallen_first and not number)
            if taken and isinstance(found := self.checks.first(*taken, _REFUSALS * (number + 1)), Plan):
                return found
        if self.errand.all_on_flat_supports() and not _seem_fallen(grasped):
            return Reason.ALREADY_PLACED
        reason = self.checks.obstacle or reason
        if self.may_turn_over and self.goal.support != "none":
            return next(filter(None, (self._turn_over(each, reason) for each in grasped)), reason)
        return reason

    def sound_grasps(self) -> Trials:
        """For a goal without a support: all that would lift their object, the best first."""
        trials = self._grasps()
        return (
            Trials.starting_at(np.zeros((0, 4, 4)))
            if isinstance(trials, Reason)
            else self.search.judged(trials)
        )

    def _grasps(self) -> Trials | Reason:
        """With what each would hold. The reason is that of the step at which the last trial ended."""
        search, checks, errand, watch = self.search, self.checks, self.errand, self.watch
        with watch("grasp"):
            trials = search.grasps(errand.starts())
            trials = search.keep(trials, errand.may_pick(trials), "pick region")
            trials = search.keep(trials, checks.is_new(trials), "failed before")
        with watch("clearance"):
            clear = checks.can_pick(trials)
            search.dropped["hand at the pick"] += int(np.sum(~clear))
        with watch("reach"):
            possible = clear.copy()
            possible[clear] = checks.can_reach(trials[clear])
            search.dropped["arm at the pick"] += int(np.sum(clear & ~possible))
        if not (trials := trials[possible] + self._rescued(trials[~possible])):
            return Reason.OUT_OF_REACH if clear.any() else Reason.NO_GOOD_GRASP
        with watch("held"):
            trials = search.held_objects(trials)
            for check in self.second_opinions:
                trials = check(search, trials)
            if not len(trials):
                return Reason.NO_GOOD_GRASP
            if not (trials := search.keep(trials, ~errand.already_placed(trials), "already placed")):
                return Reason.ALREADY_PLACED if errand.all_in_place_region() else Reason.NO_GOOD_GRASP
        return trials

    def _shortlist(self, trials: Trials, waiting: Shortlist) -> Reason | None:
        """Gives each a spot and a value, and lets the good ones wait. Else it answers why none got so far."""
        if self.goal.support != "none":
            with self.watch("clearance"):
                upright = self.checks.can_stand(trials)
            kept = self.search.keep(trials, upright, "hand under the base")
            if not (trials := kept + self._rescued(trials[~upright], self.checks.can_stand)):
                return Reason.NO_GOOD_GRASP
            with self.watch("spot"):
                if not (trials := with_spots(self.search, self.errand, trials)):
                    return Reason.NOWHERE_TO_PLACE
        with self.watch("outcome"):
            trials = self.search.judged(trials)
            values = trials.value(Stage.OUTCOME)
        if self.foresight and len(trials):
            with self.watch("model"):
                trials, values = self._foreseen(self.foresight, trials)
        waiting.add(trials, values, self.errand.comes_first(trials.held))
        return None

    def _foreseen(self, foresight: Foresight, trials: Trials) -> tuple[Trials, Array]:
        """In the outcome model's order, with its values. It also gets picks elsewhere on the same objects."""
        others = self.checks.possible(self.search.realigned(slid(trials)))
        others = self.search.valued(others[self.errand.may_pick(others)])
        trials, values = foresight.ranked(self.scene, trials, others)
        kept = values >= foresight.model.threshold
        return self.search.keep(trials, kept, foresight.model.name), values[kept]

    def _rescued(self, failed: Trials, *checks: Check) -> Trials:
        """Variants of the best of them, in the second search only."""
        if self.search.breadth < 1 or not len(failed):
            return failed[:0]
        with self.watch("clearance"):
            best = failed[np.argsort(-failed.value(Stage.GRASP), kind="stable")[:_MOST_RESCUES]]
            quick = [self.checks.can_point, self.checks.is_new, *checks, self.checks.can_pick]
            variants = rescued(self.hand, best, quick, self.checks.can_reach)
        with self.watch("grasp"):
            return self.search.revalued(variants)

    def _turn_over(self, trials: Trials, reason: Reason) -> Plan | None:
        """Puts an object that is upside down, in the way or awkward where it can be picked again."""
        values = np.minimum(trials.value(Stage.GRASP) * trials.value(Stage.HELD), trials.most_value)
        threshold = self.search.schedule.outcome.threshold**2  # of two values
        wanted = (trials.held[:, 2, 2] < np.cos(UPSIDE_DOWN)) | self.errand.would_gain_by_shifting(trials)
        if reason is Reason.NOWHERE_TO_PLACE and self.goal.support == "object":
            in_the_way = lie_on_supports(self.scene, trials, self.goal.support_height)
            wanted = in_the_way if np.any(in_the_way & (values >= threshold)) else wanted
        rows = np.argsort(-values, kind="stable")
        trials, values, wanted = trials[rows], values[rows], wanted[rows]
        sound = (values >= threshold) & wanted
        by_neck = are_by_neck(trials)  # so it would droop, and could not be laid down
        tipped = by_neck & (values >= _TO_BE_TIPPED) & (wanted | (reason is not Reason.NOWHERE_TO_PLACE))
        laid = sound & ~by_neck
        return (
            self._stand_aside(trials[sound], values[sound])
            or self._stand_aside(trials[tipped], values[tipped], must_tip=True)
            or self._lay_aside(trials[laid], values[laid])
        )

    def _stand_aside(self, trials: Trials, values: Array, must_tip: bool = False) -> Plan | None:
        """Upright it takes the least room, and is easy to pick. That is half a job if it wants a support."""
        if self.goal.support != "object":
            return None
        with self.watch("spot"):
            moved, fit = spots_aside(self.errand, trials, self.search.rng)
            if not must_tip:  # it may topple, as at any place. The networks know nothing of tipping.
                odds = self.search.valued(moved[fit]).value(Stage.OUTCOME)
                fit[fit] = odds >= self.search.schedule.outcome.threshold
        return put_aside(replace(self.checks, must_tip=must_tip), moved[fit], values[fit], across=False)

    def _lay_aside(self, trials: Trials, values: Array) -> Plan | None:
        with self.watch("spot"):
            moved, fit = spots_aside(self.errand, laid_down(self.scene, trials), self.search.rng)
        return put_aside(self.checks, moved[fit], values[fit], across=True)


def _seem_fallen(grasped: list[Trials]) -> bool:
    """By most estimates. A jar on its lid has the outline of one that stands."""
    uprights = [up for trials in grasped for up in trials.held[:, 2, 2]]
    return bool(uprights) and bool(np.median(uprights) <= STANDING)


def with_spots(search: Search, errand: Errand, trials: Trials) -> Trials:
    """Each several times over, with somewhere to stand that has room for it."""
    scene, goal = search.scene, search.goal
    on_table = goal.support == "table"
    allowed = errand.spots()
    trials = search.spots(trials, allowed)
    cells = scene.cells_under(trials.spot[:, :3, 3])
    (low, high), heights = goal.support_height, trials.spot[:, 2, 3]
    fits = scene.room[cells] >= trials.size("radius") if on_table else (low <= heights) & (heights <= high)
    x, y, z = (invert(trials.held) @ trials.spot)[:, :3, 3].T
    on_itself = (np.hypot(x, y) < trials.size("radius") / 2) & (z > 0) & (z < 1.2 * trials.size("height"))
    trials = search.keep(trials, allowed[cells] & fits & ~on_itself, "room at the spot")
    return checked_for_supports(search, trials) if goal.support == "object" else trials
