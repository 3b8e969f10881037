"""What there is to be found of a thing: its kind, its size, and every frame that is as good as its own."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from appliance.geometry import Array, Points, Transform, invert, rigid, transform_points, turn_about_z
from appliance.objects.found import OTHER
from appliance.objects.poses import END_OVER_END
from appliance.objects.stored import Roles
from train_sim.fixture import FIXTURE
from train_sim.shapes.families import FAMILIES
from train_sim.shapes.parts import Parts
from train_sim.shapes.shape import Shape, Thing
from train_sim.tasks import Task

NOBODY = -1  # owns the points of the table and of walls, and those that fly
WALL = "wall"  # of a bin: no object

_CUBE = rigid(Rotation.create_group("O").as_matrix().round())
_ALIKE = 0.9  # a bottle's depth is as good as its width from this share of it
_BEARINGS = np.radians(np.arange(180))
_FURTHEST, _TABLE_SLACK = 0.02, 0.002


class Form(NamedTuple):
    """A shape's frames lie half way up its axis, so that turning it end over end does not move them."""

    object_from_twins: Transform
    sizes: Array  # along the axes of each twin
    is_round: bool  # any turn about z gives another twin


class Truth(NamedTuple):
    kind: str
    twins: Transform
    sizes: Array
    is_round: bool

    def moved(self, new_from_old: Transform, scale: float = 1.0) -> "Truth":
        """Scaled about the old origin first. A move that mirrors turns its y round, to stay right-handed."""
        twins = new_from_old @ rigid(self.twins[:, :3, :3], scale * self.twins[:, :3, 3])
        twins[:, :3, 1] *= np.sign(np.linalg.det(new_from_old))
        return self._replace(twins=twins, sizes=scale * self.sizes)

    def nearest(self, frame: Transform) -> tuple[Transform, Array]:
        """The twin whose z lies most nearly along the frame's, and then its x; and that twin's size."""
        xs, zs = self.twins[:, :3, 0] @ frame[:3, 0], self.twins[:, :3, 2] @ frame[:3, 2]
        best = np.argmax(100 * np.abs(zs) + 10 * zs + xs)
        return self.twins[best], self.sizes[best]


def kind_names(tasks: Sequence[Task]) -> dict[str, str]:
    """What a recogniser for these tasks calls each kind of shape. Any that is left out is OTHER."""
    names = {}
    for task in tasks:
        for things, name in ((task.objects, task.name), (task.supports, f"{task.name}-support")):
            for kind in things.kinds if things else ():
                names[kind] = name if isinstance(things, Parts) else kind
        if task.fixture:
            names[FIXTURE] = FIXTURE
    return names


def truth_of(thing: Thing, names: dict[str, str], table_from_base: Transform) -> Truth:
    form = form_of(thing.shape)
    twins = table_from_base @ thing.pose @ form.object_from_twins
    return Truth(names.get(thing.shape.kind, OTHER), twins, form.sizes, form.is_round)


@lru_cache(maxsize=1024)
def form_of(shape: Shape) -> Form:
    heading, turns, is_round = _habit(shape)
    size = np.ptp(transform_points(turn_about_z(-heading), shape.vertices), axis=0)
    middle = rigid(position=(0, 0, size[2] / 2)) @ turn_about_z(heading)
    if shape.kind not in FAMILIES:
        return Form(shape.symmetries @ middle, np.tile(size, (len(shape.symmetries), 1)), is_round)
    return Form(middle @ turns, size @ np.abs(turns[:, :3, :3]), is_round)


def _habit(shape: Shape) -> tuple[float, Transform, bool]:
    """Where its x points, as meshes come any way round; the turns that change nothing; if it is round."""
    vertices, none = shape.vertices, np.eye(4)[None]
    match shape.kind:
        case "mug":
            radii = np.hypot(vertices[:, 0], vertices[:, 1])
            x, y, _ = vertices[radii > radii.max() - 0.01].mean(axis=0)
            return float(np.arctan2(y, x)), none, False
        case "bottle":
            body = shape.surface.points[shape.surface.points[:, 2] < 0.6 * vertices[:, 2].max()]
            widths = np.ptp(body[:, :2] @ np.array([np.cos(_BEARINGS), np.sin(_BEARINGS)]), axis=0)
            if widths.min() > _ALIKE * widths.max():
                return 0.0, none, True
            # Widths repeat every half turn, or every quarter if it is square. The phase is its heading.
            oblong, square = (np.sum(widths * np.exp(1j * order * _BEARINGS)) for order in (2, 4))
            if widths.min() > _ALIKE * widths[np.argmin(widths) - 90]:
                return float(np.angle(-square) / 4), turn_about_z(np.arange(4) * np.pi / 2), False
            return float(np.angle(oblong) / 2), turn_about_z((0, np.pi)), False
        case "block" | "carton" | "packet":
            return 0.0, _CUBE, False
        case "coaster" | "can" | "tin" | "fruit":
            return 0.0, END_OVER_END, True
        case "bowl" | "jar":
            return 0.0, none, True
        case "tool":
            return 0.0, turn_about_z((0, np.pi)), False
    return 0.0, none, bool(np.sum(shape.symmetries[:, 2, 2] > 0.999) >= 36)


def owners_of(points: Points, things: Sequence[Thing], table_from_base: Transform) -> Array:
    """The index of the thing whose surface is nearest to each point, unless the table is nearer."""
    owners = np.full(len(points), NOBODY, np.int8)
    nearest = np.minimum(points[:, 2] + _TABLE_SLACK, _FURTHEST)
    for index, thing in enumerate(things):
        tree = _surface_tree(thing.shape)
        local = transform_points(invert(table_from_base @ thing.pose), points)
        near = np.flatnonzero(np.all((local > tree.mins - _FURTHEST) & (local < tree.maxes + _FURTHEST), 1))
        distances = tree.query(local[near], eps=0.1, distance_upper_bound=_FURTHEST)[0]
        nearer = distances < nearest[near]
        owners[near[nearer]], nearest[near[nearer]] = index, distances[nearer]
    return owners


@lru_cache(maxsize=1024)
def _surface_tree(shape: Shape) -> KDTree:
    return KDTree(shape.surface.points, balanced_tree=False, compact_nodes=False)


def roles_of(task: Task, among: Sequence[Task]) -> Roles:
    names = kind_names(among)
    roles = Roles(
        objects=tuple(names[kind] for kind in task.objects.kinds),
        supports=tuple(names[kind] for kind in task.support_kinds),
    )
    if not task.fixture:
        return roles
    tolerances = {
        "seat_metres": task.fixture.tolerance_metres,
        "seat_degrees": task.fixture.tolerance_degrees,
    }
    return roles.model_copy(update=tolerances)
