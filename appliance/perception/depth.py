"""Depth images, and the points that they show. A camera looks along +z, with x right and y down."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat

from appliance.geometry import Array, Points, Transform
from appliance.kernels import kernel
from appliance.settings import Settings


class Intrinsics(Settings):
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float


@dataclass(frozen=True)
class DepthImage:
    depth: Array  # (rows, columns) float32, in metres; 0 where the camera measured nothing
    intrinsics: Intrinsics


@dataclass(frozen=True)
class View:
    image: DepthImage
    base_from_camera: Transform

    def points(self) -> Points:
        lens = self.image.intrinsics
        return _deproject(self.image.depth, lens.fx, lens.fy, lens.cx, lens.cy, self.base_from_camera)


def fuse(views: Sequence[View]) -> Points:
    """One cloud in the base frame."""
    return np.concatenate([view.points() for view in views])


@kernel
def _deproject(depth: Array, fx: float, fy: float, cx: float, cy: float, pose: Transform) -> Points:
    points = np.empty((depth.size, 3), np.float32)
    count = 0
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            z = depth[row, column]
            if z > 0:
                x, y = (column - cx) / fx * z, (row - cy) / fy * z
                for axis in range(3):
                    points[count, axis] = (
                        pose[axis, 0] * x + pose[axis, 1] * y + pose[axis, 2] * z + pose[axis, 3]
                    )
                count += 1
    return points[:count]
