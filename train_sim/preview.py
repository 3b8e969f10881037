"""What a task's training would be about, before any time is spent on it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import trimesh
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from appliance.clearance import opening_for
from appliance.errors import InputError, describe
from appliance.geometry import Array, Transform, from_pose, transform_points, unit
from appliance.hand import Hand
from train_sim.expert.lesson import Lesson, study
from train_sim.scenes import arrange, dump
from train_sim.shapes.parts import Parts
from train_sim.shapes.shape import Shape, Thing
from train_sim.tasks import Task

_DROPS = 12
_COLUMNS = 4
_GRASPS_DRAWN = 12
_ASKANCE = from_pose([0, 0, 0, -1.0, 0, 0]) @ from_pose([0, 0, 0, 0, 0, 0.5])


@dataclass(frozen=True)
class Grippability:
    """Of a shape that is dropped alone, again and again."""

    name: str
    shape: Shape
    finishable: float  # the share of the drops from which one grasp finishes the job

    def __str__(self) -> str:
        size = " x ".join(f"{side:.0f}" for side in 1000 * np.ptp(self.shape.vertices, axis=0))
        finishes = f"one grasp can finish {self.finishable:.0%} of its drops"
        return f"{self.name}: {size} mm, {self.shape.usual_mass:.2f} kg; {finishes}"


def examine(task: Task, rng: np.random.Generator) -> list[Grippability]:
    """Each mesh, or a few procedural shapes. Refuses a task with a mesh that the hand can never grip."""
    if isinstance(task.objects, Parts):
        shapes = {str(model.path): model.shape for model in task.objects.models}
    else:
        shapes = {f"{(shape := task.objects.one(rng)).kind} {n + 1}": shape for n in range(_COLUMNS)}
    found = []
    for name, shape in shapes.items():
        lessons = [study(task, arrange([], [shape], rng), rng) for _ in range(_DROPS)]
        if isinstance(task.objects, Parts) and not any(len(lesson.grasps) for lesson in lessons):
            raise InputError(
                f"{name}: the hand {task.hand.name}, with its {1000 * task.hand.stroke:.0f} mm stroke, "
                f"cannot grip this part and put it down, in any of {_DROPS} ways that it fell"
            )
        found.append(
            Grippability(Path(name).name, shape, float(np.mean([_finishes(each) for each in lessons])))
        )
    return found


def save_preview(task: Task, objects: list[Grippability], rng: np.random.Generator, path: Path) -> None:
    figure = Figure(figsize=(16, 12), layout="constrained")
    figure.suptitle(
        f"{task.name}: the objects at their goal, then scenes with some of the expert's grasps",
        parse_math=False,
    )
    goals, *scenes = np.array(figure.subplots(3, _COLUMNS))
    for axes in goals:
        axes.set_axis_off()
    for axes, each in zip(goals, objects, strict=False):
        pose = task.base_from_seat if task.fixture else np.eye(4)
        _draw_things(axes, task, [*task.furniture(), Thing(each.shape, pose)])
        axes.set_title(str(each).replace("; ", "\n"), fontsize=10, parse_math=False)
    for axes in np.ravel(scenes):
        lesson = study(task, dump(task, rng), rng)
        _draw_things(axes, task, lesson.things)
        _draw_grasps(axes, task.hand, lesson, rng)
        axes.set_title(f"{len(lesson.grasps)} grasps", fontsize=10)
    try:
        figure.savefig(path, dpi=90)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {describe(error)}") from error


def _finishes(lesson: Lesson) -> bool:
    return len(lesson.grasps) > 0 and lesson.footings[0] is lesson.stances[0]


def _draw_things(axes: Axes, task: Task, things: list[Thing]) -> None:
    """Far faces first. They are cut small, so that the order is right for each."""
    faces, colours = [], []
    for thing in things:
        triangles = _small_faces(thing)
        light = unit(np.cross(*np.moveaxis(np.diff(triangles, axis=1), 1, 0)) + 1e-15) @ unit((0.3, 0.5, 1))
        colour = to_rgb("#5b8fc7" if thing.shape.kind in task.objects.kinds else "#b8b2a7")
        faces.append(triangles)
        colours.append(np.outer(0.55 + 0.45 * np.abs(light), colour))
    triangles, shades = np.concatenate(faces), np.concatenate(colours)
    order = np.argsort(triangles[..., 2].mean(axis=1))
    axes.add_collection(PolyCollection(list(triangles[order, :, :2]), color=shades[order], linewidths=0.2))
    axes.autoscale_view()
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()


def _small_faces(thing: Thing) -> Array:
    vertices = transform_points(_ASKANCE @ thing.pose, thing.shape.vertices)
    vertices, faces = trimesh.remesh.subdivide_to_size(vertices, thing.shape.faces, 0.008)[:2]
    return vertices[faces]


def _draw_grasps(axes: Axes, hand: Hand, lesson: Lesson, rng: np.random.Generator) -> None:
    """Each as a fork."""
    grasps = lesson.grasps
    if not len(grasps):
        return
    for row in rng.choice(len(grasps), _GRASPS_DRAWN, p=grasps.merits / grasps.merits.sum()):
        half, tip, root = float(opening_for(hand, grasps.widths[row])) / 2, hand.reach, hand.pad.min[2]
        fork = [
            (-half, tip),
            (-half, root),
            (0, root),
            (0, root - 0.025),
            (0, root),
            (half, root),
            (half, tip),
        ]
        view_from_tcp: Transform = _ASKANCE @ grasps.poses[row]
        line = transform_points(view_from_tcp, np.insert(fork, 1, 0.0, axis=1))[:, :2]
        axes.add_collection(LineCollection([line], colors="#e4572e", linewidths=1))
    axes.autoscale_view()
