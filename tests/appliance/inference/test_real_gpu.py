"""`pytest -m gpu`, on a machine that has one."""

import numpy as np
import pytest

from appliance.inference.backend import TOLERANCE, BackendError
from appliance.inference.choose import open_backend
from appliance.inference.cuda import Gpu
from appliance.inference.onnx_cpu import OnnxCpu
from appliance.inference.runtime import onnxruntime
from appliance.inference.settings import InferenceSettings

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
@pytest.mark.parametrize(
    ("name", "provider"),
    [
        ("tensorrt", None),
        ("onnxruntime-cuda", "CUDAExecutionProvider"),
        ("onnxruntime-tensorrt", "TensorrtExecutionProvider"),
    ],
)
def test_it_answers_as_the_cpu_does(name, provider, precision, bundle, tmp_path, rng):
    try:
        Gpu()
    except BackendError as error:
        pytest.skip(str(error))
    if "tensorrt" in name:
        pytest.importorskip("tensorrt")
    if provider and provider not in onnxruntime.get_available_providers():
        pytest.skip(f"onnxruntime lacks {provider}")
    settings = InferenceSettings(backend=name, precision=precision, engine_directory=tmp_path)
    built, cached, cpu = open_backend(bundle, settings), open_backend(bundle, settings), OnnxCpu(bundle)
    for level, reference in bundle.references.items():
        for rows in (1, 33, 300):
            batch = [part[rng.integers(len(part), size=rows)] for part in reference[:2]]
            for backend in (built, cached):
                np.testing.assert_allclose(backend.run(level, *batch), cpu.run(level, *batch), atol=TOLERANCE)
