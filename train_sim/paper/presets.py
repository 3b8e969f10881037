"""The authors' tasks: grasping, with their levels or with ours, and pick and place."""

from pathlib import Path

from appliance.errors import InputError
from appliance.hand import Hand
from appliance.hse3s.goal import Goal
from appliance.hse3s.schedule import Schedule
from appliance.settings import read_toml
from train_sim.task_file import load_task
from train_sim.tasks import Stock, Task

HAND = read_toml(Path(__file__).parent / "hand.toml", Hand)
PLACING = "paper-place"
PRESETS = ("paper", "paper-scenes", PLACING)  # the second has our levels and images
_OBJECTS = {
    "blocks": Stock(kinds=("block",), count=(2, 10)),
    "mugs": Stock(kinds=("mug",), count=(1, 5)),
    "bottles": Stock(kinds=("bottle",), count=(1, 5)),
}
_ON_COASTERS = {
    "objects": Stock(kinds=("bottle",), count=(1, 3)),
    "supports": Stock(kinds=("coaster",), count=(3, 3)),
}


def paper_task(category: str, preset: str) -> Task:
    if preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r}: choose from {', '.join(PRESETS)}")
    if category not in _OBJECTS:
        raise InputError(f"the paper has no task {category!r}: choose from {', '.join(_OBJECTS)}")
    if preset == "paper-scenes":
        schedule = load_task(category).schedule.model_copy(update={"held": (), "spot": ()})
    else:
        schedule = read_toml(Path(__file__).parent / "six_levels.toml", Schedule)
    task = Task(
        name=category,
        objects=_OBJECTS[category],
        strangers=(),
        hand=HAND,
        goal=Goal(support="none"),
        schedule=schedule,
    )
    return _with_a_place(task) if preset == PLACING else task


def _with_a_place(task: Task) -> Task:
    """The same six levels again, with networks of their own."""
    levels = task.schedule.levels
    *spot, outcome = (level.model_copy(update={"name": f"place_{level.name}"}) for level in levels)
    changes = {
        "schedule": Schedule(grasp=levels, held=(), spot=tuple(spot), outcome=outcome),
        "goal": Goal(support="table" if task.name == "mugs" else "object"),
    }
    return task.model_copy(update=changes | (_ON_COASTERS if task.name == "bottles" else {}))
