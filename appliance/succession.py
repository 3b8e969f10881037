"""The bundles that a cell has taken up in place of those in cell.toml: copies, in its state directory."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from appliance.durable import write_durably
from appliance.errors import InputError, describe
from appliance.settings import Settings

TAKEN_UP = "taken-up"
_FILE = "succession.json"


class Line(Settings):
    configured: Path | None  # what cell.toml named when the first was taken up; None for the shipped bundle
    heirs: tuple[str, ...] = ()  # their fingerprints, which name their folders. The last is in force.


class Succession(Settings):
    format: Literal[1] = 1
    tasks: dict[str, Line] = Field(default_factory=dict)

    @classmethod
    def read(cls, state: Path) -> "Succession":
        path = state / TAKEN_UP / _FILE
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: {describe(error)}") from error

    def write(self, state: Path) -> None:
        write_durably(state / TAKEN_UP / _FILE, self.model_dump_json(indent=2).encode())

    def line(self, task: str, bundles: dict[str, Path], state: Path) -> Line:
        """A line ends when cell.toml names another bundle: that is the later word."""
        line = self.tasks.get(task)
        if line and bundles.get(task) in (line.configured, in_force(line, state)):
            return line
        return Line(configured=bundles.get(task))

    def over(self, bundles: dict[str, Path], state: Path) -> dict[str, Path]:
        """The folder of each task whose bundle is not the shipped one."""
        folders = {task: in_force(self.line(task, bundles, state), state) for task in {*bundles, *self.tasks}}
        return {task: folder for task, folder in folders.items() if folder}


def in_force(line: Line, state: Path) -> Path | None:
    return state / TAKEN_UP / line.heirs[-1] if line.heirs else line.configured
