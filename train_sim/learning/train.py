"""The recipe: imitate the expert on the policy's own searches, then fit the last value to physics."""

import time
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from tqdm import tqdm

from appliance.errors import InputError, describe
from appliance.kernels import CORES
from train_sim.learning.imitation import Imitation
from train_sim.learning.inheritance import weights_from
from train_sim.learning.network import networks_for
from train_sim.learning.practice import practise
from train_sim.learning.run import CHECKPOINT, Run
from train_sim.learning.student import Student
from train_sim.preview import examine

_IMITATION = 0.9  # of the time
_SCENES_A_PRACTICE = 8 * CORES
_SAVE_EVERY = 60.0
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def train(fresh: Run, folder: Path, minutes: float, start_from: str | None = None) -> Run:
    """Goes on from the folder's checkpoint if there is one, until `minutes` have been spent in all."""
    run, seconds = _open(fresh, folder, start_from), 60 * minutes
    torch.set_num_threads(1)  # these networks are too small to share among cores
    students, rng = _students(run), np.random.default_rng([run.seed, len(run.curves)])
    started, saved = time.monotonic() - run.seconds, run.seconds
    bar = tqdm(desc=run.task.name, total=seconds, initial=min(run.seconds, seconds), bar_format=_BAR)
    with ThreadPoolExecutor(CORES) as pool, bar:
        imitation = Imitation(run.task, students, pool, rng)
        while run.seconds < seconds:
            if run.seconds < _IMITATION * seconds:
                row = imitation.round(run.seconds / (_IMITATION * seconds))
                run.features, run.successes = [], []  # they were another network's
            else:
                row = _practice_round(run, students, pool, rng)
            run.seconds = time.monotonic() - started
            run.curves.append(row | {"minutes": run.seconds / 60})
            bar.set_postfix(
                {name[8:]: f"{row[name]:.2f}" for name in row if name.startswith("success/")}, False
            )
            bar.update(min(run.seconds, seconds) - bar.n)
            if run.seconds >= min(saved + _SAVE_EVERY, seconds):
                run.students = {name: student.state_dict() for name, student in students.items()}
                run.save(folder)
                saved = run.seconds
    return run


def _practice_round(
    run: Run, students: dict[str, Student], pool: Executor, rng: Generator
) -> dict[str, float]:
    scenes = list(pool.map(lambda each: practise(run.task, students, each), rng.spawn(_SCENES_A_PRACTICE)))
    run.features += [torch.from_numpy(experience.features) for scene in scenes for experience in scene]
    run.successes += [experience.success for scene in scenes for experience in scene]
    favourites = [scene[0].success for scene in scenes if scene]
    return {"success/in physics": float(np.mean(favourites))} if favourites else {}


def _open(fresh: Run, folder: Path, start_from: str | None) -> Run:
    if (folder / CHECKPOINT).exists():
        run = Run.load(folder)
        if (run.task, run.seed) != (fresh.task, fresh.seed):
            raise InputError(f"{folder} holds a run with another task or seed: choose another folder")
        run.command = fresh.command
        return run
    if start_from:
        fresh.inherit(weights_from(start_from))
    examine(fresh.task, np.random.default_rng(fresh.seed))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: {describe(error)}") from error
    return fresh


def _students(run: Run) -> dict[str, Student]:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    networks = networks_for(run.task.schedule, run.seed)
    students = {
        level.name: Student(level, networks[level.name], device) for level in run.task.schedule.levels
    }
    for name, state in run.students.items():
        students[name].load_state_dict(state)
    return students
