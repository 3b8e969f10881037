"""The file in which a run of any kind keeps its state."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from appliance.durable import write_durably
from appliance.errors import InputError, describe


def save_checkpoint(path: Path, content: dict[str, Any], version: int) -> None:
    torch.save(content | {"format": version}, buffer := io.BytesIO())
    write_durably(path, buffer.getvalue())


def load_checkpoint(path: Path, what: str, newest: int) -> tuple[dict[str, Any], int]:
    """With the version of its format."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise InputError(f"{path}: not a {what}: {describe(error)}") from error
    if not isinstance(content, dict) or (version := content.pop("format", None)) not in range(1, newest + 1):
        raise InputError(f"{path}: not a {what} of format {'1 to ' * (newest > 1)}{newest}")
    return content, version
