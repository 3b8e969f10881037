"""What the PointNet is shown of an instance, and what its answers mean.

It looks three times: first in a level frame, then in the frame that it last gave. A frame here lies half way
up the object's axis.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from appliance.geometry import Array, Points, Transform, rigid, turn_about_z, unit
from appliance.kernels import kernel, transformed
from appliance.objects.instances import UNIT, Answer, Instance

POINTS, FEATURES, STATE_LENGTH = 192, 16, 6
LOOKS = 3
# The columns of an answer. An axis is given as its outer product, which has no sign to be torn over, and
# its sense as a vector whose part along the axis is the log-odds.
CENTRE, SIZE, AXES, SENSES = slice(0, 3), slice(3, 6), slice(6, 18), slice(18, 24)  # z, then x
WHOLE, RIGHT, KINDS = 24, 25, slice(26, None)  # logits: that it is one object, and that its pose is right
SYMMETRIC = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])  # a matrix from its six numbers
END_OVER_END = rigid(np.array([np.eye(3), np.diag([1.0, -1.0, -1.0])]))

_BYSTANDERS, _BESIDE = 24, 0.015  # points of other things, and how far from the instance's box they may be
_NEARBY = 0.011  # the radius in which a point's surface is measured
_STRIP = 100.0  # to find neighbours, the cloud is cut into strips, which are laid end to end this far apart
_ROWS = (1, 2, 4)  # for each look: samples of the points, of which every other is shown end over end


class Crop(NamedTuple):
    """Rows of `surfaces_of`."""

    members: Array
    bystanders: Array
    first_frame: Transform

    def shown(self, frame: Transform, is_first: bool, rng: Generator) -> tuple[Array, Array]:
        """One row of the network's maps, and one of its state."""
        others = _spread(self.bystanders, min(_BYSTANDERS, len(self.bystanders)), rng)
        own = _spread(self.members, POINTS - len(others), rng)
        state = (*frame[2, :3], frame[2, 3] / UNIT / 2, is_first, np.log(len(self.members) / POINTS))
        return _in_frame(np.concatenate([own, others]), len(own), frame), np.array(state, np.float32)


class Estimates(NamedTuple):
    """A row for each instance."""

    frames: Transform
    sizes: Array
    logits: Array  # under the same columns as in an answer


def crop_of(instance: Instance, surfaces: Array) -> Crop:
    members, bystanders, heading = _cropped(surfaces, instance.members)
    frame = turn_about_z(heading)
    frame[:3, 3] = instance.centre
    return Crop(members, bystanders, frame)


def estimate(crops: Sequence[Crop], pointnet: Answer) -> Estimates:
    """The same crops give the same estimates."""
    rng, frames = np.random.default_rng(0), np.array([crop.first_frame for crop in crops])
    for look, rows in enumerate(_ROWS):
        tried = frames[:, None] @ np.resize(END_OVER_END, (rows, 4, 4))
        shown = [
            crop.shown(frame, look == 0, rng)
            for crop, its_frames in zip(crops, tried, strict=True)
            for frame in its_frames
        ]
        answers = pointnet(*map(np.array, zip(*shown, strict=True)))
        estimates = read(tried, answers.reshape(len(crops), rows, -1))
        frames = estimates.frames
    return estimates


def read(frames: Transform, answers: Array) -> Estimates:
    """Both are by instance and row. An instance's rows are averaged."""
    turns, rows = frames[..., :3, :3], answers.shape[:2]
    centres = (frames[..., :3, 3] + UNIT * (turns @ answers[..., CENTRE, None])[..., 0]).mean(axis=1)
    products = answers[..., AXES].reshape(*rows, 2, 6)[..., SYMMETRIC]
    products = (turns[:, :, None] @ products @ turns[:, :, None].swapaxes(-1, -2)).mean(axis=1)
    senses = (answers[..., SENSES].reshape(*rows, 2, 3) @ turns.swapaxes(-1, -2)).mean(axis=1)
    across = np.linalg.eigh(products[:, 0])[1]
    z, across = across[..., 2], across[..., :2]
    x = (across @ np.linalg.eigh(across.swapaxes(1, 2) @ products[:, 1] @ across)[1][..., 1:])[..., 0]
    axes = unit(np.stack([z, x], axis=1))
    z, x = (axes * np.where(np.sum(axes * senses, axis=2, keepdims=True) < 0, -1, 1)).swapaxes(0, 1)
    means = answers.mean(axis=1)
    sizes = np.maximum(UNIT * means[:, SIZE].astype(float), 0.001)
    return Estimates(rigid(np.stack([x, np.cross(z, x), z], axis=2), centres), sizes, means)


def _spread(rows: Array, count: int, rng: Generator) -> Array:
    """Neighbours are mostly close in order, so a stride covers a surface more evenly than chance does."""
    return rows.take(
        ((np.arange(count) + rng.random()) * (len(rows) / max(count, 1))).astype(int), 0, mode="clip"
    )


@kernel
def surfaces_of(points: Points) -> Array:
    """For each point: itself, the mean and the six second moments of its neighbours' offsets, their count."""
    keys = np.floor(points[:, 0] / _NEARBY) * _STRIP + points[:, 1].astype(np.float64)
    order = np.argsort(keys)
    keys, xs, ys, zs = keys[order], points[order, 0], points[order, 1], points[order, 2]
    surfaces = np.zeros((len(points), 13), np.float32)
    for shift in (-_STRIP, 0.0, _STRIP):
        start = 0
        for here in range(len(points)):
            row = surfaces[order[here]]
            while start < len(keys) and keys[start] < keys[here] + shift - _NEARBY:
                start += 1
            for there in range(start, len(keys)):
                if keys[there] > keys[here] + shift + _NEARBY:
                    break
                x, y, z = xs[there] - xs[here], ys[there] - ys[here], zs[there] - zs[here]
                if x * x + y * y + z * z < _NEARBY**2:
                    moments = (x, y, z, x * x, y * y, z * z, x * y, x * z, y * z, np.float32(1))
                    for column in range(len(moments)):
                        row[3 + column] += moments[column]
    surfaces[:, :3] = points
    surfaces[:, 3:6] *= 4 / _NEARBY / surfaces[:, 12:]
    surfaces[:, 6:12] *= 6 / _NEARBY**2 / surfaces[:, 12:]
    return surfaces


@kernel
def _cropped(surfaces: Array, indices: Array) -> tuple[Array, Array, float]:
    """The members, the bystanders, and the heading along which the members spread most."""
    members, is_near = surfaces[indices], np.ones(len(surfaces), np.bool_)
    is_near[indices] = False
    for axis in range(3):
        low, high = members[:, axis].min() - _BESIDE, members[:, axis].max() + _BESIDE
        is_near &= (surfaces[:, axis] > low) & (surfaces[:, axis] < high)
    x, y = members[:, 0] - members[:, 0].mean(), members[:, 1] - members[:, 1].mean()
    return (
        members,
        surfaces[np.flatnonzero(is_near)],
        np.arctan2(np.sum(2 * x * y), np.sum(x * x - y * y)) / 2,
    )


@kernel
def _in_frame(surfaces: Array, members: int, frame: Transform) -> Array:
    features = np.zeros((len(surfaces), FEATURES), np.float32)
    inverse = np.zeros((3, 4))
    for i in range(3):
        for j in range(3):
            inverse[i, j] = frame[j, i]
            inverse[i, 3] -= frame[j, i] * frame[j, 3]
    for index in range(len(surfaces)):
        row, surface = features[index], surfaces[index]
        x, y, z = transformed(inverse, surfaces, index)
        row[0], row[1], row[2] = x / UNIT, y / UNIT, z / UNIT
        for i in range(3):
            for k in range(3):
                row[3 + i] += inverse[i, k] * surface[3 + k]
                for j in range(i, 3):
                    for m in range(3):
                        row[6 + SYMMETRIC[i, j]] += (
                            inverse[i, k] * inverse[j, m] * surface[6 + SYMMETRIC[k, m]]
                        )
            row[6 + i] -= 1
        row[12], row[13] = surface[12] / 6 - 2, 2 * np.hypot(x, y) / UNIT - 1.5
        row[14], row[15] = min(surface[2] / UNIT, 2.0) - 1, 2.0 * (index >= members)
    return features
