"""The weights that a run starts with: another run's, or those in a bundle's ONNX files."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from appliance.errors import InputError
from appliance.hse3s.bundle import Bundle, load_bundle, network_file, shipped_bundle, shipped_tasks
from appliance.hse3s.schedule import Level
from appliance.inference.folder import MANIFEST
from train_sim.learning.network import MAP_GAIN, LevelNetwork
from train_sim.learning.run import CHECKPOINT, Run

_HALF_PRECISION = 0.02  # what storing the weights in fp16 may change of an answer, relative to the largest


def weights_from(source: str) -> dict[str, dict[str, Tensor]]:
    """By level. `source` is a run's folder, a bundle's folder, or the name of a bundle that ships."""
    folder = Path(source)
    if (folder / CHECKPOINT).exists():
        return {name: student["network"] for name, student in Run.load(folder).students.items()}
    if (folder / MANIFEST).exists():
        bundle = load_bundle(folder)
    elif source in shipped_tasks():
        bundle = shipped_bundle(source)
    else:
        raise InputError(
            f"{source}: nothing to start from: name a run's folder, a bundle's folder, "
            f"or one of {', '.join(shipped_tasks())}"
        )
    return {level.name: _read_back(bundle, level) for level in bundle.manifest.schedule.levels}


def _read_back(bundle: Bundle, level: Level) -> dict[str, Tensor]:
    """They must give the bundle's reference answers."""
    network, stored = LevelNetwork(level), _parameters(onnx.load_from_string(bundle.networks[level.name]))
    network.load_state_dict({name: stored.get(name, own) for name, own in network.state_dict().items()})
    maps, state, answers = bundle.references[level.name]
    with torch.no_grad():
        error = np.abs(network(torch.tensor(maps), torch.tensor(state)).numpy() - answers).max()
    if not error <= _HALF_PRECISION * max(np.abs(answers).max(), 1.0):
        raise InputError(f"{bundle.directory / network_file(level)}: not a network that this release trains")
    return network.state_dict()


def _parameters(model: onnx.ModelProto) -> dict[str, Tensor]:
    """The exporter keeps torch's names, but folds small kernels into constants of ONNX's own layout."""
    graph = model.graph
    stored = {
        each.name.removesuffix(".half"): torch.tensor(numpy_helper.to_array(each), dtype=torch.float32)
        for each in graph.initializer
    }
    gain_is_folded = not any(node.op_type == "Div" for node in graph.node)  # older graphs divide the maps
    for layer, node in enumerate(node for node in graph.node if node.op_type == "Conv"):
        if (kernel := stored.get(node.input[1])) is not None:
            gain = MAP_GAIN if layer == 0 and gain_is_folded else 1.0
            stored[f"trunk.{layer}.patch.weight"] = kernel.permute(0, 2, 3, 1).flatten(1) / gain
    return stored
