"""`gazepick-sim`. Each command imports what it needs, so that the demo runs without torch."""

import json
import shlex
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from appliance import console
from appliance.cli import BundleOption, JsonOption, SeedOption, TaskOption, TrialsOption
from appliance.errors import InputError
from appliance.hse3s import TRIALS

EXTRAS = dict.fromkeys(("mujoco", "trimesh", "coacd", "httpx", "tqdm"), "sim") | dict.fromkeys(
    ("torch", "onnx", "onnxscript"), "train"
)

app = console.new_app("The simulator: a virtual cell, a trainer and a test bench.")


class Arm(str, Enum):
    UR5 = "ur5"
    UR5E = "ur5e"


@app.command()
def demo(
    task: TaskOption = "mugs",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8080,
    seed: SeedOption = 0,
    cycles: Annotated[int, typer.Option(min=0, help="How many picks it makes of its own first.")] = 6,
) -> None:
    """Start the virtual cell and the service, run a few picks, and stay up."""
    from train_sim.cell.demo import demo

    demo(task, port, seed, cycles)


@app.command()
def train(
    task: TaskOption,
    out: Annotated[Path, typer.Option(help="The run's folder. A run that is already there is resumed.")],
    minutes: Annotated[float, typer.Option(min=0.01, help="In all, across resumptions.")] = 30,
    seed: SeedOption = 0,
    start_from: Annotated[
        Path | None, typer.Option(help="Another run, whose networks this one starts with.")
    ] = None,
) -> None:
    """Train a task's networks, on a GPU if there is one."""
    from appliance.hand import ROBOTIQ_2F85
    from train_sim.learning.run import Run
    from train_sim.learning.train import train
    from train_sim.tasks import load_task

    options = ["--task", task, "--minutes", f"{minutes:g}", "--seed", str(seed), "--out", out.name]
    command = shlex.join(
        ["gazepick-sim", "train", *options, *(["--start-from", start_from.name] if start_from else [])]
    )
    train(Run(load_task(task), ROBOTIQ_2F85, seed, command), out, minutes, start_from)
    print(
        f"Learning curves: {out / 'curves.png'}\nNext: gazepick-export onnx {shlex.quote(str(out))} --out DIR"
    )


@app.command()
def evaluate(
    task: TaskOption,
    bundle: BundleOption = None,
    meshes: Annotated[
        Path | None, typer.Option(help="A folder of meshes, in place of procedural objects.")
    ] = None,
    episodes: Annotated[int, typer.Option(min=1)] = 100,
    trials: TrialsOption = None,
    threshold: Annotated[float | None, typer.Option(min=0, max=1, help="In place of the bundle's.")] = None,
    seed: SeedOption = 0,
    cell: Annotated[
        Arm | None, typer.Option(help="Go through REST and the virtual cell, with this arm.")
    ] = None,
    fp16: Annotated[
        bool, typer.Option("--fp16", help="Run the networks in half precision, as GPUs do.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Measure success in physics, on fresh scenes."""
    from tqdm import tqdm

    from train_sim import evaluate, report

    if cell and fp16:
        raise InputError("--fp16 goes with the floating hand, not with --cell")
    setup = evaluate.Setup(task, bundle, meshes, trials or TRIALS, threshold, seed, fp16)
    results = (
        evaluate.in_cell(setup, episodes, cell.value)
        if cell
        else evaluate.with_floating_hand(setup, episodes)
    )
    summary = report.summarise(list(tqdm(results, total=episodes, disable=None, leave=False)))
    print(json.dumps({"task": task} | summary) if as_json else report.as_text(summary))


@app.command()
def soak(
    cycles: Annotated[int, typer.Option(min=1)] = 100,
    faults: Annotated[bool, typer.Option("--faults", help="Aim one at every third cycle.")] = False,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Run every task through virtual cells, and count what must never happen. Fails if any of it does."""
    from tqdm import tqdm

    from train_sim.cell.soak import soak

    with tqdm(total=cycles, disable=None, leave=False) as progress:
        counts = soak(cycles, faults, seed, progress.update)
    summary = counts.summary()
    print(json.dumps(summary) if as_json else "\n".join(f"{name:<20} {summary[name]}" for name in summary))
    raise typer.Exit(not counts.passed)


def main() -> None:
    console.run(app, EXTRAS)
