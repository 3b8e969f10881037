"""The recipe: imitate the expert, then learn from the policy's own searches, then fit the last value to physics."""

import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from tqdm import tqdm

from appliance.errors import InputError
from appliance.kernels import CORES
from train_sim.bank import lessons
from train_sim.expert.lesson import Lesson
from train_sim.learning import dagger
from train_sim.learning.run import CHECKPOINT, Run
from train_sim.learning.student import BATCH, Replay, Student

_VISITS_A_ROUND = 16
_VISITS_A_LESSON = 4
_LESSONS_AT_HAND = 200
_REPLAY = 40_000
_USES_A_GAZE = 4
_CLONING = 0.3  # the share of the time over which the expert hands the steering to the policy
_SAVE_EVERY = 60.0


def train(fresh: Run, folder: Path, minutes: float, start_from: Path | None = None) -> Run:
    """Goes on from the folder's checkpoint if there is one, until `minutes` have been spent in all."""
    run = _open(fresh, folder, start_from)
    torch.set_num_threads(1)  # the cores take a scene or a level each, which scales far better
    trainer = _Trainer(run)
    started, saved = time.monotonic() - run.seconds, run.seconds
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with (
        ThreadPoolExecutor(CORES) as pool,
        tqdm(desc=run.task.name, total=60 * minutes, initial=run.seconds, bar_format=layout) as bar,
    ):
        while run.seconds < 60 * minutes:
            row = trainer.round(pool, run.seconds / (60 * minutes))
            run.seconds = time.monotonic() - started
            run.curves.append(row | {"minutes": run.seconds / 60})
            bar.set_postfix_str(
                f"expert's score {np.mean([row['score/best trial'] for row in run.curves[-10:]]):.2f}",
                refresh=False,
            )
            bar.update(min(run.seconds, bar.total) - bar.n)
            if run.seconds > saved + _SAVE_EVERY:
                trainer.save(folder)
                saved = run.seconds
    trainer.save(folder)
    return run


def _open(fresh: Run, folder: Path, start_from: Path | None) -> Run:
    if not (folder / CHECKPOINT).exists():
        folder.mkdir(parents=True, exist_ok=True)
        if start_from:
            fresh.students = Run.load(start_from).students
        return fresh
    run = Run.load(folder)
    if (run.task, run.hand, run.seed) != (fresh.task, fresh.hand, fresh.seed):
        raise InputError(f"{folder} holds a run with another task, hand or seed: choose another folder")
    run.command = fresh.command
    return run


class _Trainer:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.rng = np.random.default_rng([run.seed, len(run.curves)])
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        networks, levels = run.networks(), run.task.schedule.levels
        self.students = {level.name: Student(level, networks[level.name], device) for level in levels}
        for name, state in run.students.items():
            self.students[name].load_state_dict(state)
        self.replays = {level.name: Replay(level, _REPLAY) for level in levels}
        self.used = dict.fromkeys(self.replays, 0)
        self.streams = [lessons(run.task, run.hand, rng) for rng in self.rng.spawn(CORES)]
        self.lessons: deque[Lesson] = deque(maxlen=_LESSONS_AT_HAND)
        self.rounds = 0
        self.cloning = not run.students

    def round(self, pool: ThreadPoolExecutor, progress: float) -> dict[str, float]:
        self.rounds += 1
        for fresh in pool.map(self._settle, self.streams):
            self.lessons.extend(fresh)
        expert_share = max(0.0, 1 - progress / _CLONING) * (1.0 if self.cloning else 0.3)
        scores = list(pool.map(lambda rng: self._visit(expert_share, rng), self.rng.spawn(_VISITS_A_ROUND)))
        pace = min(self.rounds / 8, 1.0, (1 - progress) / 0.7)
        busiest_first = sorted(self.replays, key=self._steps_due, reverse=True)
        losses = pool.map(
            lambda name, rng: self._learn(name, pace, rng), busiest_first, self.rng.spawn(len(self.replays))
        )
        row = {name: loss for level in losses for name, loss in level.items()}
        return {"score/best trial": float(np.mean(scores))} | dict(sorted(row.items()))

    def save(self, folder: Path) -> None:
        self.run.students = {name: student.state_dict() for name, student in self.students.items()}
        self.run.save(folder)

    def _settle(self, stream: Iterator[Lesson]) -> list[Lesson]:
        return list(islice(stream, -(-_VISITS_A_ROUND // (_VISITS_A_LESSON * len(self.streams)))))

    def _visit(self, expert_share: float, rng: Generator) -> float:
        lesson = self.lessons[rng.integers(len(self.lessons))]
        return dagger.visit(
            self.run.task, self.run.hand, lesson, self.students, self.replays, expert_share, rng
        )

    def _steps_due(self, name: str) -> int:
        return (_USES_A_GAZE * self.replays[name].added - self.used[name]) // BATCH

    def _learn(self, name: str, pace: float, rng: Generator) -> dict[str, float]:
        steps = [
            self.students[name].learn(*self.replays[name].sample(BATCH, rng), pace)
            for _ in range(self._steps_due(name))
        ]
        self.used[name] += BATCH * len(steps)
        return {
            f"{name}/{loss}": float(np.mean([step[loss] for step in steps]))
            for loss in (steps[0] if steps else ())
        }
