"""`gazepick-sim`. Each command imports what it needs, so that the demo runs without torch."""

import json
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from appliance import console
from appliance.cli import BundleOption, JsonOption, SeedOption, TrialsOption
from appliance.errors import InputError
from appliance.hse3s import TRIALS
from train_sim.adaptation.commands import adapt, adaptation_trial
from train_sim.recognition.commands import evaluate_objects, train_objects
from train_sim.training_commands import TaskOption, preview, rewards, table1, train

EXTRAS = dict.fromkeys(
    ("mujoco", "trimesh", "coacd", "httpx", "tqdm", "fast_simplification", "networkx"), "sim"
) | dict.fromkeys(("torch", "onnx", "onnxscript", "gymnasium", "tensorboard"), "train")

app = console.new_app("The simulator: a virtual cell, a trainer and a test bench.")


class Arm(str, Enum):
    UR5 = "ur5"
    UR5E = "ur5e"


@app.command()
def demo(
    task: TaskOption = "mugs",
    bundle: BundleOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8080,
    seed: SeedOption = 0,
    cycles: Annotated[int, typer.Option(min=0, help="How many picks it makes of its own first.")] = 6,
    commission: Annotated[
        bool, typer.Option("--commission", help="Start only an uncalibrated cell, to rehearse commissioning.")
    ] = False,
) -> None:
    """Start the virtual cell and the service, run a few picks, and stay up."""
    from train_sim.cell.demo import demo
    from train_sim.cell.rehearsal import rehearse

    if commission:
        rehearse(task, port, seed)
    else:
        demo(task, port, seed, cycles, bundle)


app.command()(preview)
app.command()(train)
app.command()(table1)
app.command()(rewards)
app.command()(adapt)
app.command()(adaptation_trial)
app.command()(train_objects)
app.command()(evaluate_objects)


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
    sweep: Annotated[
        Path | None,
        typer.Option(help="Try a range of thresholds too, and plot success against help rate here."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure success in physics, on fresh scenes."""
    from tqdm import tqdm

    from train_sim import evaluate, report
    from train_sim.sweep import THRESHOLDS, save_sweeps

    if cell and (fp16 or sweep):
        raise InputError("--fp16 and --sweep go with the floating hand, not with --cell")
    setup = evaluate.Setup(
        task, bundle, meshes, trials or TRIALS, threshold, seed, fp16, THRESHOLDS if sweep else ()
    )
    results = (
        evaluate.in_cell(setup, episodes, cell.value)
        if cell
        else evaluate.with_floating_hand(setup, episodes)
    )
    finished = list(tqdm(results, total=episodes, disable=None, leave=False))
    summary, rows = report.summarise(finished), report.summarise_sweep(finished, setup.sweep)
    print(json.dumps({"task": task} | summary | {"sweep": rows}) if as_json else report.as_text(summary))
    if sweep:
        save_sweeps({Path(task).stem: (rows, evaluate.threshold_of(setup))}, sweep)


@app.command()
def jobs(
    task: TaskOption,
    runs: Annotated[int, typer.Option(min=1)] = 100,
    height: Annotated[int, typer.Option(min=2, max=10, help="Of the tower, for blocks.")] = 4,
    meshes: Annotated[Path | None, typer.Option(help="In place of procedural objects.")] = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Measure whole jobs in the virtual cell: all mugs stood, all bottles on coasters, or a tower built."""
    from train_sim.cell.jobs import run_jobs, summarise
    from train_sim.task_file import load_task

    ended = []
    for run in run_jobs(load_task(task), range(runs), seed, height, meshes):
        ended.append(run)
        typer.echo(run, err=True)
    _print(summarise(ended), as_json)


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
    _print(counts.summary(), as_json)
    raise typer.Exit(not counts.passed)


def _print(summary: Mapping[str, object], as_json: bool) -> None:
    print(json.dumps(summary) if as_json else "\n".join(f"{name:<20} {summary[name]}" for name in summary))


def main() -> None:
    console.run(app, EXTRAS)
