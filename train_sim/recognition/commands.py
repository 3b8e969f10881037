"""The commands of `gazepick-sim` for the networks that find objects. Each imports what it needs."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli import BundleOption, JsonOption, SeedOption
from train_sim.training_commands import TaskOption

_SHIPPED_TASKS = ["mugs", "bottles", "blocks"]


def train_objects(
    out: Annotated[Path, typer.Option(help="The run's folder. A run that is already there is resumed.")],
    task: Annotated[
        list[str], typer.Option(help="A built-in task or a task's TOML file. Give it once for each.")
    ] = _SHIPPED_TASKS,
    scenes: Annotated[int, typer.Option(min=1, help="They are made once, and kept in the folder.")] = 5000,
    steps: Annotated[int, typer.Option(min=1, help="In all, across resumptions.")] = 5500,
    seed: SeedOption = 0,
    start_from: Annotated[
        str | None, typer.Option(help="shipped, or a recogniser's folder: its first weights.")
    ] = None,
) -> None:
    """Train the networks that find objects and their poses."""
    from train_sim.learning.curves import PICTURE
    from train_sim.recognition.run import Run
    from train_sim.recognition.train import train
    from train_sim.task_file import load_task

    words = [word for name in task for word in ("--task", name)]
    words += ["--scenes", str(scenes), "--steps", str(steps), "--seed", str(seed), "--out", out.name]
    words += ["--start-from", Path(start_from).name] if start_from else []
    run = Run([load_task(name) for name in task], seed, shlex.join(["gazepick-sim", "train-objects", *words]))
    train(run, out, scenes, steps, start_from)
    print(
        f"Learning curves: {out / PICTURE}\nNext: gazepick-export objects {shlex.quote(str(out))} --out DIR"
    )


def evaluate_objects(
    task: TaskOption,
    bundle: BundleOption = None,
    meshes: Annotated[
        Path | None, typer.Option(help="A folder of meshes, in place of procedural objects.")
    ] = None,
    scenes: Annotated[int, typer.Option(min=1)] = 100,
    mid_job: Annotated[
        bool, typer.Option("--mid-job", help="Add strangers, and things that stand or are stacked.")
    ] = False,
    views: Annotated[int, typer.Option(min=1, max=2)] = 2,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Measure masks, classes, poses and `at_goal`, on fresh scenes."""
    from tqdm import trange

    from train_sim.recognition.evaluate import Bench
    from train_sim.recognition.scores import as_text, summarise
    from train_sim.task_file import load_task

    bench = Bench(load_task(task), bundle, meshes, mid_job, views)
    summary = summarise(
        [bench.score(bench.sitting(seed, n)) for n in trange(scenes, disable=None, leave=False)]
    )
    print(json.dumps({"task": task} | summary) if as_json else as_text(summary))
