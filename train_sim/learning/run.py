"""A training run's folder: one checkpoint, and its learning curves."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure

from appliance.errors import InputError, describe
from train_sim.learning.network import LevelNetwork, networks_for
from train_sim.learning.practice import fit_head
from train_sim.tasks import Task

FORMAT = 2
CHECKPOINT = "checkpoint.pt"


@dataclass
class Run:
    task: Task
    seed: int
    command: str
    seconds: float = 0.0  # spent so far
    students: dict[str, dict[str, Any]] = field(default_factory=dict)  # by level
    curves: list[dict[str, float]] = field(default_factory=list)  # a row a round
    features: list[torch.Tensor] = field(default_factory=list)  # of each attempt in physics
    successes: list[bool] = field(default_factory=list)

    def networks(self) -> dict[str, LevelNetwork]:
        """As they ship: with the last value fitted to the attempts so far."""
        networks = networks_for(self.task.schedule, self.seed)
        for name, student in self.students.items():
            networks[name].load_state_dict(student["network"])
        if self.successes:
            head = networks[self.task.schedule.outcome.name].head
            fit_head(head, torch.stack(self.features), torch.tensor(self.successes).float())
        return networks

    def inherit(self, others: dict[str, dict[str, torch.Tensor]]) -> None:
        """Starts each level with the weights of its namesake among the others, where they fit."""
        for name, network in networks_for(self.task.schedule, self.seed).items():
            weights = network.state_dict()
            theirs = others.get(name, {})
            weights |= {key: value for key, value in theirs.items() if value.shape == weights[key].shape}
            self.students[name] = {"network": weights}

    def save(self, folder: Path) -> None:
        """Replaces the checkpoint in one step, so that a kill leaves the old one or the new."""
        content = vars(self) | {
            "format": FORMAT,
            "task": self.task.model_dump(mode="json"),
        }
        torch.save(content, folder / f"{CHECKPOINT}.partial")
        (folder / f"{CHECKPOINT}.partial").replace(folder / CHECKPOINT)
        if self.curves:
            _plot(self.curves).savefig(folder / "curves.png", dpi=90)

    @classmethod
    def load(cls, folder: Path) -> "Run":
        path = folder / CHECKPOINT
        try:
            content = torch.load(path, map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise InputError(f"{path}: not a checkpoint: {describe(error)}") from error
        if not isinstance(content, dict) or (written := content.pop("format", None)) not in (1, FORMAT):
            raise InputError(f"{path}: not a checkpoint of format 1 to {FORMAT}")
        if written == 1:
            content["task"]["hand"] = content.pop("hand")
        return cls(Task(**content.pop("task")), **content)


def _plot(curves: list[dict[str, float]]) -> Figure:
    """A panel for each name before the slash, and a line for each after it."""
    names = list(dict.fromkeys(name for row in curves for name in row if "/" in name))
    panels = list(dict.fromkeys(name.split("/")[0] for name in names))
    figure = Figure(figsize=(14, 3 * -(-len(panels) // 4)), layout="constrained")
    axes = {
        panel: figure.add_subplot(-(-len(panels) // 4), 4, i + 1, title=panel)
        for i, panel in enumerate(panels)
    }
    for name in names:
        panel, line = name.split("/")
        minutes, values = zip(*((row["minutes"], row[name]) for row in curves if name in row), strict=True)
        axes[panel].plot(minutes, values, label=line, linewidth=1)
    for panel_axes in axes.values():
        panel_axes.set(xlabel="minutes", ylim=(0, None))
        panel_axes.legend()
    return figure
