"""The outcome model's network, and its fit to the expert's attempts and the cell's, with equal weight.

The two worlds may disagree on the same pick. Pooled, their attempts give the mixture of both worlds' answers,
by how likely each is to have shown the object. The network has that form, so that a pick which the cell has
not tried yet is judged by the trend of those that it has, and not by the expert alone.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from appliance.hse3s.foresight import OF_THE_OBJECT, Foreseen
from train_sim.learning.losses import distance, surprise
from train_sim.learning.network import MAP_GAIN
from train_sim.learning.replay import Batch

_WIDTH, _FROM_GAZE = 32, 4
_STEPS, _LEARNING_RATE = 300, 0.02
# Of the weights' squares: a cell has hundreds of attempts, not millions.
_DOUBT, _DOUBT_OF_GAZE, _DOUBT_OF_WORLD = 7e-3, 0.05, 3e-4


class OutcomeModel(nn.Module):
    def __init__(self, sources: Sequence[Batch]) -> None:
        super().__init__()
        maps, states = map(torch.from_numpy, joined(sources)[:2])
        self.middle, self.spread = nn.Buffer(states.mean(dim=0)), nn.Buffer(states.std(dim=0) + 0.05)
        self.from_gaze = nn.Linear(maps[0].numel(), _FROM_GAZE, bias=False)
        told = _FROM_GAZE + states.shape[1]
        self.hidden = nn.Linear(told, _WIDTH)
        self.heads = nn.Parameter(torch.zeros(len(sources), told + _WIDTH, len(Foreseen)))
        self.offsets = nn.Parameter(torch.zeros(len(sources), 1, len(Foreseen)))
        self.trust = nn.Buffer(0.5 * torch.eye(len(Foreseen))[Foreseen.PLACED])
        self.world = nn.Sequential(
            nn.Linear(_FROM_GAZE + len(states[0, OF_THE_OBJECT]), _WIDTH),
            nn.SiLU(),
            nn.Linear(_WIDTH, len(sources)),
        )

    def forward(self, maps: Tensor, state: Tensor) -> Tensor:
        answers, worlds = self.by_world(maps, state)
        shares = worlds.softmax(dim=1).T[:, :, None]
        chances = (shares * answers[..., : Foreseen.X].sigmoid()).sum(dim=0).clamp(1e-3, 1 - 1e-3)
        ends = (shares * answers[..., Foreseen.X :]).sum(dim=0)
        return torch.cat([chances.log() - (1 - chances).log(), ends], dim=1)

    def by_world(self, maps: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Each world's correction of the levels' log-odds, and the logit that it showed the object."""
        seen = self.from_gaze(MAP_GAIN * maps.to(state.dtype).flatten(1)).tanh()
        numbers = ((state - self.middle) / self.spread).clamp(-4, 4)
        told = torch.cat([seen, numbers], dim=1)
        features = torch.cat([told, functional.silu(self.hidden(told))], dim=1)
        answers = features @ self.heads + self.offsets + state[:, -1:] * self.trust
        return answers, self.world(torch.cat([seen, numbers[:, OF_THE_OBJECT]], dim=1))

    def doubt(self) -> Tensor:
        return (
            _DOUBT * (self.hidden.weight.square().sum() + self.heads.square().sum())
            + _DOUBT_OF_GAZE * self.from_gaze.weight.square().sum()
            + _DOUBT_OF_WORLD * sum(each.square().sum() for each in self.world.parameters() if each.ndim > 1)
        )


def fitted(sources: Sequence[Batch], seed: int) -> OutcomeModel:
    """Each source weighs the same, however many attempts it has."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = OutcomeModel(sources)
    tensors = [tuple(map(torch.from_numpy, source)) for source in sources]
    optimiser = torch.optim.Adam(model.parameters())
    for step in range(_STEPS):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / _STEPS)
        optimiser.zero_grad()
        errors = []
        for world, (maps, states, labels) in enumerate(tensors):
            answers, worlds = model.by_world(maps, states)
            errors.append(_error(answers[world], labels) - worlds.log_softmax(dim=1)[:, world].mean())
        (torch.stack(errors).mean() + model.doubt()).backward()
        optimiser.step()
    return model.eval()


def joined(batches: Sequence[Batch]) -> Batch:
    return Batch(*map(np.concatenate, zip(*batches, strict=True)))


def _error(answers: Tensor, labels: Tensor) -> Tensor:
    placed, dropped = (
        surprise(answers[:, each], labels[:, each]) for each in (Foreseen.PLACED, Foreseen.DROPPED)
    )
    return placed + 0.2 * dropped + 0.1 * distance(answers[:, Foreseen.X :], labels[:, Foreseen.X :])
