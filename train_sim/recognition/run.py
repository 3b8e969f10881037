"""A recogniser's training run, and the checkpoint that holds all of it but the examples."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from appliance.objects.found import OTHER
from train_sim.learning.checkpoints import load_checkpoint, save_checkpoint
from train_sim.recognition.networks import networks_for
from train_sim.recognition.truth import kind_names
from train_sim.tasks import Task

FORMAT = 1
CHECKPOINT = "recogniser.pt"


@dataclass
class Run:
    tasks: list[Task]
    seed: int
    command: str
    steps: int = 0  # taken so far
    weights: dict[str, torch.Tensor] = field(default_factory=dict)
    optimisers: list[dict[str, Any]] = field(default_factory=list)
    curves: list[dict[str, float]] = field(default_factory=list)

    @property
    def kinds(self) -> list[str]:
        """In the order of the networks' logits."""
        return list(dict.fromkeys([OTHER, *kind_names(self.tasks).values()]))

    def networks(self) -> nn.ModuleDict:
        networks = networks_for(len(self.kinds), self.seed)
        networks.load_state_dict(networks.state_dict() | self.weights)
        return networks

    def save(self, folder: Path) -> None:
        tasks = [task.model_dump(mode="json") for task in self.tasks]
        save_checkpoint(folder / CHECKPOINT, vars(self) | {"tasks": tasks}, FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Run":
        content, _ = load_checkpoint(folder / CHECKPOINT, "recogniser's checkpoint", FORMAT)
        return cls([Task(**task) for task in content.pop("tasks")], **content)
