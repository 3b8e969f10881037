"""A folder of networks: ONNX files, their reference answers, and a manifest that holds their checksums."""

import hashlib
import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from appliance.errors import InputError, describe
from appliance.geometry import Array
from appliance.settings import Settings

MANIFEST = "manifest.json"
REFERENCE = "reference.npz"
_Manifest = TypeVar("_Manifest", bound=Settings)


class Reference(NamedTuple):
    """A few real inputs of a network, and what torch answered. A back end must answer the same."""

    maps: Array
    state: Array
    answers: Array


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_manifest(directory: Path, kind: type[_Manifest], what: str, newest: int) -> _Manifest:
    """`what` is the folder's name in an error, and `newest` the latest format."""
    path, formats = directory / MANIFEST, range(1, newest + 1)
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.get("format", newest) not in formats:
            known = " and ".join(map(str, formats))
            raise InputError(
                f"{path}: the {what} has format {content['format']!r}, and this release reads {known}"
            )
        return kind.model_validate(content)
    except OSError as error:
        raise InputError(f"{path}: no {what} here: {describe(error)}") from error
    except ValueError as error:
        raise InputError(f"{path}: damaged {what}: {describe(error)}") from error


def read_networks(
    directory: Path, names: Iterable[str], sha256: Mapping[str, str], what: str
) -> tuple[dict[str, bytes], dict[str, Reference]]:
    def checked(path: Path) -> bytes:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: damaged {what}: {describe(error)}") from error
        if checksum(content) != sha256.get(path.name):
            raise InputError(f"{path}: damaged {what}: the file does not match its checksum in {MANIFEST}")
        return content

    networks = {name: checked(directory / f"{name}.onnx") for name in names}
    with np.load(io.BytesIO(checked(directory / REFERENCE))) as arrays:
        return networks, {
            name: Reference(*(arrays[f"{name}.{part}"] for part in Reference._fields)) for name in networks
        }
