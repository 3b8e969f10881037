"""An object that has been found, and how it is reported."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from appliance.geometry import Array, Points, Transform, to_pose, transform_points

OTHER = "other"  # of no kind that the networks know. Its pose is that of an upright box around its points.
_CORNERS = np.array(list(product((-0.5, 0.5), (-0.5, 0.5), (0.0, 1.0))))
BOX_EDGES = np.array([(a, a + step) for step in (1, 2, 4) for a in range(8) if not a & step])  # of corners


class ObjectReport(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    id: int
    kind: str = Field(validation_alias="class", serialization_alias="class")
    pose: list[float]  # of the middle of its base, with z along its way up
    size: list[float]  # along the axes of that pose
    confidence: float
    at_goal: bool


@dataclass(frozen=True, eq=False)
class Found:
    kind: str
    table_from_object: Transform  # the middle of its base, with z along its way up
    size: Array  # along the axes of that frame
    confidence: float  # that the kind and the pose are right
    points: Points  # its share of the scene's fine cloud, in the table's frame

    @property
    def tilt(self) -> float:
        return float(np.arccos(np.clip(self.table_from_object[2, 2], -1, 1)))

    @property
    def base(self) -> Array:
        return self.table_from_object[:3, 3]

    @property
    def centre(self) -> Array:
        """Half way up its axis."""
        return self.base + self.table_from_object[:3, 2] * self.size[2] / 2

    @property
    def top(self) -> Array:
        """The other end of its axis."""
        return self.base + self.table_from_object[:3, 2] * self.size[2]

    @property
    def radius(self) -> float:
        """Of a cylinder about its axis, which takes in a mug's handle."""
        return float(max(self.size[0] / 2 + self._handle / 2, self.size[1] / 2))

    @property
    def bottom(self) -> float:
        """The height of its lowest point, if it is round or oval and has no handle."""
        axes = self.table_from_object[2, :2] * (self.size[:2] - (self._handle, 0.0)) / 2
        return float(min(self.base[2], self.top[2]) - np.linalg.norm(axes))

    @property
    def _handle(self) -> float:
        return max(self.size[0] - self.size[1], 0.0) if self.kind == "mug" else 0.0

    def corners(self) -> Points:
        """Of its box, in the table's frame: x changes slowest and z fastest. A mug's takes in the handle."""
        return transform_points(self.table_from_object, _CORNERS * self.size + (self._handle / 2, 0.0, 0.0))

    def report(self, number: int, world_from_table: Transform, at_goal: bool) -> ObjectReport:
        return ObjectReport(
            id=number,
            kind=self.kind,
            pose=to_pose(world_from_table @ self.table_from_object).round(6).tolist(),
            size=self.size.round(4).tolist(),
            confidence=round(self.confidence, 3),
            at_goal=at_goal,
        )
