"""A recogniser's folder: its two networks, their reference answers, and a manifest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal

from appliance.inference.folder import Reference, read_manifest, read_networks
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
    manifest = read_manifest(directory, Manifest, "recogniser", FORMAT)
    return Weights(directory, manifest, *read_networks(directory, NETWORKS, manifest.sha256, "recogniser"))
