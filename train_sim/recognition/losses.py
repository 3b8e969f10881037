"""What the two networks are taught."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from appliance.geometry import Array, Transform, invert
from appliance.objects import instances, poses
from appliance.objects.found import OTHER
from appliance.objects.instances import UNIT
from appliance.objects.poses import Estimates
from train_sim.recognition.examples import Example
from train_sim.recognition.truth import NOBODY, Truth

_LEAST_REACH = 0.008
_RIGHT_METRES, _RIGHT_COSINE = 0.01, np.cos(np.radians(10))  # of the centre, and of the way up


def vote_labels(example: Example, kinds: Sequence[str]) -> Array:
    """For each point: its object's centre, reach and kind (-1 for no object), and the point's weight."""
    rows = np.zeros((len(example.truths) + 1, 6), np.float32)
    counts = np.bincount(example.owners % len(rows), minlength=len(rows))
    rows[NOBODY, 3:] = 1, -1, 0.5
    centres = np.array([truth.twins[0, :3, 3] for truth in example.truths]).reshape(-1, 3)
    for index, truth in enumerate(example.truths):
        gaps = np.delete(np.linalg.norm(centres - centres[index], axis=1), index)
        reach = max(min(gaps.min(initial=1.0) / 2, 0.4 * truth.sizes[0].max()), _LEAST_REACH)
        # A small object counts for nearly as much as a large one.
        weight = (300 / (counts[index] + 30)) ** 0.7 * (0.5 if truth.kind == OTHER else 1.0)
        rows[index] = *centres[index], reach, kinds.index(truth.kind), weight
    return rows[example.owners]


def vote_losses(answers: Tensor, origins: Tensor, labels: Tensor) -> dict[str, Tensor]:
    reaches, kinds, weights = labels[:, 3], labels[:, 4].long(), labels[:, 5] / labels[:, 5].sum()
    columns = [instances.SPREAD, instances.REACH, instances.SOLID, instances.KINDS.start]
    offsets, spreads, said_reaches, solid, logits = answers.tensor_split(columns, dim=1)
    is_solid = (kinds >= 0).float()
    errors = (origins + UNIT * offsets - labels[:, :3]).norm(dim=1)
    of_solids = {
        "centre": 3 * torch.log1p(errors / (0.5 * reaches)),
        "spread": 0.3 * (spreads[:, 0] - torch.log((errors.detach() + 0.001) / UNIT)).abs(),
        "reach": (said_reaches[:, 0] - torch.log(reaches / UNIT)).abs(),
        "kind": functional.cross_entropy(logits, kinds.clamp(min=0), reduction="none"),
    }
    return {name: loss @ (weights * is_solid) for name, loss in of_solids.items()} | {
        "solid": 2
        * functional.binary_cross_entropy_with_logits(solid[:, 0], is_solid, weights, reduction="sum")
    }


class Aim(NamedTuple):
    """What an instance turned out to be."""

    truth: Truth  # of the thing that owns most of its points
    is_whole: bool  # its points and that thing's overlap by more than half of their union


def pose_losses(
    answers: Tensor, frames: Transform, said: Estimates, aims: Sequence[Aim], kinds: Sequence[str]
) -> dict[str, Tensor]:
    """`said` is the answers as read. Of an object's twins, the one nearest the frame is wanted."""
    twins, sizes = zip(*(aim.truth.nearest(at) for aim, at in zip(aims, frames, strict=True)), strict=True)
    wanted = torch.from_numpy(invert(frames) @ np.array(twins)).float()
    is_whole, is_other, is_round, is_right = torch.tensor(
        [
            (aim.is_whole, aim.truth.kind == OTHER, aim.truth.is_round, _is_right(frame, aim.truth))
            for aim, frame in zip(aims, said.frames, strict=True)
        ],
        dtype=torch.float32,
    ).T
    # A stranger's pose is not reported. It is learnt a little, so that a can is seen in a bottle's frame.
    weights = is_whole * (1 - 0.7 * is_other)
    of_axes = torch.stack([weights, weights * (1 - is_round)], dim=1)
    axes = wanted[:, :3, [2, 0]].transpose(1, 2)
    products = answers[:, poses.AXES].view(-1, 2, 6)[..., poses.SYMMETRIC]
    misses = _length((products - axes[..., None] * axes[..., None, :]).flatten(2), 0.04)
    senses = (answers[:, poses.SENSES].view(-1, 2, 3) * axes).sum(dim=2)
    shifts = _length(UNIT * answers[:, poses.CENTRE] - wanted[:, :3, 3], 0.0015)
    stretches = _length(
        (UNIT * answers[:, poses.SIZE] - torch.tensor(np.array(sizes)).float())[..., None], 0.002
    )
    labels = torch.tensor([kinds.index(aim.truth.kind) for aim in aims])
    odds = functional.binary_cross_entropy_with_logits
    losses = {
        "centre": weights * torch.log1p(shifts / 0.008),
        "size": 0.5 * weights * torch.log1p(stretches / 0.01).sum(dim=1),
        "axes": (of_axes * torch.log1p(misses / 0.2)) @ torch.tensor([1.5, 1.0]),
        "senses": (of_axes * functional.softplus(-senses)) @ torch.tensor([1.5, 0.5]),
        "kind": is_whole * functional.cross_entropy(answers[:, poses.KINDS], labels, reduction="none"),
        "whole": 0.5 * odds(answers[:, poses.WHOLE], is_whole, reduction="none"),
        "right": 0.3 * is_whole * (1 - is_other) * odds(answers[:, poses.RIGHT], is_right, reduction="none"),
    }
    return {name: loss.mean() for name, loss in losses.items()}


def _length(errors: Tensor, slack: float) -> Tensor:
    """Level near zero, or the noise of what is already right would drown the rest."""
    return (errors.square().sum(dim=-1) + slack**2).sqrt() - slack


def _is_right(frame: Transform, truth: Truth) -> bool:
    is_near = np.linalg.norm(truth.twins[0, :3, 3] - frame[:3, 3]) < _RIGHT_METRES
    return bool(is_near and np.max(truth.twins[:, :3, 2] @ frame[:3, 2]) > _RIGHT_COSINE)
