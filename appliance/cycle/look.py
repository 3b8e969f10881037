"""One view, and what it says of the space in front of the camera."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from appliance.config import CellConfig
from appliance.devices.stereo import MOST_DISPARITY
from appliance.geometry import Array, Points, invert, transform_points
from appliance.hand import Hand
from appliance.motion.settings import RobotSettings
from appliance.motion.views import without_robot
from appliance.perception.depth import View
from appliance.perception.scene import VOXEL
from appliance.perception.voxels import thin

_RIM = 4  # pixels at the image's edge that have no depth to rely on
_RANGE_SPARE = 1.15  # depth fades before the minimum range
_EDGE = 0.004  # no less than a pixel's height
_ALWAYS_COVERED = 0.08  # above the table: it spares most of the cloud the test


@dataclass(frozen=True)
class Look:
    view: View
    joints: Array  # where the arm stood
    minimum_range: float = 0.0  # of the camera
    _points: dict[object, Points] = field(default_factory=dict, init=False, repr=False, compare=False)

    def points(self, robot: RobotSettings, hand: Hand) -> Points:
        """Made once: the check for drift and each decision ask for them. So do not write to them."""
        if (points := self._points.get((robot, hand))) is None:
            points = self._points[robot, hand] = without_robot(self.view.points(), robot, hand, self.joints)
        return points

    def covers(self, points: Points) -> Array:
        """Whether each is in range, and in the frame of both of the camera's imagers."""
        column, row, depth = self._project(points)
        rows, columns = self.view.image.depth.shape
        disparity = MOST_DISPARITY * self.minimum_range / depth
        across = (column > _RIM + disparity) & (column < columns - _RIM)
        return across & (row > _RIM) & (row < rows - _RIM) & (depth > _RANGE_SPARE * self.minimum_range)

    def free_behind(self, points: Points) -> Array:
        """How far the camera saw past each: about 0 on a surface, and NaN where it measured nothing."""
        column, row, depth = self._project(points)
        image = np.pad(self.view.image.depth, 1)
        pixels = np.clip(np.rint([row, column]).T + 1, 0, np.subtract(image.shape, 1)).astype(int)
        measured = image[pixels[:, 0], pixels[:, 1]]
        return np.where(measured > 0, measured - depth, np.nan)

    def _project(self, points: Points) -> tuple[Array, Array, Array]:
        x, y, z = transform_points(invert(self.view.base_from_camera), points).T
        lens, depth = self.view.image.intrinsics, np.maximum(z, 1e-6)
        return lens.fx * x / depth + lens.cx, lens.fy * y / depth + lens.cy, depth


def is_cut_off(looks: Sequence[Look], points: Points) -> Array:
    """Whether each is at the upper edge of all that the looks cover, so that its object may go on above."""
    above = points + np.array([0, 0, _EDGE], points.dtype)
    return ~np.any([look.covers(above) for look in looks], axis=0)


def cloud_of(looks: Sequence[Look], config: CellConfig) -> Points:
    """At the workspace's edges the images end below the clear height. What they cut off rises to it."""
    cloud = np.concatenate([look.points(config.robot, config.hand) for look in looks])
    workspace, clear_height = config.workspace, config.robot.clear_height
    tall = cloud.compress(cloud[:, 2] > workspace.min[2] + _ALWAYS_COVERED, axis=0)
    tall = tall[workspace.over(tall) & (tall[:, 2] < clear_height)]
    if not len(stumps := tall[is_cut_off(looks, tall)]):
        return cloud
    stumps = thin(stumps, VOXEL)
    rises = np.arange(VOXEL, clear_height - stumps[:, 2].min(), VOXEL)
    tops = (stumps[:, None] + rises[:, None] * (0, 0, 1)).reshape(-1, 3)
    return np.concatenate([cloud, tops[tops[:, 2] < clear_height]], dtype=cloud.dtype)
