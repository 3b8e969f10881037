"""Attempts as the outcome model learns from them: the simulated expert's, and those that a cell has seen."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from appliance.deliberation import with_spots
from appliance.errand import Errand
from appliance.geometry import Array, Transform, invert, transform_points
from appliance.hse3s.foresight import END_UNIT, circumstances, slid, stance
from appliance.hse3s.schedule import Model
from appliance.hse3s.trials import Trials
from appliance.perception.scene import Scene
from appliance.placing import can_lift, opening_of
from appliance.planner import Planner
from train_sim.attempt import attempt
from train_sim.expert.lesson import study
from train_sim.expert.teacher import Teacher
from train_sim.learning.replay import Batch
from train_sim.scenes import dump
from train_sim.tasks import Task
from train_sim.variety import glimpse

_FAVOURITES, _OTHERS = 2, 3  # attempts a scene
_CURIOSITY = 0.15  # the odds of an attempt that the expert thinks nothing of


def row(
    scene: Scene, trial: Trials, motion: Transform, placed: bool, dropped: bool, end: Array | None
) -> Batch:
    """In the table's frame, `motion` takes the hand from pick to place, and the object lands at `end`."""
    frame = motion @ stance(trial.held, trial.pick)[0]
    off = (np.nan,) * 2 if end is None or dropped else transform_points(invert(frame), end[None])[0, :2]
    labels = np.array([(placed, np.nan if placed else dropped, *np.divide(off, END_UNIT))], np.float32)
    return Batch(*circumstances(scene, Model().gaze, trial), labels)


def experts_attempts(task: Task, planner: Planner, rng: Generator) -> list[Batch]:
    """In a standard scene: the expert's favourites among the search's candidates, and a few of the others."""
    things = dump(task, rng)
    scene = planner.scene_of(glimpse(things, rng))
    checks = replace(planner.checks(scene), arm=None)
    search = replace(planner.search(checks, planner.schedule, int(rng.integers(2**31))), breadth=0.5)
    trials = search.grasps(scene.starts)
    trials = checks.possible(search.held_objects(trials[checks.can_pick(trials)]))
    if len(trials) and task.goal.support != "none":
        trials = with_spots(search, Errand(scene, task.goal, None, None), trials)
    if not (trials := search.judged(trials)):
        return []
    trials = trials.distinct() + search.valued(checks.possible(search.realigned(slid(trials))))
    values = Teacher(task, study(task, things, rng), scene.world_from_table).outcome_value(trials)
    luck = rng.exponential(size=len(trials)) / (values + _CURIOSITY)
    luck[np.argsort(-values)[:_FAVOURITES]] = 0
    rows = []
    for index in np.argsort(luck)[: _FAVOURITES + _OTHERS]:
        trial = trials[index : index + 1]
        if not len(places := checks.places(trial)) or not can_lift(task.hand, scene, trial):
            continue
        pick, place = scene.world_from_table @ trial.pick[0], places[rng.integers(len(places))]
        result = attempt(task, things, pick, float(opening_of(task.hand, trial)[0]), place, rng)
        table_from_base, end = invert(scene.world_from_table), None
        if result.moved is not None and task.goal.support != "none":
            end = transform_points(table_from_base, result.after[result.moved].centre[None])[0]
        fates = result.outcome == "success", result.outcome == "dropped"
        rows.append(row(scene, trial, table_from_base @ place @ invert(trial.pick[0]), *fates, end))
    return rows
