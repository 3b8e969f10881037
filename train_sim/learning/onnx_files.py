"""Networks as ONNX files, and a folder of them that is written only once it has passed its check."""

import io
import logging
import shutil
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from appliance.inference.backend import Networks, largest_error, verified
from appliance.inference.folder import Reference
from appliance.inference.onnx_cpu import OnnxCpu

_OPSET = 18  # TensorRT 10.3 reads up to 20


def write_checked(files: dict[str, bytes], load: Callable[[Path], Networks], out: Path) -> float:
    """Returns the largest difference from torch."""
    with tempfile.TemporaryDirectory() as staging:
        for name, content in files.items():
            (Path(staging) / name).write_bytes(content)
        staged = load(Path(staging))
        error = largest_error(verified(OnnxCpu(staged), staged), staged)
        out.mkdir(parents=True, exist_ok=True)
        for name in files:
            shutil.copyfile(Path(staging) / name, out / name)
    return error


def to_onnx(network: torch.nn.Module, example: Reference) -> bytes:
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
            dynamic_shapes=(trials, trials) if len(example.maps) > 1 else None,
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


def to_npz(references: dict[str, Reference]) -> bytes:
    arrays = {
        f"{name}.{part}": array for name, each in references.items() for part, array in each._asdict().items()
    }
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()
