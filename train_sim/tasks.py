"""A task: what is on the table, what should become of it, and the gazes that decide how."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from appliance.errors import InputError
from appliance.hse3s.schedule import Goal, Schedule
from appliance.settings import Settings, read_toml
from train_sim.physics import HAND, TABLE, World
from train_sim.shapes.shape import Thing

_TASK_FILES = Path(__file__).parent / "task_files"
TILT_TOLERANCE = np.radians(10)

Verdict = Literal["success", "upside_down", "fell_over", "missed_support", "dropped"]


class Stock(Settings):
    kinds: tuple[str, ...]  # of shapes.families
    count: tuple[int, int]


class Task(Settings):
    name: str
    objects: Stock
    supports: Stock | None = None  # laid flat before the objects are dumped
    strangers: tuple[str, ...] = ()  # kinds that training scenes may also hold, to be left alone
    goal: Goal
    schedule: Schedule

    @property
    def support_kinds(self) -> tuple[str, ...]:
        return (self.supports or self.objects).kinds if self.goal.support == "object" else ()

    def any_standing(self, things: Sequence[Thing]) -> bool:
        return any(
            thing.shape.kind in self.objects.kinds and thing.tilt <= TILT_TOLERANCE for thing in things
        )

    def judge(self, world: World, moved: int) -> Verdict:
        """What became of a thing once the hand has gone, or, without a support, while it is held."""
        things, touching = world.things, world.touching(moved)
        thing = things[moved]
        if self.goal.support == "none":
            return "success" if HAND in touching and TABLE not in touching else "dropped"
        if thing.tilt > TILT_TOLERANCE:
            return "upside_down" if thing.tilt > np.radians(135) else "fell_over"
        if self.goal.support == "table":
            supported = TABLE in touching
        else:
            supported = TABLE not in touching and any(
                things[other].shape.kind in self.support_kinds
                and things[other].tilt <= TILT_TOLERANCE
                and things[other].top < thing.bottom + 0.005
                for other in touching
                if other >= 0
            )
        return "success" if supported and HAND not in touching else "missed_support"


def task_names() -> list[str]:
    return sorted(path.stem for path in _TASK_FILES.glob("*.toml"))


def load_task(name: str) -> Task:
    if name not in task_names():
        raise InputError(f"unknown task {name!r}: choose from {', '.join(task_names())}")
    return read_toml(_TASK_FILES / f"{name}.toml", Task)
