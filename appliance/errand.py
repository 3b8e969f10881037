"""What is asked of a scene, and whether anything is left to do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from appliance.geometry import Array, Points
from appliance.hse3s.goal import Goal
from appliance.hse3s.trials import Trials
from appliance.perception.scene import THINNEST_OBJECT, Scene
from appliance.placing import PLACE_INSET
from appliance.plan import Reason
from appliance.settings import Box
from appliance.zones import Zone

_STANDING = np.cos(np.radians(15))
_GRIP = 0.015  # from the TCP to where the pads hold
_LEAST_OBJECT = 4  # cells under the smallest object
_LEAST_SEEN = 0.5  # of its cells, to call a table empty
_BRIM, _LEAST_BRIM = 0.004, 10  # a flat support shows around what stands on it: this high, in so many cells


@dataclass(frozen=True)
class Errand:
    """Regions are in the world. None is the whole workspace."""

    scene: Scene
    goal: Goal
    pick_region: Box | None
    place_region: Box | None
    spared: Sequence[Zone] = ()  # objects that must not be picked

    def starts(self) -> Points:
        return self.scene.starts[self._to_be_picked(self.scene.starts)]

    def may_pick(self, trials: Trials) -> Array:
        tcps = trials.pick[:, :3, 3]
        return self.scene.within(self.pick_region, tcps) & ~self._is_spared(
            tcps + _GRIP * trials.pick[:, :3, 2]
        )

    def nothing_to_search(self) -> Reason | None:
        scene = self.scene
        if not scene.table_found:
            return Reason.TOO_LITTLE_DEPTH
        if len(self._object_tops()) < _LEAST_OBJECT:
            seen = (scene.bare | scene.covered)[scene.cells_in(self.pick_region)]
            return Reason.EMPTY_TABLE if seen.size and seen.mean() >= _LEAST_SEEN else Reason.TOO_LITTLE_DEPTH
        # Whether a mug in the region still has to be stood up is for the search to find out.
        return Reason.ALREADY_PLACED if self.all_in_place_region() and not self.goal.fallen_first else None

    def already_placed(self, trials: Trials) -> Array:
        if self.place_region is None:
            return np.zeros(len(trials), bool)
        middle = trials.held[:, :3, 3] + trials.held[:, :3, 2] * trials.size("height")[:, None] / 2
        return self.scene.within(self.place_region, middle) & ~self.comes_first(trials.held)

    def comes_first(self, table_from_object: Array) -> Array:
        """Whether it is a fallen object, in a task that is about those."""
        return (table_from_object[..., 2, 2] <= _STANDING) & self.goal.fallen_first

    def all_in_place_region(self) -> bool:
        """Give or take a handle's overhang."""
        if self.place_region is None:
            return False
        region = self.scene.cells_in(self.place_region, -PLACE_INSET)
        return int(np.sum(~region[self.scene.cells_under(self._object_tops())])) < _LEAST_OBJECT

    def all_on_flat_supports(self) -> bool:
        """Whether every object is taller than wide, with a brim around it like a coaster's."""
        if self.goal.support != "object" or self.goal.support_height[0] >= THINNEST_OBJECT:
            return False
        scene, tops = self.scene, self._object_tops()
        heights = np.zeros(scene.bare.shape)
        heights[scene.cells_under(scene.tops)] = scene.tops[:, 2]
        objects, _ = ndimage.label(heights > THINNEST_OBJECT, np.ones((3, 3)))
        brims = (heights > _BRIM) & (objects == 0)
        owners = objects[scene.cells_under(tops)]
        return all(
            tops[owners == each, 2].max() > np.ptp(tops[owners == each, :2], axis=0).max()
            and np.sum(brims & ndimage.binary_dilation(objects == each, iterations=3)) >= _LEAST_BRIM
            for each in np.flatnonzero(np.bincount(owners) >= _LEAST_OBJECT)
        )

    def _object_tops(self) -> Points:
        tops = self.scene.tops
        return tops[(tops[:, 2] > THINNEST_OBJECT) & self._to_be_picked(tops)]

    def _is_spared(self, points: Points) -> Array:
        spared = np.zeros(len(points), bool)
        for zone in self.spared:
            spared |= zone.contains(points, self.scene.world_from_table)
        return spared

    def _to_be_picked(self, points: Points) -> Array:
        """In the pick region, not spared, and neither a fixture nor what is in it."""
        wanted = self.scene.within(self.pick_region, points) & ~self._is_spared(points)
        if seat := self.goal.seat:
            middle = seat.frame(self.scene.world_from_table)[:2, 3]
            wanted &= np.linalg.norm(points[:, :2] - middle, axis=1) > seat.radius
        return wanted
