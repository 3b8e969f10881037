"""Keeps TensorRT's engines between starts: a folder for each, named after all that it depends on."""

import fcntl
import logging
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from appliance.errors import describe
from appliance.inference.backend import BackendError, Networks
from appliance.inference.batches import batch_sizes
from appliance.inference.folder import checksum
from appliance.inference.precision import for_gpu
from appliance.inference.settings import Precision

_SEAL = "sha256"  # written last, so an interrupted build has none

_log = logging.getLogger(__name__)
_Loaded = TypeVar("_Loaded")


def load_engines(
    bundle: Networks,
    precision: Precision,
    directory: Path,
    platform: str,
    load: Callable[[str, bytes, Path], _Loaded],
) -> dict[str, _Loaded]:
    """`load(level, network, folder)` loads the engine in the folder, and first builds it if that is empty.

    `platform` names the libraries' versions and the GPU.
    """
    loaded = {}
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with (directory / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # another process may be building the same engines
            for number, (level, stored) in enumerate(bundle.networks.items(), 1):
                network = for_gpu(stored, precision)
                key = checksum(f"{platform} {batch_sizes(bundle.references[level])}".encode() + network)
                label = f"engine {number} of {len(bundle.networks)} ({bundle.manifest.task}, {level})"
                folder = directory / f"{bundle.manifest.task}-{level}-{key[:16]}"
                loaded[level] = _load_or_build(folder, label, partial(load, level, network, folder))
    except OSError as error:
        raise BackendError(f"{directory}: cannot keep engines here: {describe(error)}") from error
    return loaded


def _load_or_build(folder: Path, label: str, load: Callable[[], _Loaded]) -> _Loaded:
    seal = folder / _SEAL
    if seal.is_file() and seal.read_bytes() == _digest(folder):
        try:
            return load()
        except BackendError as error:
            _log.warning("Discarding %s: %s", label, error)
    elif folder.exists():
        _log.warning("Discarding %s: it is damaged or unfinished", label)
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()
    _log.warning("Building %s, which can take minutes", label)
    started = time.monotonic()
    loaded = load()
    seal.write_bytes(_digest(folder))
    _log.info("Built it in %.0f s", time.monotonic() - started)
    return loaded


def _digest(folder: Path) -> bytes:
    """Of the folder's name too, so that an engine which was moved from elsewhere does not pass."""
    files = sorted(path for path in folder.iterdir() if path.is_file() and path.name != _SEAL)
    return "".join(f"{checksum(path.read_bytes())}  {folder.name}/{path.name}\n" for path in files).encode()
