"""The appliance's own search, as training runs it: without an arm, and with little pruning."""

from numpy.random import Generator

from appliance.geometry import Points
from appliance.hse3s.schedule import Schedule
from appliance.hse3s.search import Policy, Search
from appliance.hse3s.trials import Trials
from appliance.perception.scene import Scene
from appliance.placing import PLACE_INSET, can_pick
from train_sim.tasks import Task


def roll_out(
    task: Task, scene: Scene, policy: Policy, count: int, rng: Generator, starts: Points | None = None
) -> Trials:
    """The trials that came through, best first."""
    search = Search(policy, _widened(task.schedule), task.goal, scene, count, rng)
    trials = search.grasps(scene.starts if starts is None else starts)
    trials = search.held_objects(trials[can_pick(task.hand, scene, trials)])
    return search.judged(search.spots(trials, scene.cells_in(None, PLACE_INSET)))


def _widened(schedule: Schedule) -> Schedule:
    """So that late levels get as much to learn from as early ones, and meet poor trials too."""
    return schedule.changed(
        lambda level: {"share": max(level.share, 0.7), "threshold": min(level.threshold, 0.02)}
    )
