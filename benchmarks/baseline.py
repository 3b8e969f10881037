"""The networks of Gualtieri and Platt, run well: each image encoded once, and all trials in one batch.

The weights are random, since only the time matters. Nothing but the networks is timed.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

_CANDIDATES = (100, 500, 361, 181, 361, 303)  # of each level


class AuthorsNetwork(nn.Module):
    """A grasp level has one tower. A place level has a second, for the image of the held object."""

    def __init__(self, towers: int) -> None:
        super().__init__()
        self.towers = nn.ModuleList(_tower() for _ in range(towers))
        self.value = nn.Sequential(
            nn.Linear(206 * towers, 50), nn.ReLU(), nn.Linear(50, 50), nn.ReLU(), nn.Linear(50, 1)
        )

    def forward(self, images: Tensor, actions: Tensor) -> Tensor:
        features = torch.cat([tower(image) for tower, image in zip(self.towers, images, strict=True)], dim=1)
        return self.value(torch.cat([features[:, None].expand(-1, actions.shape[1], -1), actions], dim=2))


def _tower() -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(3, 12, 5, groups=3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(12, 24, 5, groups=3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(24 * 12 * 12, 200), nn.ReLU()),
    )


def authors_decision(trials: int) -> Callable[[], None]:
    """All twelve levels. Channels come last, which is the faster layout on a CPU."""
    levels = [
        (
            AuthorsNetwork(towers).eval().to(memory_format=torch.channels_last),
            torch.rand(towers, trials, 60, 60, 3).permute(0, 1, 4, 2, 3),
            torch.rand(trials, candidates, 6 * towers),
        )
        for towers in (1, 2)
        for candidates in _CANDIDATES
    ]

    @torch.inference_mode()
    def decide() -> None:
        for network, images, actions in levels:
            network(images, actions).argmax(dim=1)

    return decide
