"""One level's network in training, with its optimisers."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from appliance.geometry import Array
from appliance.hse3s.schedule import Level, Schedule
from train_sim.learning.muon import FullPrecisionMuon
from train_sim.learning.network import LevelNetwork, networks_for
from train_sim.learning.replay import Batch
from train_sim.learning.team import Team

_LEARNING_RATE = 3e-3

Losses = Callable[[Level, Tensor, Tensor], dict[str, Tensor]]  # of answers, given their labels


class Student:
    def __init__(self, level: Level, network: LevelNetwork, team: Team) -> None:
        self.level, self.network, self.device, self._team = level, network.to(team.device), team.device, team
        # Muon orthogonalises the updates of the inner matrices, and so needs far fewer steps than Adam.
        inner = [p for name, p in network.named_parameters() if p.ndim == 2 and not name.startswith("head")]
        others = [p for p in network.parameters() if all(p is not matrix for matrix in inner)]
        self._half = self.device.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
        muon = torch.optim.Muon if self._half else FullPrecisionMuon
        self._optimisers = (
            muon(inner, weight_decay=0.1, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.0, fused=True),
        )

    def answer(self, maps: Array, states: Array) -> Array:
        with torch.no_grad():
            return self._forward(maps, states).cpu().numpy()

    def features(self, maps: Array, states: Array) -> Array:
        """In full precision, as the exported network will have them."""
        with torch.no_grad():
            inputs = (torch.from_numpy(array).to(self.device) for array in (maps, states))
            return self.network.features(*inputs).cpu().numpy()

    def learn(self, losses: Losses, batch: Batch, pace: float) -> None:
        """One step. `pace` is a share of the full learning rate."""
        answers, labels = self._forward(batch.maps, batch.states), torch.from_numpy(batch.labels)
        self.network.zero_grad()
        torch.stack(list(losses(self.level, answers, labels.to(self.device)).values())).sum().backward()
        self._team.average_gradients(self.level.name, self.network)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = pace * _LEARNING_RATE
            optimiser.step()

    def state_dict(self) -> dict[str, Any]:
        return {
            "network": self.network.state_dict(),
            "optimisers": [each.state_dict() for each in self._optimisers],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        for optimiser, saved in zip(self._optimisers, state.get("optimisers", ()), strict=False):
            optimiser.load_state_dict(saved)

    def _forward(self, maps: Array, states: Array) -> Tensor:
        images = torch.from_numpy(maps).to(self.device).contiguous(memory_format=torch.channels_last)
        numbers = torch.from_numpy(states).to(self.device, torch.bfloat16 if self._half else torch.float32)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._half):
            return self.network(images, numbers).float()


def students_for(schedule: Schedule, seed: int, team: Team) -> dict[str, Student]:
    networks = networks_for(schedule, seed)
    return {level.name: Student(level, networks[level.name], team) for level in schedule.levels}
