"""The object that a person means by a point, whatever its kind."""

import numpy as np
from scipy import ndimage

from appliance.geometry import Array, Points, Transform, invert, rigid, transform_points
from appliance.perception.scene import THINNEST_OBJECT, Scene
from appliance.zones import upright_box

_GAP = 0.005  # points that are further apart are of two objects
_LEAST_POINTS = 30
_ON_THE_TABLE = 0.5  # cameras above see the flanks down to this share of the height, at least
_SMEAR = 0.004


def object_at(scene: Scene, point: Array, within: float) -> Points:
    """Its points, or none. Both are in the table's frame."""
    points = scene.fine.points[scene.workspace.over(scene.fine.points, -0.1)]
    points = points[points[:, 2] > THINNEST_OBJECT]
    distances = np.linalg.norm(points - point, axis=1)
    if distances.min(initial=np.inf) > within:
        return points[:0]
    cells = tuple(((points - points.min(axis=0)) // _GAP).astype(int).T)
    filled = np.zeros(np.max(cells, axis=1) + 1, bool)
    filled[cells] = True
    owners = ndimage.label(filled, np.ones((3, 3, 3)))[0][cells]
    own = points[owners == owners[np.argmin(distances)]]
    return own if len(own) >= _LEAST_POINTS else points[:0]


def resting_box(points: Points) -> tuple[Transform, Array]:
    """The frame at its middle, and its sides. It takes in the underside, which no camera sees."""
    turn = rigid(upright_box(points)[0][:3, :3])
    low, high = np.transpose([faces(along) for along in transform_points(invert(turn), points).T])
    if low[2] < max(_ON_THE_TABLE * high[2], 1.5 * THINNEST_OBJECT):
        low[2] = 0.0
    return turn @ rigid(position=(low + high) / 2), np.maximum(high - low, _SMEAR)


def faces(along: Array) -> tuple[float, float]:
    """Where the surface is, at each end of an axis. The last points are those with the most noise."""
    low, high = np.percentile(along, (1, 99))
    return float(np.median(along[along < low + _SMEAR])), float(np.median(along[along > high - _SMEAR]))
