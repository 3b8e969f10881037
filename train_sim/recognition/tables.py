"""Tables to learn from. Physics is dear, so each heap is laid out many times, among things that stand."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from appliance.geometry import Array, from_pose, rigid, transform_points, turn_about_z
from appliance.perception.table import WORKSPACE
from train_sim.physics import World
from train_sim.recognition.truth import WALL
from train_sim.scenes import arrange, draw, dump
from train_sim.shapes.families import make, weigh
from train_sim.shapes.shape import Shape, Thing
from train_sim.shapes.solids import box
from train_sim.tasks import Task
from train_sim.variety import varied_scene

Group = list[Thing]  # things that lean or stand on each other, and so move as one

_TABLES_A_HEAP = 4
_IN_A_BIN = 0.06
_TALLEST, _MOST_STACKED = 0.34, 6
_CELL, _CELLS = 0.006, 120  # of the map of what is taken
_MIDDLE = WORKSPACE.centre * (1, 1, 0)


def tables(tasks: Sequence[Task], count: int, rng: Generator) -> Iterator[list[Thing]]:
    heaps = [_heap(tasks, rng) for _ in range(-(-count // _TABLES_A_HEAP))]
    standing = [_standing(tasks[int(rng.integers(len(tasks)))], rng) for _ in range(count)]
    for number in range(count):
        groups = [heaps[rng.integers(len(heaps))] for _ in range(rng.integers(2))]
        groups += [standing[index] for index in rng.integers(count, size=rng.integers(7))]
        first = heaps[number % len(heaps)] if rng.random() < 0.9 else []
        things = _laid_out(first, groups, rng)
        yield things + _bin_around(things, rng) if rng.random() < _IN_A_BIN else things


def mid_job(task: Task, rng: Generator) -> World:
    """To measure on: a heap among strangers and finished or botched work, settled in physics."""
    things = dump(task, rng)
    if task.fixture:  # let go over its seat, more or less
        slip = from_pose(rng.normal(0, (1, 1, 0, 0, 0, 40)) * rng.choice([0.0005, 0.006]))
        things.append(Thing(task.objects.one(rng), task.base_from_seat @ slip))
        things[-1].pose[2, 3] += 0.03
    loose = task.model_copy(update={"fixture": None})
    world = World(_laid_out(things, [_standing(loose, rng) for _ in range(6)], rng))
    world.settle()
    return world


def _heap(tasks: Sequence[Task], rng: Generator) -> Group:
    task, style = tasks[int(rng.integers(len(tasks)))], rng.random()
    if style < 0.5:
        return dump(task, rng)
    if style < 0.7:
        return varied_scene(task, rng)
    shapes = [tasks[index].objects.one(rng) for index in rng.integers(len(tasks), size=rng.integers(1, 4))]
    strangers = [kind for kind in task.strangers_and_kin if kind != WALL]
    shapes += [make(str(rng.choice(strangers)), rng) for _ in range(rng.integers(1, 4) if strangers else 0)]
    return arrange(draw(task.supports, rng)[:1], shapes, rng)


def _bin_around(things: list[Thing], rng: Generator) -> Group:
    """Some or all of its sides, close to the things."""
    turn, walls = turn_about_z(rng.uniform(0, 2 * np.pi)), []
    least = _MIDDLE + np.array([(-0.1, -0.1, 0), (0.1, -0.1, 0), (0.1, 0.1, 0), (-0.1, 0.1, 0)])
    outline, thickness, height = (
        np.vstack([_outline(things), least]),
        *rng.uniform((0.003, 0.03), (0.02, 0.16)),
    )
    for side in turn @ turn_about_z(np.arange(rng.choice([2, 3, 4, 4])) * np.pi / 2):
        along, out, _ = (outline @ side[:3, :3]).T
        place = ((along.min() + along.max()) / 2, out.max() + thickness / 2 + rng.uniform(0, 0.015), 0)
        shape = weigh(WALL, box((np.ptp(along) + 0.04, thickness, height)), rng)
        walls.append(Thing(shape, side @ rigid(position=place)))
    return walls


def _standing(task: Task, rng: Generator) -> Group:
    """As a job leaves them, done well or badly: upright or upside down, on a support, or in a tower."""
    if task.strangers and rng.random() < 0.3:
        return [_stood(make(str(rng.choice(task.strangers_and_kin)), rng), None, rng.random() < 0.15, rng)]
    if task.fixture and rng.random() < 0.3:
        return [*task.furniture(), Thing(task.objects.one(rng), task.base_from_seat)]
    if task.goal.support != "object" or rng.random() < 0.15:
        return [_stood(task.objects.one(rng), None, rng.random() < 0.4, rng)]
    group = [_stood((task.supports or task.objects).one(rng), None, False, rng)]
    are_alike = not task.supports and rng.random() < 0.2
    for _ in range(int(rng.random() < 0.8) if task.supports else rng.integers(1, _MOST_STACKED)):
        shape = group[0].shape if are_alike else task.objects.one(rng)
        is_squat = bool(np.ptp(shape.vertices[:, 2]) < 0.14)
        above = _stood(shape, group[-1], is_squat and rng.random() < 0.3 and bool(task.supports), rng)
        group += [above] if above.top < _TALLEST else []
    return group


def _stood(shape: Shape, under: Thing | None, upside_down: bool, rng: Generator) -> Thing:
    upside_down &= shape.kind != WALL
    over = from_pose((0, 0, 0, np.pi * upside_down, 0, 0))
    pose = turn_about_z(rng.uniform(0, 2 * np.pi)) @ over
    if under:
        if rng.random() < 0.15:  # squared up with it
            pose = rigid(under.pose[:3, :3]) @ turn_about_z(rng.normal(0, 0.1)) @ over
        pose[:2, 3] = rng.normal(under.pose[:2, 3], rng.uniform(0.001, 0.008))
    pose[2, 3] = (under.top if under else 0.0) - Thing(shape, pose).bottom
    return Thing(shape, pose)


def _laid_out(first: Group, others: list[Group], rng: Generator) -> list[Thing]:
    """Each of the others where it fits, often right beside something. One that does not is left out."""
    things, taken = list(first), np.zeros((_CELLS, _CELLS), bool)
    taken[_cells(_outline(first))] = True
    for group in filter(None, others):
        outline, blocked = _outline(group), ndimage.binary_dilation(taken)
        to_origin = rigid(position=-outline.mean(axis=0) * (1, 1, 0))
        for _ in range(8):
            place = _MIDDLE + rng.uniform(-0.45, 0.45, 3) * WORKSPACE.size
            if things and rng.random() < 0.5:
                place = rng.normal(things[rng.integers(len(things))].centre, 0.07)
            move = rigid(position=place * (1, 1, 0)) @ turn_about_z(rng.uniform(0, 2 * np.pi)) @ to_origin
            moved, cells = [Thing(each.shape, move @ each.pose) for each in group], None
            if WORKSPACE.over(np.array([each.centre for each in moved])).all():
                cells = _cells(transform_points(move, outline))
            if cells and not blocked[cells].any():
                things += moved
                taken[cells] = True
                break
    return things


def _outline(group: Group) -> Array:
    points = [transform_points(thing.pose, thing.shape.surface.sparse) for thing in group]
    return np.concatenate([np.empty((0, 3)), *points])


def _cells(points: Array) -> tuple[Array, Array]:
    x, y = np.clip((points - _MIDDLE)[:, :2] / _CELL + _CELLS / 2, 0, _CELLS - 1).astype(int).T
    return x, y
