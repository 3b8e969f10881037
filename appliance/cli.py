"""`gazepick`."""

import json
import sys
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from appliance import console, record_commands
from appliance.calibration import commands as calibration_commands
from appliance.errors import InputError
from appliance.hse3s import MOST_TRIALS
from appliance.stopwatch import Stopwatch

if TYPE_CHECKING:
    from appliance.plan import Decision

TaskOption = Annotated[str, typer.Option(help="What to do, such as mugs.")]
BundleOption = Annotated[Path | None, typer.Option(help="A bundle's folder, in place of the one that ships.")]
TrialsOption = Annotated[
    int | None, typer.Option(min=1, max=MOST_TRIALS, help="The n of n-trial search: 100.")
]
SeedOption = Annotated[int, typer.Option(min=0)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON lines, and nothing else.")]

app = console.new_app("Picks up objects that it has never seen, and puts them down properly.")
app.add_typer(calibration_commands.commands)
app.add_typer(record_commands.commands)


class Frame(str, Enum):
    CAMERA = "camera"
    BASE = "base"


@app.command()
def plan(
    files: Annotated[
        list[Path],
        typer.Argument(help=".npy, .ply, .pcd, a RealSense .db3 or .bag, or a depth .png with NAME.json."),
    ],
    task: TaskOption,
    frame: Annotated[
        Frame, typer.Option(help="Of the points and poses. In the base's, the arm must reach.")
    ] = Frame.CAMERA,
    config: Annotated[Path | None, typer.Option(help="A cell.toml.")] = None,
    bundle: BundleOption = None,
    trials: TrialsOption = None,
    seed: SeedOption = 0,
    pick_region: Annotated[str | None, typer.Option(help="A region of the cell.toml to pick from.")] = None,
    place_region: Annotated[str | None, typer.Option(help="One to place in.")] = None,
    millimetres: Annotated[
        bool, typer.Option("--millimetres", help="The clouds are in millimetres.")
    ] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw the plan and its gazes in this .png.")] = None,
    objects: Annotated[
        bool, typer.Option("--objects", help="List the objects too, with their classes and poses.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Plan one pick and place for each file."""
    from appliance.config import CellConfig, read_cell, read_settings
    from appliance.cycle.choice import with_whole_load
    from appliance.hse3s.bundle import bundle_for
    from appliance.perception.files import read_cloud
    from appliance.planner import planner_for

    read = read_cell if frame is Frame.BASE else read_settings  # only the arm has a use for the calibration
    cell = read(config) if config else CellConfig()
    loaded = bundle_for(task, bundle or cell.search.bundles.get(task))
    cell = cell if config else CellConfig(hand=loaded.manifest.hand)
    if frame is Frame.CAMERA and (pick_region or place_region):
        raise InputError("regions are in the base frame: pass --frame base")
    regions: dict[str, Any] = {
        "pick_region": cell.region(pick_region),
        "place_region": cell.region(place_region),
    }
    pictures = _pictures(plot, files)
    planner = planner_for(task, cell, loaded, trials, with_arm=frame is Frame.BASE)
    recogniser = None
    if objects:
        from appliance.objects.recogniser import recogniser_for

        recogniser = recogniser_for(task, cell, bundle)
        recogniser.warm_up()
    planner.warm_up()

    failed = False
    for file, picture in zip(files, pictures, strict=True):
        try:
            decision = planner.decide(read_cloud(file, millimetres), seed=seed, **regions)
        except InputError as error:
            failed = True
            print(f"error: {error}", file=sys.stderr)
            if as_json:
                nothing: dict[str, Any] = {"pick": None, "place": None, "timings_ms": {}}
                nothing |= {"objects": None} if objects else {}
                print(
                    json.dumps({"file": str(file), "status": "error", "reason": str(error)} | nothing),
                    flush=True,
                )
            continue
        decision = with_whole_load(decision, planner)
        report, listed = _report(file, decision), []
        if recogniser:
            watch = Stopwatch()
            found = recogniser.find(decision.scene)
            reports = recogniser.reports(found, planner.goal, decision.scene)
            report["timings_ms"] |= {"objects": watch.read()["total"]}
            report["objects"] = [each.model_dump() for each in reports]
            listed = list(zip(found, reports, strict=True))
        print(json.dumps(report) if as_json else _as_text(report), flush=True)
        if picture:
            from appliance.plot import save_plot

            save_plot(decision, planner.manifest.hand, file.name, picture, listed)
    raise typer.Exit(int(failed))


@app.command()
def serve(config: record_commands.ConfigOption) -> None:
    """Take orders over REST, and drive the arm."""
    from appliance.config import read_cell
    from appliance.service.serve import serve

    serve(read_cell(config))


@app.command()
def doctor(config: record_commands.ConfigOption, as_json: JsonOption = False) -> None:
    """Check the cell, and give the remedy for each failure. Nothing moves."""
    from appliance.doctor.examination import report

    raise typer.Exit(0 if report(config, as_json) else 1)


@app.command()
def prepare(config: record_commands.ConfigOption) -> None:
    """Build the engines and compile the kernels that `serve` needs. No device is touched."""
    from appliance.config import read_settings
    from appliance.service.serve import planners_of

    for task, planner in planners_of(read_settings(config)).items():
        planner.warm_up()
        print(f"{task} is ready on {planner.backend}: {planner.backend_reason}", flush=True)


def _pictures(plot: Path | None, files: list[Path]) -> list[Path | None]:
    """With several files the pictures are numbered: plan-1.png, plan-2.png."""
    if plot is None:
        return [None] * len(files)
    if plot.suffix.lower() != ".png" or not plot.parent.is_dir():
        raise InputError(f"--plot {plot}: give the name of a .png in a folder that exists")
    pictures = [plot.with_stem(f"{plot.stem}-{n + 1}") if len(files) > 1 else plot for n in range(len(files))]
    if {picture.resolve() for picture in pictures} & {file.resolve() for file in files}:
        raise InputError(f"--plot {plot}: that would overwrite an input")
    return list(pictures)


def _report(file: Path, decision: "Decision") -> dict[str, Any]:
    plan = decision.plan
    return {
        "file": str(file),
        "status": decision.status,
        "reason": decision.reason.value if decision.reason else None,
        "pick": plan.pick_report().model_dump() if plan else None,
        "place": plan.place_report().model_dump() if plan else None,
        "timings_ms": decision.timings_ms,
    }


def _as_text(report: dict[str, Any]) -> str:
    reason = f" ({report['reason']})" if report["reason"] else ""
    lines = [f"{report['file']}: {report['status']}{reason} in {report['timings_ms']['total']:.0f} ms"]
    for step in ("pick", "place") if report["pick"] else ():
        pose = _numbers(report[step]["pose"])
        opening = f"  opening {report[step]['opening_m']:.3f} m" if step == "pick" else ""
        lines.append(f"  {step:5}  [{pose}]  value {report[step]['value']:.2f}{opening}")
    for each in report.get("objects", ()):
        size = " x ".join(f"{1000 * side:.0f}" for side in each["size"])
        lines.append(
            f"  {each['id']:<5}  [{_numbers(each['pose'])}]  {each['class']}, {size} mm, "
            f"confidence {each['confidence']:.2f}{', at its goal' if each['at_goal'] else ''}"
        )
    return "\n".join(lines)


def _numbers(pose: list[float]) -> str:
    return " ".join(f"{number:7.4f}" for number in pose)


def main() -> None:
    console.run(app)
