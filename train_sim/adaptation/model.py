"""The outcome model's network, and its fit to the expert's attempts and the cell's, with equal weight."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from appliance.hse3s.foresight import Foreseen
from train_sim.learning.losses import distance, surprise
from train_sim.learning.network import MAP_GAIN
from train_sim.learning.replay import Batch

_MEMBERS, _WIDTH, _FROM_GAZE = 8, 24, 4
_STEPS, _LEARNING_RATE = 300, 0.02
_DOUBT, _DOUBT_OF_GAZE = 1e-3, 0.05  # of the weights' squares: a cell has hundreds of attempts, not millions


class OutcomeModel(nn.Module):
    """The mean of a few small networks, each of which corrects the value that the levels gave."""

    def __init__(self, example: Batch) -> None:
        super().__init__()
        states = torch.from_numpy(example.states)
        self.middle, self.spread = nn.Buffer(states.mean(dim=0)), nn.Buffer(states.std(dim=0) + 0.05)
        self.from_gaze = nn.Linear(example.maps[0].size, _FROM_GAZE, bias=False)
        self.from_state = nn.Linear(_FROM_GAZE + states.shape[1], _MEMBERS * _WIDTH)
        self.heads = nn.Parameter(torch.zeros(_MEMBERS, _WIDTH, len(Foreseen)))
        self.offsets = nn.Parameter(torch.zeros(_MEMBERS, 1, len(Foreseen)))
        self.trust = nn.Parameter(0.5 * torch.eye(len(Foreseen))[Foreseen.PLACED])

    def forward(self, maps: Tensor, state: Tensor) -> Tensor:
        return self.members(maps, state).mean(dim=0)

    def members(self, maps: Tensor, state: Tensor) -> Tensor:
        """By member and by trial. The last of the numbers is the levels' log-odds."""
        seen = self.from_gaze(MAP_GAIN * maps.to(state.dtype).flatten(1)).tanh()
        told = ((state - self.middle) / self.spread).clamp(-4, 4)
        hidden = functional.silu(self.from_state(torch.cat([seen, told], dim=1)))
        hidden = hidden.unflatten(1, (_MEMBERS, _WIDTH)).transpose(0, 1)
        return hidden @ self.heads + self.offsets + state[:, -1:] * self.trust


def fitted(sources: Sequence[Batch], seed: int) -> OutcomeModel:
    """Each source weighs the same, however many attempts it has."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = OutcomeModel(joined(sources))
    tensors = [tuple(map(torch.from_numpy, source)) for source in sources]
    optimiser = torch.optim.Adam(model.parameters())
    for step in range(_STEPS):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / _STEPS)
        optimiser.zero_grad()
        errors = [_error(model.members(maps, states), labels) for maps, states, labels in tensors]
        size = (model.from_state.weight.square().sum() + model.heads.square().sum()) / _MEMBERS
        doubt = _DOUBT * size + _DOUBT_OF_GAZE * model.from_gaze.weight.square().sum()
        (torch.stack(errors).mean() + doubt).backward()
        optimiser.step()
    return model.eval()


def joined(batches: Sequence[Batch]) -> Batch:
    return Batch(*map(np.concatenate, zip(*batches, strict=True)))


def _error(answers: Tensor, labels: Tensor) -> Tensor:
    answers, labels = answers.flatten(0, 1), labels.repeat(_MEMBERS, 1)
    placed, dropped = (
        surprise(answers[:, each], labels[:, each]) for each in (Foreseen.PLACED, Foreseen.DROPPED)
    )
    return placed + 0.2 * dropped + 0.1 * distance(answers[:, Foreseen.X :], labels[:, Foreseen.X :])
