"""The bounds of a load of no known kind, from the cloud: no network knows where a hammer ends."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from appliance.geometry import Array, Points, Transform, aim_z, invert, rigid, transform_points
from appliance.hand import Hand
from appliance.load import Load
from appliance.perception.scene import Scene

_LONGEST = 0.28  # no object reaches farther from the fingers
_JOINED = 0.014  # points this near each other may be of one object
_MARGIN = 0.005


def bounds_of_load(scene: Scene, hand: Hand, world_from_pick: Transform) -> list[Load]:
    """Cylinders, the smallest first. Each holds all that is joined to the pinch, and the space under it."""
    table_from_tcp = invert(scene.world_from_table) @ world_from_pick
    points = joined_to_pinch(scene, hand, table_from_tcp)
    points = np.vstack([points, points * (1, 1, 0)])
    axes = [(0, 0, 1), *np.linalg.eigh(np.cov(points.T))[1].T]
    loads = (_cylinder_around(points, aim_z(axis), invert(table_from_tcp)) for axis in axes)
    return sorted(loads, key=lambda load: load.radius**2 * load.height)


def joined_to_pinch(scene: Scene, hand: Hand, table_from_tcp: Transform) -> Points:
    """What the pads close on, and any neighbour that touches it."""
    pinch = table_from_tcp[:3] @ (0, 0, hand.reach / 2, 1)
    near = scene.coarse.points[np.linalg.norm(scene.coarse.points - pinch, axis=1) < _LONGEST]
    points = np.vstack([pinch, near])
    from_pinch = np.abs(transform_points(invert(table_from_tcp), points) - (0, 0, hand.reach / 2))
    pinched = np.all(from_pinch < (hand.stroke / 2, hand.pad.max[1] + _JOINED, hand.reach), axis=1)
    clumps = _clumps(points)
    return points[np.isin(clumps, clumps[pinched])]


def _clumps(points: Points) -> Array:
    first, second = KDTree(points).query_pairs(_JOINED, output_type="ndarray").T
    return connected_components(coo_array((np.ones(len(first)), (first, second)), (len(points),) * 2))[1]


def _cylinder_around(points: Points, table_from_axis: Transform, tcp_from_table: Transform) -> Load:
    local = transform_points(invert(table_from_axis), points)
    low, high = local.min(axis=0) - _MARGIN, local.max(axis=0) + _MARGIN
    foot = np.append((low + high)[:2] / 2, low[2])
    radius = np.linalg.norm((local - foot)[:, :2], axis=1).max() + _MARGIN
    tcp_from_object = tcp_from_table @ table_from_axis @ rigid(position=foot)
    return Load(tcp_from_object, float(radius), float(high[2] - low[2]), is_estimate=False)
