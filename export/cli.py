"""`gazepick-export`."""

import logging
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from appliance import console
from appliance.inference.settings import InferenceSettings
from train_sim.cli import EXTRAS

app = console.new_app("Turns a training run into what the appliance runs.")


class Precision(str, Enum):
    FP16 = "fp16"
    FP32 = "fp32"


@app.command()
def onnx(
    run: Annotated[Path, typer.Argument(help="The folder that `gazepick-sim train` wrote.")],
    out: Annotated[Path, typer.Option(help="The bundle's folder.")],
) -> None:
    """Write a bundle of ONNX networks, and compare its answers with torch's."""
    from export.onnx_bundle import export_bundle

    error = export_bundle(run, out)
    print(f"Wrote {out}. Its answers differ from torch's by at most {error:.1e}.")


@app.command()
def objects(
    run: Annotated[Path, typer.Argument(help="The folder that `gazepick-sim train-objects` wrote.")],
    out: Annotated[Path, typer.Option(help="The recogniser's folder: `objects`, in its task's bundle.")],
) -> None:
    """Write the networks that find objects as ONNX, and compare their answers with torch's."""
    from export.recogniser import export_recogniser

    error = export_recogniser(run, out)
    print(f"Wrote {out}. Its answers differ from torch's by at most {error:.1e}.")


@app.command()
def tensorrt(
    bundles: Annotated[
        list[Path] | None, typer.Argument(metavar="[DIR]...", help="Bundles. By default, those that ship.")
    ] = None,
    precision: Annotated[Precision, typer.Option(help="As in the cell's inference table.")] = Precision.FP16,
    engine_directory: Annotated[Path | None, typer.Option(help="As in the cell's inference table.")] = None,
) -> None:
    """Build TensorRT engines for this machine's GPU, and check their answers."""
    from appliance.hse3s.bundle import load_bundle, shipped_bundle, shipped_tasks
    from appliance.inference.backend import Networks, largest_error
    from appliance.inference.choose import open_backend
    from appliance.objects.stored import PRECISION, folder_for, load_weights

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    directory = engine_directory or InferenceSettings().engine_directory
    settings = InferenceSettings(backend="tensorrt", precision=precision.value, engine_directory=directory)
    loaded = list(map(load_bundle, bundles) if bundles else map(shipped_bundle, shipped_tasks()))
    jobs: list[tuple[Networks, InferenceSettings]] = [(bundle, settings) for bundle in loaded]
    for folder in dict.fromkeys(folder_for(bundle.directory) for bundle in loaded):
        jobs.append((load_weights(folder), settings.model_copy(update={"precision": PRECISION})))
    for networks, its_settings in jobs:
        error = largest_error(open_backend(networks, its_settings), networks)
        print(
            f"The engines for {networks.manifest.task} are in {directory}. "
            f"Their answers differ from torch's by at most {error:.1e}."
        )


def main() -> None:
    console.run(app, EXTRAS)
