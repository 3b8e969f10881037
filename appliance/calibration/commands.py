"""The commands of `gazepick` that bring a cell into service. Only they load OpenCV."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from math import isfinite
from pathlib import Path
from typing import Annotated

import typer

from appliance.errors import InputError
from appliance.faults import Fault
from appliance.record_commands import ConfigOption

commands = typer.Typer()


@commands.command()
def board(out: Annotated[Path, typer.Option(help="The .pdf to make.")] = Path("gazepick-board.pdf")) -> None:
    """Make the calibration board, to be printed at actual size."""
    from appliance.calibration.sheet import write_sheet
    from appliance.service.archives import new_file

    with new_file(out) as file:
        write_sheet(file)
    print(f"wrote {out}")


@commands.command()
def calibrate(config: ConfigOption) -> None:
    """Measure the camera's pose with the printed board. The arm moves once you confirm."""
    from appliance.calibration.procedure import calibrate
    from appliance.config import read_settings

    with _at_terminal() as person:
        calibrate(read_settings(config), person)


@commands.command()
def first_run(
    config: ConfigOption, task: Annotated[str, typer.Option(help="Of the first pick.")] = "mugs"
) -> None:
    """Try a calibrated cell slowly, up to its first pick. You confirm each step."""
    from appliance.calibration.first_run import first_run
    from appliance.config import read_cell

    with _at_terminal() as person:
        first_run(read_cell(config), task, person)


class _Terminal:
    def tell(self, news: str) -> None:
        print(news, flush=True)

    def confirm(self, step: str) -> None:
        typer.confirm(f"\n{step}\nGo on?", abort=True)

    def answer(self, question: str) -> bool:
        return typer.confirm(question, default=None)

    def measure_mm(self, question: str) -> float:
        while not (isfinite(length := typer.prompt(question, type=float)) and length >= 0):
            self.tell("That is not a length.")
        return length


@contextmanager
def _at_terminal() -> Iterator[_Terminal]:
    logging.getLogger("appliance").addHandler(logging.NullHandler())  # a fault is told once, below
    try:
        yield _Terminal()
    except Fault as fault:
        raise InputError(fault.advice) from fault
