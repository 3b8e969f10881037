"""A simulated twin of an object that an operator has pointed out, from its points and its way up.

One correction shows one pose. The twin can be dropped in any other, and the simulated expert can judge every
gaze at it. It is solid, and the same after half a turn about its axis, which makes up for the unseen side.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from appliance.geometry import Array, Points, Transform, invert, rigid, transform_points
from appliance.zones import upright_box
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Shape
from train_sim.shapes.solids import ring, stack

_SLICE = 0.005
_LEAST_POINTS = 8
_OUTLINE, _SMEAR = 95, 0.0005  # the percentile of a slice's points that is its outline, and what noise adds
_ROUND = 0.88  # a section whose depth is this share of its width
_SMOOTH = 0.0012  # a slice that is this near the line between its neighbours adds nothing
_VARIETY = 0.12
_ALIKE = 1.25


@dataclass(frozen=True)
class Twin:
    profile: Array  # rows of height, half the width and half the depth
    squareness: float

    @classmethod
    def of(cls, points: Points, table_from_object: Transform, height: float) -> tuple["Twin", Transform]:
        """With its frame, which is turned so that it is widest along x or y."""
        own = transform_points(invert(table_from_object), points)
        turn = rigid(upright_box(np.concatenate([own, own * (-1, -1, 1)]))[0][:3, :3])
        x, y, z = np.abs(transform_points(invert(turn), own)).T
        halves = np.percentile([x, y], 98, axis=1)
        corner = np.percentile(x / halves[0] + y / halves[1], 98)  # 1.41 for an ellipse, 2 for a rectangle
        squareness = float(np.interp(corner, (1.55, 1.9), (2, 8)))
        if squareness == 2 and halves.min() > _ROUND * halves.max():
            x = y = np.hypot(x, y) - _SMEAR
        levels = np.linspace(0, height, max(round(height / _SLICE), 3) + 1)
        slices = [np.abs(z - level) < _SLICE / 2 for level in levels]
        seen = np.array([each.sum() >= _LEAST_POINTS for each in slices])
        outlines = [np.percentile([x[each], y[each]], _OUTLINE, axis=1) for each in np.array(slices)[seen]]
        levels_seen, outlines = (levels[seen], outlines) if seen.any() else (levels[:1], [halves])
        widths = [np.interp(levels, levels_seen, side) for side in np.transpose(outlines)]
        profile = np.column_stack([levels, np.maximum(np.transpose(widths) - _SMEAR, 0.002)])
        return cls(_simplified(profile), squareness), table_from_object @ turn

    def shape(self, kind: str, rng: Generator, varied: bool = True) -> Shape:
        stretch, girth = 1 + varied * rng.uniform(-_VARIETY, _VARIETY, 2)
        rings = [ring(girth * x, stretch * z, y / x, self.squareness) for z, x, y in self.profile]
        return weigh(kind, stack(rings), rng)

    def resembles(self, shape: Shape) -> bool:
        ratios = np.sort(np.ptp(shape.vertices, axis=0)) / np.sort(self.profile.max(axis=0) * (1, 2, 2))
        return bool(np.all(np.abs(np.log(ratios)) < np.log(_ALIKE)))


def _simplified(profile: Array) -> Array:
    """By Douglas and Peucker. Every dent that noise leaves would be one more convex part in physics."""
    z, ends = profile[:, 0], profile[[0, -1]]
    chord = np.column_stack([np.interp(z, ends[:, 0], side) for side in ends.T])
    errors = np.abs(profile - chord).max(axis=1)
    if errors[worst := int(np.argmax(errors))] < _SMOOTH:
        return ends
    return np.concatenate([_simplified(profile[: worst + 1])[:-1], _simplified(profile[worst:])])
