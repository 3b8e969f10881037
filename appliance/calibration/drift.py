"""Whether the camera still sits where it was calibrated, from the two views that a cycle takes anyway.

A camera that has tilted, risen or sunk sees the table in the wrong place. One that has slid or turned level
with the table sees the same plane, but carries the objects with it, and opposite ways in opposite views.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import degrees, hypot

import numpy as np

from appliance.calibration.result import Calibration
from appliance.devices.settings import CameraSettings
from appliance.geometry import Array, Points, Transform, invert, rigid
from appliance.kernels import kernel, rotated, transformed
from appliance.perception.depth import View
from appliance.perception.table import table_under
from appliance.settings import Box

_SHIFTS = 0.002 * np.stack(np.meshgrid(*2 * [np.arange(-7, 8)], [0]), -1).reshape(-1, 3)
_SAMPLES = 400  # of each view's objects
_LEAST_SAMPLES = 30
_LOWEST = 0.012  # of an object's points, clear of the table's noise
# Of the nearest that the other view saw there: from agreement to contradiction. It begins above the noise,
# or a shift that parts the surface which both views see would seem to reconcile them.
_IN_FRONT = 0.001, 0.005
_TIE = 0.006  # of the samples: shifts that differ by about this explain the views equally well
_DOUBT = 30  # of the samples, for each square metre of shift: where the views say little, nothing has moved
_WELL_LIT = 0.3  # of an image's pixels with depth: such a view must show the table


@dataclass(frozen=True)
class Drift:
    """How far the camera seems to have moved."""

    rise: float = 0.0
    tilt: float = 0.0
    slide: float = 0.0

    def share_of_limit(self, camera: CameraSettings) -> float:
        return hypot(
            self.rise / camera.most_shift, self.slide / camera.most_shift, self.tilt / camera.most_turn
        )

    def __str__(self) -> str:
        if np.isinf(self.rise):
            return "the table is nowhere near its place"
        return (
            f"the table is off by {1000 * self.rise:.1f} mm and {degrees(self.tilt):.2f} degrees, "
            f"and the objects by {1000 * self.slide:.1f} mm"
        )


def drift_of(views: Sequence[View], clouds: Sequence[Points], calibration: Calibration, box: Box) -> Drift:
    """`clouds` are the two views' points, less the robot's own, and `box` is the workspace."""
    rise = tilt = 0.0
    objects = []
    for view, cloud in zip(views, clouds, strict=True):
        if (table := table_under(cloud, box)) is None:
            if len(cloud) > _WELL_LIT * view.image.depth.size:
                return Drift(rise=np.inf)
            continue  # a covered lens is for the planner to name
        height, angle = table_gap(calibration.table_from(view.base_from_camera), table.world_from_table, box)
        rise, tilt = max(rise, height), max(tilt, angle)
        objects.append(_objects(cloud, table.world_from_table, box))
    if len(objects) < 2 or min(map(len, objects)) < _LEAST_SAMPLES:
        return Drift(rise, tilt)
    return Drift(rise, tilt, _mismatch(views, objects) / 2)


def table_gap(base_from_first: Transform, base_from_second: Transform, workspace: Box) -> tuple[float, float]:
    """Between two tables: the height in the middle of the workspace, and the angle."""
    height = height_of(base_from_first, workspace) - height_of(base_from_second, workspace)
    return abs(height), float(np.linalg.norm(base_from_first[:3, 2] - base_from_second[:3, 2]))


def height_of(base_from_table: Transform, workspace: Box) -> float:
    """In the middle of the workspace."""
    up, origin = base_from_table[:3, 2], base_from_table[:3, 3]
    return float((up @ origin - up[:2] @ workspace.centre[:2]) / up[2])


def _objects(cloud: Points, base_from_table: Transform, workspace: Box) -> Points:
    up = base_from_table[:3, 2]
    raised = cloud.compress(cloud @ up.astype(cloud.dtype) > up @ base_from_table[:3, 3] + _LOWEST, axis=0)
    raised = raised[:: 1 + len(raised) // (8 * _SAMPLES)]
    inside = raised[workspace.contains(raised)]
    return inside[np.random.default_rng(0).permutation(len(inside))[:_SAMPLES]]


def _mismatch(views: Sequence[View], objects: Sequence[Points]) -> float:
    """The level shift between the views that reconciles them.

    They share little surface, so they are not matched point to point. But neither may have a point in space
    that the other saw straight through.
    """
    share = (
        _in_free_space(objects[0], views[1], _SHIFTS) + _in_free_space(objects[1], views[0], -_SHIFTS)
    ) / 2
    share += _DOUBT * np.sum(_SHIFTS**2, axis=1)
    return float(np.linalg.norm(np.average(_SHIFTS, 0, np.exp((share.min() - share) / _TIE))))


def _in_free_space(points: Points, view: View, shifts: Array) -> Array:
    """For each shift of the points, the share of them that the view contradicts."""
    lens = view.image.intrinsics
    cx, cy = lens.cx - 1, lens.cy - 1  # for the rim that is lost
    image_from_camera = rigid(np.array([[lens.fx, 0, cx], [0, lens.fy, cy], [0, 0, 1]]))
    image_from_base = image_from_camera @ invert(view.base_from_camera)
    return _contradictions(points, shifts, image_from_base, _nearest_around(view.image.depth)) / len(points)


def _nearest_around(depth: Array) -> Array:
    """Of each 3 x 3 pixels, or noise and ragged edges would contradict views that agree. Its rim is lost."""
    down = np.minimum(np.minimum(depth[:-2], depth[1:-1]), depth[2:])
    return np.minimum(np.minimum(down[:, :-2], down[:, 1:-1]), down[:, 2:])


@kernel
def _contradictions(points: Points, shifts: Array, image_from_base: Transform, depth: Array) -> Array:
    counts = np.zeros(len(shifts))
    agrees, contradicts = _IN_FRONT
    for shift in range(len(shifts)):
        du, dv, dz = rotated(image_from_base, shifts, shift)
        for index in range(len(points)):
            u, v, z = transformed(image_from_base, points, index)
            z += dz
            column, row = (u + du) / z + 0.5, (v + dv) / z + 0.5
            if z > 0 and 0 <= row < depth.shape[0] and 0 <= column < depth.shape[1]:
                in_front = depth[int(row), int(column)] - z  # a hole contradicts nothing
                counts[shift] += min(max((in_front - agrees) / (contradicts - agrees), 0.0), 1.0)
    return counts
