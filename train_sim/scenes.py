"""Scenes: things dropped on the table and left to settle."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from appliance.errors import InputError
from appliance.geometry import Array, Transform, from_pose, rigid, turn_about_z
from appliance.perception.table import WORKSPACE
from train_sim.physics import World
from train_sim.shapes.families import weigh
from train_sim.shapes.meshes import read_solids
from train_sim.shapes.parts import Parts
from train_sim.shapes.shape import Shape, Thing
from train_sim.tasks import Stock, Task

_NEVER_STACKED = ("coaster", "wall")
_MOST_TRIES = 300
_MARGIN = 0.03  # a thing is in the workspace when its centre is this far inside
_HALF = WORKSPACE.size[:2] / 2 - _MARGIN
_MIDDLE = WORKSPACE.centre[:2]


def dump(task: Task, rng: Generator, meshes: Path | None = None) -> list[Thing]:
    """A standard scene of the task. `meshes` replaces its objects."""
    supports, objects = draw(task.supports, rng), draw(task.objects, rng)
    if meshes:
        solids = list(read_solids(meshes).values())
        objects = [weigh(shape.kind, solids[rng.integers(len(solids))], rng) for shape in objects]
    return arrange(supports, objects, rng, furniture=task.furniture())


def draw(stock: Stock | Parts | None, rng: Generator) -> list[Shape]:
    return [stock.one(rng) for _ in range(rng.integers(*stock.count, endpoint=True))] if stock else []


def arrange(
    stood: Sequence[Shape],
    dropped: Sequence[Shape],
    rng: Generator,
    supports: Sequence[str] = (),
    furniture: Sequence[Thing] = (),
    upended: Sequence[Shape] = (),
) -> list[Thing]:
    """Stands some shapes apart, and some on their heads, and drops the others around one spot.

    It starts again if any leaves the workspace or comes to lie against the furniture. About half of what
    stands does so on an earlier thing of the kinds in `supports`, as after some cycles.
    """
    for _ in range(_MOST_TRIES):
        things = list(furniture)
        for shape in stood:
            free = [thing for thing in things if thing.shape.kind in supports and _is_topmost(thing, things)]
            if free and shape.kind not in _NEVER_STACKED and rng.random() < 0.5:
                under = free[rng.integers(len(free))]
                things.append(Thing(shape, _upright((*rng.normal(under.centre[:2], 0.003), under.top), rng)))
            else:
                things.append(_stand(shape, things, rng))
        for shape in upended:
            on_head = from_pose((0, 0, float(shape.vertices[:, 2].max()), np.pi, 0, 0))
            things.append(Thing(shape, _stand(shape, things, rng).pose @ on_head))
        spot, spread = _MIDDLE + rng.uniform(-0.7, 0.7, 2) * _HALF, rng.uniform(0.03, 0.12)
        for shape in dropped:
            place = np.clip(rng.normal(spot, spread), _MIDDLE - 0.9 * _HALF, _MIDDLE + 0.9 * _HALF)
            things.append(hovering(shape, place, things, rng))
        world = World(things)
        for _ in range(30):  # drag caps the speed of the fall, as tipping out a box from low down would
            world.step(10)
            world.data.qvel *= 0.88
        if world.settle(2.5) and all(
            _is_placed(thing, furniture) for thing in world.things[len(furniture) :]
        ):
            return world.things
    raise InputError(
        f"{len(stood) + len(dropped)} such objects do not come to rest in the workspace: try fewer"
    )


def _is_placed(thing: Thing, furniture: Sequence[Thing]) -> bool:
    return bool(np.all(abs(thing.centre[:2] - _MIDDLE) < _HALF)) and all(
        _are_apart(thing, each) for each in furniture
    )


def _are_apart(one: Thing, other: Thing) -> bool:
    return bool(np.hypot(*(one.centre - other.centre)[:2]) > one.shape.radius + other.shape.radius)


def _stand(shape: Shape, others: list[Thing], rng: Generator) -> Thing:
    """At the first spot that is clear; in a crowd, on top of the others."""
    for _ in range(20):
        place = _MIDDLE + rng.uniform(-0.88, 0.88, 2) * _HALF
        thing = Thing(shape, _upright((*place, 0.0), rng))
        if all(_are_apart(thing, other) for other in others):
            return thing
    return hovering(shape, place, others, rng)


def _upright(position: tuple[float, ...], rng: Generator) -> Transform:
    return rigid(position=position) @ turn_about_z(rng.uniform(0, 2 * np.pi))


def _is_topmost(thing: Thing, things: list[Thing]) -> bool:
    return not any(
        other.top > thing.top and np.hypot(*(other.centre - thing.centre)[:2]) < 0.03 for other in things
    )


def hovering(shape: Shape, place: Array, others: list[Thing], rng: Generator) -> Thing:
    """In any orientation, as low as it can be without touching anything."""
    height = shape.radius + 0.015
    for other in sorted(others, key=lambda other: other.centre[2]):
        reach = (other.shape.radius + shape.radius) ** 2 - np.sum((other.centre[:2] - place) ** 2)
        if reach > (height - other.centre[2]) ** 2:
            height = other.centre[2] + np.sqrt(reach)
    rotation = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    return Thing(shape, rigid(rotation, (*place, height) - rotation @ shape.centre))
