"""A 16-bit depth image, with its camera's intrinsics in a .json of the same name."""

import json
from pathlib import Path

import numpy as np
from PIL.PngImagePlugin import PngImageFile
from pydantic import ConfigDict, PositiveFloat

from appliance.errors import describe
from appliance.geometry import Array
from appliance.perception.depth import DepthImage, Intrinsics, View
from appliance.perception.formats.limits import UnusableError, check_points


class _Sidecar(Intrinsics):
    model_config = ConfigDict(extra="ignore")  # the SDK also writes the distortion
    depth_scale: PositiveFloat
    width: int | None = None
    height: int | None = None


def read_png(path: Path) -> Array:
    with PngImageFile(path) as image:  # `Image.open` would refuse a huge one by a limit that is not ours
        check_points(image.width * image.height)
        if not image.mode.startswith("I"):
            raise UnusableError(f"a depth image is 16-bit grey, and this one is {image.mode}")
        depth = np.asarray(image, np.float32)
    camera = _read_sidecar(path, *depth.shape)
    return View(DepthImage(depth * np.float32(camera.depth_scale), camera), np.eye(4)).points()


def _read_sidecar(image: Path, height: int, width: int) -> _Sidecar:
    shouted = image.with_suffix(".JSON")
    path = shouted if shouted.exists() else image.with_suffix(".json")
    try:
        camera = _Sidecar.model_validate(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise UnusableError(
            f"needs intrinsics (fx, fy, cx, cy, depth_scale) in {path.name}: {describe(error)}"
        ) from error
    if camera.width not in (None, width) or camera.height not in (None, height):
        raise UnusableError(f"the image is {width} x {height}, and {path.name} gives another width or height")
    return camera
