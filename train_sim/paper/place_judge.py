"""The authors' conditions on a place. Stability is never simulated."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull
from scipy.special import expit

from appliance.geometry import Array, Transform, rigid, transform_points
from appliance.hand import Hand
from train_sim.paper.collisions import Obstacles
from train_sim.paper.judge import ANGLE_DOUBT, GAP_DOUBT
from train_sim.paper.rules import PlaceRules, reward_for
from train_sim.paper.scenes import collide
from train_sim.shapes.shape import Shape, Thing

_OVER = 0.003  # the middle of an object is over a support if it is this near its top's outline
_TOP = 0.005


class Standing(NamedTuple):
    """One row a pose. Over no support, the gaps are infinite."""

    tilt: Array
    gap: Array  # that the rules bound: under its middle, or on a table under its lowest point
    clearance: Array  # of its lowest point
    inset: Array  # of its middle from the support's edge


class PlaceJudge:
    """For one shape in the hand, among the things that are left."""

    def __init__(self, hand: Hand, rules: PlaceRules, shape: Shape, others: list[Thing]) -> None:
        self.rules, self.shape, self.others = rules, shape, others
        self.supports = [thing for thing in others if thing.shape.kind == rules.support]
        self._obstacles, self._hull = Obstacles(hand, others), ConvexHull(shape.vertices)
        self.corners = shape.vertices[self._hull.vertices]
        self.outlines = [_outline(thing, -np.inf) for thing in others]
        self._tops = [(thing.top, _outline(thing, thing.top - _TOP)) for thing in self.supports]

    def reward(self, table_from_tcp: Transform, table_from_object: Transform) -> Array:
        rules, standing = self.rules, self.standing(table_from_object)
        lift = rigid(position=(0, 0, rules.lift))
        lifted = lift @ table_from_object if rules.support else table_from_object @ lift
        free = self.is_free(table_from_object)
        least, most = np.array([rules.least_gap, rules.most_gap])[..., None]
        return reward_for(
            [
                standing.tilt <= rules.tilt[:, None],
                (least <= standing.gap) & (standing.gap <= most),
                self._obstacles.freedom(table_from_tcp) & np.array([free | self.is_free(lifted), free]),
            ]
        )

    def quality(self, table_from_tcp: Transform, table_from_object: Transform) -> Array:
        """For the expert, as a grasp's. The object's neighbours are left to `is_free`, which is slow."""
        tilt, gap, clearance, inset = self.standing(table_from_object)
        spares = np.array([self.rules.most_gap[1] - gap, clearance, inset]) / GAP_DOUBT
        quality = expit((self.rules.tilt[1] - tilt) / ANGLE_DOUBT) * expit(spares).prod(axis=0)
        hopeful = quality > 0.01
        quality[hopeful] *= expit(self._obstacles.gaps(table_from_tcp[hopeful]) / GAP_DOUBT)
        return quality

    def is_free(self, table_from_object: Transform) -> Array:
        things = [Thing(self.shape, pose) for pose in table_from_object]
        return np.array(
            [each.bottom > 0 and not any(collide(each, other) for other in self.others) for each in things],
            bool,
        )

    def standing(self, table_from_object: Transform) -> Standing:
        up, heights = table_from_object[:, 2, :3], table_from_object[:, 2, 3]
        tilt = np.arccos(np.clip((up @ self.shape.ups.T).max(axis=1), -1, 1))
        bottoms = heights + (up @ self.corners.T).min(axis=1)
        if not self.rules.support:
            return Standing(tilt, bottoms, bottoms, np.full(len(tilt), np.inf))
        middles = table_from_object[:, :3, :3] @ self.shape.centre + table_from_object[:, :3, 3]
        under, insets = np.full((2, len(tilt)), -np.inf)
        for top, edges in self._tops:
            inset = _OVER - (middles[:, :2] @ edges[:, :2].T + edges[:, 2]).max(axis=1)
            over = (inset >= 0) & (under < top) & (top < middles[:, 2])
            under[over], insets[over] = top, inset[over]
        return Standing(tilt, middles[:, 2] - self._depths(-up) - under, bottoms - under, insets)

    def _depths(self, directions: Array) -> Array:
        """From the shape's middle to its hull."""
        normals, offsets = self._hull.equations[:, :3], self._hull.equations[:, 3]
        return 1 / (directions @ normals.T / -(normals @ self.shape.centre + offsets)).max(axis=1)


def _outline(thing: Thing, above: float) -> Array:
    """The equations of its edges, seen from over it."""
    corners = transform_points(thing.pose, thing.shape.vertices)
    return ConvexHull(corners[corners[:, 2] > above, :2]).equations
