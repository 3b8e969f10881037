"""The commands of `gazepick-sim` that adapt a bundle to a cell. Each imports what it needs."""

import json
import shlex
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli import JsonOption, SeedOption
from appliance.errors import InputError
from train_sim.training_commands import TaskOption


def adapt(
    task: TaskOption,
    records: Annotated[Path, typer.Option(help="A cell's backup, or its state directory.")],
    out: Annotated[Path, typer.Option(help="A new folder, for the bundle and its report.")],
    bundle: Annotated[
        Path | None,
        typer.Option(help="The cell's bundle. By default the last that it took up, or the one that ships."),
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Of learning from corrections.")] = 24,
    expert_scenes: Annotated[int, typer.Option(min=1, help="For the outcome model.")] = 200,
    standard_scenes: Annotated[int, typer.Option(min=1, help="For the report.")] = 300,
    expert_only: Annotated[
        bool, typer.Option("--expert-only", help="Fit the outcome model to the simulated expert alone.")
    ] = False,
    seed: SeedOption = 0,
) -> None:
    """Learn from a cell's corrections and outcomes, and compare the new bundle with the old."""
    from appliance.cycle.records import FILE, Records
    from appliance.faults import Fault
    from appliance.hse3s.bundle import bundle_for
    from appliance.service.archives import records_in
    from appliance.succession import Succession, in_force
    from train_sim.adaptation.adapt import Adaptation, Effort
    from train_sim.task_file import load_task

    name, effort = load_task(task).name, Effort(rounds, expert_scenes, standard_scenes)
    options = shlex.join(["--task", Path(task).name, "--records", records.name, "--seed", str(seed)])
    with ExitStack() as opened:
        path = records / FILE if records.is_dir() else opened.enter_context(records_in(records))
        line = Succession.read(path.parent).tasks.get(name)
        parent = bundle_for(name, bundle or (in_force(line, path.parent) if line else None))
        adaptation = Adaptation(task, parent, f"gazepick-sim adapt {options}", seed, effort)
        try:
            comparison = adaptation.run(opened.enter_context(closing(Records(path))), out, expert_only)
        except Fault as fault:
            raise InputError(f"{records}: {fault.detail}") from fault
    print(*(f"{case:<24}{tally}" for case, tally in comparison.tallies.items()), sep="\n")
    if comparison.setbacks:
        print(f"{out} is worse than its parent, and a cell will refuse it")
        raise typer.Exit(1)
    print(f"Next: copy {out} into `bundles` in the cell's state directory, and PUT /bundles/{name}")


def adaptation_trial(
    seed: SeedOption = 0,
    scenes: Annotated[int, typer.Option(min=1, help="Fresh ones, for each rate.")] = 60,
    expert_only: Annotated[
        bool, typer.Option("--expert-only", help="Also measure a model fitted to the expert alone.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Run both experiments in the virtual cell: a new kind of object, and new physics."""
    from train_sim.adaptation.experiments import new_kind, new_physics

    figures = new_kind(seed, scenes) | new_physics(seed, scenes, expert_only)
    print(json.dumps(figures) if as_json else "\n".join(f"{key:<40} {figures[key]:.3g}" for key in figures))
