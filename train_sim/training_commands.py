"""The commands of `gazepick-sim` that prepare and run a training. Each imports what it needs."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli import SeedOption

TaskOption = Annotated[str, typer.Option(help="mugs, bottles, blocks, grasp, or a task's TOML file.")]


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
    minutes: Annotated[float, typer.Option(min=0.01, help="In all, across resumptions.")] = 30,
    seed: SeedOption = 0,
    start_from: Annotated[
        str | None,
        typer.Option(help="A shipped bundle's name, a bundle's folder or a run's: its first weights."),
    ] = None,
) -> None:
    """Train a task's networks, on a GPU if there is one."""
    from train_sim.learning.run import Run
    from train_sim.learning.train import train
    from train_sim.task_file import load_task

    options = ["--task", task, "--minutes", f"{minutes:g}", "--seed", str(seed), "--out", out.name]
    command = shlex.join(
        ["gazepick-sim", "train", *options, *(["--start-from", Path(start_from).name] if start_from else [])]
    )
    train(Run(load_task(task), seed, command), out, minutes, start_from)
    print(
        f"Learning curves: {out / 'curves.png'}\nNext: gazepick-export onnx {shlex.quote(str(out))} --out DIR"
    )
