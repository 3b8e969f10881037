"""Reads a task from its TOML file, and works out what that leaves unsaid."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import model_validator

from appliance.errors import InputError
from appliance.hse3s.actions import Spin
from appliance.hse3s.goal import Goal
from appliance.hse3s.schedule import Gaze, Level, Schedule
from appliance.perception.scene import THINNEST_OBJECT
from appliance.perception.table import WORKSPACE
from appliance.settings import read_toml
from train_sim.shapes.parts import Parts
from train_sim.tasks import Brief, Stock, Task

_BUILT_IN = Path(__file__).parent / "task_files"
_LONGEST_SEEN = {"blocks": 0.085, "mugs": 0.15, "bottles": np.inf}  # by the gazes of these tasks
_THINNEST_SUPPORT, _SUPPORT_SLACK = 0.0045, 0.002


class _TaskFile(Brief):
    schedule: Schedule | None = None

    @model_validator(mode="before")
    @classmethod
    def _extend(cls, tables: dict[str, Any]) -> dict[str, Any]:
        """Each key or table of this file replaces that of the built-in task which it `extends`."""
        if (name := tables.pop("extends", None)) is None:
            return tables
        if name not in task_names():
            raise ValueError(f"extends: choose from {', '.join(task_names())}")
        inherited = load_task(name).model_dump(exclude={"name"})
        if tables.keys() & {"objects", "goal"}:
            del inherited["schedule"]
        return inherited | tables


def task_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def load_task(name: str) -> Task:
    """A built-in task's name, or the path of a TOML file. Every mesh is read and checked."""
    if name not in task_names() and not name.lower().endswith(".toml"):
        raise InputError(
            f"unknown task {name!r}: choose from {', '.join(task_names())}, or name a .toml file"
        )
    path = _BUILT_IN / f"{name}.toml" if name in task_names() else Path(name)
    brief = _beside(path.resolve().parent, read_toml(path, _TaskFile))
    for things in (brief.objects, brief.supports):
        if isinstance(things, Parts):
            _check_heights(things, things is brief.objects)
    goal = _goal(brief)
    if goal.seat and not WORKSPACE.over(np.array([(*goal.seat.position, 0.0)]), goal.seat.radius)[0]:
        raise InputError(
            f"{path}: fixture.position: the simulated workspace, from {WORKSPACE.min[:2]} to "
            f"{WORKSPACE.max[:2]}, must hold all of the fixture. A cell.toml can put it elsewhere"
        )
    schedule = brief.schedule or _schedule(brief.objects, goal)
    return Task.model_validate(dict(brief) | {"goal": goal, "schedule": schedule})


def _beside(folder: Path, brief: _TaskFile) -> _TaskFile:
    """Paths are relative to the file."""
    found: dict[str, Any] = {
        name: things.model_copy(update={"meshes": folder / things.meshes})
        for name, things in (("objects", brief.objects), ("supports", brief.supports))
        if isinstance(things, Parts)
    }
    if brief.fixture:
        found["fixture"] = brief.fixture.model_copy(update={"mesh": folder / brief.fixture.mesh})
    return brief.model_copy(update=found)


def _check_heights(parts: Parts, are_picked: bool) -> None:
    """The appliance takes anything lower for the table's noise, or for a support."""
    least = THINNEST_OBJECT if are_picked else _THINNEST_SUPPORT
    for model, size in zip(parts.models, _sizes(parts), strict=True):
        if (height := size.min() if are_picked else size[2]) < least:
            raise InputError(
                f"{model.path}: it lies {1000 * height:.1f} mm high, and the camera needs {1000 * least:g}"
            )


def _sizes(things: Stock | Parts) -> np.ndarray:
    """Of all the meshes, or of a sample of a family."""
    if isinstance(things, Parts):
        shapes = [model.shape for model in things.models]
    else:
        shapes = [things.one(rng) for rng in np.random.default_rng(0).spawn(20)]
    return np.array([np.ptp(shape.vertices, axis=0) for shape in shapes])


def _goal(brief: _TaskFile) -> Goal:
    goal = brief.goal
    if brief.fixture and isinstance(brief.objects, Parts):
        return goal.model_copy(update={"seat": brief.fixture.seat(brief.objects)})
    if goal.support != "object" or "support_height" in goal.model_fields_set:
        return goal
    if brief.supports is None:
        return goal.model_copy(update={"support_height": (THINNEST_OBJECT, 0.25)})
    heights = _sizes(brief.supports)[:, 2]
    low, high = max(heights.min() - _SUPPORT_SLACK, _THINNEST_SUPPORT), heights.max() + 3 * _SUPPORT_SLACK
    return goal.model_copy(update={"support_height": (round(float(low), 4), round(float(high), 4))})


def _schedule(objects: Stock | Parts, goal: Goal) -> Schedule:
    """That of the built-in task for objects of this size, whose bundle is then the best to start from."""
    if goal.support == "none":
        return load_task("grasp").schedule
    length = _sizes(objects).max()
    like = load_task(next(name for name, longest in _LONGEST_SEEN.items() if length <= longest)).schedule
    if goal.seat is None:
        spot = load_task("mugs" if goal.support == "table" else "bottles").schedule.spot
        return like.model_copy(update={"spot": spot})
    up, centre, base = like.held
    spin = Spin(angles=36, over_degrees=360, temperature=0.1)
    heading = Level(name="heading", gaze=base.gaze, action=spin, share=base.share)
    side = max(2.5 * goal.seat.radius, 0.12)
    vacancy = Level(
        name="spot", gaze=Gaze(sides=(side, side, side)), threshold=0.5, share=like.grasp[-1].share
    )
    # Only the part's pose shows whether a grasp suits the fixture, so no grasp is pruned before that.
    held = (up, centre, heading, base.model_copy(update={"passes": 3, "threshold": 0.1}))
    return like.model_copy(
        update={
            "grasp": tuple(_with_relief(level, level.share) for level in like.grasp),
            "held": tuple(_with_relief(level, like.grasp[-1].share) for level in held),
            "spot": (vacancy,),
            "outcome": _with_relief(like.outcome, like.outcome.share),
        }
    )


def _with_relief(level: Level, share: float) -> Level:
    """A flange that lies flat on the table may be all that tells which way round a part is."""
    return level.model_copy(update={"gaze": level.gaze.model_copy(update={"relief": True}), "share": share})
