"""The authors' pick and place: six levels for the grasp, and if that earns anything, six for the place."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from appliance.geometry import Array, Points, Transform, invert, rigid, turn_about_z
from appliance.hse3s.actions import Choice, Shift, Slide
from appliance.hse3s.gaze import draw
from appliance.hse3s.schedule import Level
from appliance.hse3s.search import Policy
from appliance.hse3s.trials import Stage, Trials
from appliance.perception.scene import Scene
from train_sim.environment.episode import Environment, Episode
from train_sim.paper.environment import CANDIDATES, Scan, cells_holding, scene_of
from train_sim.paper.place_judge import PlaceJudge
from train_sim.paper.places import Places
from train_sim.paper.rules import PICK_AND_PLACE
from train_sim.paper.scenes import scan, scatter
from train_sim.paper.votes import shares_of, votes_on_slide, votes_towards
from train_sim.shapes.shape import Thing
from train_sim.tasks import Task

_DOWN = rigid(np.diag([1.0, -1.0, -1.0]))


@dataclass(frozen=True)
class _Rescan:
    """Once one object has been taken away."""

    scene: Scene
    candidates: Points
    judge: PlaceJudge


class PickAndPlace(Scan):
    """A place level sees the scene without the grasped object, and the cloud that was around the hand."""

    def __init__(self, task: Task, things: list[Thing], rng: Generator) -> None:
        self._rules, self.things = PICK_AND_PLACE[task.objects.kinds[0]], things
        super().__init__(task, things, rng, self._rules.grasp)
        self._without, self._places = cache(self._rescan), cache(self._list_places)

    def try_out(self, policy: Policy, count: int, rng: Generator) -> Trials:
        """Best first. A trial whose grasp earns nothing ends there."""
        schedule = self.task.schedule
        trials = Trials.starting_at(turn_about_z(rng.uniform(0, 2 * np.pi, count)) @ _DOWN)
        for level in schedule.grasp:
            maps = draw(self.scene, level.gaze, trials.gaze)
            trials = trials.after(Stage.GRASP, level, policy(Stage.GRASP, level, trials, maps), rng)
        if not len(trials := trials[self.judge.reward(trials.gaze) > 0].concluding(Stage.GRASP)):
            return trials

        trials = trials.looking_at(trials.trail[:, 0, 0])
        gaze = schedule.outcome.gaze.model_copy(update={"sides": self._rules.in_hand})
        points = self.scene.fine.points
        in_hand = draw(scene_of(points[points[:, 2] > CANDIDATES.min[2]]), gaze, trials.pick)
        for level in (*schedule.spot, schedule.outcome):
            stage, maps = Stage.OUTCOME if level is schedule.outcome else Stage.SPOT, np.empty_like(in_hand)
            for rescan, rows in self._by_object(trials):
                maps[rows] = draw(rescan.scene, level.gaze, trials.gaze[rows])
            maps[:, 1::2] = in_hand[:, ::2]  # the authors' images leave these channels free
            trials = trials.after(stage, level, policy(stage, level, trials, maps), rng)
        return trials[np.argsort(-trials.log_odds[:, Stage.OUTCOME], kind="stable")]

    def reward(self, effect: Stage, trials: Trials) -> Array:
        if effect == Stage.GRASP:
            return self.judge.reward(trials.pick)
        rewards, objects = np.zeros(len(trials)), trials.gaze @ self._held(trials.pick)
        for rescan, rows in self._by_object(trials):
            rewards[rows] = rescan.judge.reward(trials.gaze[rows], objects[rows])
        return rewards

    def allowed(self, level: Level, trials: Trials) -> Array | bool:
        if level.name != self.task.schedule.spot[0].name:
            return super().allowed(level, trials)
        assert isinstance(level.action, Shift)
        allowed = np.zeros((len(trials), level.action.outputs), bool)
        for rescan, rows in self._by_object(trials):
            allowed[rows] = cells_holding(rescan.candidates, level.action, trials.gaze[rows])
        return allowed

    def label(self, stage: Stage, level: Level, trials: Trials, moved: Trials) -> Array:
        if stage == Stage.GRASP:
            return super().label(stage, level, trials, moved)
        action, rng, rows = level.action, np.random.default_rng(self._seed), []
        assert isinstance(action, Choice)
        for pick, gaze, end in zip(trials.pick, trials.gaze[:, None], moved.gaze[:, None], strict=True):
            places = self._places(pick.tobytes())
            if isinstance(action, Slide):
                rows.append((votes_on_slide(action, gaze, places.quality, action.within), places.value(end)))
            else:
                wanted = (
                    places.within(action, gaze[0], rng)
                    if isinstance(action, Shift)
                    else places.turned(gaze[0])
                )
                rows.append(votes_towards(wanted, level, self.task.schedule, gaze, fingers_alike=False))
        tally, value = map(np.concatenate, zip(*rows, strict=True))
        return np.column_stack([value, shares_of(tally * self.allowed(level, trials))]).astype(np.float32)

    def _held(self, picks: Transform) -> Transform:
        """tcp_from_object."""
        things = [self.judge.things[index] for index in self.judge.nearest(picks)]
        held = invert(picks) @ np.reshape([thing.pose for thing in things], (-1, 4, 4))
        if self._rules.centred:
            held[:, 0, 3] = [
                -pose[0, :3] @ thing.shape.centre for pose, thing in zip(held, things, strict=True)
            ]
        return held

    def _by_object(self, trials: Trials) -> list[tuple[_Rescan, Array]]:
        nearest = self.judge.nearest(trials.pick)
        return [(self._without(index), nearest == index) for index in np.unique(nearest)]

    def _rescan(self, index: int) -> _Rescan:
        taken = self.judge.things[index]
        others = [thing for thing in self.things if thing is not taken]
        cloud = scan(others)
        # With no support, the first level chooses among the table's points.
        points = cloud if self._rules.support else cloud[cloud[:, 2] < CANDIDATES.min[2]] + (0, 0, 0.003)
        judge = PlaceJudge(self.task.hand, self._rules, taken.shape, others)
        return _Rescan(scene_of(cloud), points[CANDIDATES.contains(points)], judge)

    def _list_places(self, pick: bytes) -> Places:
        picks = np.frombuffer(pick).reshape(1, 4, 4)
        return Places(self._without(self.judge.nearest(picks)[0]).judge, self._held(picks)[0])


class PickAndPlaceScenes(Environment[PickAndPlace]):
    def lesson(self, rng: Generator) -> PickAndPlace:
        objects, supports = self.task.objects, self.task.supports
        count = int(rng.integers(*objects.count, endpoint=True))
        things = scatter(objects.kinds[0], count, rng, may_invert=supports is None)
        if supports:
            things = scatter(supports.kinds[0], supports.count[0], rng, among=things)
        return PickAndPlace(self.task, things, rng)

    def episode(self, lesson: PickAndPlace, rng: Generator) -> Episode:
        return lesson
