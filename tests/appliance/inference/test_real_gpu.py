"""`pytest -m gpu`, on a machine that has one."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from appliance.inference.backend import TOLERANCE, BackendError
from appliance.inference.choose import open_backend
from appliance.inference.cuda import Gpu, Stream
from appliance.inference.onnx_cpu import OnnxCpu
from appliance.inference.runtime import onnxruntime
from appliance.inference.settings import InferenceSettings

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def gpu():
    try:
        return Gpu()
    except BackendError as error:
        pytest.skip(str(error))


def test_a_recorded_graph_carries_fresh_data_there_and_back_on_any_thread(gpu, rng):
    stream, like = Stream(gpu), np.zeros((100, 6, 32, 32), np.uint8)
    sent, back, address = stream.pinned(like), stream.pinned(like), stream.on_device(like)
    graph = stream.record(lambda: (stream.upload(sent, address), stream.download(address, back)))
    for _ in range(3):
        sent[:] = rng.integers(256, size=like.shape)
        with ThreadPoolExecutor(1) as other:
            other.submit(stream.replay, graph).result()
        assert np.array_equal(back, sent)


def test_the_drivers_error_is_named(gpu):
    with pytest.raises(BackendError, match="CUDA_ERROR_INVALID_VALUE"):
        gpu.call("cuDriverGetVersion", None)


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
