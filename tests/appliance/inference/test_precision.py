import numpy as np
import onnx
import pytest
from onnx import TensorProto

from appliance.hse3s.bundle import shipped_bundle, shipped_tasks
from appliance.inference.backend import TOLERANCE
from appliance.inference.choose import open_backend
from appliance.inference.onnx_cpu import OnnxCpu
from appliance.inference.precision import for_gpu
from appliance.inference.settings import InferenceSettings


def test_the_heavy_layers_are_fp16_and_the_ends_keep_their_types(bundle):
    model = onnx.load_from_string(for_gpu(bundle.networks["align"], "fp16"))
    onnx.checker.check_model(model, full_check=True)
    graph = model.graph
    types = {weights.name: weights.data_type for weights in graph.initializer}
    layers = [types[node.input[1]] for node in graph.node if node.op_type in ("Conv", "Gemm")]
    assert layers.count(TensorProto.FLOAT16) == 4
    assert layers[-1] == TensorProto.FLOAT
    ends = [each.type.tensor_type.elem_type for each in (*graph.input, *graph.output)]
    assert ends == [TensorProto.UINT8, TensorProto.FLOAT, TensorProto.FLOAT]
    assert [node.op_type for node in graph.node if "maps" in node.input] == ["Cast"]  # TensorRT 10.3's rule


@pytest.mark.parametrize("task", shipped_tasks())
def test_fp16_on_the_cpu_really_rounds_and_stays_within_tolerance(task):
    bundle = shipped_bundle(task)
    full = OnnxCpu(bundle)
    half = open_backend(bundle, InferenceSettings(backend="onnxruntime-cpu", precision="fp16"))
    assert half.name == "onnxruntime-cpu-fp16"
    differences = [
        np.abs(half.run(level, maps, state) - full.run(level, maps, state)).max()
        for level, (maps, state, _) in bundle.references.items()
    ]
    assert 5e-4 < max(differences) < TOLERANCE / 2


def test_a_large_batch_on_the_cpu_keeps_its_rows_in_order(bundle, rng):
    rows = rng.integers(4, size=333)
    maps, state, answers = (part[rows] for part in bundle.references["spot"])
    assert OnnxCpu(bundle).run("spot", maps, state) == pytest.approx(answers, abs=0.02)
