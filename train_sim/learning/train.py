"""A run from start to end: rounds of its learner, then practice, which fits the last value to physics."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from tqdm import tqdm

from appliance.errors import InputError, describe
from train_sim.environment.choose import environment_for
from train_sim.learning.behaviour_cloning import BehaviourCloning
from train_sim.learning.budget import Budget
from train_sim.learning.curves import save_curves
from train_sim.learning.dagger import Dagger
from train_sim.learning.inheritance import weights_from
from train_sim.learning.learner import Learner, Polish
from train_sim.learning.monte_carlo import MonteCarlo
from train_sim.learning.practice import practise
from train_sim.learning.reinforce import Reinforce
from train_sim.learning.run import CHECKPOINT, Run
from train_sim.learning.student import Student, students_for
from train_sim.learning.team import Team
from train_sim.preview import examine

LEARNERS: dict[str, type[Learner]] = {
    "monte-carlo": MonteCarlo,
    "behaviour-cloning": BehaviourCloning,
    "dagger": Dagger,
    "reinforce": Reinforce,
}
_PRACTICE_FROM = 0.9  # of the run
_SCENES_A_PRACTICE = 16
_SAVE_EVERY = 60.0
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def train(
    fresh: Run, folder: Path, budget: Budget, start_from: str | None = None, polish: Polish | None = None
) -> Run:
    """Goes on from the folder's checkpoint if there is one. Only the team's leader reads or writes files."""
    levels = [level.name for level in fresh.task.schedule.levels]
    if polish and (unknown := set(polish.levels) - set(levels)):
        raise InputError(f"no level is called {min(unknown)!r}: choose from {', '.join(levels)}")
    with Team(levels) as team:
        run = team.leaders(lambda: _open(fresh, folder, start_from))
        saved_rounds, saved_at = len(run.curves), run.seconds
        with tqdm(desc=run.task.name, total=1.0, bar_format=_BAR, disable=not team.leads) as bar:
            for progress, is_last in _rounds(run, budget, team, polish):
                row = run.curves[-1]
                bar.set_postfix(
                    {name[8:]: f"{row[name]:.2f}" for name in row if name.startswith("success/")}, False
                )
                bar.update(progress - bar.n)
                if team.leads and (is_last or run.seconds >= saved_at + _SAVE_EVERY):
                    run.save(folder)
                    save_curves(run.curves, saved_rounds, folder)
                    saved_rounds, saved_at = len(run.curves), run.seconds
    return run


def _rounds(run: Run, budget: Budget, team: Team, polish: Polish | None) -> Iterator[tuple[float, bool]]:
    """Brings the run up to date after each, and yields how far it has come and whether that is the end."""
    environment = environment_for(run.task, run.preset)
    students = students_for(run.task.schedule, run.seed, team)
    for name, state in run.students.items():
        students[name].load_state_dict(state)
    learning = 1.0 if run.preset else _PRACTICE_FROM  # the paper's scenes have no physics
    learner, started = None, time.monotonic() - run.seconds
    slot = team.leaders(lambda: budget.next_slot(run))
    while slot:
        progress, resumed = slot[0], slot[1] or learner is None
        if learner is None or resumed:
            learner = LEARNERS[run.learner](environment, students, team, polish)
        rng = np.random.default_rng([run.seed, len(run.curves), team.rank])
        if progress < learning:
            row = learner.round(progress / learning, rng)
            run.features, run.successes = [], []  # they were another network's
        else:
            row = _practice_round(run, students, team, rng)
        run.seconds = time.monotonic() - started
        run.timetable.append((progress, resumed))
        run.curves.append(row | {"minutes": run.seconds / 60})
        run.students = {name: student.state_dict() for name, student in students.items()}
        slot = team.leaders(lambda: budget.next_slot(run))
        yield (slot[0], False) if slot else (1.0, True)


def _practice_round(run: Run, students: dict[str, Student], team: Team, rng: Generator) -> dict[str, float]:
    scenes = team.pooled(
        team.map(lambda rng: practise(run.task, students, rng), rng.spawn(_SCENES_A_PRACTICE))
    )
    run.features += [torch.from_numpy(experience.features) for scene in scenes for experience in scene]
    run.successes += [experience.success for scene in scenes for experience in scene]
    favourites = [scene[0].success for scene in scenes if scene]
    return {"success/in physics": float(np.mean(favourites))} if favourites else {}


def _open(fresh: Run, folder: Path, start_from: str | None) -> Run:
    if (folder / CHECKPOINT).exists():
        run = Run.load(folder)
        if run.recipe != fresh.recipe:
            raise InputError(
                f"{folder} holds a run with another task or seed, learner or preset: choose another folder"
            )
        run.command = fresh.command
        return run
    if start_from:
        fresh.inherit(weights_from(start_from))
    if not fresh.preset:
        examine(fresh.task, np.random.default_rng(fresh.seed))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: {describe(error)}") from error
    return fresh
