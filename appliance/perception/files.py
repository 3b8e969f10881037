"""Clouds from files: which reader takes which, and whether what it finds is a cloud in metres."""

import struct
import warnings
from collections.abc import Callable
from pathlib import Path
from tokenize import TokenError
from typing import NamedTuple

import numpy as np

from appliance.errors import InputError, describe
from appliance.geometry import Array, Points
from appliance.perception.formats.limits import UnusableError, check_bytes
from appliance.perception.formats.npy import read_npy
from appliance.perception.formats.pcd import read_pcd
from appliance.perception.formats.ply import read_ply
from appliance.perception.formats.png import read_png
from appliance.perception.formats.recording import read_recording

_NEAREST, _FURTHEST = 0.02, 20.0  # a typical point outside this range is not in metres
_ABSURD = 1e9  # in any unit: bytes that were never a coordinate


class _Kind(NamedTuple):
    name: str
    read: Callable[[Path], Array]
    scale: str | None = None  # what gives a depth image its unit. A cloud has none.


_RECORDING = _Kind("RealSense recording", read_recording, "the camera's depth units")
_KINDS = {
    ".npy": _Kind(".npy cloud", read_npy),
    ".ply": _Kind(".ply cloud", read_ply),
    ".pcd": _Kind(".pcd cloud", read_pcd),
    ".png": _Kind(".png image", read_png, "its depth_scale, which is 0.001 for depths in millimetres"),
    ".db3": _RECORDING,
    ".bag": _RECORDING,
}
# What the libraries raise on a file that is cut short or is something else.
_PARSING_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    EOFError,
    TypeError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    MemoryError,
    TokenError,
    struct.error,
)


def read_cloud(path: Path, millimetres: bool = False) -> Points:
    """The measured points, in metres and in the file's own frame."""
    kind = _KINDS.get(path.suffix.lower())
    if kind is None:
        raise InputError(f"{path}: unknown kind of file: use {', '.join(_KINDS)}")
    try:
        size = path.stat().st_size
        if not size:
            raise UnusableError("the file is empty")
        if kind is not _RECORDING:  # of which only the first second is read
            check_bytes(size)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of what is refused anyway
            points = _measured(np.asarray(kind.read(path), np.float32))
        return _in_metres(points, kind, millimetres)
    except (UnusableError, FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: {describe(error)}") from error
    except _PARSING_ERRORS as error:
        raise InputError(f"{path}: truncated, or not a {kind.name}: {describe(error)}") from error


def _measured(points: Points) -> Points:
    """Cameras mark the others as NaN or as zeros."""
    x, y, z = points.T
    points = points.compress(np.isfinite(x + y + z) & ((x != 0) | (y != 0) | (z != 0)), axis=0)
    if not len(points):
        raise UnusableError("no valid points: there are none, or all are NaN or zero")
    return points


def _in_metres(points: Points, kind: _Kind, millimetres: bool) -> Points:
    # At random, because a stride can keep in step with rows that are misread.
    sample = points[np.random.default_rng(0).integers(len(points), size=1000)]
    distances = np.abs(sample).max(axis=1)
    if np.mean(distances > _ABSURD) > 0.05:
        raise UnusableError("many coordinates are absurd: the header does not describe the data that follows")
    unit = 1000 if millimetres and not kind.scale else 1
    typical = np.median(distances) / unit
    if _NEAREST <= typical <= _FURTHEST:
        return points if unit == 1 else points / np.float32(unit)
    if kind.scale:
        remedy = f"check {kind.scale}"
    elif millimetres and typical < _NEAREST:
        remedy = "if they are in metres, leave out --millimetres"
    elif not millimetres and typical > _FURTHEST:
        remedy = "if they are in millimetres, pass --millimetres"
    else:
        remedy = "they must be in metres or millimetres, from the camera or the robot's base"
    raise UnusableError(f"the points are about {typical:.3g} m away: {remedy}")
