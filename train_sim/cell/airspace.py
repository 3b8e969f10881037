"""Where the hand can touch nothing. There the physics has nothing to do, which is for half of a cycle."""

from collections.abc import Sequence

import numpy as np

from appliance.geometry import Array, Transform, transform_points
from appliance.hand import Hand
from appliance.settings import Box
from train_sim.physics import World

_ROOM = 0.03  # the hand lags behind the arm, and must have taken up its speed again before it meets anything
_TABLE = ((-np.inf, -np.inf, -np.inf), (np.inf, np.inf, 0.0))


class Airspace:
    def __init__(self, world: World, hand: Hand, obstacles: Sequence[Box]) -> None:
        self._world, self._things = world, len(world.things)
        self._fixed = [_TABLE, *((box.min, box.max) for box in obstacles)]
        self._boxes: Array | None = None  # around all that there is, for as long as the things sleep
        parts = hand.boxes([0.0, hand.stroke])
        self._centre = np.array([0.0, 0.0, (parts[..., 2].min() + parts[..., 2].max()) / 2, 1.0])
        spans = np.abs(parts - self._centre[:3]).max(axis=-2)
        self._radius = np.linalg.norm(spans, axis=-1).max() + _ROOM

    def is_open_along(self, base_from_tcps: Transform) -> bool:
        """And all things sleep. Ask before every tick, so that it learns of each that wakes."""
        data = self._world.data
        if data.ncon or (data.tree_asleep[: self._things] < 0).any():
            self._boxes = None
            return False
        if self._boxes is None:
            outlines = (transform_points(thing.pose, thing.shape.vertices) for thing in self._world.things)
            self._boxes = np.array([*self._fixed, *((each.min(0), each.max(0)) for each in outlines)])
        centres = (base_from_tcps[:, :3] @ self._centre)[:, None]
        gaps = centres - np.minimum(np.maximum(centres, self._boxes[:, 0]), self._boxes[:, 1])
        return bool(np.square(gaps).sum(axis=-1).min() > self._radius**2)
