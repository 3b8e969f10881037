"""Clouds from files: .npy, .ply, .pcd, and 16-bit depth .png with a .json beside it."""

import io
import json
import struct
import warnings
from collections.abc import Callable
from pathlib import Path
from tokenize import TokenError

import numpy as np
import plyfile
import pypcd4
from PIL import Image
from pydantic import ConfigDict, PositiveFloat

from appliance.errors import InputError, describe
from appliance.geometry import Array, Points
from appliance.perception.depth import DepthImage, Intrinsics, View

MOST_BYTES = 500_000_000
MOST_POINTS = 10_000_000
_FURTHEST = 20.0  # a typical point further away than this is not in metres


class _Sidecar(Intrinsics):
    model_config = ConfigDict(extra="ignore")  # the SDK also writes the image's size and its distortion
    depth_scale: PositiveFloat


def read_cloud(path: Path, millimetres: bool = False) -> Points:
    """The measured points, in metres. Cameras mark the others as NaN or as zeros."""
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path}: unknown kind of file: use {', '.join(_READERS)}")
    try:
        size = path.stat().st_size
        if not 0 < size <= MOST_BYTES:
            raise InputError(
                f"{path}: the file is {f'larger than {MOST_BYTES:,} bytes' if size else 'empty'}"
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of what is refused below anyway
            points = np.asarray(reader(path), np.float32)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: {describe(error)}") from error
    except _PARSING_ERRORS as error:
        raise InputError(f"{path}: truncated, or not a {path.suffix} cloud: {describe(error)}") from error

    x, y, z = points.T
    points = points[np.isfinite(x + y + z) & ((x != 0) | (y != 0) | (z != 0))]
    if not len(points):
        raise InputError(f"{path}: no valid points: there are none, or all are NaN or zero")
    if millimetres and reader is not _read_png:
        points = points / np.float32(1000)
    if np.median(np.abs(points[:: len(points) // 1000 + 1]).max(axis=1)) > _FURTHEST:
        remedy = (
            "check its depth_scale"
            if reader is _read_png
            else "if they are in millimetres, pass --millimetres"
        )
        raise InputError(f"{path}: the points are over {_FURTHEST:g} m away: {remedy}")
    return points


def _read_npy(path: Path) -> Array:
    array = np.lib.format.open_memmap(path, mode="r")
    if array.ndim not in (2, 3) or array.shape[-1] != 3 or array.dtype.kind not in "fiu":
        raise InputError(f"{path}: expected N x 3 numbers, found {array.dtype} of shape {array.shape}")
    _check_count(path, array.size // 3)
    return array.reshape(-1, 3)


def _read_ply(path: Path) -> Array:
    vertices = plyfile.PlyData.read(path, known_list_len={"face": {"vertex_indices": 3}})["vertex"]
    _check_count(path, vertices.count)
    return np.column_stack([vertices[axis] for axis in "xyz"])


def _read_pcd(path: Path) -> Array:
    header, marker, rows = path.read_bytes().partition(b"\nDATA ascii")
    # The format allows any white space between numbers, and pypcd4 only a single space.
    rows = b"\n".join(b" ".join(row.split()) for row in rows.splitlines())
    cloud = pypcd4.PointCloud.from_fileobj(io.BufferedReader(io.BytesIO(header + marker + rows)))
    _check_count(path, cloud.points)
    if cloud.pc_data.size != cloud.points:
        raise ValueError(f"the header promises {cloud.points} points, and {cloud.pc_data.size} follow")
    return np.column_stack([cloud.pc_data[axis] for axis in "xyz"])


def _read_png(path: Path) -> Array:
    sidecar = path.with_suffix(".json")
    with Image.open(path) as image:
        if not image.mode.startswith("I"):
            raise InputError(f"{path}: a depth image is 16-bit grey, and this one is {image.mode}")
        _check_count(path, image.width * image.height)
        depth = np.asarray(image, np.float32)
    try:
        camera = _Sidecar.model_validate(json.loads(sidecar.read_bytes()))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path}: needs intrinsics (fx, fy, cx, cy, depth_scale) in {sidecar.name}: {describe(error)}"
        ) from error
    return View(DepthImage(depth * np.float32(camera.depth_scale), camera), np.eye(4)).points()


def _check_count(path: Path, count: int) -> None:
    if count > MOST_POINTS:
        raise InputError(f"{path}: {count:,} points are more than the limit of {MOST_POINTS:,}")


_READERS: dict[str, Callable[[Path], Array]] = {
    ".npy": _read_npy,
    ".ply": _read_ply,
    ".pcd": _read_pcd,
    ".png": _read_png,
}
# What the four libraries raise on a file that is cut short or is something else.
_PARSING_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    EOFError,
    TypeError,
    RuntimeError,
    SyntaxError,
    MemoryError,
    TokenError,
    struct.error,
    plyfile.PlyParseError,
    Image.DecompressionBombError,
)
