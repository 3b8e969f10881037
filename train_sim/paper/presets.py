"""The authors' grasping tasks, with their levels or with ours."""

from pathlib import Path

from appliance.errors import InputError
from appliance.hand import Hand
from appliance.hse3s.goal import Goal
from appliance.hse3s.schedule import Schedule
from appliance.settings import read_toml
from train_sim.task_file import load_task
from train_sim.tasks import Stock, Task

HAND = read_toml(Path(__file__).parent / "hand.toml", Hand)
PRESETS = ("paper", "paper-scenes")  # all of it; and all but the levels and images, which are ours
_OBJECTS = {
    "blocks": Stock(kinds=("block",), count=(2, 10)),
    "mugs": Stock(kinds=("mug",), count=(1, 5)),
    "bottles": Stock(kinds=("bottle",), count=(1, 5)),
}


def paper_task(category: str, preset: str) -> Task:
    if preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r}: choose from {', '.join(PRESETS)}")
    if category not in _OBJECTS:
        raise InputError(f"the paper has no task {category!r}: choose from {', '.join(_OBJECTS)}")
    if preset == "paper":
        schedule = read_toml(Path(__file__).parent / "six_levels.toml", Schedule)
    else:
        schedule = load_task(category).schedule.model_copy(update={"held": (), "spot": ()})
    return Task(
        name=category,
        objects=_OBJECTS[category],
        strangers=(),
        hand=HAND,
        goal=Goal(support="none"),
        schedule=schedule,
    )
