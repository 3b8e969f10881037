"""The real parser and builder of TensorRT-RTX, and a fake device behind the runtime."""

import gc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import onnx
import pytest

from appliance.errors import InputError
from appliance.inference.backend import TOLERANCE, BackendError
from appliance.inference.choose import open_backend
from appliance.inference.onnx_cpu import OnnxCpu
from appliance.inference.settings import InferenceSettings
from tests.appliance.inference.fake_gpu import OUT_OF_MEMORY, RTX_NOTICES, FakeContext

pytestmark = RTX_NOTICES


@pytest.fixture
def start(trt, small, tmp_path):
    def start(bundle=small, **settings):
        settings = {"backend": "tensorrt", "engine_directory": tmp_path} | settings
        return open_backend(bundle, InferenceSettings(**settings))

    return start


def edited(bundle, change):
    model = onnx.load_from_string(bundle.networks["spot"])
    change(model.graph)
    return replace(bundle, networks={"spot": model.SerializeToString()})


def test_any_batch_is_answered_from_any_thread(start, small, rng):
    backend, cpu, example = start(), OnnxCpu(small), small.references["spot"]
    batches = [
        (
            example.maps[rng.integers(4, size=rows)],
            np.float32(rng.uniform(-0.5, 0.5, (rows, example.state.shape[1]))),
        )
        for rows in (300, 1, 0, 32, 33, 128, 129, 2000)
    ]
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda batch: backend.run("spot", *batch), batches))
    for batch, answer in zip(batches, answers, strict=True):
        np.testing.assert_allclose(answer, cpu.run("spot", *batch), atol=TOLERANCE / 5)


def test_a_batch_is_one_launch_and_allocates_nothing(start, small, device):
    backend = start()
    device.calls.clear()
    backend.run("spot", *small.references["spot"][:2])
    assert device.calls == ["cuCtxSetCurrent", "cuGraphLaunch", "cuStreamSynchronize"]


def test_its_memory_is_given_back(start, device):
    backend = start()
    assert device.memory
    del backend
    gc.collect()
    assert not device.memory
    assert not device.objects


def test_engines_are_kept_for_a_model_a_version_and_a_gpu(start, trt, device, small):
    start()
    start()
    assert trt.builds == 1
    device.name = "Thor"
    start()
    trt.__version__ = "11.4.0.12"
    start()
    assert start(precision="fp32").name == "tensorrt-fp32"
    start(edited(small, lambda graph: setattr(graph, "name", "another")))
    assert trt.builds == 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda engine, trt: engine.write_bytes(engine.read_bytes()[:-1]),
        lambda engine, trt: engine.unlink(),
        lambda engine, trt: engine.with_name("sha256").unlink(),
        lambda engine, trt: trt.built.clear(),
    ],
    ids=["truncated", "missing", "unfinished", "refused by TensorRT"],
)
def test_a_damaged_engine_is_rebuilt(start, trt, tmp_path, caplog, damage):
    start()
    damage(next(tmp_path.glob("*/*.engine")), trt)
    start()
    start()
    assert trt.builds == 2
    assert "Discarding engine 1 of 1 (mugs, spot)" in caplog.text


def test_an_engine_that_is_wrong_in_only_its_largest_batch_is_refused(start, monkeypatch):
    compute = FakeContext.compute
    monkeypatch.setattr(FakeContext, "compute", lambda self: self.shapes["maps"][0] == 32 and compute(self))
    with pytest.raises(InputError, match="tensorrt-fp16 misses the bundle's reference answers"):
        start()


def test_what_stands_in_the_way_is_named(start, trt, device, small, tmp_path):
    with pytest.raises(InputError, match="TensorRT cannot read the network"):
        start(edited(small, lambda graph: setattr(graph.node[-1], "op_type", "Divine")))
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot keep engines here"):
        start(engine_directory=tmp_path / "file")
    device.failing["cuMemAlloc_v2"] = OUT_OF_MEMORY
    with pytest.raises(InputError, match="cuMemAlloc_v2 failed: CUDA_ERROR_OUT_OF_MEMORY"):
        start()
    trt.__version__ = "8.6.2"
    with pytest.raises(InputError, match=r"TensorRT 8\.6\.2 is older than 10\.3"):
        start()


def test_a_gpu_that_fails_later_gives_no_old_answers(start, device, small):
    backend = start()
    device.failing["cuStreamSynchronize"] = 719
    with pytest.raises(BackendError, match="cuStreamSynchronize failed: 719"):
        backend.run("spot", *small.references["spot"][:2])


def test_auto_prefers_it(start):
    backend = start(backend="auto")
    assert (backend.name, backend.reason) == ("tensorrt-fp16", "found Orin (sm_87)")
