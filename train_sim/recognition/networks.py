"""The segmenter, a U-Net over only the voxels that hold points, and the PointNet that gives poses."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from appliance.objects import instances, lattice, poses
from appliance.objects.lattice import CAPACITIES, CHILDREN, NEIGHBOURS, SLOT
from appliance.objects.stored import POINTNET, SEGMENTER

_WIDTHS = (32, 48, 64, 64)  # by storey
_CONVOLUTIONS_DOWN = (0, 2, 1, 1)


def _gathered(features: Tensor, links: Tensor) -> Tensor:
    """For each row of links, the features that it names, side by side. Link 0 gives zeros."""
    padded = functional.pad(features, (0, 0, 1, 0))
    return padded.index_select(0, links.flatten()).view(len(links), -1)


class _Convolve(torch.autograd.Function):
    """Each voxel is its neighbour's opposite neighbour, so gradients are gathered too, not scattered."""

    @staticmethod
    def forward(context: Any, features: Tensor, neighbours: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(features, neighbours, weight)
        return functional.linear(_gathered(features, neighbours), weight)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor]:
        features, neighbours, weight = context.saved_tensors
        width = len(weight)
        around = _gathered(gradient, neighbours)
        mirrored = weight.view(width, 27, width).flip(1).transpose(0, 1).reshape(-1, width)
        of_mirrored = (around.T @ features).view(27, width, width)
        return around @ mirrored, None, of_mirrored.transpose(0, 1).flip(1).reshape(width, -1)


class _Convolution(nn.Module):
    """Residual, over 3 x 3 x 3 voxels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.kernel = nn.LayerNorm(width), nn.Linear(27 * width, width, bias=False)

    def forward(self, features: Tensor, neighbours: Tensor) -> Tensor:
        active = self.norm(features).relu()
        if self.training:
            return features + _Convolve.apply(active, neighbours, self.kernel.weight)
        return features + self.kernel(_gathered(active, neighbours))


class _Storey(nn.Module):
    """Takes the features of the smaller voxels below it, and adds to them what it and those above see."""

    def __init__(self, number: int) -> None:
        super().__init__()
        below, width = _WIDTHS[number - 1 : number + 1]
        self.norm_in, self.down = nn.LayerNorm(below), nn.Linear(8 * below, width)
        self.before = nn.ModuleList(_Convolution(width) for _ in range(_CONVOLUTIONS_DOWN[number]))
        self.above = _Storey(number + 1) if number + 1 < len(_WIDTHS) else None
        self.after = _Convolution(width) if self.above else None
        self.norm_out, self.up = nn.LayerNorm(width), nn.Linear(width, 8 * below)

    def forward(self, below: Tensor, links: Sequence[Tensor]) -> Tensor:
        neighbours = links[1][:, NEIGHBOURS].contiguous()
        features = self.down(_gathered(self.norm_in(below).relu(), links[1][:, CHILDREN]))
        for convolution in self.before:
            features = convolution(features, neighbours)
        if self.above and self.after:
            features = self.after(self.above(features, links[1:]), neighbours)
        eighths = self.up(self.norm_out(features).relu()).view(-1, below.shape[1])
        return below + _gathered(eighths, links[0][:, SLOT:])


class Segmenter(nn.Module):
    def __init__(self, kinds: int) -> None:
        super().__init__()
        width = _WIDTHS[0]
        self.stem = nn.Linear(27 * lattice.FEATURES, width)
        self.before, self.above, self.after = _Convolution(width), _Storey(1), _Convolution(width)
        self.neck = nn.Sequential(nn.Linear(width, 96), nn.ReLU())
        # What a voxel's eighths have in common is learnt once, not eight times.
        self.head_shared = nn.Linear(96, instances.KINDS.start + kinds)
        self.head = nn.Linear(96, 8 * self.head_shared.out_features)
        for head in (self.head, self.head_shared):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)

    def forward(self, maps: Tensor, state: Tensor) -> Tensor:
        """As it is stored: one padded lattice."""
        return self.answers(maps.flatten(0, 1).split(list(CAPACITIES)), state.flatten(0, 1)).view(1, -1)

    def answers(self, links: Sequence[Tensor], features: Tensor) -> Tensor:
        """A row for each slot."""
        neighbours = links[0][:, NEIGHBOURS].contiguous()
        features = self.before(self.stem(_gathered(features, neighbours)), neighbours)
        features = self.neck(self.after(self.above(features, links), neighbours))
        eighths = self.head(features).view(len(features), 8, -1)
        return (0.5 * eighths + self.head_shared(features)[:, None]).flatten(0, 1)


class PointNet(nn.Module):
    """Three rounds. In each, every point hears what all of them said in the last."""

    def __init__(self, kinds: int) -> None:
        super().__init__()
        widths, summary = (64, 64, 96, 128), 160
        self.from_state = nn.Linear(poses.STATE_LENGTH, summary)
        self.stem = nn.Linear(poses.FEATURES, widths[0])
        self.each = nn.ModuleList(nn.Linear(*pair, bias=False) for pair in pairwise(widths))
        self.told = nn.ModuleList(nn.Linear(summary, width) for width in widths[1:])
        self.heard = nn.ModuleList(nn.Linear(2 * width, summary) for width in widths[1:])
        self.block = nn.Sequential(
            nn.LayerNorm(summary), nn.Linear(summary, 256), nn.ReLU(), nn.Linear(256, summary)
        )
        self.head = nn.Linear(summary, poses.KINDS.start + kinds)
        nn.init.zeros_(self.head.weight)

    def forward(self, maps: Tensor, state: Tensor) -> Tensor:
        points, summary = _on_each(self.stem, maps).relu(), self.from_state(state)
        for each, told, heard in zip(self.each, self.told, self.heard, strict=True):
            points = (_on_each(each, points) + told(summary.relu())[:, None]).relu_()
            summary = summary + heard(torch.cat([self._most(points), 2 * points.mean(dim=1)], dim=1))
        return 0.5 * self.head(summary + self.block(summary))

    def _most(self, points: Tensor) -> Tensor:
        if not self.training:
            return points.amax(dim=1)
        # The same, with a far quicker gradient on a CPU.
        return functional.max_pool2d(points[:, None].permute(0, 3, 1, 2), (1, points.shape[1])).flatten(1)


def _on_each(layer: nn.Module, points: Tensor) -> Tensor:
    """As one matrix, so that the exporter keeps the weights under their names, to be started from."""
    return layer(points.flatten(0, 1)).view(points.shape[0], points.shape[1], -1)


def networks_for(kinds: int, seed: int) -> nn.ModuleDict:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return nn.ModuleDict({SEGMENTER: Segmenter(kinds), POINTNET: PointNet(kinds)})
