"""Lists the good grasps of a thing, as it lies in its scene."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from appliance.clearance import grown, lowest_point, opening_for, touches_approaching
from appliance.geometry import Array, Points, Transform, invert, rigid, unit
from appliance.hand import Hand
from appliance.kernels import kernel
from train_sim.expert.pinch import centred, pinch
from train_sim.shapes.shape import Thing

_ENOUGH, _MOST_ROUNDS, _BARREN_ROUNDS = 220, 6, 4
_PAIRS_A_ROUND, _APPROACHES_A_PAIR = 300, 5
_LIGHT = 0.12  # kg. A camera cannot weigh, so the best grasp of a light thing is that of a heavy one too.
_FERTILE = 0.02  # surface this near a good contact is worth more tries
_MARGIN = 0.002  # that the policy's error may use up
_WRIST_BEHIND = 0.09  # a UR's wrist, from the flange
_WRIST_HEIGHT = 0.052  # the least at which its centre clears the table
_OVERTURNED = np.radians(165)
_EASY_TILT = np.radians(105)


@dataclass(frozen=True)
class Grasps:
    poses: Transform
    widths: Array
    merits: Array  # from 0 to 1

    def __len__(self) -> int:
        return len(self.widths)

    def __getitem__(self, rows: Array) -> "Grasps":
        return Grasps(self.poses[rows], self.widths[rows], self.merits[rows])

    def weighted(self, factors: Array | float) -> "Grasps":
        return Grasps(self.poses, self.widths, self.merits * factors)

    @classmethod
    def joined(cls, lists: list["Grasps"]) -> "Grasps":
        lists = [cls(np.zeros((0, 4, 4), np.float32), np.zeros(0), np.zeros(0)), *lists]
        return cls(
            np.concatenate([each.poses for each in lists], dtype=np.float32),
            np.concatenate([each.widths for each in lists]),
            np.concatenate([each.merits for each in lists]),
        )


def grasps_of(hand: Hand, thing: Thing, stance: Transform | None, others: Points, rng: Generator) -> Grasps:
    """In the base frame. `stance` is the frame of the thing's base, if it has to be stood on that.

    Once a round has found some, later rounds try only around their contacts.
    """
    points = thing.shape.surface.points
    fertile = np.arange(len(points))
    # Only a level hand can turn a thing over, and chance would seldom give one.
    level = stance is not None and stance[2, 2] < np.cos(_OVERTURNED)
    grasps = Grasps.joined([])
    for attempt in range(_MOST_ROUNDS):
        candidates = _antipodal(hand, thing, rng.choice(fertile, _PAIRS_A_ROUND), level, rng)
        found = _sound(hand, thing, _possible(hand, candidates, stance, others))
        if len(found) and not len(grasps):
            poses = invert(thing.pose) @ found.poses
            middles = poses[:, :3, 3] + poses[:, :3, 2] * hand.reach / 2
            contacts = KDTree(middles + poses[:, :3, 0] * found.widths[:, None] / 2)
            fertile = np.flatnonzero(contacts.query(points, distance_upper_bound=_FERTILE)[0] < _FERTILE)
        grasps = Grasps.joined([grasps, found])
        if len(grasps) >= _ENOUGH or (not len(grasps) and attempt + 1 == _BARREN_ROUNDS):
            break
    return grasps


def _possible(hand: Hand, grasps: Grasps, stance: Transform | None, others: Points) -> Grasps:
    for table_from_base in [np.eye(4)] if stance is None else [np.eye(4), invert(stance)]:
        grasps = grasps.weighted(ease(hand, table_from_base @ grasps.poses, grasps.widths, 1.5 * _MARGIN))
        grasps = grasps[grasps.merits > 0]
    boxes = grown(hand.boxes(opening_for(hand, grasps.widths)), _MARGIN)
    return grasps[~touches_approaching(boxes, grasps.poses, others)]


def _sound(hand: Hand, thing: Thing, grasps: Grasps) -> Grasps:
    shape = thing.shape
    poses, opening = invert(thing.pose) @ grasps.poses, opening_for(hand, grasps.widths)
    clear = ~touches_approaching(grown(hand.boxes(opening), _MARGIN / 2), poses, shape.surface.sparse)
    held = pinch(hand, shape, poses[clear], opening[clear])
    held = held._replace(strain=held.strain * min(1.0, _LIGHT / shape.mass))
    good = (held.soundness > 0.5) & (held.slant < np.radians(8)) & (held.width < hand.stroke - 2 * _MARGIN)
    merits = (
        held.soundness
        * np.exp(-6 * held.strain - (held.slant / np.radians(10)) ** 2)
        * np.clip(held.depth / 0.013, 0, 1)
        * np.clip((hand.stroke - held.width) / 0.014, 0, 1)
    )
    return Grasps(centred(grasps.poses[clear], held.offset), held.width, merits * grasps.merits[clear])[good]


def ease(hand: Hand, table_from_tcp: Transform, widths: Array, margin: float) -> Array:
    """0 where the hand or the wrist would touch the table, and 1 for a hand that points straight down."""
    downward = -table_from_tcp[:, 2, 2]
    clear = table_from_tcp[:, 2, 3] + downward * (hand.length + _WRIST_BEHIND) > _WRIST_HEIGHT
    for opening in (widths, opening_for(hand, widths)):
        clear[clear] = lowest_point(hand, table_from_tcp[clear], opening[clear]) > margin
    return (clear & (downward > -0.15)) * np.exp(-((np.arccos(np.clip(downward, -1, 1)) / _EASY_TILT) ** 2))


def _antipodal(hand: Hand, thing: Thing, first: Array, level: bool, rng: Generator) -> Grasps:
    """Hands around pairs of opposite surface points, from every side but below, and at every depth."""
    shape = thing.shape
    points, normals = shape.surface
    second = _opposite(
        points, normals, len(shape.surface.sparse), first, rng.random(len(first)) < 0.5, hand.stroke
    )
    first, second = (np.repeat(ends[second >= 0], _APPROACHES_A_PAIR) for ends in (first, second))
    closing = unit(normals[first] - normals[second])
    widths = np.abs(np.sum((points[first] - points[second]) * closing, axis=1))
    across = rng.normal(size=closing.shape)
    if level:
        across = thing.pose[2, :3] * np.sign(across[:, :1]) + 0.04 * across
    approach = unit(np.cross(closing, across))
    approach *= np.where(approach @ thing.pose[2, :3] > 0.1, -1, 1)[:, None]
    depths = rng.uniform(0.005, 0.024, len(widths))
    ahead = hand.pad.max[2] + hand.advance_at(widths) - depths
    centres = points[first] - closing * widths[:, None] / 2 - approach * ahead[:, None]
    poses = rigid(np.stack([closing, np.cross(approach, closing), approach], axis=-1), centres)
    return Grasps(thing.pose @ poses, widths, np.ones(len(widths)))


@kernel
def _opposite(
    points: Points, normals: Points, searched: int, first: Array, furthest: Array, stroke: float
) -> Array:
    """Where a ray into the surface comes out again, or -1: through one wall, or through the whole body."""
    second = np.full(len(first), -1)
    for ray in range(len(first)):
        (px, py, pz), (nx, ny, nz) = points[first[ray]], normals[first[ray]]
        best = np.inf
        for index in range(searched):
            dx, dy, dz = px - points[index, 0], py - points[index, 1], pz - points[index, 2]
            along = dx * nx + dy * ny + dz * nz
            aside = dx * dx + dy * dy + dz * dz - along * along
            if aside < (0.006 + 0.1 * along) ** 2 and 0.001 < along < stroke:
                facing = nx * normals[index, 0] + ny * normals[index, 1] + nz * normals[index, 2]
                cost = (-along if furthest[ray] else along) + np.sqrt(abs(aside)) + 0.1 * facing
                if facing < -0.95 and cost < best:
                    best, second[ray] = cost, index
    return second
