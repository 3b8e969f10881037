"""One level's network in training, with its optimiser and the labelled gazes that it learns from."""

import threading
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from appliance.geometry import Array
from appliance.hse3s.actions import Choice
from appliance.hse3s.gaze import CHANNELS
from appliance.hse3s.schedule import Level
from appliance.hse3s.trials import STATE_LENGTH
from train_sim.learning.network import LevelNetwork

BATCH = 256
_LEARNING_RATE = 3e-3
_CAUTION = 3.0


class Replay:
    """The newest labelled gazes."""

    def __init__(self, level: Level, capacity: int) -> None:
        pixels = level.gaze.pixels
        self._maps = np.empty((capacity, pixels, pixels, CHANNELS), np.uint8)  # channels last, as torch likes
        self._states = np.empty((capacity, STATE_LENGTH), np.float32)
        self._labels = np.empty((capacity, level.outputs), np.float32)
        self._lock = threading.Lock()
        self.added = 0

    def __len__(self) -> int:
        return min(self.added, len(self._maps))

    def add(self, maps: Array, states: Array, labels: Array) -> None:
        with self._lock:
            rows = (self.added + np.arange(len(maps))) % len(self._maps)
            self.added += len(maps)
        self._maps[rows], self._states[rows], self._labels[rows] = maps.transpose(0, 2, 3, 1), states, labels

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        rows = rng.integers(len(self), size=count)
        return self._maps[rows].transpose(0, 3, 1, 2), self._states[rows], self._labels[rows]


class Student:
    def __init__(self, level: Level, network: LevelNetwork, device: torch.device) -> None:
        self.level, self.network, self.device = level, network.to(device), device
        # Muon orthogonalises the updates of the inner matrices, and so needs far fewer steps than Adam.
        inner = [p for name, p in network.named_parameters() if p.ndim == 2 and not name.startswith("head")]
        others = [p for p in network.parameters() if all(p is not matrix for matrix in inner)]
        self._optimisers = (
            torch.optim.Muon(inner, weight_decay=0.1, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.0, fused=True),
        )
        self._half = device.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)

    def answer(self, maps: Array, states: Array) -> Array:
        with torch.no_grad():
            return self._forward(maps, states).cpu().numpy()

    def features(self, maps: Array, states: Array) -> Array:
        """In full precision, as the exported network will have them."""
        with torch.no_grad():
            inputs = (torch.from_numpy(array).to(self.device) for array in (maps, states))
            return self.network.features(*inputs).cpu().numpy()

    def learn(self, maps: Array, states: Array, labels: Array, pace: float) -> None:
        """One step. `pace` is a share of the full learning rate."""
        losses = _losses(self.level, self._forward(maps, states), torch.from_numpy(labels).to(self.device))
        self.network.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = pace * _LEARNING_RATE
            optimiser.step()

    def losses(self, answers: Array, labels: Array) -> dict[str, float]:
        losses = _losses(self.level, torch.from_numpy(answers), torch.from_numpy(labels))
        return {name: loss.item() for name, loss in losses.items()}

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


def _losses(level: Level, answers: Tensor, labels: Tensor) -> dict[str, Tensor]:
    """Each is a mean over the labels that are not NaN."""
    known, labels = ~labels.isnan(), labels.nan_to_num()
    split = 1 + len(level.measures)

    weights = known.float()
    if "height" in level.measures:
        # A base that is lower than thought is pressed into its support. One that is higher merely drops.
        weights[:, split + 2] *= torch.where(answers[:, split + 2] > labels[:, split + 2], _CAUTION, 1.0)

    def distance(columns: slice) -> Tensor:
        errors = functional.smooth_l1_loss(
            answers[:, columns], labels[:, columns], reduction="none", beta=0.1
        )
        return (errors * weights[:, columns]).sum() / known[:, columns].sum().clamp(min=1)

    losses = {"value": functional.binary_cross_entropy_with_logits(answers[:, 0], labels[:, 0])}
    if level.measures:
        losses["measures"] = 2 * distance(slice(1, split))
    if isinstance(level.action, Choice):
        surprise = functional.cross_entropy(answers[:, split:], labels[:, split:], reduction="sum")
        losses["action"] = surprise / known[:, split].sum().clamp(min=1)
    elif level.action.outputs:
        losses["action"] = 3 * distance(slice(split, None))
    return losses
