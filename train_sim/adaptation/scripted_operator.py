"""A scripted operator. It knows the true shapes, and has only the page's routes to say anything with."""

from collections.abc import Iterator
from typing import Literal

import httpx
import numpy as np
from numpy.random import Generator

from appliance.cycle.desk import Proposals
from appliance.geometry import from_pose, to_pose
from appliance.teaching.showing import Showing, vouched
from train_sim.expert.lesson import Lesson, study
from train_sim.expert.teacher import Teacher
from train_sim.shapes.shape import Thing
from train_sim.tasks import Task

Blunder = Literal["upside down", "forbids"]
_GOOD_ENOUGH = 0.4  # the expert's value of a proposal that it takes as it is
_ADJUSTMENTS = 12


def correct(
    client: httpx.Client, task: Task, things: list[Thing], blunder: Blunder | None, rng: Generator
) -> bool:
    """Answers the open help request. False if it finds nothing that the cell can carry out."""
    lesson = study(task, things, rng)
    teacher, offers = Teacher(task, lesson, np.eye(4)), []
    for thing in (things[index] for index in np.flatnonzero(lesson.wanted)):
        tap = {"point": [*thing.centre[:2].tolist(), thing.top]}
        if (answer := client.post("/help/proposals", json=tap)).is_success:
            if blunder == "forbids":
                return client.post("/help/forbid", json=tap).is_success
            offers += Proposals.model_validate_json(answer.content).showings
    if blunder:
        choices = [each for each in offers if _value(teacher, _upside_down(each)) >= _GOOD_ENOUGH]
    else:
        ranked = sorted(offers, key=lambda each: -_value(teacher, each))
        choices = [*(each for each in ranked if _value(teacher, each) >= _GOOD_ENOUGH), *_own(lesson, rng)]
    return any(
        client.put("/help/correction", json={"showing": each.model_dump()}).is_success for each in choices
    )


def _value(teacher: Teacher, showing: Showing) -> float:
    pick, held = from_pose([[showing.pick], [showing.object_pose]])
    sizes = np.array([(showing.width_m, showing.radius_m, showing.height_m)])
    return float(teacher.holding_value(vouched(pick, held, sizes))[0])


def _upside_down(showing: Showing) -> Showing:
    turned = from_pose(showing.object_pose) @ from_pose((0, 0, showing.height_m, np.pi, 0, 0))
    return showing.model_copy(update={"object_pose": tuple(to_pose(turned))})


def _own(lesson: Lesson, rng: Generator) -> Iterator[Showing]:
    """What adjusting would lead to: the expert's grasps, the better the likelier."""
    grasps, centres = lesson.grasps, np.array([thing.centre for thing in lesson.things])
    for row in np.argsort(rng.exponential(size=len(grasps)) / grasps.merits**3)[:_ADJUSTMENTS]:
        pick = grasps.poses[row].astype(float)
        stance = lesson.stances[np.argmin(np.linalg.norm(centres - pick[:3, 3], axis=1))]
        yield Showing(
            pick=to_pose(pick).tolist(),
            object_pose=to_pose(stance.frame).tolist(),
            radius_m=stance.radius,
            height_m=stance.height,
        )
