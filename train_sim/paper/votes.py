"""The expert's votes on the authors' levels, where they differ from ours.

Their three turns are Euler angles. The first brings a grasp's approach into the plane of the second.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from scipy.spatial.distance import cdist

from appliance.geometry import Array, Transform, invert
from appliance.hse3s.actions import Choice, Shift, Slide, Spin, Tilt
from appliance.hse3s.schedule import Level, Schedule
from train_sim.expert.grasps import Grasps
from train_sim.expert.soft_labels import votes

_NEAR, _ALIKE = 0.009, np.radians(11)  # standard deviations of agreement
_BLUR = np.radians(4)
_GRID_BLUR = 0.004  # of votes on a fine grid, which a few hundred grasps would leave ragged
_TRIED_EVERY = 3  # of a slide's offsets: the rest are much the same


def votes_towards(
    wanted: Grasps, level: Level, schedule: Schedule, table_from_gaze: Transform, fingers_alike: bool = True
) -> tuple[Array, Array]:
    """Each gaze's votes for each choice, and its value. Fingers that hold something are not alike."""
    action, names = level.action, [each.name for each in schedule.levels]
    assert isinstance(action, Choice)
    if level.gaze.style == "paper" and isinstance(action, Spin | Tilt):
        before_tilt = isinstance(schedule.levels[names.index(level.name) + 1].action, Tilt)
        tally, best = _votes_on_turn(action, before_tilt, fingers_alike, table_from_gaze, wanted)
    else:
        tally, best = votes(action, table_from_gaze, wanted)
    if isinstance(action, Shift):
        grids = tally.reshape(-1, *[action.nodes] * 3)
        tally = gaussian_filter(grids, _GRID_BLUR / action.step, axes=(1, 2, 3)).reshape(tally.shape)
    return tally, np.sqrt(best)


def shares_of(tally: Array) -> Array:
    with np.errstate(invalid="ignore"):  # no votes, no opinion
        return tally / tally.sum(axis=1, keepdims=True)


def _votes_on_turn(
    action: Spin | Tilt, before_tilt: bool, fingers_alike: bool, table_from_gaze: Transform, grasps: Grasps
) -> tuple[Array, Array]:
    """Each gaze's votes for each angle, and the merit of the best grasp that it can still reach."""
    apart = cdist(table_from_gaze[:, :3, 3], grasps.poses[:, :3, 3], "sqeuclidean") / _NEAR**2
    gazes, near = np.nonzero(apart < 7)
    apart, poses = apart[gazes, near], invert(table_from_gaze)[gazes] @ grasps.poses[near]
    (x, y, z), closing = poses[:, :3, 2].T, poses[:, :2, 0].T
    if isinstance(action, Tilt):
        apart, angles = apart + (x / _ALIKE) ** 2, np.arctan2(-y, z)
    elif before_tilt:
        angles = np.arctan2(x, -y)
    else:
        apart, angles = apart + 2 * (1 - z) / _ALIKE**2, np.arctan2(closing[1], closing[0])

    degrees, best = np.zeros((len(table_from_gaze), 360)), np.zeros(len(table_from_gaze))
    weights = grasps.merits[near] * np.exp(-apart / 2)
    np.add.at(degrees, (gazes, _whole_degrees(angles)), weights)
    np.maximum.at(best, gazes, grasps.merits[near] * np.exp(-apart / 10))
    degrees = gaussian_filter1d(degrees, np.degrees(_BLUR), mode="wrap")
    if isinstance(action, Tilt):
        return degrees[:, _whole_degrees(np.arctan2(*action.motions[:, [2, 1], 1].T))], best
    if before_tilt or fingers_alike:  # a tilt goes both ways
        degrees += np.roll(degrees, 180, axis=1)
    return degrees[:, _whole_degrees(np.arctan2(*action.motions[:, [1, 0], 0].T))], best


def votes_on_slide(
    action: Slide, table_from_gaze: Transform, quality_of: Callable[[Transform], Array], within: float
) -> Array:
    """It is the last move, so the test itself can be asked."""
    nodes = np.arange(action.nodes) - action.nodes // 2
    tried = np.tile(nodes % _TRIED_EVERY == 0, 3)
    tried &= np.linalg.norm(action.motions[:, :3, 3], axis=1) < within
    poses = table_from_gaze[:, None] @ action.motions[tried]
    quality = quality_of(poses.reshape(-1, 4, 4)).reshape(poses.shape[:2])
    tally = np.zeros((len(poses), action.outputs))
    tally[:, tried] = quality**4 * (quality > 0.2)
    return gaussian_filter1d(tally, _TRIED_EVERY / 2)


def _whole_degrees(angles: Array) -> Array:
    return np.round(np.degrees(angles)).astype(int) % 360
