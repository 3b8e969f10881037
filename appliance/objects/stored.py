"""A recogniser's folder: its two networks, their reference answers, and a manifest."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal

import numpy as np

from appliance.errors import InputError, describe
from appliance.hse3s.bundle import MANIFEST, REFERENCE, Reference, checksum
from appliance.settings import Length, Settings

FORMAT: Final = 1
SEGMENTER, POINTNET = NETWORKS = "segmenter", "pointnet"
SHIPPED = Path(__file__).parent / "weights"
PRECISION: Final = "fp32"  # FP16 has too few digits for millimetres
IN_BUNDLE = "objects"  # the folder in a task's bundle that holds a recogniser of its own


class Roles(Settings):
    """The kinds that a task moves, and those that it puts them on."""

    objects: tuple[str, ...] = ()
    supports: tuple[str, ...] = ()
    seat_metres: Length = 0.003  # the tolerances of its fixture, if it has one
    seat_degrees: float = 5.0


class Manifest(Settings):
    format: Literal[1] = FORMAT
    # In the order of the networks' logits. With each, as rotation vectors, the turns to its other ways up.
    kinds: dict[str, list[tuple[float, float, float]]]
    tasks: dict[str, Roles]
    trained_by: str  # the command
    sha256: dict[str, str]  # by file name

    @property
    def task(self) -> str:
        """What logs and engines call it."""
        return "objects"


@dataclass(frozen=True)
class Weights:
    directory: Path
    manifest: Manifest
    networks: dict[str, bytes]  # ONNX, by name
    references: dict[str, Reference]


def folder_for(bundle: Path | None) -> Path:
    """The bundle's own recogniser if it has one, or else the one that ships."""
    return bundle / IN_BUNDLE if bundle and (bundle / IN_BUNDLE).exists() else SHIPPED


def load_weights(directory: Path) -> Weights:
    path = directory / MANIFEST
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.get("format", FORMAT) != FORMAT:
            raise InputError(f"{path}: it has format {content['format']!r}, and this release reads {FORMAT}")
        manifest, files = Manifest.model_validate(content), {}
        for path in (directory / name for name in (REFERENCE, *(f"{each}.onnx" for each in NETWORKS))):
            files[path.stem] = path.read_bytes()
            if checksum(files[path.stem]) != manifest.sha256.get(path.name):
                raise ValueError(f"the file does not match its checksum in {MANIFEST}")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: no recogniser, or a damaged one: {describe(error)}") from error
    with np.load(io.BytesIO(files.pop(Path(REFERENCE).stem))) as arrays:
        references = {
            name: Reference(*(arrays[f"{name}.{part}"] for part in Reference._fields)) for name in NETWORKS
        }
    return Weights(directory, manifest, files, references)
