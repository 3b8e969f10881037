"""Fits the wall of a fallen mug or bottle to its points, starting from the PointNet's pose.

Gravity gives away the axis of what stands. That of what lies shows only in a slight slant of its wall, which
least squares measure better than a small network does. A wall is a radius for each height and bearing.
"""

from typing import NamedTuple

import numpy as np

from appliance.geometry import (
    Array,
    Points,
    Transform,
    from_pose,
    invert,
    rigid,
    transform_points,
    turn_about_z,
)

_FALLEN = np.cos(np.radians(12))
_MOST_POINTS, _LEAST_POINTS = 600, 60
_ENDS = 0.01  # of the wall, which are left out with the base and the top
# In each round, the miss at which a point has a quarter of its say. The first leave the pose alone.
_SLACKS, _SHAPE_ONLY = (0.03, 0.01, 0.009, 0.006, 0.004, 0.003, 0.0025, 0.0025), 2
_NOISE = 0.004  # of a point. It is more than a camera's, since neighbours err together.
_POSE_SPREAD = np.repeat([0.006, np.radians(8)], 3)  # of the PointNet's error
_THICKNESS, _THICKNESS_SPREAD = 0.005, 0.003  # of a mug
_HANDLE = 0.008  # how far it stands off the wall, at least
_HIDDEN = 0.015  # an end is taken to be out of sight if the points stop this far short of it
_AROUND_AN_END = np.arange(-0.012, 0.01, 0.0005)


class _Wall(NamedTuple):
    """Its radius at each point is `terms` times its shape, which begins with the radii at some heights."""

    terms: Array
    turning: Array  # how the terms change with the bearing
    knots: int
    usual: Array  # the shape, before any point is seen
    spreads: Array


def fitted(kind: str, frame: Transform, size: Array, points: Points) -> tuple[Transform, Array]:
    """A better frame and size, or the same. The frame lies half way up the axis."""
    if kind not in _WALLS or abs(frame[2, 2]) > _FALLEN:
        return frame, size
    some, moved, shape = points[:: len(points) // _MOST_POINTS + 1], np.zeros(6), np.empty(0)
    for number, slack in enumerate(_SLACKS):
        local = transform_points(invert(frame), some).astype(float)
        local = local[np.abs(local[:, 2]) < size[2] / 2 - _ENDS]
        if len(local) < _LEAST_POINTS:
            return frame, size
        wall = _WALLS[kind](np.arctan2(local[:, 1], local[:, 0]), local[:, 2] / size[2] + 0.5, size, frame)
        shape = shape if number else wall.usual
        rows, misses = _linearised(wall, shape, local, size[2])
        rows[:, :6] *= number >= _SHAPE_ONLY
        weighted = rows.T / (_NOISE * (1 + (misses / slack) ** 2)) ** 2
        stiffness = np.concatenate([_POSE_SPREAD, wall.spreads]) ** -2
        pull = stiffness * np.concatenate([-moved, wall.usual - shape])
        step = np.linalg.solve(weighted @ rows + np.diag(stiffness), weighted @ misses + pull)
        frame, moved, shape = frame @ from_pose(step[:6]), moved + step[:6], shape + step[6:]

    x, y, z = transform_points(invert(frame), points).T
    beyond = np.hypot(x, y) - np.interp(z / size[2] + 0.5, np.linspace(0, 1, wall.knots), shape[: wall.knots])
    on_handle = (beyond > _HANDLE) & (kind == "mug")
    low, high = _end(z[~on_handle], -size[2] / 2), -_end(-z[~on_handle], -size[2] / 2)
    heading = _bearing_of_handle(np.arctan2(y, x)[on_handle])
    return frame @ rigid(position=(0, 0, (low + high) / 2)) @ turn_about_z(heading), np.append(
        size[:2], high - low
    )


def _linearised(wall: _Wall, shape: Array, points: Points, height: float) -> tuple[Array, Array]:
    """How the wall nears each point as its pose and shape change, and how far off the point is."""
    x, y, z = points.T
    radii, model = np.maximum(np.hypot(x, y), 0.001), wall.terms @ shape
    slopes = np.diff(shape[: wall.knots]) * (wall.knots - 1) / height
    along = slopes[((z / height + 0.5) * (wall.knots - 1)).astype(int)]
    around = wall.turning @ shape / np.maximum(model, 0.005)
    normals = np.column_stack([(x + around * y) / radii, (y - around * x) / radii, -along])
    lengths = np.sqrt(1 + around**2 + along**2)
    rows = np.hstack([normals * (1, 1, 0), np.cross(points, normals), wall.terms])  # it is not slid along z
    return rows / lengths[:, None], (radii - model) / lengths


def _mug(bearings: Array, heights: Array, size: Array, frame: Transform) -> _Wall:
    """Round. Where the wall faces down, what the camera sees of it is the inside."""
    knots, facing_up = 4, np.cos(bearings) * frame[2, 0] + np.sin(bearings) * frame[2, 1]
    terms = np.column_stack([_hats(heights, knots), np.clip(-2 * facing_up - 0.6, 0, 1)])
    usual, spreads = [size[1] / 2] * knots + [-_THICKNESS], [0.02] * knots + [_THICKNESS_SPREAD]
    return _Wall(terms, 0 * terms, knots, np.array(usual), np.array(spreads))


def _bottle(bearings: Array, heights: Array, size: Array, frame: Transform) -> _Wall:
    """It may be oval and square, by amounts that change with height."""
    knots, oval, bearings = 12, (size[0] - size[1]) / 4, bearings[:, None]
    hats, few = _hats(heights, knots), _hats(heights, 5)
    terms = np.hstack([hats, *(few * np.cos(order * bearings) for order in (2, 4))])
    turning = np.hstack([0 * hats, *(-order * few * np.sin(order * bearings) for order in (2, 4))])
    usual = [size[:2].sum() / 4] * knots + [oval] * 4 + [0.0] * 6
    spreads = [0.03] * knots + [0.002 + 0.5 * abs(oval)] * 5 + [0.001 + 0.3 * abs(oval)] * 5
    return _Wall(terms, turning, knots, np.array(usual), np.array(spreads))


_WALLS = {"mug": _mug, "bottle": _bottle}


def _hats(heights: Array, count: int) -> Array:
    """For each height from 0 to 1, the shares of the knots between which it lies."""
    return np.maximum(1 - np.abs(heights[:, None] * (count - 1) - np.arange(count)), 0)


def _end(heights: Array, expected: float) -> float:
    """Where the points begin. Noise blurs an edge, but leaves it where they are about half as dense."""
    heights = heights[heights > expected - 2 * _HIDDEN]
    first = np.quantile(heights, 0.015) if len(heights) else np.inf
    if first > expected + _HIDDEN:
        return expected
    places, near = first + _AROUND_AN_END, heights[heights < first + 0.016]
    density = np.exp(-0.5 * ((places[:, None] - near) / 0.002) ** 2).sum(axis=1)
    return float(places[np.argmax(density > 0.6 * density.max())])


def _bearing_of_handle(bearings: Array) -> float:
    """Midway between its edges, as one side of it shows more than the other. 0 if too little of it shows."""
    middle = 0.0
    for width in (0.9, 0.35):
        if len(bearings := bearings[np.abs(bearings - middle) < width]) < 15:
            return 0.0
        middle = float(np.median(bearings))
    return float(np.quantile(bearings, (0.03, 0.97)).mean())
