"""Scenes: things dropped on the table and left to settle."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from appliance.geometry import Array, Transform, rigid, turn_about_z
from appliance.perception.table import WORKSPACE
from train_sim.physics import World
from train_sim.shapes.families import make, weigh
from train_sim.shapes.meshes import read_solids
from train_sim.shapes.shape import Shape, Thing
from train_sim.tasks import Stock, Task

_NEVER_STACKED = ("coaster", "wall")
_MARGIN = 0.03  # a thing is in the workspace when its centre is this far inside
_HALF = WORKSPACE.size[:2] / 2 - _MARGIN
_MIDDLE = WORKSPACE.centre[:2]


def dump(task: Task, rng: Generator, meshes: Path | None = None) -> list[Thing]:
    """A standard scene of the task. `meshes` replaces its procedural objects."""

    def one(kind: str) -> Shape:
        if meshes is None or kind not in task.objects.kinds:
            return make(kind, rng)
        solids = list(read_solids(meshes).values())
        return weigh(kind, solids[rng.integers(len(solids))], rng)

    return arrange(draw(task.supports, one, rng), draw(task.objects, one, rng), rng)


def draw(stock: Stock | None, shape_of: Callable[[str], Shape], rng: Generator) -> list[Shape]:
    if stock is None:
        return []
    return [
        shape_of(str(kind)) for kind in rng.choice(stock.kinds, rng.integers(*stock.count, endpoint=True))
    ]


def arrange(
    stood: Sequence[Shape], dropped: Sequence[Shape], rng: Generator, supports: Sequence[str] = ()
) -> list[Thing]:
    """Stands some shapes apart, and drops the others around one spot. Again, if any leaves the workspace.

    About half of what stands does so on an earlier thing of the kinds in `supports`, as after some cycles.
    """
    while True:
        things: list[Thing] = []
        for shape in stood:
            free = [thing for thing in things if thing.shape.kind in supports and _is_topmost(thing, things)]
            if free and shape.kind not in _NEVER_STACKED and rng.random() < 0.5:
                under = free[rng.integers(len(free))]
                things.append(Thing(shape, _upright((*rng.normal(under.centre[:2], 0.003), under.top), rng)))
            else:
                things.append(_stand(shape, things, rng))
        spot, spread = _MIDDLE + rng.uniform(-0.7, 0.7, 2) * _HALF, rng.uniform(0.03, 0.12)
        for shape in dropped:
            place = np.clip(rng.normal(spot, spread), _MIDDLE - 0.9 * _HALF, _MIDDLE + 0.9 * _HALF)
            things.append(_hover(shape, place, things, rng))
        world = World(things)
        for _ in range(30):  # drag caps the speed of the fall, as tipping out a box from low down would
            world.step(10)
            world.data.qvel *= 0.88
        if world.settle(2.5) and all(
            np.all(abs(thing.centre[:2] - _MIDDLE) < _HALF) for thing in world.things
        ):
            return world.things


def _stand(shape: Shape, others: list[Thing], rng: Generator) -> Thing:
    """At the first spot that is clear; in a crowd, on top of the others."""
    for _ in range(20):
        place = _MIDDLE + rng.uniform(-0.88, 0.88, 2) * _HALF
        thing = Thing(shape, _upright((*place, 0.0), rng))
        if all(np.hypot(*(other.centre[:2] - place)) > other.shape.radius + shape.radius for other in others):
            return thing
    return _hover(shape, place, others, rng)


def _upright(position: tuple[float, ...], rng: Generator) -> Transform:
    return rigid(position=position) @ turn_about_z(rng.uniform(0, 2 * np.pi))


def _is_topmost(thing: Thing, things: list[Thing]) -> bool:
    return not any(
        other.top > thing.top and np.hypot(*(other.centre - thing.centre)[:2]) < 0.03 for other in things
    )


def _hover(shape: Shape, place: Array, others: list[Thing], rng: Generator) -> Thing:
    """In any orientation, as low as it can be without touching anything."""
    height = shape.radius + 0.015
    for other in sorted(others, key=lambda other: other.centre[2]):
        reach = (other.shape.radius + shape.radius) ** 2 - np.sum((other.centre[:2] - place) ** 2)
        if reach > (height - other.centre[2]) ** 2:
            height = other.centre[2] + np.sqrt(reach)
    rotation = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    return Thing(shape, rigid(rotation, (*place, height) - rotation @ shape.centre))
