"""A settled scene together with all that the expert knows of it. Everything is in the base frame."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from appliance.geometry import Array, Points, Transform, aim_z, invert, rigid, transform_points
from appliance.hand import Hand
from appliance.turning import UPSIDE_DOWN
from train_sim.expert.grasps import Grasps, grasps_of
from train_sim.shapes.shape import Thing
from train_sim.tasks import TILT_TOLERANCE, Task

_LEVEL = np.radians(4)  # a support that slopes more is not used
_BURIED = 0.25  # the merit left to a thing that something lies on
_FEW = 40
_HALF_WAY = 0.6  # the merit left to a grasp that can only lay a thing on its side, for a second grasp
_GOOD_MERIT = 0.3  # a grasp this good is as good as any


class Stance(NamedTuple):
    """How a thing would stand."""

    frame: Transform  # its base, with z along its way up
    radius: float
    height: float


@dataclass(frozen=True)
class Lesson:
    things: list[Thing]
    stances: list[Stance]
    footings: Transform  # by thing: what it is put down on next. Its base, unless no grasp can stand it up.
    wanted: Array  # by thing: whether the task is to move it
    buried: Array
    supports: Array  # by thing: whether its top is level and of a kind to stand things on
    grasps: Grasps

    def surfaces(self) -> tuple[Points, Array]:
        return _surfaces(self.things)


def study(task: Task, hand: Hand, things: list[Thing], rng: Generator) -> Lesson:
    points, owners = _surfaces(things)
    placed = task.goal.support != "none"
    stances = [_stance(thing, thing.up if placed else np.array([0.0, 0.0, 1.0])) for thing in things]
    wanted = np.array(
        [thing.shape.kind in task.objects.kinds and not _finished(task, thing, things) for thing in things]
    )
    buried = np.array([_is_buried(thing, things) for thing in things])
    supports = np.array([thing.shape.kind in task.support_kinds and thing.tilt < _LEVEL for thing in things])
    lists, footings = [], np.array([stance.frame for stance in stances])
    for index in np.flatnonzero(wanted):
        thing = things[index]
        near = (owners != index) & (np.linalg.norm(points - thing.centre, axis=1) < thing.shape.radius + 0.2)
        grasps = grasps_of(hand, thing, footings[index] if placed else None, points[near], rng)
        if placed and thing.tilt > UPSIDE_DOWN and len(grasps) < _FEW:
            footings[index] = _stance(thing, thing.pose[:3, 0]).frame  # on its side, with any handle up
            on_the_way = grasps_of(hand, thing, footings[index], points[near], rng).weighted(_HALF_WAY)
            grasps = Grasps.joined([grasps, on_the_way])
        lists.append(grasps.weighted((_BURIED if buried[index] else 1.0) / _GOOD_MERIT))
    return Lesson(things, stances, footings, wanted, buried, supports, Grasps.joined(lists))


def _surfaces(things: list[Thing]) -> tuple[Points, Array]:
    """Points on all the things, and whose each is."""
    clouds = [transform_points(thing.pose, thing.shape.surface.sparse) for thing in things]
    return np.concatenate(clouds), np.repeat(np.arange(len(things)), [len(cloud) for cloud in clouds])


def _stance(thing: Thing, up: Array) -> Stance:
    # On the axis, whatever a handle does.
    middle = thing.pose[:3, 3] + thing.pose[:3, 2] * thing.shape.centre[2]
    frame = rigid(position=middle) @ aim_z(up)
    x, y, z = transform_points(invert(frame) @ thing.pose, thing.shape.vertices).T
    return Stance(frame @ rigid(position=(0, 0, z.min())), float(np.hypot(x, y).max()), float(np.ptp(z)))


def _finished(task: Task, thing: Thing, things: list[Thing]) -> bool:
    """Whether it already stands on one of the task's supports."""
    return (
        task.supports is not None
        and thing.tilt < TILT_TOLERANCE
        and any(
            other.shape.kind in task.supports.kinds
            and abs(other.top - thing.bottom) < 0.003
            and np.hypot(*(other.centre - thing.centre)[:2]) < other.shape.radius
            for other in things
        )
    )


def _is_buried(thing: Thing, things: list[Thing]) -> bool:
    """Whether lifting it would lift another: the underside of that is close above its upper side."""
    near = [other for other in things if other is not thing and _spheres_overlap(thing, other)]
    if not near:
        return False
    undersides = np.concatenate([_facing(other, -1) for other in near]) - (0, 0, 0.015)
    squash = (1, 1, 0.2)  # makes the search a tall, thin one
    distances, _ = KDTree(_facing(thing, 1) * squash).query(undersides * squash, distance_upper_bound=0.0035)
    return bool(np.isfinite(distances).sum() > 5)


def _spheres_overlap(one: Thing, other: Thing) -> bool:
    return bool(np.linalg.norm(one.centre - other.centre) < one.shape.radius + other.shape.radius)


def _facing(thing: Thing, sign: int) -> Points:
    """Its points that face up, or down."""
    surface = thing.shape.surface
    facing = sign * (surface.normals[: len(surface.sparse)] @ thing.pose[2, :3]) > 0.4
    return transform_points(thing.pose, surface.sparse[facing])
