"""n-trial HSE3S. All trials take each level together, and those that it thinks little of end there."""

from collections import Counter
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Protocol

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from appliance.geometry import Array, Points, Transform, rigid, turn_about_z
from appliance.hse3s.actions import Choice
from appliance.hse3s.gaze import draw
from appliance.hse3s.goal import Goal
from appliance.hse3s.schedule import Level, Schedule
from appliance.hse3s.trials import SIZES, Stage, Trials
from appliance.perception.scene import CELL, Scene

_LOOKING_DOWN = rigid(np.diag([1.0, -1.0, -1.0]))
_NEIGHBOURHOOD = 0.07  # trials this near each other are probably on the same part of the same object
_CROWDING = 0.85  # what a trial's value is worth for each better one in its neighbourhood
_RISE = 0.0015  # of a hand that closes vertically
_AMPLE_ROOM = 0.1  # beyond the object's radius: what leaned on it may roll that far


class Policy(Protocol):
    def __call__(self, stage: Stage, level: Level, trials: Trials, maps: Array, /) -> Array:
        """One row of `level.outputs` for each trial."""


@dataclass
class Search:
    """The four stages, in the order that they are called. A caller may drop trials between them."""

    policy: Policy
    schedule: Schedule
    goal: Goal
    scene: Scene
    trials: int
    rng: np.random.Generator
    breadth: float = 1.0  # scales every level's share but the first's: n trials always start
    dropped: Counter[str] = field(default_factory=Counter)

    def grasps(self, starts: Points) -> Trials:
        """From some of the cloud's points to poses of the hand."""
        count = self._share(self.schedule.grasp[0]) if len(starts) else 0
        origins = starts[np.resize(self.rng.permutation(len(starts)), count)]
        trials = Trials.starting_at(self._turned_at(origins) @ _LOOKING_DOWN)
        return _as_picks(self._descend(Stage.GRASP, self.schedule.grasp, trials))

    def realigned(self, trials: Trials) -> Trials:
        """For hands that the caller has slid up or down the held object.

        The grasp's last level fits them to the surface again, but may not slide them back.
        """
        if not len(trials):
            return trials
        level = self.schedule.grasp[-1]
        fresh = _as_picks(self._through(Stage.GRASP, level, Trials.starting_at(trials.pick)))
        sizes, log_odds = trials.sizes.copy(), trials.log_odds.copy()
        sizes[:, SIZES.index("width")] = fresh.size("width")
        log_odds[:, Stage.GRASP] = fresh.log_odds[:, Stage.GRASP]
        up, shift = trials.held[:, :3, 2], (fresh.pick - trials.pick)[:, :3, 3]
        picks = rigid(position=-up * np.sum(up * shift, axis=1, keepdims=True)) @ fresh.pick
        trials = replace(trials, gaze=picks, sizes=sizes, log_odds=log_odds).concluding(Stage.GRASP)
        return trials[trials.value(Stage.GRASP) >= level.threshold]

    def revalued(self, trials: Trials) -> Trials:
        """For hands that the caller has moved. The grasp's last level judges them, and moves nothing."""
        if not len(trials):
            return trials
        level = self.schedule.grasp[-1]
        answers = self.policy(
            Stage.GRASP, level, Trials.starting_at(trials.pick), draw(self.scene, level.gaze, trials.pick)
        )
        log_odds = trials.log_odds.copy()
        log_odds[:, Stage.GRASP] = np.minimum(answers[:, 0], log_odds[:, Stage.GRASP])
        trials = replace(trials, log_odds=log_odds)
        return self.keep(trials, trials.value(Stage.GRASP) >= level.threshold, level.name)

    def held_objects(self, trials: Trials) -> Trials:
        """From each hand to the base and the up axis of what it would hold."""
        return self._descend(Stage.HELD, self.schedule.held, trials).concluding(Stage.HELD)

    def held_at(self, trials: Trials, table_from_objects: Transform) -> Trials:
        """For objects of which the caller has a better idea. The last level refines it."""
        refined = self._through(Stage.HELD, self.schedule.held[-1], trials.looking_at(table_from_objects))
        return replace(refined, trail=trials.trail).concluding(Stage.HELD)

    def spots(self, trials: Trials, allowed: Array) -> Trials:
        """From the `allowed` cells of the table to where each held object could stand."""
        if not self.schedule.spot or not len(trials):
            return trials
        if seat := self.goal.seat:
            trials = trials.looking_at(np.tile(seat.frame(self.scene.world_from_table), (len(trials), 1, 1)))
        else:
            trials = self._at_supports(trials, allowed)
        return self._descend(Stage.SPOT, self.schedule.spot, trials).concluding(Stage.SPOT)

    def judged(self, trials: Trials) -> Trials:
        """In order of the value of the whole pick and place."""
        level = self.schedule.outcome
        trials = self.valued(self._best(Stage.OUTCOME, trials, self._share(level), repeat=False))
        trials = self.keep(trials, trials.value(Stage.OUTCOME) >= level.threshold, level.name)
        return trials[np.argsort(-trials.log_odds[:, Stage.OUTCOME], kind="stable")]

    def valued(self, trials: Trials) -> Trials:
        """Each with the value of its whole pick and place."""
        if not len(trials):
            return trials
        steps = sum(level.passes for level in self.schedule.levels[:-1])  # they may have been valued before
        trials = replace(trials, gaze=trials.pick, trail=trials.trail[:, :steps])
        trials = self._through(Stage.OUTCOME, self.schedule.outcome, trials)
        heeded = self.schedule.heeds_grasp * trials.log_odds[:, Stage.GRASP]
        trials.log_odds[:, Stage.OUTCOME] = np.minimum(
            trials.log_odds[:, Stage.OUTCOME] + heeded, trials.ceiling
        )
        return trials

    def keep(self, trials: Trials, passed: Array, check: str) -> Trials:
        self.dropped[check] += (failed := len(trials) - int(np.count_nonzero(passed)))
        return trials[passed] if failed else trials

    def _descend(self, stage: Stage, levels: tuple[Level, ...], trials: Trials) -> Trials:
        for level in levels:
            if not len(trials):
                break
            # Copies of a trial part ways at a choice, but a nudge would move them all alike.
            repeat = stage == Stage.GRASP and isinstance(level.action, Choice)
            trials = self._through(stage, level, self._best(stage, trials, self._share(level), repeat))
            trials = self.keep(trials, trials.value(stage) >= level.threshold, level.name)
        return trials

    def _through(self, stage: Stage, level: Level, trials: Trials) -> Trials:
        for _ in range(level.passes):
            answers = self.policy(stage, level, trials, draw(self.scene, level.gaze, trials.gaze))
            trials = trials.after(stage, level, answers, self.rng)
        return trials

    def _best(self, stage: Stage, trials: Trials, count: int, repeat: bool) -> Trials:
        """The most promising, spread over the scene so that one easy object does not take them all."""
        if len(trials) == count or (len(trials) < count and not repeat):
            return trials
        promise = expit(trials.log_odds).prod(axis=1) * trials.most_value
        hands = (trials.gaze if stage == Stage.GRASP else trials.pick)[:, :3, 3]
        near = cdist(hands, hands) < _NEIGHBOURHOOD
        promise *= _CROWDING ** np.sum(near & (promise > promise[:, None]), axis=1)
        return trials[np.resize(np.argsort(-promise, kind="stable"), count)]

    def _at_supports(self, trials: Trials, allowed: Array) -> Trials:
        """Each several times over, at a point of some support."""
        trials = self._best(Stage.SPOT, trials, self._share(self.schedule.spot[0]), repeat=True)
        places, odds = self._supports(trials, allowed)
        supported = odds.sum(axis=1) > 0
        trials, odds = self.keep(trials, supported, "no support"), odds[supported].cumsum(axis=1)
        if not len(trials):
            return trials
        origins = places[np.argmax(odds > self.rng.random((len(odds), 1)) * odds[:, -1:], axis=1)]
        return trials.looking_at(self._turned_at(origins))

    def _supports(self, trials: Trials, allowed: Array) -> tuple[Points, Array]:
        """Points to start from, and each trial's odds of starting at each."""
        if self.goal.support == "table":
            cells = allowed & (self.scene.room > trials.size("radius").min())
            spare = self.scene.room[cells] - trials.size("radius")[:, None]
            return self.scene.cell_centres[cells], np.clip(spare, 0, _AMPLE_ROOM) ** 2
        tops = self.scene.tops
        low, high = self.goal.support_height
        tops = tops[allowed[self.scene.cells_under(tops)] & (tops[:, 2] >= low) & (tops[:, 2] <= high)]
        from_pick = np.linalg.norm(tops[:, :2] - trials.pick[:, None, :2, 3], axis=2)
        return tops, (from_pick > 2 * CELL).astype(float)

    def _turned_at(self, origins: Points) -> Array:
        return rigid(position=origins) @ turn_about_z(self.rng.uniform(0, 2 * np.pi, len(origins)))

    def _share(self, level: Level) -> int:
        return ceil(level.share * self.trials * (1.0 if level is self.schedule.grasp[0] else self.breadth))


def _as_picks(trials: Trials) -> Trials:
    """Closing may lift an object a little, but must not press it into the table."""
    rise = rigid(position=np.outer(np.abs(trials.gaze[:, 2, 0]), (0, 0, _RISE)))
    return trials.looking_at(rise @ trials.gaze).concluding(Stage.GRASP)
