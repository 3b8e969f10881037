"""From the names that a user gives to a task and its environment."""

from typing import Any

from train_sim.environment.episode import Environment
from train_sim.environment.tabletop import Tabletop
from train_sim.paper.environment import PaperScenes
from train_sim.paper.pick_and_place import PickAndPlaceScenes
from train_sim.paper.presets import PLACING, paper_task
from train_sim.task_file import load_task
from train_sim.tasks import Task


def task_for(name: str, preset: str | None) -> Task:
    return paper_task(name, preset) if preset else load_task(name)


def environment_for(task: Task, preset: str | None) -> Environment[Any]:
    if preset == PLACING:
        return PickAndPlaceScenes(task)
    return PaperScenes(task) if preset else Tabletop(task)
