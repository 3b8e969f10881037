"""The expert's wishes on the authors' place levels.

Their first levels keep the hand near the cloud, and only the last slide takes it up to where it lets go.
So the other levels vote for poses from which a slide along the hand's steepest axis reaches a good place.
"""

import numpy as np
from numpy.random import Generator

from appliance.geometry import Array, Transform, aim_z, invert, rigid, transform_points, turn_about_z
from appliance.hse3s.actions import Shift
from train_sim.expert.grasps import Grasps
from train_sim.paper.place_judge import PlaceJudge

_TURNS = turn_about_z(np.radians(np.arange(0, 360, 6)))
_MOST_UPWARD = np.sin(np.radians(12))  # their pitch ends at level, so the object must lean by the rest
_LONGEST_SLIDE, _USUAL_RISE = 0.105, 0.085
_SPOTS = 200
_OVER_TABLE = 0.02


class Places:
    """Of one object, as one grasp holds it."""

    def __init__(self, judge: PlaceJudge, tcp_from_object: Transform) -> None:
        self._judge, self._tcp_from_object, shape = judge, tcp_from_object, judge.shape
        # Upright on the origin in each way that it can be, at half the gap that earns the full reward.
        uprights = invert(aim_z(shape.ups)) @ rigid(position=-shape.centre)
        bottoms = transform_points(uprights, judge.corners)[..., 2].min(axis=1)
        uprights[:, 2, 3] += judge.rules.most_gap[1] / 2 - bottoms
        hands = uprights @ invert(tcp_from_object)
        self._hands = (_TURNS[:, None] @ hands[hands[:, 2, 2] < _MOST_UPWARD]).reshape(-1, 4, 4)
        steepest = np.abs(self._hands[:, 2, :3]).argmax(axis=1)
        axes = self._hands[np.arange(len(steepest)), :3, steepest]
        self._slopes = axes / axes[:, 2:]  # of the slide, for each metre that it rises

    def quality(self, table_from_tcp: Transform) -> Array:
        return self._judge.quality(table_from_tcp, table_from_tcp @ self._tcp_from_object)

    def value(self, table_from_tcp: Transform) -> Array:
        return self.quality(table_from_tcp) * self._judge.is_free(table_from_tcp @ self._tcp_from_object)

    def within(self, grid: Shift, gaze: Transform, rng: Generator) -> Grasps:
        """Before the slide. They end over the middles of the supports, or on the table around the gaze."""
        if not len(self._hands):
            return Grasps.joined([])
        if supports := self._judge.supports:
            spots = np.array([(*each.centre[:2], each.top) for each in supports])
            spots = np.resize(spots, (_SPOTS, 3))
        else:
            spots = (gaze[:3, 3] + rng.uniform(-0.7, 0.7, (_SPOTS, 3)) * grid.step * grid.nodes) * (1, 1, 0)
        rows = rng.integers(len(self._hands), size=_SPOTS)
        places = rigid(position=spots) @ self._hands[rows]
        rises = np.minimum(places[:, 2, 3] - (spots[:, 2] if supports else _OVER_TABLE), _USUAL_RISE)
        starts = rigid(position=-rises[:, None] * self._slopes[rows]) @ places
        return self._weighted(starts, places)

    def turned(self, gaze: Transform) -> Grasps:
        """Before the slide, and where the gaze is."""
        starts = rigid(self._hands[:, :3, :3], np.tile(gaze[:3, 3], (len(self._hands), 1)))
        supports = self._judge.supports
        under = min(supports, key=lambda each: np.hypot(*(each.centre - gaze[:3, 3])[:2]), default=None)
        rises = self._hands[:, 2, 3] + (under.top if under else 0.0) - gaze[2, 3]
        return self._weighted(starts, rigid(position=rises[:, None] * self._slopes) @ starts)

    def _weighted(self, starts: Transform, places: Transform) -> Grasps:
        merits = self.quality(places) ** 4
        merits *= np.linalg.norm((places - starts)[:, :3, 3], axis=1) < _LONGEST_SLIDE
        merits[merits > 0.01] *= self._have_room(places[merits > 0.01] @ self._tcp_from_object)
        return Grasps(starts, np.zeros(len(starts)), merits)[merits > 0.01]

    def _have_room(self, table_from_object: Transform) -> Array:
        """Roughly, and quickly: no neighbour reaches into the circle around it, above its base."""
        shape = self._judge.shape
        corners = transform_points(table_from_object, self._judge.corners)
        middles = table_from_object[:, :3, :3] @ shape.centre + table_from_object[:, :3, 3]
        radii = np.linalg.norm((corners - middles[:, None])[..., :2], axis=2).max(axis=1, initial=0)
        room = np.ones(len(middles), bool)
        for other, outline in zip(self._judge.others, self._judge.outlines, strict=True):
            apart = (middles[:, :2] @ outline[:, :2].T + outline[:, 2]).max(axis=1)
            room &= (apart > radii) | (other.top < corners[..., 2].min(axis=1))
        return room
