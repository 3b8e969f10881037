"""A settled scene together with all that the expert knows of it. Everything is in the base frame."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from appliance.geometry import Array, Points, transform_points
from appliance.turning import UPSIDE_DOWN
from train_sim.expert.grasps import Grasps, grasps_of, grasps_to_seat, seating_grasps
from train_sim.shapes.parts import Parts
from train_sim.shapes.shape import Stance, Thing
from train_sim.tasks import TILT_TOLERANCE, Task

_LEVEL = np.radians(4)  # a support that slopes more is not used
_BURIED = 0.25  # the merit left to a thing that something lies on
_CANNOT_TIP = np.radians(60)  # for a thing that need not stand, and may turn a little in the hand
_JAMMING = np.radians(12)  # a part that goes into a fixture askew does not find its seat
_FEW = 8
_HALF_WAY = 0.2  # the merit left to a grasp that can only lay a thing on its side, for a second grasp
_GOOD_MERIT = 0.25  # a grasp this good is as good as any


@dataclass(frozen=True)
class Lesson:
    things: list[Thing]
    stances: list[Stance]
    footings: list[Stance]  # how each is put down next: its stance, unless no grasp can stand it up
    wanted: Array  # by thing: whether the task is to move it
    buried: Array
    supports: Array  # by thing: whether its top is level and of a kind to stand things on
    grasps: Grasps

    def surfaces(self) -> tuple[Points, Array]:
        return _surfaces(self.things)


def study(task: Task, things: list[Thing], rng: Generator) -> Lesson:
    points, owners = _surfaces(things)
    hand, placed = task.hand, task.goal.support != "none"
    stances = [_stance(task, thing) for thing in things]
    wanted = np.array(
        [thing.shape.kind in task.objects.kinds and not _finished(task, thing, things) for thing in things]
    )
    buried = np.array([_is_buried(thing, things) for thing in things])
    supports = np.array([thing.shape.kind in task.support_kinds and thing.tilt < _LEVEL for thing in things])
    lists, footings = [], list(stances)
    for index in np.flatnonzero(wanted):
        thing = things[index]
        near = (owners != index) & (np.linalg.norm(points - thing.centre, axis=1) < thing.shape.radius + 0.2)
        if task.fixture:
            seating = _seating_grasps(task)[: 2 if stances[index].leeway else 1]
            grasps = grasps_to_seat(hand, thing, stances[index], seating, points[near], rng)
        else:
            grasps = grasps_of(hand, thing, stances[index], placed, points[near], rng)
        if placed and thing.tilt > UPSIDE_DOWN and len(grasps) < _FEW:
            footings[index] = thing.stance(thing.pose[:3, 0])._replace(tipping=_CANNOT_TIP)  # any handle up
            grasps = grasps_of(hand, thing, footings[index], placed, points[near], rng).weighted(_HALF_WAY)
        # The best of a hard thing's grasps must not be lost among an easy neighbour's, nor under a threshold.
        fairness = (_GOOD_MERIT * grasps.merits.max(initial=1e-9)) ** -0.5
        lists.append(grasps.weighted(fairness * (_BURIED if buried[index] else 1.0)))
    return Lesson(things, stances, footings, wanted, buried, supports, Grasps.joined(lists))


@cache
def _seating_grasps(task: Task) -> list[Grasps]:
    assert isinstance(task.objects, Parts)
    part = task.objects.models[0].shape
    return seating_grasps(task.hand, part, _stance(task, Thing(part, np.eye(4))))


def _surfaces(things: list[Thing]) -> tuple[Points, Array]:
    """Points on all the things, and whose each is."""
    clouds = [transform_points(thing.pose, thing.shape.surface.sparse) for thing in things]
    return np.concatenate(clouds), np.repeat(np.arange(len(things)), [len(cloud) for cloud in clouds])


def _stance(task: Task, thing: Thing) -> Stance:
    if task.goal.support == "none":
        return thing.stance(np.array([0.0, 0.0, 1.0]))._replace(tipping=_CANNOT_TIP)
    stance = thing.upright()
    if task.goal.seat:
        (fixture,), height = task.furniture(), task.goal.seat.height
        nest = fixture.shape.surface.sparse - (0, 0, height)
        # An arm can seldom hold a hand level at both ends, so what is upside down is better laid down first.
        leeway = task.goal.seat.leeway * (thing.tilt <= UPSIDE_DOWN)
        return stance._replace(tipping=_JAMMING, support=height, nest=nest, leeway=leeway)
    return stance._replace(support=task.goal.support_height[0])


def _finished(task: Task, thing: Thing, things: list[Thing]) -> bool:
    """Whether it already stands on one of the task's supports, or in its fixture."""
    if seat := task.goal.seat:
        return bool(np.linalg.norm(thing.centre[:2] - seat.position) < seat.radius)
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
