"""Rigid transforms, as 4 x 4 matrices in metres and radians.

A transform's name holds both frames, so that `a_from_b @ b_from_c` checks itself.
Every function takes one transform or a stack of them.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

Array: TypeAlias = NDArray[Any]
Transform: TypeAlias = NDArray[np.float64]  # (..., 4, 4)
Points: TypeAlias = NDArray[np.floating[Any]]  # (n, 3)

_UNTURNED = np.eye(3)

# Level unit vectors over half a turn, as columns: `xy @ BEARINGS` is how far along each a point lies.
BEARINGS = np.array([np.cos(np.arange(8) * np.pi / 8), np.sin(np.arange(8) * np.pi / 8)])


def rigid(rotation: ArrayLike | None = None, position: ArrayLike = (0.0, 0.0, 0.0)) -> Transform:
    rotation = _UNTURNED if rotation is None else np.asarray(rotation)
    position = np.asarray(position)
    transform = np.zeros((*np.broadcast(rotation[..., 0, 0], position[..., 0]).shape, 4, 4))
    transform[..., :3, :3] = rotation
    transform[..., :3, 3] = position
    transform[..., 3, 3] = 1.0
    return transform


def invert(a_from_b: Transform) -> Transform:
    rotation = np.swapaxes(a_from_b[..., :3, :3], -1, -2)
    return rigid(rotation, -(rotation @ a_from_b[..., :3, 3:])[..., 0])


def transform_points(a_from_b: Transform, points_in_b: Points) -> Points:
    """Keeps the points' precision, so that a float32 cloud stays one."""
    a_from_b = a_from_b.astype(points_in_b.dtype)
    return points_in_b @ np.swapaxes(a_from_b[..., :3, :3], -1, -2) + a_from_b[..., None, :3, 3]


def from_pose(pose: ArrayLike) -> Transform:
    """From the UR's `[x, y, z, rx, ry, rz]`: a position and a rotation vector."""
    pose = np.array(pose, dtype=float)
    return rigid(Rotation.from_rotvec(pose[..., 3:]).as_matrix(), pose[..., :3])


def to_pose(transform: Transform) -> Array:
    rotation_vector = Rotation.from_matrix(transform[..., :3, :3]).as_rotvec()
    return np.concatenate([transform[..., :3, 3], rotation_vector], axis=-1)


def turn_about_z(angle: ArrayLike) -> Transform:
    transform = rigid(position=np.zeros((*np.shape(angle), 3)))
    transform[..., 0, 0] = transform[..., 1, 1] = np.cos(angle)
    transform[..., 1, 0] = np.sin(angle)
    transform[..., 0, 1] = -np.sin(angle)
    return transform


def aim_z(direction: ArrayLike) -> Transform:
    """The least rotation that takes +z to `direction`."""
    x, y, z = np.moveaxis(unit(direction), -1, 0)
    azimuth = np.arctan2(y, x)
    tilt = np.arctan2(np.hypot(x, y), z)
    zero = np.zeros_like(tilt)
    return from_pose(np.stack([zero, zero, zero, -np.sin(azimuth) * tilt, np.cos(azimuth) * tilt, zero], -1))


def unit(vector: ArrayLike) -> Array:
    return np.asarray(vector, dtype=float) / np.linalg.norm(vector, axis=-1, keepdims=True)


def angle_between(a: Transform, b: Transform) -> Array:
    """Of the rotations. Rotation vectors of tool-down poses flip sign, so never compare those."""
    trace = np.einsum("...ij,...ij->...", a[..., :3, :3], b[..., :3, :3])
    return np.arccos(np.clip((trace - 1) / 2, -1, 1))


def interpolate(start: Transform, end: Transform, fractions: ArrayLike) -> Transform:
    """Along the straight line and the least rotation, as the UR's `movel` does."""
    fractions = np.asarray(fractions, dtype=float)[..., None]
    turn = Rotation.from_matrix(start[:3, :3].T @ end[:3, :3]).as_rotvec()
    rotation = start[:3, :3] @ Rotation.from_rotvec(fractions * turn).as_matrix()
    return rigid(rotation, start[:3, 3] + fractions * (end[:3, 3] - start[:3, 3]))
