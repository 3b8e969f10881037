"""Training scenes, and how the camera sees them. Both vary more than the standard ones."""

import numpy as np
from numpy.random import Generator

from appliance.geometry import Points, from_pose
from train_sim.scenes import arrange, draw, hovering
from train_sim.sensor import Sensor, cameras_around
from train_sim.shapes.families import make
from train_sim.shapes.shape import Thing
from train_sim.tasks import Task


def varied_scene(task: Task, rng: Generator) -> list[Thing]:
    """Some things stand, and some are not the task's."""
    shapes = draw(task.objects, rng)
    if task.fixture:  # Its parts are all alike. What is hard is to tell how one lies in a heap of them.
        shapes = max(shapes, draw(task.objects, rng), key=len)
    # Among many objects the search takes an easy one, and learns little of the rest. The big ones are hard.
    elif rng.random() < 0.5:
        shapes = sorted(shapes, key=lambda shape: -shape.usual_mass)[: task.objects.count[0]]
    if task.strangers and rng.random() < 0.3:
        shapes = shapes[: rng.integers(0, len(shapes) + 1)]
        shapes += [make(str(kind), rng) for kind in rng.choice(task.strangers_and_kin, rng.integers(1, 4))]
    standing_share = rng.choice([0.0, 0.0, 0.0, 0.4, 1.0])
    heaped = task.objects.kinds if task.fixture else ()
    stood = [shape for shape in shapes if shape.kind == "wall" or rng.random() < standing_share]
    stood = [shape for shape in stood if shape.kind not in heaped]
    dropped = [shape for shape in shapes if shape not in stood]
    # Few things land on their heads, and from above those are the easiest to mistake.
    upended = [dropped.pop()] if dropped and not task.fixture and rng.random() < 0.12 else []
    stood = draw(task.supports, rng) + stood
    return arrange(stood, dropped, rng, task.support_kinds, _furniture(task, rng), upended)


def _furniture(task: Task, rng: Generator) -> list[Thing]:
    """A fixture is mostly ready, but may be gone, have been pushed aside, or have something in it."""
    if not (furniture := task.furniture()):
        return []
    (fixture,), state = (
        furniture,
        rng.choice(["ready", "gone", "aside", "full", "fouled"], p=(0.73, 0.03, 0.06, 0.12, 0.06)),
    )
    if state == "aside":
        return [Thing(fixture.shape, fixture.pose @ from_pose(rng.normal(0, (0.015, 0.015, 0, 0, 0, 0.4))))]
    if state == "full":
        return [fixture, Thing(task.objects.one(rng), task.base_from_seat)]
    if state == "fouled":
        shape = task.objects.one(rng) if rng.random() < 0.5 else make("block", rng)
        return [fixture, hovering(shape, fixture.centre[:2], furniture, rng)]
    return furniture if state == "ready" else []


def glimpse(things: list[Thing], rng: Generator) -> Points:
    """By any camera: mostly two opposite views from about 50 degrees, sometimes one from anywhere."""
    azimuth = rng.uniform(0, 2 * np.pi)
    if rng.random() < 0.25:
        cameras = cameras_around([azimuth], np.radians(rng.uniform(24, 65)), rng.uniform(0.45, 0.75))
    else:
        opposite = azimuth + np.pi + rng.normal(0, 0.2)
        cameras = cameras_around(
            [azimuth, opposite], np.radians(rng.uniform(40, 62)), rng.uniform(0.48, 0.68)
        )
    return Sensor.random(rng).observe(things, cameras, rng)
