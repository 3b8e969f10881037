"""A bundle: one task's trained networks, and a manifest that says how to use them."""

import hashlib
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal, NamedTuple

import numpy as np

from appliance.errors import InputError, describe
from appliance.geometry import Array
from appliance.hand import Hand
from appliance.hse3s.comparison import Comparison
from appliance.hse3s.goal import Goal
from appliance.hse3s.schedule import Level, Model, Schedule
from appliance.settings import Settings

FORMAT: Final = 2  # it adds to format 1, which is read as it is
MANIFEST = "manifest.json"
REFERENCE = "reference.npz"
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


class Reference(NamedTuple):
    """A few real inputs of a level, and what torch answered. A back end must answer the same."""

    maps: Array
    state: Array
    answers: Array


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


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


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
    manifest = _read_manifest(directory / MANIFEST)
    levels = manifest.schedule.networks
    networks = {level.name: _read_checked(directory / network_file(level), manifest) for level in levels}
    with np.load(io.BytesIO(_read_checked(directory / REFERENCE, manifest))) as arrays:
        references = {
            level.name: Reference(*(arrays[f"{level.name}.{part}"] for part in Reference._fields))
            for level in levels
        }
    for level in levels:
        maps, _, answers = references[level.name]
        if maps.shape[-1] != level.gaze.pixels or answers.shape[1] != level.outputs:
            raise InputError(
                f"{directory / MANIFEST}: damaged bundle: level {level.name} does not fit its network"
            )
    return Bundle(directory, manifest, networks, references)


def _read_manifest(path: Path) -> Manifest:
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.get("format", FORMAT) not in (1, FORMAT):
            raise InputError(
                f"{path}: the bundle has format {content['format']!r}, and this release reads 1 and {FORMAT}"
            )
        return Manifest.model_validate(content)
    except OSError as error:
        raise InputError(f"{path}: no bundle here: {describe(error)}") from error
    except ValueError as error:
        raise InputError(f"{path}: damaged bundle: {describe(error)}") from error


def _read_checked(path: Path, manifest: Manifest) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: damaged bundle: {describe(error)}") from error
    if checksum(content) != manifest.sha256.get(path.name):
        raise InputError(f"{path}: damaged bundle: the file does not match its checksum in {MANIFEST}")
    return content
