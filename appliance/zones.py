"""Objects that have been singled out, and whether they are still where they were seen."""

from collections.abc import Sequence

import numpy as np

from appliance.geometry import (
    Array,
    Points,
    Transform,
    from_pose,
    invert,
    rigid,
    to_pose,
    transform_points,
    turn_about_z,
)
from appliance.perception.scene import Scene
from appliance.settings import Length, Pose, Settings

_TURNS = np.radians(np.arange(90))
_STRAYS = 0.5  # per cent of the points, at each face of a box
_MARGIN = 0.008
_MOST_SHRINKAGE = 0.035  # of what fills a zone: it may have been nudged, or be partly hidden


class Zone(Settings):
    """A box around one object, in the world."""

    pose: Pose  # of its middle
    size: tuple[Length, Length, Length]

    @classmethod
    def around(cls, points: Points, world_from_table: Transform) -> "Zone":
        """Of points in the table's frame."""
        table_from_box, size = upright_box(points)
        pose = to_pose(world_from_table @ table_from_box)
        return cls(pose=pose.round(5).tolist(), size=(size + 2 * _MARGIN).round(4).tolist())

    def contains(self, points: Points, world_from_table: Transform, margin: float = 0.0) -> Array:
        """Of points in the table's frame."""
        in_box = transform_points(invert(from_pose(self.pose)) @ world_from_table, points)
        return np.all(np.abs(in_box) <= np.divide(self.size, 2) + margin, axis=-1)

    def is_filled(self, scene: Scene) -> bool:
        """Whether something of its object's size is still in it."""
        points = scene.starts[self.contains(scene.starts, scene.world_from_table)]
        if not len(points):
            return False
        in_box = transform_points(invert(from_pose(self.pose)) @ scene.world_from_table, points)
        spans = np.append(np.ptp(in_box[:, :2], axis=0), in_box[:, 2].max() + self.size[2] / 2)
        return bool(np.all(spans > np.subtract(self.size, _MOST_SHRINKAGE)))


def in_any(zones: Sequence[Zone], points: Points, world_from_table: Transform) -> Array:
    inside = np.zeros(len(points), bool)
    for zone in zones:
        inside |= zone.contains(points, world_from_table)
    return inside


def upright_box(points: Points) -> tuple[Transform, Array]:
    """The frame at the middle, and the sides, of the smallest box with a level top that holds the points."""
    turned = transform_points(turn_about_z(-_TURNS), points[:: 1 + len(points) // 1500])
    low, high = np.percentile(turned, (_STRAYS, 100 - _STRAYS), axis=1).astype(float)
    best = np.argmin(np.prod((high - low)[:, :2], axis=1))
    return turn_about_z(_TURNS[best]) @ rigid(position=(low + high)[best] / 2), (high - low)[best]
