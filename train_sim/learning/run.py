"""A training run, and the checkpoint that holds all of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from train_sim.learning.checkpoints import load_checkpoint, save_checkpoint
from train_sim.learning.network import LevelNetwork, networks_for, round_as_stored
from train_sim.learning.practice import fit_head
from train_sim.tasks import Task

FORMAT = 3
CHECKPOINT = "checkpoint.pt"

# What release 0.2.0 worked out otherwise for a task with a fixture. Its runs go on as they began.
_OF_A_LEVEL = {"share": True, "gaze": {"relief"}}
_NEW_TO_FIXTURES: dict[str, Any] = {
    "goal": {"seat": {"part", "top"}},
    "schedule": {"outcome": _OF_A_LEVEL}
    | {stage: {"__all__": _OF_A_LEVEL} for stage in ("grasp", "held", "spot")},
}

# All that the clock, or a kill, decides about a round: how far the run had come, from 0 to 1, and whether
# it had just been resumed, which empties the replay.
Slot = tuple[float, bool]


@dataclass
class Run:
    task: Task
    seed: int
    command: str
    learner: str = "dagger"
    preset: str | None = None
    seconds: float = 0.0  # spent so far
    timetable: list[Slot] = field(default_factory=list)  # of its rounds so far. Formats 1 and 2 have none.
    students: dict[str, dict[str, Any]] = field(default_factory=dict)  # by level
    curves: list[dict[str, float]] = field(default_factory=list)  # a row a round
    features: list[torch.Tensor] = field(default_factory=list)  # of each attempt in physics
    successes: list[bool] = field(default_factory=list)

    @property
    def recipe(self) -> tuple[dict[str, Any], int, str, str | None]:
        """What a run must share with another to go on from it."""
        task = self.task.model_dump(exclude=_NEW_TO_FIXTURES if self.task.fixture else None)
        return task, self.seed, self.learner, self.preset

    def networks(self) -> dict[str, LevelNetwork]:
        """As they ship: with the last value fitted to the attempts so far."""
        networks = networks_for(self.task.schedule, self.seed)
        for name, student in self.students.items():
            networks[name].load_state_dict(student["network"])
        if self.successes:
            head = networks[self.task.schedule.outcome.name].head
            fit_head(
                head,
                torch.stack(self.features),
                torch.tensor(self.successes).float(),
                self.task.schedule.heeds_grasp,
            )
        for network in networks.values():
            round_as_stored(network)
        return networks

    def inherit(self, others: dict[str, dict[str, torch.Tensor]]) -> None:
        """Starts each level with the weights of its namesake among the others, where they fit.

        A level that has none takes those of one with the same gaze, which has at least learned to see.
        """
        gazes = {level.name: level.gaze for level in self.task.schedule.levels}
        for name, network in networks_for(self.task.schedule, self.seed).items():
            weights = network.state_dict()
            alike = (others[other] for other in others if gazes.get(other) == gazes[name])
            theirs = others.get(name) or next(alike, {})
            weights |= {key: value for key, value in theirs.items() if value.shape == weights[key].shape}
            self.students[name] = {"network": weights}

    def save(self, folder: Path) -> None:
        save_checkpoint(folder / CHECKPOINT, vars(self) | {"task": self.task.model_dump(mode="json")}, FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Run":
        content, written = load_checkpoint(folder / CHECKPOINT, "checkpoint", FORMAT)
        if written == 1:
            content["task"]["hand"] = content.pop("hand")
        return cls(Task(**content.pop("task")), **content)
