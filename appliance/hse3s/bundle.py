"""A bundle: one task's trained networks, and a manifest that says how to use them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal

from appliance.errors import InputError
from appliance.hand import Hand
from appliance.hse3s.comparison import Comparison
from appliance.hse3s.goal import Goal
from appliance.hse3s.schedule import Level, Model, Schedule
from appliance.inference.folder import MANIFEST, Reference, checksum, read_manifest, read_networks
from appliance.settings import Settings

FORMAT: Final = 2  # it adds to format 1, which is read as it is
_SHIPPED = Path(__file__).parent.parent / "bundles"


class Manifest(Settings):
    format: Literal[1, 2] = FORMAT
    task: str
    goal: Goal
    hand: Hand
    schedule: Schedule
    trained_by: str  # the command
    comparison: Comparison | None = None  # of a bundle that was adapted to a cell
    corrections: int = 0  # of operators, that it has learned from: it may pick more kinds than its task's
    sha256: dict[str, str]  # by file name


@dataclass(frozen=True)
class Bundle:
    directory: Path
    manifest: Manifest
    networks: dict[str, bytes]  # ONNX, by the level's name
    references: dict[str, Reference]

    def check_hand(self, hand: Hand, whose: str) -> None:
        if (own := self.manifest.hand) != hand:
            differences = ", ".join(name for name, value in own if value != getattr(hand, name))
            raise InputError(
                f"{self.directory}: the bundle was made for the hand {own.name}, and {whose} [hand], "
                f"{hand.name}, differs in {differences}"
            )


def network_file(level: Level | Model) -> str:
    return f"{level.name}.onnx"


def fingerprint(manifest: Manifest) -> str:
    """Names a bundle by its content: the manifest holds the checksums of the networks."""
    return checksum(manifest.model_dump_json(exclude_unset=True).encode())[:12]


def shipped_tasks() -> list[str]:
    return sorted(path.parent.name for path in _SHIPPED.glob(f"*/{MANIFEST}"))


def shipped_bundle(task: str) -> Bundle:
    if task not in shipped_tasks():
        raise InputError(f"unknown task {task!r}: choose from {', '.join(shipped_tasks())}")
    return load_bundle(_SHIPPED / task)


def bundle_for(task: str, directory: Path | None) -> Bundle:
    """The shipped one, unless a directory is given."""
    bundle = load_bundle(directory) if directory else shipped_bundle(task)
    if bundle.manifest.task != task:
        raise InputError(f"{directory}: the bundle is for the task {bundle.manifest.task!r}, not {task!r}")
    return bundle


def load_bundle(directory: Path) -> Bundle:
    manifest = read_manifest(directory, Manifest, "bundle", FORMAT)
    levels = manifest.schedule.networks
    networks, references = read_networks(directory, (each.name for each in levels), manifest.sha256, "bundle")
    for level in levels:
        maps, _, answers = references[level.name]
        if maps.shape[-1] != level.gaze.pixels or answers.shape[1] != level.outputs:
            raise InputError(
                f"{directory / MANIFEST}: damaged bundle: level {level.name} does not fit its network"
            )
    return Bundle(directory, manifest, networks, references)
