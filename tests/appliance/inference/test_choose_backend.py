import logging
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from appliance.errors import InputError
from appliance.inference import onnx_gpu
from appliance.inference.choose import open_backend
from appliance.inference.runtime import onnxruntime
from appliance.inference.settings import InferenceSettings
from appliance.planner import Planner
from tests.appliance.inference.fake_gpu import NO_DEVICE

ON_A_GPU = ["tensorrt", "onnxruntime-cuda", "onnxruntime-tensorrt"]
PROVIDERS = ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]


@pytest.fixture
def listed_providers(monkeypatch, device):
    """As onnxruntime-gpu lists them, whether they can start or not."""
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("the real providers are installed")
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: PROVIDERS)
    monkeypatch.setattr(onnx_gpu, "_linked_tensorrt", lambda: 100300)


def test_without_a_gpu_auto_loads_nothing_for_one_and_sends_no_telemetry():
    script = """
import os, sys
from appliance.hse3s.bundle import shipped_bundle
from appliance.inference.choose import open_backend
from appliance.inference.settings import InferenceSettings
name = open_backend(shipped_bundle("mugs"), InferenceSettings()).name
print(name, {"onnx", "tensorrt"} & set(sys.modules), os.environ["ORT_DISABLE_TELEMETRY"])
"""
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "ORT_DISABLE_TELEMETRY": "0"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed == "onnxruntime-cpu set() 1\n"


def test_the_planner_says_what_auto_chose_and_why(bundle, device):
    device.failing["cuInit"] = NO_DEVICE
    planner = Planner(bundle, None, inference=InferenceSettings(precision="fp16"))
    assert planner.backend == "onnxruntime-cpu"
    assert planner.backend_reason == "CUDA's cuInit failed: CUDA_ERROR_NO_DEVICE"


@pytest.mark.parametrize("name", ON_A_GPU)
def test_a_configured_gpu_back_end_needs_a_gpu(name, bundle, device):
    device.failing["cuInit"] = NO_DEVICE
    with pytest.raises(InputError, match=f"the back end {name} cannot run: .*NO_DEVICE"):
        Planner(bundle, None, inference=InferenceSettings(backend=name))


def test_auto_warns_of_a_gpu_that_it_cannot_use(small, device, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: PROVIDERS[-1:])
    assert open_backend(small, InferenceSettings()).name == "onnxruntime-cpu"
    (record,) = caplog.records
    assert record.levelno == logging.WARNING
    assert "found Orin (sm_87); not tensorrt, because TensorRT cannot be imported" in record.message
    assert "not onnxruntime-cuda, because this onnxruntime lacks CUDAExecutionProvider" in record.message


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("name", ON_A_GPU[1:])
def test_a_provider_that_would_leave_the_work_to_the_cpu_is_refused(name, small, listed_providers, tmp_path):
    with pytest.raises(InputError, match=f"{name} cannot run: .*CPU"):
        open_backend(small, InferenceSettings(backend=name, engine_directory=tmp_path))


@pytest.mark.parametrize("name", ON_A_GPU[1:])
def test_a_provider_sees_only_the_fixed_sizes(name, small, listed_providers, monkeypatch, tmp_path):
    real, sizes = onnxruntime.InferenceSession, set()

    def session_on_the_cpu(network, options, providers, enable_fallback):
        session = real(network, providers=PROVIDERS[-1:])

        def run(outputs, inputs):
            sizes.add(len(inputs["maps"]))
            return session.run(outputs, inputs)

        return SimpleNamespace(run=run, get_providers=lambda: [providers[0][0]])

    monkeypatch.setattr(onnxruntime, "InferenceSession", session_on_the_cpu)
    backend = open_backend(small, InferenceSettings(backend=name, engine_directory=tmp_path))
    maps, state, answers = (part[np.arange(131) % 3] for part in small.references["spot"])
    assert backend.run("spot", maps, state) == pytest.approx(answers, abs=0.02)
    assert sizes == {32, 128}
