"""The commands of `gazepick-sim` that prepare and run a training. Each imports what it needs."""

import json
import shlex
from collections.abc import Iterable
from enum import Enum
from math import inf, isfinite
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli import JsonOption, SeedOption
from appliance.errors import InputError

_MINUTES = 30.0

TaskOption = Annotated[str, typer.Option(help="mugs, bottles, blocks, grasp, or a task's TOML file.")]


class LearnerName(str, Enum):
    MONTE_CARLO = "monte-carlo"
    BEHAVIOUR_CLONING = "behaviour-cloning"
    DAGGER = "dagger"
    REINFORCE = "reinforce"


def preview(
    task: TaskOption,
    out: Annotated[Path, typer.Option(help="The picture.")] = Path("preview.png"),
    seed: SeedOption = 0,
) -> None:
    """Check a task's meshes, and draw its objects, some scenes and the expert's grasps."""
    import numpy as np

    from train_sim.preview import examine, save_preview
    from train_sim.task_file import load_task

    chosen, rng = load_task(task), np.random.default_rng(seed)
    objects = examine(chosen, rng)
    save_preview(chosen, objects, rng, out)
    print(*objects, f"Picture: {out}", sep="\n")


def train(
    task: TaskOption,
    out: Annotated[Path, typer.Option(help="The run's folder. A run that is already there is resumed.")],
    learner: LearnerName = LearnerName.DAGGER,
    minutes: Annotated[
        float | None,
        typer.Option(min=0.01, help="In all, across resumptions: 30, unless rounds are counted."),
    ] = None,
    rounds: Annotated[
        int | None, typer.Option(min=1, help="Follow these, not the clock, so that the seed decides all.")
    ] = None,
    repeat: Annotated[Path | None, typer.Option(help="Follow the rounds of this run, to repeat it.")] = None,
    seed: SeedOption = 0,
    start_from: Annotated[
        str | None,
        typer.Option(help="A shipped bundle's name, a bundle's folder or a run's: its first weights."),
    ] = None,
    pace: Annotated[
        float, typer.Option(min=0.01, max=1, help="A share of the learning rate, to polish good weights.")
    ] = 1.0,
    only: Annotated[
        str | None, typer.Option(help="The levels that learn, with commas. Default: all.")
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            help="paper: the authors' grasping. paper-scenes: the same, with our levels. "
            "paper-place: their pick and place."
        ),
    ] = None,
) -> None:
    """Train a task's networks, on a GPU if there is one."""
    from train_sim.environment.choose import task_for
    from train_sim.learning.budget import Budget
    from train_sim.learning.curves import PICTURE
    from train_sim.learning.learner import Polish
    from train_sim.learning.run import Run
    from train_sim.learning.train import train
    from train_sim.paper.presets import PLACING

    if rounds and repeat:
        raise InputError("give --rounds or --repeat, not both")
    if not isfinite((minutes or 0) + pace):
        raise InputError("--minutes and --pace must be numbers")
    minutes = minutes or (None if rounds or repeat else _MINUTES)
    options = {
        "--task": task,
        "--preset": preset,
        "--learner": learner.value,
        "--minutes": minutes and f"{minutes:g}",
        "--rounds": rounds,
        "--repeat": repeat and repeat.name,
        "--seed": seed,
        "--out": out.name,
        "--start-from": start_from and Path(start_from).name,
        "--pace": f"{pace:g}" if pace < 1 else None,
        "--only": only,
    }
    words = [str(word) for option in options.items() if option[1] is not None for word in option]
    run = Run(
        task_for(task, preset), seed, shlex.join(["gazepick-sim", "train", *words]), learner.value, preset
    )
    limit = minutes or inf
    budget = Budget.repeating(repeat, run, limit) if repeat else Budget.of_rounds(rounds or 0, limit)
    train(run, out, budget, start_from, Polish(pace, tuple(only.replace(",", " ").split()) if only else ()))
    folder = shlex.quote(str(out))
    measure = "rewards" if preset == PLACING else "table1"
    following = f"gazepick-sim {measure} {folder}" if preset else f"gazepick-export onnx {folder} --out DIR"
    print(f"Learning curves: {out / PICTURE}\nNext: {following}")


def table1(
    runs: Annotated[list[Path], typer.Argument(help="Folders that `train --preset` wrote.")],
    episodes: Annotated[int, typer.Option(min=1)] = 1000,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Measure the paper's table 1: antipodal grasps (A), and those that are also collision-free (A+CF)."""
    from tqdm import tqdm

    from train_sim.learning.network import answering
    from train_sim.learning.run import Run
    from train_sim.paper.presets import PLACING
    from train_sim.paper.table import COLUMNS, PUBLISHED, held_out_scenes, measure

    def line(name: str, cells: Iterable[str]) -> str:
        return f"{name:<28}" + "".join(f"{cell:>15}" for cell in cells)

    loaded = [(folder, Run.load(folder)) for folder in runs]
    if others := [folder for folder, run in loaded if run.preset in (None, PLACING)]:
        raise InputError(f"{others[0]}: not a run of the paper's grasping: train with --preset paper")
    if not as_json:
        print(line("", COLUMNS))
    for folder, run in loaded:
        scenes = tqdm(held_out_scenes(run.task, episodes, seed), total=episodes, disable=None, leave=False)
        rates, category = measure(scenes, answering(run.networks())), run.task.name
        if as_json:
            print(json.dumps({"run": str(folder), "task": category, "preset": run.preset} | rates))
        else:
            print(line(f"{category}, {run.preset}", (f"{rate:.3f}" for rate in rates.values())))
            print(line(f"{category}, as published", (f"{rate:.2f}" for rate in PUBLISHED[category])))


def rewards(
    run: Annotated[Path, typer.Argument(help="A folder that `train --preset paper-place` wrote.")],
    episodes: Annotated[int, typer.Option(min=1)] = 200,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Measure the mean grasp and place rewards of the paper's pick and place."""
    from tqdm import tqdm

    from train_sim.learning.network import answering
    from train_sim.learning.run import Run
    from train_sim.paper.presets import PLACING
    from train_sim.paper.table import held_out_placings, mean_rewards

    if (loaded := Run.load(run)).preset != PLACING:
        raise InputError(f"{run}: not a run of the paper's pick and place: train with --preset {PLACING}")
    scenes = tqdm(held_out_placings(loaded.task, episodes, seed), total=episodes, disable=None, leave=False)
    means = mean_rewards(scenes, answering(loaded.networks()))
    print(json.dumps(means) if as_json else "\n".join(f"{name}  {mean:.3f}" for name, mean in means.items()))
