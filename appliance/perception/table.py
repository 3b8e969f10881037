"""Finds the table. Its frame has the surface at z = 0, with z up."""

from typing import NamedTuple

import numpy as np

from appliance.geometry import Array, Points, Transform, aim_z, invert, rigid, transform_points, unit
from appliance.settings import Box

WORKSPACE = Box(min=(0.25, -0.25, 0.0), max=(0.75, 0.25, 0.35))  # the default cell's, in the base frame

_PLACES = np.sort(np.random.default_rng(0).random(10_000))  # in a cloud, of the points that are looked at
_FITTED = 3000
_LEAST_POINTS = 50
_MOST_TILT = np.radians(3)  # of a table from where the cell says it is


class Table(NamedTuple):
    world_from_table: Transform
    roughness: float  # the standard deviation of the table's points about it


def table_under(points: Points, workspace: Box) -> Table | None:
    """The table near the floor of the workspace, for points in the base frame."""
    sample = _sample(points)
    x, y, z = np.abs(sample - (*workspace.centre[:2], workspace.min[2])).T
    sample = sample.compress((x < workspace.size[0] / 2) & (y < workspace.size[1] / 2) & (z < 0.02), axis=0)
    sample = sample[:: len(sample) // _FITTED + 1]
    if len(sample) < _LEAST_POINTS:
        return None
    counts, edges = np.histogram(sample[:, 2], bins=10)
    commonest = float(edges[np.argmax(counts) : np.argmax(counts) + 2].mean())
    table = _refine(sample, rigid(position=(0.0, 0.0, commonest)))
    return table if table and table.world_from_table[2, 2] > np.cos(_MOST_TILT) else None


def table_in_view(points: Points) -> Table | None:
    """The largest plane around the middle of the view, for points in the camera's frame.

    Its origin is under the objects nearest that middle.
    """
    sample = _sample(points)
    sample = sample[np.any(sample != 0, axis=1)]
    if len(sample) < _LEAST_POINTS:
        return None
    off_axis = np.arctan2(np.hypot(sample[:, 0], sample[:, 1]), np.abs(sample[:, 2]))
    # What is near and central counts most, so that a far wall does not win by its size.
    prominence = np.exp(-0.5 * (off_axis / np.radians(20)) ** 2) / np.sum(sample**2, axis=1)
    fitted = slice(None, None, len(sample) // _FITTED + 1)
    guess = _likeliest_support(sample[fitted], prominence[fitted])
    table = None if guess is None else _refine(sample[fitted], guess)
    if table is None:
        return None
    middle = _middle_of_objects(transform_points(invert(table.world_from_table), sample), prominence)
    return Table(table.world_from_table @ rigid(position=(*middle, 0.0)), table.roughness)


def _sample(points: Points) -> Points:
    """Finite ones, at random, because a stride can fall on one column of an image. Always the same rows."""
    if len(points) > len(_PLACES):
        points = points.take((_PLACES * len(points)).astype(int), axis=0)
    return points.compress(np.isfinite(points @ np.ones(3)), axis=0).astype(float)


def _likeliest_support(points: Points, weights: Array) -> Transform | None:
    """RANSAC. A table has points on it and few behind it, which tells it from the face of a box."""
    a, b, c = points[np.random.default_rng(0).choice(len(points), (3, 200), p=weights / weights.sum())]
    normals = np.cross(b - a, c - a)
    spanning = np.linalg.norm(normals, axis=1) > 1e-6
    if not spanning.any():
        return None
    a, normals = a[spanning], unit(normals[spanning])
    normals *= np.where(np.sum(normals * a, axis=1, keepdims=True) > 0, -1, 1)  # towards the camera
    heights = normals @ points.T - np.sum(normals * a, axis=1, keepdims=True)
    best = np.argmax((np.abs(heights) < 0.006) @ weights - 0.5 * ((heights < -0.02) @ weights))
    # Its x follows the camera's, so a cloud that a viewer saved with y and z flipped gives the same table.
    up = normals[best]
    ahead = unit(np.cross(up, (1, 0, 0) if abs(up[0]) < 0.9 else (0, 1, 0)))
    return rigid(np.column_stack([np.cross(ahead, up), ahead, up]), a[best])


def _refine(points: Points, world_from_table: Transform) -> Table | None:
    """Least squares on a band that narrows to the noise, so that thin things do not lift the plane."""
    local = transform_points(invert(world_from_table), points)
    design, heights = np.array([local[:, 0], local[:, 1], np.ones(len(local))]), local[:, 2].copy()
    near = np.abs(heights) < 0.008
    for _ in range(4):
        if near.sum() < _LEAST_POINTS:
            return None
        plane = np.linalg.lstsq((design * near) @ design.T, design @ (heights * near), rcond=None)[0]
        misfits = np.abs(heights - plane @ design)
        roughness = 1.4826 * float(np.median(misfits[near]))
        near = misfits < max(2.5 * roughness, 0.002)
    correction = rigid(aim_z((-plane[0], -plane[1], 1.0))[:3, :3], (0.0, 0.0, plane[2]))
    return Table(world_from_table @ correction, roughness)


def _middle_of_objects(points: Points, prominence: Array) -> Array:
    """In the table's plane. Only what stands within the table's outline is an object."""
    on_table = np.abs(points[:, 2]) < 0.01
    low, high = np.percentile(points[on_table, :2], [0.5, 99.5], axis=0)
    over_table = np.all((points[:, :2] > low) & (points[:, :2] < high), axis=1)
    objects = over_table & (points[:, 2] > 0.015) & (points[:, 2] < WORKSPACE.max[2])
    chosen = objects if objects.sum() >= _LEAST_POINTS else on_table
    return np.average(points[chosen, :2], axis=0, weights=prominence[chosen] ** 4 + 1e-30)
