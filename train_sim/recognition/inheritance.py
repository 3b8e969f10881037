"""The weights that a run starts with, read back from a recogniser's ONNX files."""

from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from appliance.errors import InputError
from appliance.objects import instances, poses
from appliance.objects.stored import POINTNET, SEGMENTER, SHIPPED, load_weights
from train_sim.recognition.networks import networks_for

_FIRST_KIND = {SEGMENTER: instances.KINDS.start, POINTNET: poses.KINDS.start}  # among a head's outputs


def weights_from(source: str, kinds: Sequence[str]) -> dict[str, Tensor]:
    """`source` is a folder, or "shipped". A kind that it does not know starts from nothing."""
    stored = load_weights(SHIPPED if source == "shipped" else Path(source))
    known = list(stored.manifest.kinds)
    weights = {
        f"{name}.{each.name.removesuffix('.half')}": torch.tensor(numpy_helper.to_array(each)).float()
        for name, network in stored.networks.items()
        for each in onnx.load_from_string(network).graph.initializer
    }
    inherited = {}
    for key, own in networks_for(len(known), 0).state_dict().items():
        if key not in weights or weights[key].shape != own.shape:
            raise InputError(f"{stored.directory}: not networks that this release trains")
        network, layer, *_ = key.split(".")
        is_head = layer.startswith("head")
        inherited[key] = (
            _for_kinds(weights[key], _FIRST_KIND[network], known, kinds) if is_head else weights[key]
        )
    return inherited


def _for_kinds(head: Tensor, first: int, known: list[str], kinds: Sequence[str]) -> Tensor:
    rows = head.unflatten(0, (-1, first + len(known)))
    rows = torch.cat([rows, torch.zeros_like(rows[:, :1])], dim=1)
    taken = [*range(first), *(first + known.index(kind) if kind in known else -1 for kind in kinds)]
    return rows[:, taken].flatten(0, 1)
