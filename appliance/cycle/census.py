"""Whether a job has lost an object, as when one topples and rolls out of the workspace."""

from dataclasses import dataclass

import numpy as np

from appliance.geometry import Points
from appliance.perception.scene import THINNEST_OBJECT, Scene
from appliance.perception.voxels import are_near

_OVERHANG = 0.04  # of a handle, from a place at the workspace's edge
_SAME, _LEAST_OBJECT = 0.02, 40  # in metres, and in coarse points


@dataclass
class Census:
    most_seen: int = 0  # of its objects, in any one look
    _beside_at_first: Points | None = None
    _had_mishap: bool = False

    def take(self, scene: Scene, count: int, had_mishap: bool) -> None:
        self.most_seen, self._had_mishap = max(self.most_seen, count), had_mishap
        if self._beside_at_first is None:
            self._beside_at_first = _beside(scene)

    def lacks_one(self, scene: Scene, count: int) -> bool:
        """A heap may have hidden it from every count, but then something new lies beside the workspace.

        That counts only after a mishap, for the line may go on beside the cell.
        """
        return count < self.most_seen or (self._had_mishap and self._is_new_beside(scene))

    def _is_new_beside(self, scene: Scene) -> bool:
        assert self._beside_at_first is not None, "a census was taken"
        return bool(np.sum(~are_near(_beside(scene), self._beside_at_first, _SAME)) >= _LEAST_OBJECT)


def _beside(scene: Scene) -> Points:
    points = scene.coarse.points
    return points[~scene.workspace.over(points, -_OVERHANG) & (points[:, 2] > THINNEST_OBJECT)]
