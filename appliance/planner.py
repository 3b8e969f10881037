"""A decision: from points to a pick and a place that the arm can carry out, or the reason why not."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np

from appliance.clearance import touches_approaching
from appliance.config import CellConfig, SearchSettings
from appliance.deliberation import Deliberation
from appliance.errand import Errand
from appliance.errors import InputError
from appliance.feasibility import Feasibility
from appliance.focus import Focus
from appliance.geometry import Array, Points, Transform, from_pose
from appliance.hse3s import TRIALS
from appliance.hse3s.bundle import Bundle, bundle_for
from appliance.hse3s.foresight import Foresight
from appliance.hse3s.goal import Site
from appliance.hse3s.schedule import Level, Schedule
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Stage, Trials
from appliance.inference.choose import open_backend
from appliance.inference.settings import InferenceSettings
from appliance.load import Load
from appliance.motion.router import Router
from appliance.motion.settings import RobotSettings
from appliance.opinions.choose import second_opinions
from appliance.perception.rehearsal import rehearsal_cloud
from appliance.perception.scene import Scene, scene_in_base, scene_in_view
from appliance.perception.table import WORKSPACE
from appliance.plan import Decision
from appliance.reach import Reach
from appliance.settings import Box
from appliance.stopwatch import Stopwatch
from appliance.zones import Zone

SEARCHES = 5  # at most, each with new trials
NARROW_THEN_BROAD = 2  # the fewest that take every step


class Planner:
    """With a robot, points are in its base frame. Without one, they are in the camera's.

    `threshold` replaces the bundle's least value for an attempt. `drop_pose` is for tasks without a support,
    and `site` replaces the place of the bundle's fixture. `shapes` says whose objects have mouths or necks.
    """

    def __init__(
        self,
        bundle: Bundle,
        robot: RobotSettings | None,
        workspace: Box = WORKSPACE,
        trials: int = TRIALS,
        threshold: float | None = None,
        drop_pose: Transform | None = None,
        *,
        site: Site | None = None,
        inference: InferenceSettings | None = None,
        shapes: SearchSettings | None = None,
    ) -> None:
        self.manifest = bundle.manifest
        self.robot, self.workspace, self.trials, self.drop_pose = robot, workspace, trials, drop_pose
        self.goal, self.schedule = (
            self.manifest.goal.at(site),
            self.manifest.schedule.attempting_from(threshold),
        )
        if self.goal.seat and not robot:
            raise InputError(
                f"the task {self.manifest.task} has a fixture, so its points must be in the base frame"
            )
        if self.goal.seat and not workspace.over(np.array([(*self.goal.seat.position, 0.0)]))[0]:
            raise InputError(f"the fixture of the task {self.manifest.task} is outside the workspace")
        self._second_opinions = second_opinions(self.manifest, shapes or SearchSettings(), robot)
        self._backend = open_backend(bundle, inference or InferenceSettings())

    def attempting_from(self, threshold: float | None) -> "Planner":
        """The same but for the threshold. They share their networks."""
        other = copy(self)
        other.schedule = self.schedule.attempting_from(threshold)
        return other

    @property
    def backend(self) -> str:
        return self._backend.name

    @property
    def backend_reason(self) -> str:
        return self._backend.reason

    def warm_up(self) -> None:
        """Compiles the kernels, or loads them, so that the first decision is as quick as the rest."""
        cloud = rehearsal_cloud(self.workspace, in_base=self.robot is not None)
        scene = self.decide(cloud, searches=NARROW_THEN_BROAD).scene
        # The networks may think nothing of that cloud, so the checks that follow them are rehearsed apart.
        hand, (x, y, _) = self.manifest.hand, self.workspace.centre
        pick, place = from_pose(
            [(x, y + side, self.workspace.min[2] + 0.1, np.pi, 0, 0) for side in (-0.15, 0.15)]
        )
        touches_approaching(hand.boxes(hand.stroke), pick[None], scene.fine.points)
        for check in self._second_opinions:
            check(self.search(self.checks(scene), self.schedule, 0), Trials.starting_at(pick[None])[:0])
        if self.robot:
            router, load = Router(self.robot, hand, scene, self.workspace), Load(np.eye(4), 0.02, 0.05)
            router.can_grasp(pick[None])
            router.route(self.robot.home, pick, hand.stroke, place[None], load)

    def decide(
        self,
        seen: Points | Scene,
        *,
        joints: Array | None = None,
        pick_region: Box | None = None,
        place_region: Box | None = None,
        seed: int = 0,
        may_turn_over: bool = False,
        failed_picks: Sequence[Transform] = (),
        spared: Sequence[Zone] = (),
        focus: Focus | None = None,
        searches: int = SEARCHES,
    ) -> Decision:
        """The route starts at `joints`, by default home. The same points and seed give the same decision.

        With `may_turn_over`, the last resort is a plan that only lays an object on its side.
        No pick is like one of the `failed_picks`, or of anything that is `spared`, or that the `focus` bars.
        """
        watch = Stopwatch()
        with watch("scene"):
            scene = seen if isinstance(seen, Scene) else self.scene_of(seen)
        with watch("reach"):
            checks = replace(self.checks(scene, joints), failed_picks=failed_picks, watch=watch)
        errand = Errand(scene, self.goal, pick_region, place_region, spared, focus)
        return checks.decision(self.deliberation(errand, checks, seed, may_turn_over).conclude(searches))

    def deliberation(
        self, errand: Errand, checks: Feasibility, seed: int, may_turn_over: bool = False
    ) -> Deliberation:
        foresight = Foresight(self.schedule.model, self._run) if self.schedule.model else None
        search = self.search(checks, self.schedule, seed)
        search.policy = errand.steering(search.policy)
        return Deliberation(search, errand, checks, foresight, may_turn_over, self._second_opinions)

    def scene_of(self, points: Points) -> Scene:
        return scene_in_base(points, self.workspace) if self.robot else scene_in_view(points)

    def checks(self, scene: Scene, joints: Array | None = None) -> Feasibility:
        hand, arm = self.manifest.hand, None
        if self.robot:
            start = np.array(self.robot.home if joints is None else joints)
            arm = Reach(self.robot, hand, scene, Router(self.robot, hand, scene, self.workspace), start)
        return Feasibility(scene, self.goal, hand, arm, self._drop(scene), self.schedule.levels)

    def search(self, checks: Feasibility, schedule: Schedule, seed: int) -> Search:
        policy = checks.arm.steering(self._answer) if checks.arm else self._answer
        rng = np.random.default_rng(seed)
        return Search(policy, schedule, self.goal, checks.scene, self.trials, rng, dropped=checks.dropped)

    def _answer(self, stage: Stage, level: Level, trials: Trials, maps: Array) -> Array:
        return self._run(level.name, maps, trials.state(stage))

    def _run(self, network: str, maps: Array, state: Array) -> Array:
        answers = self._backend.run(network, maps, state)
        if not np.isfinite(answers).all():
            raise FloatingPointError(f"the network of level {network} answered NaN or infinity")
        return answers

    def _drop(self, scene: Scene) -> Transform:
        """Without a drop pose, which the service insists on: pointing down, beside the workspace."""
        if self.drop_pose is not None:
            return self.drop_pose
        beside = (scene.workspace.centre[0], scene.workspace.max[1] + 0.15, 0.3)
        return scene.world_from_table @ from_pose((*beside, np.pi, 0.0, 0.0))


def planner_for(
    task: str,
    cell: CellConfig,
    bundle: Bundle | Path | None = None,
    trials: int | None = None,
    with_arm: bool = True,
) -> Planner:
    """As the cell is configured, but for what is given here."""
    chosen = (
        bundle if isinstance(bundle, Bundle) else bundle_for(task, bundle or cell.search.bundles.get(task))
    )
    chosen.check_hand(cell.hand, "the cell's")
    return Planner(
        chosen,
        cell.robot if with_arm else None,
        cell.workspace,
        trials or cell.search.trials,
        cell.search.threshold,
        from_pose(cell.drop_pose) if cell.drop_pose and with_arm else None,
        site=cell.fixtures.get(task),
        inference=cell.inference,
        shapes=cell.search,
    )
