"""Lists the good grasps of a thing, as it lies in its scene."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from appliance.clearance import grown, lowest_point, opening_for, touches_approaching
from appliance.geometry import Array, Points, Transform, invert, rigid, unit
from appliance.hand import Hand
from appliance.hse3s.trials import FINGER_ROOMS
from appliance.kernels import kernel
from appliance.placing import WRIST_HEIGHT, can_let_go, letting_go, lowest_wrist, most_lean
from train_sim.expert.pinch import centred, pinch
from train_sim.shapes.shape import Shape, Stance, Thing

_ENOUGH, _MOST_ROUNDS, _BARREN_ROUNDS = 220, 6, 4
_PAIRS_A_ROUND, _APPROACHES_A_PAIR = 300, 5
_MOST_SKEW, _MOST_TAPER = np.radians(12), np.radians(24)
_FERTILE = 0.02  # surface this near a good contact is worth more tries
_DEPTHS, _SHALLOW = (0.005, 0.024), (0.004, 0.011)  # of a contact, behind the fingertips
_SEATING_PAIRS = 8000
_MARGIN = 0.002  # that the policy's error may use up
_TIGHT = 0.85
_OVERTURNED = np.radians(165)
_EASY_TILT = np.radians(85)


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
        """Less those that are left with no merit."""
        merits = self.merits * factors
        return Grasps(self.poses, self.widths, merits)[merits > 0]

    @classmethod
    def joined(cls, lists: list["Grasps"]) -> "Grasps":
        lists = [cls(np.zeros((0, 4, 4), np.float32), np.zeros(0), np.zeros(0)), *lists]
        return cls(
            np.concatenate([each.poses for each in lists], dtype=np.float32),
            np.concatenate([each.widths for each in lists]),
            np.concatenate([each.merits for each in lists]),
        )


def grasps_of(
    hand: Hand, thing: Thing, stance: Stance, stood: bool, others: Points, rng: Generator
) -> Grasps:
    """In the base frame. If it is to be `stood` in that stance, only those that allow it.

    Once a round has found some, later rounds try only around their contacts.
    """
    points = thing.shape.surface.points
    fertile = np.arange(len(points))
    # Only a level hand can turn a thing over, and chance would seldom give one.
    level = stood and stance.frame[2, 2] < np.cos(_OVERTURNED)
    grasps = Grasps.joined([])
    for attempt in range(_MOST_ROUNDS):
        found = _antipodal(hand, thing, rng.choice(fertile, _PAIRS_A_ROUND), _DEPTHS, level, rng)
        found = found.weighted(ease(hand, found.poses, found.widths, 1.5 * _MARGIN))
        if stood:
            found = found.weighted(ease_of_standing(hand, stance, found.poses, found.widths, 1.5 * _MARGIN))
        found = _sound(hand, thing, stance, _among(hand, _off_itself(hand, thing, found), others))
        if len(found) and not len(grasps):
            poses = invert(thing.pose) @ found.poses
            middles = poses[:, :3, 3] + poses[:, :3, 2] * hand.reach / 2
            contacts = KDTree(middles + poses[:, :3, 0] * found.widths[:, None] / 2)
            fertile = np.flatnonzero(contacts.query(points, distance_upper_bound=_FERTILE)[0] < _FERTILE)
        grasps = Grasps.joined([grasps, found])
        if len(grasps) >= _ENOUGH or (not len(grasps) and attempt + 1 == _BARREN_ROUNDS):
            break
    return grasps


def seating_grasps(hand: Hand, part: Shape, stance: Stance) -> list[Grasps]:
    """In the part's frame: those that set it down in its fixture, then any that must let it fall there.

    They do not depend on how it lies, so they can be listed once, and densely.
    """
    rng, thing, lists = np.random.default_rng(0), Thing(part, np.eye(4)), []
    tiers = [(stance._replace(leeway=0.0), _DEPTHS, 1), (stance, _SHALLOW, 3)]
    for each, depths, effort in tiers if stance.leeway else tiers[:1]:
        contacts = rng.integers(len(part.surface.points), size=effort * _SEATING_PAIRS)
        found = _off_itself(hand, thing, _antipodal(hand, thing, contacts, depths, False, rng))
        lists.append(found.weighted(ease_of_standing(hand, each, found.poses, found.widths, 1.5 * _MARGIN)))
    return lists


def grasps_to_seat(
    hand: Hand, thing: Thing, stance: Stance, seating: list[Grasps], others: Points, rng: Generator
) -> Grasps:
    """In the base frame. A later list of `seating` grasps is used only where the earlier have few."""
    grasps = Grasps.joined([])
    for listed in seating:
        found = Grasps(stance.frame @ listed.poses, listed.widths, listed.merits)
        found = found.weighted(ease(hand, found.poses, found.widths, 1.5 * _MARGIN))
        found = _among(hand, found[rng.permutation(len(found))[: 3 * _ENOUGH]], others)
        grasps = Grasps.joined([grasps, _sound(hand, thing, stance, found)])
        if len(grasps) >= _ENOUGH / 4:
            break
    return grasps


def ease(hand: Hand, table_from_tcp: Transform, widths: Array, margin: float) -> Array:
    """0 where the hand or the wrist would touch the table, and 1 for a hand that points straight down."""
    downward = -table_from_tcp[:, 2, 2]
    clear = lowest_wrist(hand, table_from_tcp)[:, 2] > WRIST_HEIGHT
    for opening in (widths, opening_for(hand, widths)):
        clear[clear] = lowest_point(hand, table_from_tcp[clear], opening[clear]) > margin
    return (clear & (downward > -0.15)) * np.exp(-((np.arccos(np.clip(downward, -1, 1)) / _EASY_TILT) ** 2))


def ease_of_standing(hand: Hand, stance: Stance, picks: Transform, widths: Array, margin: float) -> Array:
    lean = most_lean(stance.radius, stance.height) if stance.nest is None else 0.0
    held = rigid(position=(0, 0, stance.leeway)) @ invert(stance.frame) @ picks
    eases = ease(hand, letting_go(hand, held, lean, stance.radius, stance.support), widths, margin)
    if stance.nest is not None:
        rows = eases > 0
        over_seat, widths = letting_go(hand, held[rows], 0.0, stance.radius, 0.0), widths[rows]
        eases[rows] *= can_let_go(
            hand, over_seat, widths, opening_for(hand, widths), stance.nest, margin + _MARGIN / 2
        )
    return eases


def room_among(hand: Hand, poses: Transform, widths: Array, others: Points, margin: float) -> Array:
    """1 where the hand gets in at ease, less where it must open less to do so, and otherwise 0."""
    room = np.zeros(len(poses))
    for finger_room, worth in zip(FINGER_ROOMS, (1.0, _TIGHT), strict=True):
        rows = np.flatnonzero(room == 0)
        boxes = grown(hand.boxes(opening_for(hand, widths[rows], finger_room)), margin)
        room[rows] = worth * ~touches_approaching(boxes, poses[rows], others, spare=int(margin == 0))
    return room


def _off_itself(hand: Hand, thing: Thing, grasps: Grasps) -> Grasps:
    boxes = hand.boxes(opening_for(hand, grasps.widths))
    own = invert(thing.pose) @ grasps.poses
    return grasps[~touches_approaching(grown(boxes, _MARGIN / 2), own, thing.shape.surface.sparse)]


def _among(hand: Hand, grasps: Grasps, others: Points) -> Grasps:
    return grasps.weighted(room_among(hand, grasps.poses, grasps.widths, others, _MARGIN) ** 4)


def _sound(hand: Hand, thing: Thing, stance: Stance, grasps: Grasps) -> Grasps:
    """A merit is fussier than the chance of success, so that the policy's own error has room."""
    held = pinch(hand, thing, stance, grasps.poses, opening_for(hand, grasps.widths))
    good = (held.skew < _MOST_SKEW) & (held.taper < _MOST_TAPER) & (held.width < hand.stroke - 1.5 * _MARGIN)
    merits = (
        held.soundness**2
        / (1 + (2 * held.strain) ** 2) ** 0.75
        * np.exp(-((held.skew / _MOST_SKEW) ** 2) - (held.sideways / 0.008) ** 2)
        * np.clip(held.depth / 0.013, 0, 1)
        * np.clip((hand.stroke - held.width) / 0.014, 0, 1)
    )
    good &= (held.soundness > 0.1) & (held.depth > 0.004)
    return Grasps(centred(grasps.poses, held.offset), held.width, merits * grasps.merits)[good]


def _antipodal(
    hand: Hand, thing: Thing, first: Array, depths: tuple[float, float], level: bool, rng: Generator
) -> Grasps:
    """Hands around pairs of opposite surface points, from every side but below, and at every depth."""
    points, normals = thing.shape.surface
    searched, through_body = len(thing.shape.surface.sparse), rng.random(len(first)) < 0.5
    second, closing = _opposite(points, normals, searched, first, through_body, hand.stroke)
    rows = np.repeat(np.flatnonzero(second >= 0), _APPROACHES_A_PAIR)
    first, second, closing = first[rows], second[rows], unit(closing[rows])
    widths = np.abs(np.sum((points[first] - points[second]) * closing, axis=1))
    across = rng.normal(size=closing.shape)
    if level:
        across = thing.pose[2, :3] * np.sign(across[:, :1]) + 0.05 * across
    approach = unit(np.cross(closing, across))
    approach *= np.where(approach @ thing.pose[2, :3] > 0.1, -1, 1)[:, None]
    ahead = hand.pad.max[2] + hand.advance_at(widths) - rng.uniform(*depths, len(widths))
    centres = points[first] - closing * widths[:, None] / 2 - approach * ahead[:, None]
    poses = rigid(np.stack([closing, np.cross(approach, closing), approach], axis=-1), centres)
    return Grasps(thing.pose @ poses, widths, np.ones(len(widths)))


@kernel
def _opposite(
    points: Points, normals: Points, searched: int, first: Array, through_body: Array, stroke: float
) -> tuple[Array, Array]:
    """Where a ray into the surface comes out again, or -1, and the way from there to where it went in.

    It passes one wall, or the whole body. A body that tapers towards its top is crossed at one height.
    """
    second, closing = np.full(len(first), -1), np.zeros((len(first), 3))
    for ray in range(len(first)):
        (px, py, pz), (nx, ny, nz) = points[first[ray]], normals[first[ray]]
        flat = through_body[ray] and abs(nz) < np.sin(_MOST_TAPER)
        if flat:
            nx, ny, nz = nx / np.hypot(nx, ny), ny / np.hypot(nx, ny), np.float32(0)
        best = np.inf
        for index in range(searched):
            dx, dy, dz = px - points[index, 0], py - points[index, 1], pz - points[index, 2]
            along = dx * nx + dy * ny + dz * nz
            aside = dx * dx + dy * dy + dz * dz - along * along
            if (aside < (0.006 + 0.1 * along) ** 2) & (along > 0.001) & (along < stroke):
                mx, my, mz = normals[index]
                facing = nx * mx + ny * my + nz * mz
                cost = (-along if through_body[ray] else along) + np.sqrt(abs(aside)) + 0.1 * facing
                if facing < (-0.88 if flat else -0.95) and cost < best:
                    best, second[ray] = cost, index
                    closing[ray] = nx - mx, ny - my, normals[first[ray], 2] - mz
    return second, closing
