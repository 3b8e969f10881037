"""A recogniser's run from start to end: examples first, then steps."""

import time
from pathlib import Path

from tqdm import tqdm, trange

from appliance.errors import InputError, describe
from train_sim.learning.curves import save_curves
from train_sim.recognition.examples import EXAMPLES_A_FILE, stored_examples
from train_sim.recognition.inheritance import weights_from
from train_sim.recognition.run import CHECKPOINT, Run
from train_sim.recognition.trainer import Trainer

_WARM_UP, _SAVE_EVERY = 40, 250  # steps
_SLOWING = 0.6  # the share of a run, at its end, in which the learning rate falls to nothing


def train(fresh: Run, folder: Path, scenes: int, steps: int, start_from: str | None = None) -> Run:
    """Goes on from the folder's checkpoint if there is one."""
    run = _open(fresh, folder, start_from)
    sizes = [min(EXAMPLES_A_FILE, scenes - start) for start in range(0, scenes, EXAMPLES_A_FILE)]
    examples = [
        example
        for number, size in enumerate(tqdm(sizes, "scenes", unit_scale=EXAMPLES_A_FILE, disable=None))
        for example in stored_examples(run.tasks, run.seed, number, size, folder / "examples")
    ]
    trainer, started = Trainer(run), time.monotonic() - 60 * (run.curves[-1]["minutes"] if run.curves else 0)
    for step in trange(run.steps, steps, desc="steps", disable=None):
        trainer.step(examples, min(1, (step + 1) / _WARM_UP, (1 - step / steps) / _SLOWING))
        if run.steps % _SAVE_EVERY == 0 or run.steps == steps:
            trainer.record((time.monotonic() - started) / 60)
            run.save(folder)
            save_curves(run.curves, len(run.curves) - 1, folder)
    return run


def _open(fresh: Run, folder: Path, start_from: str | None) -> Run:
    if (folder / CHECKPOINT).exists():
        run = Run.load(folder)
        if (run.tasks, run.seed) != (fresh.tasks, fresh.seed):
            raise InputError(f"{folder} holds a run with other tasks or another seed: choose another folder")
        run.command = fresh.command
        return run
    if start_from:
        fresh.weights = weights_from(start_from, fresh.kinds)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        fresh.save(folder)  # so that the examples are never taken for other tasks'
    except OSError as error:
        raise InputError(f"{folder}: {describe(error)}") from error
    return fresh
