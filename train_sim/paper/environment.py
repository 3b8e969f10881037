"""The authors' grasping as an environment, with an expert who scores by their own test."""

import numpy as np
from numpy.random import Generator

from appliance.geometry import Array, Points, Transform, invert, transform_points
from appliance.hse3s.actions import Choice, Nudge, Shift, Slide
from appliance.hse3s.schedule import SIZE_UNIT, Level
from appliance.hse3s.trials import Stage, Trials
from appliance.perception.scene import Scene
from appliance.perception.voxels import tile
from appliance.settings import Box
from train_sim.environment.episode import Environment, Episode
from train_sim.expert.grasps import Grasps
from train_sim.expert.soft_labels import pull
from train_sim.paper.grasps import good_grasps
from train_sim.paper.judge import Judge
from train_sim.paper.rules import GRASP_ONLY, GraspRules
from train_sim.paper.scenes import scan, scatter
from train_sim.paper.votes import shares_of, votes_on_slide, votes_towards
from train_sim.shapes.shape import Thing
from train_sim.tasks import Task

CANDIDATES = Box(min=(-0.18, -0.18, 0.002), max=(0.18, 0.18, 0.18))  # the points that a trial may start at
_USEFUL_SLIDE = 0.026


class Scan(Episode):
    """With the authors' images the table stays in the cloud, and every trial starts at the origin."""

    def __init__(
        self, task: Task, things: list[Thing], rng: Generator, rules: GraspRules = GRASP_ONLY
    ) -> None:
        cloud, self._authors = scan(things), task.schedule.grasp[0].gaze.style == "paper"
        self._candidates = cloud[CANDIDATES.contains(cloud)]
        scene = scene_of(cloud if self._authors else cloud[cloud[:, 2] > CANDIDATES.min[2]])
        super().__init__(task, scene, 0 * self._candidates[:1] if self._authors else self._candidates)
        self.judge, self._seed = Judge(task.hand, things, rules), rng.integers(1 << 63)
        self._grasps: Grasps | None = None

    @property
    def grasps(self) -> Grasps:
        """Listed only for a learner that asks the expert."""
        if self._grasps is None:
            self._grasps = good_grasps(self.judge, np.random.default_rng(self._seed))
        return self._grasps

    @property
    def solvable(self) -> bool:
        return len(self.grasps) > 0

    def reward(self, effect: Stage, trials: Trials) -> Array:
        return self.judge.reward(trials.gaze)

    def allowed(self, level: Level, trials: Trials) -> Array | bool:
        """The authors' first level chooses a point of the cloud: here, a cell of a grid that holds one."""
        grid = level.action
        if not (self._authors and level.name == self.task.schedule.grasp[0].name and isinstance(grid, Shift)):
            return True
        return cells_holding(self._candidates, grid, trials.gaze)

    def label(self, stage: Stage, level: Level, trials: Trials, moved: Trials) -> Array:
        action, measures, wanted = level.action, [], np.zeros((len(trials), 0))
        if isinstance(action, Choice):
            tally, value = self._votes(level, action, trials, moved)
            wanted = shares_of(tally)
        else:
            value = self.judge.quality(moved.gaze)
        if isinstance(action, Nudge):
            motion, widths = pull(trials.gaze, self.grasps)
            wanted = np.where(np.isfinite(widths)[:, None], action.offsets(motion), np.nan)
            measures = [widths / SIZE_UNIT for _ in level.measures]
        return np.column_stack([value, *measures, wanted]).astype(np.float32)

    def _votes(self, level: Level, action: Choice, trials: Trials, moved: Trials) -> tuple[Array, Array]:
        if isinstance(action, Slide):
            tally = votes_on_slide(action, trials.gaze, self.judge.quality, _USEFUL_SLIDE)
            return tally, self.judge.quality(moved.gaze)
        tally, value = votes_towards(self.grasps, level, self.task.schedule, trials.gaze)
        return tally * self.allowed(level, trials), value


def scene_of(cloud: Points) -> Scene:
    tiles = tile(cloud)
    return Scene(np.eye(4), CANDIDATES, tiles, tiles, np.zeros((1, 1), bool), table_found=True)


def cells_holding(points: Points, grid: Shift, table_from_gaze: Transform) -> Array:
    """By gaze and by node. With no point at all, any will do."""
    points = transform_points(invert(table_from_gaze), points[:: len(points) // 500 + 1])
    cells = np.clip(points / grid.step + grid.nodes / 2, 0, grid.nodes - 1).astype(int)
    holding = np.full((len(table_from_gaze), grid.outputs), not cells.size)
    np.put_along_axis(holding, cells @ (grid.nodes**2, grid.nodes, 1), True, axis=1)
    return holding


class PaperScenes(Environment[Scan]):
    """Their camera never varies, so a lesson is an episode."""

    def lesson(self, rng: Generator) -> Scan:
        count = int(rng.integers(*self.task.objects.count, endpoint=True))
        return Scan(self.task, scatter(self.task.objects.kinds[0], count, rng), rng)

    def episode(self, lesson: Scan, rng: Generator) -> Episode:
        return lesson
