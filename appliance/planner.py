"""A decision: from points to a pick and a place that the arm can carry out, or the reason why not."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np

from appliance.clearance import opening_for
from appliance.geometry import Array, Points, Transform, angle_between, invert, transform_points
from appliance.hse3s.bundle import Bundle
from appliance.hse3s.schedule import Level
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Stage, Trials
from appliance.inference.backend import verified
from appliance.inference.onnx_cpu import OnnxCpu
from appliance.motion.router import Router
from appliance.motion.settings import RobotSettings
from appliance.perception.rehearsal import rehearsal_cloud
from appliance.perception.scene import THINNEST_OBJECT, Scene, scene_in_base, scene_in_view
from appliance.perception.table import WORKSPACE
from appliance.placing import can_lift, can_pick, clear_places, load_of
from appliance.plan import Decision, Plan, Reason
from appliance.settings import Box

TRIALS = 100
MOST_TRIALS = 2000
_STANDING = np.cos(np.radians(15))
_LEAST_OBJECT = 6  # cells that the smallest object covers
_LEAST_SEEN = 0.5  # of the cells, to call a table empty


class Planner:
    """With a robot, points are in its base frame. Without one, they are in the camera's.

    `threshold` replaces the bundle's least value for an attempt. `drop_pose` is for tasks without a support.
    """

    def __init__(
        self,
        bundle: Bundle,
        robot: RobotSettings | None,
        workspace: Box = WORKSPACE,
        trials: int = TRIALS,
        threshold: float | None = None,
        drop_pose: Transform | None = None,
    ) -> None:
        self.manifest = bundle.manifest
        self.robot, self.workspace, self.trials, self.drop_pose = robot, workspace, trials, drop_pose
        self.schedule = bundle.manifest.schedule
        if threshold is not None:
            outcome = self.schedule.outcome.model_copy(update={"threshold": threshold})
            self.schedule = self.schedule.model_copy(update={"outcome": outcome})
        self._backend = verified(OnnxCpu(bundle), bundle)

    @property
    def backend(self) -> str:
        return self._backend.name

    def warm_up(self) -> None:
        """Compiles the kernels, or loads them, so that the first decision is as quick as the rest."""
        self.decide(rehearsal_cloud(self.workspace, in_base=self.robot is not None))

    def decide(
        self,
        points: Points,
        *,
        joints: Array | None = None,
        pick_region: Box | None = None,
        place_region: Box | None = None,
        seed: int = 0,
    ) -> Decision:
        """The route starts at `joints`, by default home. The same points and seed give the same decision."""
        watch = _Stopwatch()
        with watch("scene"):
            scene = scene_in_base(points, self.workspace) if self.robot else scene_in_view(points)
        search = Search(
            self._answer, self.schedule, self.manifest.goal, scene, self.trials, np.random.default_rng(seed)
        )
        found = _Deliberation(self, search, joints, pick_region, place_region, watch).conclude()
        plan, reason = (found, None) if isinstance(found, Plan) else (None, found)
        return Decision(scene, plan, reason, dict(+search.dropped), watch.read())

    def _answer(self, stage: Stage, level: Level, trials: Trials, maps: Array) -> Array:
        answers = self._backend.run(level.name, maps, trials.state(stage))
        if not np.isfinite(answers).all():
            raise FloatingPointError(f"the network of level {level.name} answered NaN or infinity")
        return answers


@dataclass
class _Stopwatch:
    started: float = field(default_factory=perf_counter)
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[stage] = self.seconds.get(stage, 0.0) + perf_counter() - start

    def read(self) -> dict[str, float]:
        seconds = self.seconds | {"total": perf_counter() - self.started}
        return {stage: round(1000 * time, 2) for stage, time in seconds.items()}


class _Deliberation:
    """One decision under way. Each step ends it with a reason once no trial is left."""

    def __init__(
        self,
        planner: Planner,
        search: Search,
        joints: Array | None,
        pick_region: Box | None,
        place_region: Box | None,
        watch: _Stopwatch,
    ) -> None:
        self.planner, self.search, self.watch = planner, search, watch
        self.scene: Scene = search.scene
        self.hand = planner.manifest.hand
        self.pick_region, self.place_region = pick_region, place_region
        self.router: Router | None = None
        if planner.robot:
            self.joints = np.array(planner.robot.home) if joints is None else joints
            with watch("reach"):
                self.router = Router(planner.robot, self.hand, self.scene, planner.workspace)

    def conclude(self) -> Plan | Reason:
        search, watch = self.search, self.watch
        starts = self._starts()
        if isinstance(starts, Reason):
            return starts
        with watch("grasp"):
            trials = search.grasps(starts)
            trials = search.keep(trials, self._within(self.pick_region, trials.pick[:, :3, 3]), "pick region")
        with watch("clearance"):
            trials = search.keep(trials, can_pick(self.hand, self.scene, trials), "hand at the pick")
        if not len(trials):
            return Reason.NO_GOOD_GRASP
        if self.router:
            with watch("reach"):
                reachable = self.router.can_grasp(self.scene.world_from_table @ trials.pick)
            if not len(trials := search.keep(trials, reachable, "arm at the pick")):
                return Reason.OUT_OF_REACH
        with watch("held"):
            if not len(trials := search.held_objects(trials)):
                return Reason.NO_GOOD_GRASP
        if not len(trials := search.keep(trials, ~self._already_placed(trials), "already placed")):
            return Reason.ALREADY_PLACED
        with watch("spot"):
            if not len(trials := self._with_spots(trials)):
                return Reason.NOWHERE_TO_PLACE
        with watch("outcome"):
            trials = search.judged(trials)
        if self.planner.manifest.goal.fallen_first:
            trials = trials[np.argsort(trials.held[:, 2, 2] > _STANDING, kind="stable")]
        return self._first_feasible(trials)

    def _starts(self) -> Points | Reason:
        scene = self.scene
        if not scene.table_found:
            return Reason.TOO_LITTLE_DEPTH
        tops = scene.tops[self._within(self.pick_region, scene.tops)]
        objects = tops[tops[:, 2] > THINNEST_OBJECT]
        if len(objects) < _LEAST_OBJECT:
            seen = (scene.bare | scene.covered)[self._cells_of(self.pick_region)]
            return Reason.EMPTY_TABLE if seen.size and seen.mean() >= _LEAST_SEEN else Reason.TOO_LITTLE_DEPTH
        starts = scene.starts[self._within(self.pick_region, scene.starts)]
        if self.place_region and self._within(self.place_region, objects).all() and not self._fallen_first:
            return Reason.ALREADY_PLACED
        return starts

    @property
    def _fallen_first(self) -> bool:
        return self.planner.manifest.goal.fallen_first

    def _already_placed(self, trials: Trials) -> Array:
        if self.place_region is None:
            return np.zeros(len(trials), bool)
        middle = trials.held[:, :3, 3] + trials.held[:, :3, 2] * trials.size("height")[:, None] / 2
        return self._within(self.place_region, middle) & (
            (trials.held[:, 2, 2] > _STANDING) | (not self._fallen_first)
        )

    def _with_spots(self, trials: Trials) -> Trials:
        allowed = self._cells_of(self.place_region)
        trials = self.search.spots(trials, allowed)
        if self.planner.manifest.goal.support == "none":
            return trials
        cells = self.scene.cells_under(trials.spot[:, :3, 3])
        fits = allowed[cells]
        if self.planner.manifest.goal.support == "table":
            fits &= self.scene.room[cells] >= trials.size("radius")
        return self.search.keep(trials, fits, "room at the spot")

    def _first_feasible(self, trials: Trials) -> Plan | Reason:
        """The reason is that of the trial which came furthest."""
        reason = Reason.NO_GOOD_GRASP
        for row in range(len(trials)):
            trial = trials[row : row + 1]
            with self.watch("clearance"):
                if not can_lift(self.hand, self.scene, trial):
                    self.search.dropped["hand lifting"] += 1
                    continue
                places = self._places(trial)
            if not len(places):
                self.search.dropped["hand at the place"] += 1
                reason = reason if reason is Reason.OUT_OF_REACH else Reason.NOWHERE_TO_PLACE
            elif plan := self._plan(trial, places):
                return plan
            else:
                self.search.dropped["route"] += 1
                reason = Reason.OUT_OF_REACH
        return reason

    def _places(self, trial: Trials) -> Transform:
        """In the world."""
        if self.planner.manifest.goal.support == "none":
            return np.array([self.planner.drop_pose])
        return self.scene.world_from_table @ clear_places(self.hand, self.scene, trial)

    def _plan(self, trial: Trials, places: Transform) -> Plan | None:
        pick, load, route = self.scene.world_from_table @ trial.pick[0], load_of(trial), None
        width = float(trial.size("width")[0])
        opening = round(float(opening_for(self.hand, width)), 4)
        if self.router:
            with self.watch("reach"):
                route = self.router.route(self.joints, pick, opening, places, load)
            if route is None:
                return None
            # The route may turn the hand over, and the load with it.
            tcp_from_object = invert(route.base_from_pick) @ pick @ load.tcp_from_object
            load = replace(load, tcp_from_object=tcp_from_object)
            pick, place = route.base_from_pick, route.base_from_place
        else:
            place = places[np.argmin(angle_between(places, pick))]
        pick_value, value = (round(float(trial.value(stage)[0]), 4) for stage in (Stage.GRASP, Stage.OUTCOME))
        glances = trial.glances(0, self.planner.schedule.levels)
        return Plan(pick, place, opening, width, load, pick_value, value, route, glances)

    def _within(self, region: Box | None, points: Points) -> Array:
        if region is None:
            return np.ones(len(points), bool)
        return region.contains(transform_points(self.scene.world_from_table, points))

    def _cells_of(self, region: Box | None) -> Array:
        """The cells of the table that lie under a region."""
        everywhere = np.ones_like(self.scene.bare)
        if region is None:
            return everywhere
        centres = transform_points(self.scene.world_from_table, self.scene.cell_centres(everywhere))
        centres[:, 2] = region.centre[2]
        return region.contains(centres).reshape(everywhere.shape)
