"""Lists grasps that pass the authors' test with something to spare."""

import numpy as np
from numpy.random import Generator

from appliance.clearance import lowest_point
from appliance.geometry import Array, from_pose, rigid, transform_points, unit
from train_sim.expert.grasps import Grasps
from train_sim.expert.pinch import centred
from train_sim.paper.antipodal import close
from train_sim.paper.judge import CONE, Judge
from train_sim.shapes.shape import Thing

_SCOUTS, _FOLLOWERS = 250, 350
_STEEPEST_CLOSING = np.sin(np.radians(50))
_DEPTHS = (0.012, 0.032)  # of a contact behind the fingertips
_EASY_TILT = np.radians(70)  # the cameras see more of what is approached from above
_LEAST_QUALITY = 0.6


def good_grasps(judge: Judge, rng: Generator) -> Grasps:
    """Of each thing: some at any point of its sides, then more at the points that served."""
    lists = []
    for thing in judge.things:
        sides = np.flatnonzero(np.abs(thing.shape.surface.normals @ thing.pose[2, :3]) < _STEEPEST_CLOSING)
        scouts, served = _grasps_at(judge, thing, rng.choice(sides, _SCOUTS), rng)
        if len(served):
            lists += [scouts, _grasps_at(judge, thing, rng.choice(served, _FOLLOWERS), rng)[0]]
    return Grasps.joined(lists)


def _grasps_at(judge: Judge, thing: Thing, contacts: Array, rng: Generator) -> tuple[Grasps, Array]:
    """The good ones of one try at each of these points of the surface, and their points."""
    hand, count = judge.hand, len(contacts)
    points, normals = (each[contacts] for each in thing.shape.surface)
    # A body that tapers is best crossed at one height, and a wall along its normal.
    through_body = rng.random(count) < 0.6
    normals[through_body & (np.abs(normals[:, 2]) < np.sin(CONE)), 2] = 0
    closing = unit(normals @ thing.pose[:3, :3].T)
    down = unit(closing * closing[:, 2:] - (0, 0, 1))
    swing, back = np.zeros((count, 6)), rng.normal(0, 0.002, (count, 3))
    swing[:, 3] = rng.normal(0, np.radians(40), count)
    back[:, 0] = -0.47 * hand.stroke * through_body
    back[:, 2] = rng.uniform(*_DEPTHS, count) - hand.reach
    rotations = np.stack([closing, np.cross(down, closing), down], axis=-1)
    poses = rigid(rotations, transform_points(thing.pose, points)) @ from_pose(swing) @ rigid(position=back)

    rows = np.flatnonzero((lowest_point(hand, poses, hand.stroke) > -0.01) & (poses[:, 2, 2] < 0.1))
    between = close(hand, thing, poses[rows])
    held = between.cone < CONE
    rows, poses, widths = rows[held], centred(poses[rows[held]], between.middle[held]), between.width[held]
    quality = judge.quality(poses)
    merits = quality**4 * np.exp(-((np.arccos(np.clip(-poses[:, 2, 2], -1, 1)) / _EASY_TILT) ** 2))
    good = quality > _LEAST_QUALITY
    return Grasps(poses, widths, merits)[good], contacts[rows[good]]
