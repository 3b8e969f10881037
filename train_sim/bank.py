"""Training scenes. Each is settled and studied once, and then seen afresh at every visit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from appliance.geometry import Points
from appliance.hand import Hand
from train_sim.expert.grasps import Grasps, grasps_of
from train_sim.expert.lesson import Lesson, study
from train_sim.scenes import arrange, draw
from train_sim.sensor import Sensor, cameras_around
from train_sim.shapes.families import make
from train_sim.shapes.shape import Shape, Thing
from train_sim.tasks import Task

_USES_A_SHAPE = 10  # listing a shape's grasps costs as much as settling a few scenes
_SHAPES_AT_HAND = 25


@dataclass
class _Stocked:
    shape: Shape
    uses: int = 0


def lessons(task: Task, hand: Hand, rng: Generator) -> Iterator[Lesson]:
    """Without end."""
    shelves: dict[str, list[_Stocked]] = {}
    grasps: dict[Shape, Grasps] = {}

    def shape_of(kind: str) -> Shape:
        if kind not in task.objects.kinds:
            return make(kind, rng)
        shelf = shelves.setdefault(kind, [])
        slot = int(rng.integers(max(_SHAPES_AT_HAND // len(task.objects.kinds), 4)))
        if slot >= len(shelf) or shelf[slot].uses >= _USES_A_SHAPE:
            slot = min(slot, len(shelf))
            shelf[slot : slot + 1] = [_Stocked(make(kind, rng))]
        shelf[slot].uses += 1
        return shelf[slot].shape

    def listed(shape: Shape) -> Grasps:
        if shape not in grasps:
            grasps[shape] = grasps_of(hand, shape, rng)
        return grasps[shape]

    while True:
        yield study(task, hand, varied_scene(task, shape_of, rng), listed)
        stocked = {each.shape for shelf in shelves.values() for each in shelf}
        grasps = {shape: found for shape, found in grasps.items() if shape in stocked}


def varied_scene(task: Task, shape_of: Callable[[str], Shape], rng: Generator) -> list[Thing]:
    """Wider than the standard scenes: some things stand, and some are not the task's."""
    shapes = draw(task.objects, shape_of, rng)
    if task.strangers and rng.random() < 0.4:
        shapes = shapes[: rng.integers(0, len(shapes) + 1)]
        shapes += [shape_of(str(kind)) for kind in rng.choice(task.strangers, rng.integers(1, 4))]
    standing_share = rng.choice([0.0, 0.0, 0.0, 0.4, 1.0])
    stands = [shape.kind == "wall" or rng.random() < standing_share for shape in shapes]
    stood = draw(task.supports, shape_of, rng) + [
        shape for shape, up in zip(shapes, stands, strict=True) if up
    ]
    return arrange(stood, [shape for shape, up in zip(shapes, stands, strict=True) if not up], rng)


def glimpse(things: list[Thing], rng: Generator) -> Points:
    """By any camera: mostly two opposite views from about 45 degrees, sometimes one from anywhere."""
    azimuth = rng.uniform(0, 2 * np.pi)
    if rng.random() < 0.25:
        cameras = cameras_around([azimuth], np.radians(rng.uniform(24, 65)), rng.uniform(0.45, 0.75))
    else:
        opposite = azimuth + np.pi + rng.normal(0, 0.2)
        cameras = cameras_around(
            [azimuth, opposite], np.radians(rng.uniform(38, 56)), rng.uniform(0.48, 0.68)
        )
    return Sensor.random(rng).observe(things, cameras, rng)
