"""A level's network: a gaze and a few numbers in; a value, measures and all the action's scores out."""

from collections.abc import Callable
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn import functional

from appliance.geometry import Array
from appliance.hse3s.gaze import CHANNELS
from appliance.hse3s.schedule import Level, Schedule
from appliance.hse3s.trials import STATE_LENGTH

MAP_GAIN = 1 / 128  # from a map's bytes to numbers near 1
_WIDTH = 192


class Halving(nn.Module):
    """A convolution of stride 2. Its weights are kept as a matrix, which is what Muon optimises."""

    def __init__(self, inputs: int, outputs: int, size: int, gain: float = 1.0) -> None:
        super().__init__()
        self.patch = nn.Linear(size * size * inputs, outputs)
        nn.init.kaiming_normal_(self.patch.weight)
        self.shape, self.gain = (outputs, size, size, inputs), gain

    def forward(self, image: Tensor) -> Tensor:
        kernel = (self.gain * self.patch.weight).view(self.shape).permute(0, 3, 1, 2)
        return functional.conv2d(image, kernel, self.patch.bias, stride=2, padding=1).relu_()


class LevelNetwork(nn.Module):
    def __init__(self, level: Level) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            Halving(CHANNELS, 32, 4, gain=MAP_GAIN), Halving(32, 64, 3), Halving(64, 64, 3), nn.Flatten()
        )
        self.from_gaze = nn.Linear(64 * ceil(level.gaze.pixels / 8) ** 2, _WIDTH)
        self.from_state = nn.Linear(STATE_LENGTH, _WIDTH)
        self.block = nn.Sequential(nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH))
        self.head = nn.Linear(_WIDTH, level.outputs)
        nn.init.zeros_(self.head.weight)

    def forward(self, maps: Tensor, state: Tensor) -> Tensor:
        return self.head(self.features(maps, state))

    def features(self, maps: Tensor, state: Tensor) -> Tensor:
        features = self.from_gaze(self.trunk(maps.to(state.dtype))) + self.from_state(state)
        return functional.relu(features + self.block(features))


def networks_for(schedule: Schedule, seed: int) -> dict[str, LevelNetwork]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return {level.name: LevelNetwork(level) for level in schedule.levels}


@torch.no_grad()
def round_as_stored(network: nn.Module) -> None:
    """To the half precision of a bundle's matrices, so that its answers are the bundle's own."""
    gains = {layer.patch.weight: layer.gain for layer in network.modules() if isinstance(layer, Halving)}
    for matrix in (each for each in network.parameters() if each.ndim > 1):
        gain = gains.get(matrix, 1.0)
        matrix.copy_((gain * matrix).half().float() / gain)


def answering(networks: dict[str, LevelNetwork]) -> Callable[[str, Array, Array], Array]:
    """A function of a level's name, maps and states, in full precision, like an inference back end's."""

    @torch.no_grad()
    def answer(level: str, maps: Array, states: Array) -> Array:
        return networks[level](torch.from_numpy(maps), torch.from_numpy(states)).numpy()

    return answer
