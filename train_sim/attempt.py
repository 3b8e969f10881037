"""Carries out a plan in physics, plainly, with a hand that floats."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from appliance.clearance import LIFT
from appliance.geometry import Transform, interpolate, rigid
from appliance.hand import APPROACH
from train_sim.physics import HAND, TABLE, World
from train_sim.shapes.shape import Thing
from train_sim.tasks import Task, Verdict
from train_sim.world_model import TIMESTEP

PROTECTIVE_FORCE = 150.0  # at which a UR stops, by default

Outcome = Verdict | Literal["crash_at_pick", "missed_grasp", "wrong_object", "crash_at_place"]


@dataclass(frozen=True)
class Attempt:
    outcome: Outcome
    moved: int | None  # the thing that the hand lifted
    after: list[Thing]


def attempt(
    task: Task,
    things: list[Thing],
    pick: Transform,
    opening: float,
    place: Transform,
    rng: Generator,
    pad_friction: tuple[float, float] = (0.6, 0.9),
) -> Attempt:
    """The pads' friction and the force of the grip vary, as they do between grippers."""
    world = World(things, task.hand, pad_friction=rng.uniform(*pad_friction))
    force = rng.uniform(*task.hand.force)
    back, up = rigid(position=(0, 0, -APPROACH)), rigid(position=(0, 0, LIFT))

    world.put_hand(pick @ back, opening)
    if _travel(world, pick @ back, pick, 0.3) or _work_fingers(world, 0.0, force):
        return Attempt("crash_at_pick", None, world.things)
    _travel(world, pick, up @ pick, 0.6)
    lifted = [index for index in world.touching(HAND) if index >= 0 and TABLE not in world.touching(index)]
    if not lifted:
        return Attempt("missed_grasp", None, world.things)
    moved = min(
        lifted, key=lambda index: float(np.linalg.norm(world.things[index].centre - (up @ pick)[:3, 3]))
    )
    if things[moved].shape.kind not in task.objects.kinds:
        return Attempt("wrong_object", moved, world.things)

    above = rigid(place[:3, :3], (*place[:2, 3], max(pick[2, 3], place[2, 3]) + LIFT))
    _travel(world, up @ pick, above, 0.8)
    if task.goal.support == "none":
        world.step(round(0.3 / TIMESTEP))
        return Attempt(task.judge(world, moved), moved, world.things)
    if moved not in world.touching(HAND):
        return Attempt("dropped", moved, world.things)
    if _travel(world, above, place, 0.6):
        return Attempt("crash_at_place", moved, world.things)
    _work_fingers(world, opening, force)
    _travel(world, place, place @ back, 0.3)
    world.settle()
    return Attempt(task.judge(world, moved), moved, world.things)


def _travel(world: World, start: Transform, end: Transform, seconds: float) -> bool:
    """Whether the hand ends up pushing hard enough to stop an arm."""
    phase = np.linspace(0, 1, round(seconds / TIMESTEP))
    world.follow(interpolate(start, end, phase**3 * (10 - 15 * phase + 6 * phase**2)))
    world.step(10)
    return world.push() > PROTECTIVE_FORCE


def _work_fingers(world: World, opening: float, force: float) -> bool:
    world.grip(opening, force)
    for _ in range(25):
        world.step(20)
        if not world.fingers_moving:
            break
    return world.push() > PROTECTIVE_FORCE
