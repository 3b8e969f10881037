"""What a planner is told of the objects that were recognised. It is a part of a decision's record."""

import zlib
from base64 import b64decode, b64encode
from functools import cached_property

import numpy as np
from pydantic import RootModel

from appliance.geometry import Array, Points
from appliance.perception.scene import COARSE_VOXEL
from appliance.plan import Reason
from appliance.settings import Probability, Settings

_KEY, _SPAN = "<i4", 1024  # voxels along each axis, around the table's origin


def _keys(points: Points) -> Array:
    cells = np.floor(points / np.float32(COARSE_VOXEL)).astype(int) + _SPAN // 2
    return np.ravel_multi_index(tuple(cells.T), (_SPAN,) * 3, mode="clip")


class Voxels(RootModel[str]):
    """A part of a scene's cloud, in the table's frame. In a heap, boxes could not tell objects apart."""

    @classmethod
    def of(cls, *clouds: Points) -> "Voxels":
        keys = np.unique(_keys(np.concatenate([np.empty((0, 3), np.float32), *clouds])))
        return cls(b64encode(zlib.compress(np.diff(keys, prepend=0).astype(_KEY).tobytes())).decode())

    def contains(self, points: Points) -> Array:
        return np.isin(_keys(points), self._unpacked)

    @cached_property
    def _unpacked(self) -> Array:
        return np.frombuffer(zlib.decompress(b64decode(self.root)), _KEY).cumsum()


class Focus(Settings):
    left: Voxels = Voxels.of()  # not to be picked
    strangers: Voxels = Voxels.of()  # neither to be picked nor to be placed on
    onto: Voxels | None = None  # the centres of the only cells over which it may be put down
    is_job: bool = False  # so what stands is not moved, and what has fallen must be
    least_value: Probability | None = None  # of a plan, if this is only a preference
    verdict: Reason | None = None  # there is no plan, and no search is needed to know it

    def bars(self, points: Points) -> Array:
        return self.left.contains(points) | self.strangers.contains(points)
