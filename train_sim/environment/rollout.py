"""The appliance's own search, as training runs it: without an arm, and with little pruning."""

from collections.abc import Callable

from numpy.random import Generator

from appliance.hse3s.schedule import Level, Schedule
from appliance.hse3s.search import Policy, Search
from appliance.hse3s.trials import Trials
from appliance.perception.scene import Scene
from appliance.placing import PLACE_INSET, can_pick
from train_sim.tasks import Task


def roll_out(task: Task, scene: Scene, policy: Policy, count: int, rng: Generator) -> Trials:
    """The trials that came through, best first."""
    search = Search(policy, _widened(task.schedule), task.goal, scene, count, rng)
    trials = search.grasps(scene.starts)
    trials = search.held_objects(trials[can_pick(task.hand, scene, trials)])
    return search.judged(search.spots(trials, scene.cells_in(None, PLACE_INSET)))


def unpruned(schedule: Schedule) -> Schedule:
    return _changed(schedule, lambda level: {"share": 1.0, "threshold": 0.0})


def _widened(schedule: Schedule) -> Schedule:
    """So that late levels get as much to learn from as early ones, and meet poor trials too."""
    return _changed(
        schedule, lambda level: {"share": max(level.share, 0.7), "threshold": min(level.threshold, 0.02)}
    )


def _changed(schedule: Schedule, changes: Callable[[Level], dict[str, float]]) -> Schedule:
    def change(level: Level) -> Level:
        return level.model_copy(update=changes(level))

    return Schedule(
        grasp=tuple(map(change, schedule.grasp)),
        held=tuple(map(change, schedule.held)),
        spot=tuple(map(change, schedule.spot)),
        outcome=change(schedule.outcome),
    )
