"""The authors' conditions on a grasp, and the reward that they make of them."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from appliance.geometry import Array, Transform, rigid
from appliance.hand import Hand
from train_sim.paper.antipodal import close
from train_sim.paper.collisions import Obstacles
from train_sim.shapes.shape import Thing

CONE = np.radians(15)  # for partial credit, and in table 1
_REQUIRED_CONE = np.radians(30)
_RETREAT = rigid(position=(0, 0, -0.01))
_CONE_DOUBT, _GAP_DOUBT = np.radians(2.5), 0.0013


class Judge:
    def __init__(self, hand: Hand, things: list[Thing]) -> None:
        self.hand, self.things, self.obstacles = hand, things, Obstacles(hand, things)
        self._centres = np.array([thing.centre for thing in things])

    def antipodal(self, table_from_tcp: Transform, cone: float = CONE) -> Array:
        return self.cones(table_from_tcp) <= cone

    def collision_free(self, table_from_tcp: Transform) -> Array:
        return self.obstacles.gaps(table_from_tcp) > 0

    def reward(self, table_from_tcp: Transform) -> Array:
        """Nothing unless every required condition holds. Then a share, and one for each partial condition."""
        free = self.collision_free(table_from_tcp)
        required = [
            self.antipodal(table_from_tcp, _REQUIRED_CONE),
            free | self.collision_free(table_from_tcp @ _RETREAT),
        ]
        partial = [self.antipodal(table_from_tcp), free]
        return np.all(required, axis=0) * (1 + np.sum(partial, axis=0)) / (1 + len(partial))

    def quality(self, table_from_tcp: Transform) -> Array:
        """For the expert: a half where a grasp just passes table 1's test, and more with room to spare."""
        spare_cone, gaps = CONE - self.cones(table_from_tcp), self.obstacles.gaps(table_from_tcp)
        return expit(spare_cone / _CONE_DOUBT) * expit(gaps / _GAP_DOUBT)

    def cones(self, table_from_tcp: Transform) -> Array:
        """On the thing whose middle is nearest each hand."""
        nearest = cdist(table_from_tcp[:, :3, 3], self._centres).argmin(axis=1)
        cones = np.empty(len(nearest))
        for index in np.unique(nearest):
            cones[nearest == index] = close(
                self.hand, self.things[index], table_from_tcp[nearest == index]
            ).cone
        return cones
