"""A flat support, such as a coaster, shows as a brim around what stands on it."""

import numpy as np
from scipy import ndimage

from appliance.geometry import BEARINGS, Array, Points
from appliance.perception.scene import THINNEST_OBJECT, Scene

_LOWEST, _LEAST_CELLS = 0.004, 8  # of a brim
_WIDEST = 0.13  # of one object that stands. What is wider has another lying against it.
_FROM_AXIS, _TO_EDGE = 0.02, 0.045


def all_stand_in_brims(scene: Scene, tops: Points, least_cells: int) -> bool:
    """Whether each object with that many of those tops is taller than wide, and has a brim beside it."""
    heights = np.zeros(scene.bare.shape)
    heights[scene.cells_under(scene.tops)] = scene.tops[:, 2]
    objects, _ = ndimage.label(heights > THINNEST_OBJECT, np.ones((3, 3)))
    brims = (heights > _LOWEST) & (objects == 0)
    owners = objects[scene.cells_under(tops)]
    return all(
        min(tops[owners == each, 2].max(), _WIDEST) > np.ptp(tops[owners == each, :2], axis=0).max()
        and np.sum(brims & ndimage.binary_dilation(objects == each, iterations=3)) >= _LEAST_CELLS
        for each in np.flatnonzero(np.bincount(owners) >= least_cells)
    )


def are_amid_brims(scene: Scene, feet: Points) -> Array:
    """Which have one on opposite sides. The networks take so narrow a brim for the object's own foot."""
    heights = scene.tops[:, 2]
    offsets = scene.tops[(heights > _LOWEST) & (heights < THINNEST_OBJECT), :2] - feet[:, None, :2]
    along = offsets @ BEARINGS * (np.linalg.norm(offsets, axis=2, keepdims=True) < _TO_EDGE)
    lesser_sides = np.minimum(np.sum(along > _FROM_AXIS, axis=1), np.sum(along < -_FROM_AXIS, axis=1))
    return lesser_sides.max(axis=1) >= _LEAST_CELLS / 2
