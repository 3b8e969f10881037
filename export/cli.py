"""`gazepick-export`."""

from pathlib import Path
from typing import Annotated

import typer

from appliance import console
from train_sim.cli import EXTRAS

app = console.new_app("Turns a training run into what the appliance runs.")


@app.command()
def onnx(
    run: Annotated[Path, typer.Argument(help="The folder that `gazepick-sim train` wrote.")],
    out: Annotated[Path, typer.Option(help="The bundle's folder.")],
) -> None:
    """Write a bundle of ONNX networks, and compare its answers with torch's."""
    from export.onnx_bundle import export_bundle

    error = export_bundle(run, out)
    print(f"Wrote {out}. Its answers differ from torch's by at most {error:.1e}.")


def main() -> None:
    console.run(app, EXTRAS)
