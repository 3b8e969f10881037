"""The authors' conditions on a grasp, and the reward that they make of them."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from appliance.geometry import Array, Transform, invert
from appliance.hand import Hand
from train_sim.paper.antipodal import close
from train_sim.paper.collisions import Obstacles
from train_sim.paper.rules import GRASP_ONLY, GraspRules, reward_for
from train_sim.shapes.shape import Thing

CONE = np.radians(15)  # in table 1
ANGLE_DOUBT, GAP_DOUBT = np.radians(2.5), 0.0013
_SPARE_APPROACH = np.radians(12)
_HIGHEST = 0.1  # over the object's base: the last slide of a place reaches no higher


class Judge:
    def __init__(self, hand: Hand, things: list[Thing], rules: GraspRules = GRASP_ONLY) -> None:
        self.hand, self.obstacles, self._rules = hand, Obstacles(hand, things), rules
        self.things = [thing for thing in things if thing.shape.kind != "coaster"]  # those to be grasped
        self._centres = np.array([thing.centre for thing in self.things])

    def antipodal(self, table_from_tcp: Transform) -> Array:
        return self.cones(table_from_tcp) <= CONE

    def collision_free(self, table_from_tcp: Transform) -> Array:
        return self.obstacles.gaps(table_from_tcp) > 0

    def reward(self, table_from_tcp: Transform) -> Array:
        conditions = [
            self.cones(table_from_tcp) <= self._rules.cone[:, None],
            self.obstacles.freedom(table_from_tcp),
        ]
        if self._rules.approach is not None:
            conditions.append(self._approaches(table_from_tcp) <= self._rules.approach[:, None])
        return reward_for(conditions)

    def quality(self, table_from_tcp: Transform) -> Array:
        """For the expert: a half where a grasp just earns the full reward, and more with room to spare."""
        spare_cone = self._rules.cone[1] - self.cones(table_from_tcp)
        quality = expit(spare_cone / ANGLE_DOUBT) * expit(self.obstacles.gaps(table_from_tcp) / GAP_DOUBT)
        if self._rules.approach is None:
            return quality
        spare = self._rules.approach[1] - _SPARE_APPROACH - self._approaches(table_from_tcp)
        heights = (invert(self._bases[self.nearest(table_from_tcp)]) @ table_from_tcp)[:, 2, 3]
        return quality * expit(spare / ANGLE_DOUBT) * expit((_HIGHEST - heights) / GAP_DOUBT)

    def nearest(self, table_from_tcp: Transform) -> Array:
        """The thing that each hand is taken to grasp."""
        return cdist(table_from_tcp[:, :3, 3], self._centres).argmin(axis=1)

    def cones(self, table_from_tcp: Transform) -> Array:
        nearest = self.nearest(table_from_tcp)
        cones = np.empty(len(nearest))
        for index in np.unique(nearest):
            cones[nearest == index] = close(
                self.hand, self.things[index], table_from_tcp[nearest == index]
            ).cone
        return cones

    @cached_property
    def _bases(self) -> Transform:
        return np.array([thing.upright().frame for thing in self.things])

    def _approaches(self, table_from_tcp: Transform) -> Array:
        ups = np.array([thing.up if self._rules.own_down else (0, 0, 1) for thing in self.things])
        cosines = -np.sum(table_from_tcp[:, :3, 2] * ups[self.nearest(table_from_tcp)], axis=1)
        return np.arccos(np.clip(cosines, -1, 1))
