"""Training scenes, and how the camera sees them. Both vary more than the standard ones."""

import numpy as np
from numpy.random import Generator

from appliance.geometry import Points
from train_sim.scenes import arrange, draw
from train_sim.sensor import Sensor, cameras_around
from train_sim.shapes.families import make
from train_sim.shapes.shape import Shape, Thing
from train_sim.tasks import Task


def varied_scene(task: Task, rng: Generator) -> list[Thing]:
    """Some things stand, and some are not the task's."""

    def shape_of(kind: str) -> Shape:
        return make(kind, rng)

    shapes = draw(task.objects, shape_of, rng)
    if task.strangers and rng.random() < 0.4:
        shapes = shapes[: rng.integers(0, len(shapes) + 1)]
        shapes += [shape_of(str(kind)) for kind in rng.choice(task.strangers, rng.integers(1, 4))]
    standing_share = rng.choice([0.0, 0.0, 0.0, 0.4, 1.0])
    stood = [shape for shape in shapes if shape.kind == "wall" or rng.random() < standing_share]
    dropped = [shape for shape in shapes if shape not in stood]
    return arrange(draw(task.supports, shape_of, rng) + stood, dropped, rng, task.support_kinds)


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
