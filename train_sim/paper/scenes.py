"""The authors' scenes: objects that hover over the table without physics, and a camera without noise."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.random import Generator

from appliance.geometry import Array, Points, Transform, aim_z, invert, rigid, transform_points, turn_about_z
from appliance.perception.depth import DepthImage, Intrinsics, View, fuse
from appliance.perception.table import WORKSPACE
from appliance.perception.voxels import thin
from train_sim.raster import rasterise
from train_sim.sensor import cameras_around
from train_sim.shapes.families import FAMILIES, weigh
from train_sim.shapes.shape import Shape, Thing
from train_sim.shapes.solids import ring, stack

_MODELS = 1000  # of each kind, for training and testing alike
_LONGEST_SIDE = {"mug": (0.06, 0.12), "bottle": (0.10, 0.20)}  # our blocks are theirs already
_COASTER_RADIUS, _COASTER_HEIGHT = (0.03, 0.045), (0.007, 0.013)
_SIDES_UP = aim_z(np.concatenate([np.eye(3), -np.eye(3)]))  # the last is upside down
_SPREAD, _HOVER, _TRIES = 0.09, 0.005, 10
_TOUCHING = 0.0025  # two things collide if their surfaces share a cube of this side

_PIXELS, _VOXEL = 128, 0.002
_LENS = Intrinsics(fx=220, fy=220, cx=_PIXELS / 2, cy=_PIXELS / 2)
_CAMERAS = rigid(position=WORKSPACE.centre * (-1, -1, 0)) @ cameras_around(
    (np.pi / 2, -np.pi / 2), distance=0.7
)
_TABLE = 0.6 * np.array([[(-1, -1, 0), (1, -1, 0), (1, 1, 0)], [(-1, -1, 0), (1, 1, 0), (-1, 1, 0)]])


def scatter(
    kind: str, count: int, rng: Generator, may_invert: bool = True, among: Sequence[Thing] = ()
) -> list[Thing]:
    """Around the origin. A thing that collides in all its tries stays where it last was."""
    things = list(among)
    sides = np.eye(4)[None] if kind == "coaster" else _SIDES_UP if may_invert else _SIDES_UP[:-1]
    for number in rng.integers(_MODELS, size=count):
        for _ in range(_TRIES):
            thing = _hovering(model(kind, int(number)), sides, rng)
            if not any(collide(thing, other) for other in things):
                break
        things.append(thing)
    return things


def scan(things: list[Thing]) -> Points:
    """Two views, with the table in them."""
    corners = np.concatenate([_TABLE, *map(triangles, things)])
    views = []
    for table_from_camera in _CAMERAS:
        seen = transform_points(invert(table_from_camera), corners.reshape(-1, 3)).reshape(-1, 3, 3)
        depth, _ = rasterise(seen, _LENS.fx, _LENS.cx, _LENS.cy, _PIXELS, _PIXELS)
        views.append(View(DepthImage(depth, _LENS), table_from_camera))
    return thin(fuse(views), _VOXEL)


def triangles(thing: Thing) -> Array:
    return transform_points(thing.pose, thing.shape.vertices)[thing.shape.faces]


@cache
def model(kind: str, number: int) -> Shape:
    rng = np.random.default_rng(number)
    if kind == "coaster":
        radius, height = rng.uniform(*_COASTER_RADIUS), rng.uniform(*_COASTER_HEIGHT)
        return weigh(kind, stack([ring(radius, 0.0), ring(radius, height)]), rng)
    solid = FAMILIES[kind](rng)
    if kind in _LONGEST_SIDE:
        scale = rng.uniform(*_LONGEST_SIDE[kind]) / np.ptp(solid.vertices, axis=0).max()
        solid = replace(solid, vertices=scale * solid.vertices, parts=tuple(scale * p for p in solid.parts))
    return weigh(kind, solid, rng)


def _hovering(shape: Shape, sides: Transform, rng: Generator) -> Thing:
    turned = Thing(shape, turn_about_z(rng.uniform(0, 2 * np.pi)) @ sides[rng.integers(len(sides))])
    shift = (*rng.normal(0, _SPREAD, 2) - turned.centre[:2], _HOVER - turned.bottom)
    return Thing(shape, rigid(position=shift) @ turned.pose)


def collide(one: Thing, other: Thing) -> bool:
    near = np.linalg.norm(one.centre - other.centre) < one.shape.radius + other.shape.radius
    return bool(near and np.isin(_cubes(one), _cubes(other)).any())


def _cubes(thing: Thing) -> Array:
    """A number for each that its surface passes through."""
    cubes = np.floor(transform_points(thing.pose, thing.shape.surface.points) / _TOUCHING)
    return (cubes @ (2.0**18, 2.0**8, 1.0)).astype(int)
