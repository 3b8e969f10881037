"""Writes a training run as a bundle, and checks the bundle against torch."""

import io
import logging
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from appliance.errors import InputError
from appliance.geometry import Array, from_pose
from appliance.hse3s.bundle import (
    MANIFEST,
    REFERENCE,
    Manifest,
    Reference,
    checksum,
    load_bundle,
    network_file,
)
from appliance.hse3s.gaze import draw
from appliance.hse3s.schedule import Level
from appliance.hse3s.trials import STATE_LENGTH
from appliance.inference.backend import largest_error, verified
from appliance.inference.onnx_cpu import OnnxCpu
from appliance.perception.scene import Scene, scene_in_base
from train_sim.learning.network import LevelNetwork
from train_sim.learning.run import Run
from train_sim.scenes import dump
from train_sim.variety import glimpse

_REFERENCE_ROWS = 4
_OPSET = 18  # TensorRT 10.3 reads up to 20


def export_bundle(run_folder: Path, out: Path) -> float:
    """Returns the largest difference from torch. `out` is touched only once the new bundle has passed."""
    run = Run.load(run_folder)
    if out.exists() and not (out / MANIFEST).exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out}: holds something other than a bundle")
    rng = np.random.default_rng(0)
    scene = scene_in_base(glimpse(dump(run.task, rng), rng))
    files: dict[str, bytes] = {}
    arrays: dict[str, Array] = {}
    for level, network in zip(run.task.schedule.levels, run.networks().values(), strict=True):
        reference = _reference(level, network.eval(), scene, rng)
        files[network_file(level)] = _to_onnx(network, reference)
        arrays |= {f"{level.name}.{part}": array for part, array in reference._asdict().items()}
    files[REFERENCE] = _to_npz(arrays)
    manifest = Manifest(
        task=run.task.name,
        goal=run.task.goal,
        hand=run.task.hand,
        schedule=run.task.schedule,
        trained_by=run.command,
        sha256={name: checksum(content) for name, content in files.items()},
    )
    files[MANIFEST] = f"{manifest.model_dump_json(indent=1)}\n".encode()

    with tempfile.TemporaryDirectory() as staging:
        for name, content in files.items():
            (Path(staging) / name).write_bytes(content)
        bundle = load_bundle(Path(staging))
        error = largest_error(verified(OnnxCpu(bundle), bundle), bundle)
        out.mkdir(parents=True, exist_ok=True)
        for name in files:
            shutil.copyfile(Path(staging) / name, out / name)
    return error


def _reference(level: Level, network: LevelNetwork, scene: Scene, rng: np.random.Generator) -> Reference:
    points = scene.inside[rng.integers(len(scene.inside), size=_REFERENCE_ROWS)]
    maps = draw(scene, level.gaze, from_pose(np.hstack([points, rng.normal(size=points.shape)])))
    state = rng.uniform(-0.5, 0.5, (_REFERENCE_ROWS, STATE_LENGTH)).astype(np.float32)
    with torch.no_grad():
        return Reference(maps, state, network(torch.from_numpy(maps), torch.from_numpy(state)).numpy())


def _to_onnx(network: LevelNetwork, example: Reference) -> bytes:
    trials = {0: torch.export.Dim("trials")}
    # It lists the torchvision operators that it skips.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the exporter's own deprecations
        program = torch.onnx.export(
            network,
            (torch.from_numpy(example.maps), torch.from_numpy(example.state)),
            input_names=["maps", "state"],
            output_names=["answers"],
            dynamic_shapes=(trials, trials),
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _store_in_half(model.graph)
    onnx.helper.set_model_props(model, {})
    for part in (
        model.graph,
        *model.graph.node,
        *model.graph.value_info,
        *model.graph.input,
        *model.graph.output,
    ):
        del part.metadata_props[:]  # stack traces, with the paths of whoever exported
    return model.SerializeToString()


def _store_in_half(graph: onnx.GraphProto) -> None:
    """Halves the file. Runtimes fold the casts as they load it, and compute in full precision."""
    for weights in graph.initializer:
        array, name = numpy_helper.to_array(weights), weights.name
        if array.dtype == np.float32 and array.ndim > 1:
            weights.CopyFrom(numpy_helper.from_array(array.astype(np.float16), f"{name}.half"))
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            )


def _to_npz(arrays: dict[str, Array]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()
