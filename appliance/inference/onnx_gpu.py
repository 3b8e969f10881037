"""onnxruntime-gpu, with its CUDA or its TensorRT provider, and never the CPU in their place."""

import ctypes
from pathlib import Path

import numpy as np

from appliance.errors import describe
from appliance.geometry import Array
from appliance.inference.backend import Backend, BackendError, Networks, repeated
from appliance.inference.batches import FixedBatches, batch_sizes
from appliance.inference.cuda import Gpu
from appliance.inference.engine_cache import load_engines
from appliance.inference.folder import Reference
from appliance.inference.precision import for_gpu
from appliance.inference.runtime import onnxruntime
from appliance.inference.settings import Precision

_CUDA, _TENSORRT = "CUDAExecutionProvider", "TensorrtExecutionProvider"
_CUDA_OPTIONS = {
    "use_tf32": "0",  # or FP32 layers would multiply with the digits of FP16
    "arena_extend_strategy": "kSameAsRequested",  # each level has an arena, and a Jetson little memory
}


class OnnxCuda(Backend):
    fixes_batches = True

    def __init__(self, bundle: Networks, precision: Precision) -> None:
        self.name = f"onnxruntime-cuda-{precision}"
        _require(_CUDA)
        self._levels = {
            level: _open(for_gpu(network, precision), bundle.references[level], _CUDA, _CUDA_OPTIONS)
            for level, network in bundle.networks.items()
        }

    def run(self, level: str, maps: Array, state: Array) -> Array:
        return self._levels[level].run(maps, state)


class OnnxTensorRt(Backend):
    fixes_batches = True

    def __init__(self, bundle: Networks, gpu: Gpu, precision: Precision, engine_directory: Path) -> None:
        self.name = f"onnxruntime-tensorrt-{precision}"
        _require(_TENSORRT)

        def load(level: str, network: bytes, folder: Path) -> FixedBatches:
            example = bundle.references[level]
            sizes = batch_sizes(example)
            options = {  # without trt_fp16_enable, the provider keeps the network's own types
                "trt_engine_cache_enable": "True",
                "trt_engine_cache_path": str(folder),
                "trt_profile_min_shapes": _shapes(example, sizes[0]),
                "trt_profile_opt_shapes": _shapes(example, sizes[-1]),
                "trt_profile_max_shapes": _shapes(example, sizes[-1]),
            }
            return _open(network, example, _TENSORRT, options)

        platform = f"onnxruntime {onnxruntime.__version__} with TensorRT {_linked_tensorrt()} on {gpu.name}"
        self._levels = load_engines(bundle, precision, engine_directory, platform, load)

    def run(self, level: str, maps: Array, state: Array) -> Array:
        return self._levels[level].run(maps, state)


def _require(provider: str) -> None:
    if provider not in onnxruntime.get_available_providers():
        raise BackendError(
            f"this onnxruntime lacks {provider}: replace it with an onnxruntime-gpu that has it"
        )


def _linked_tensorrt() -> int:
    """The version of the library that the provider loads, which Python's `tensorrt` need not share."""
    try:
        return ctypes.CDLL("libnvinfer.so.10").getInferLibVersion()
    except OSError as error:
        raise BackendError(f"TensorRT 10 cannot be loaded: {describe(error)}") from error


def _shapes(example: Reference, size: int) -> str:
    inputs = {"maps": example.maps, "state": example.state}
    return ",".join(f"{name}:{'x'.join(map(str, (size, *rows.shape[1:])))}" for name, rows in inputs.items())


def _open(
    network: bytes, example: Reference, provider: str, provider_options: dict[str, str]
) -> FixedBatches:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a pool for each level would only spin
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")  # for even one layer
    sizes = batch_sizes(example)
    maps, state, answers = repeated(example, sizes[-1])
    answers = np.zeros_like(answers)
    try:
        session = onnxruntime.InferenceSession(
            network, options, providers=[(provider, provider_options)], enable_fallback=0
        )

        def launch(size: int) -> None:
            (answers[:size],) = session.run(None, {"maps": maps[:size], "state": state[:size]})

        for size in sizes:
            launch(size)  # some libraries are loaded only now
    except Exception as error:  # onnxruntime's errors have no other base in common
        raise BackendError(f"{provider} cannot run the network: {describe(error)}") from error
    if session.get_providers()[0] != provider:
        raise BackendError(f"{provider} did not start, and the network would run on the CPU")
    return FixedBatches(maps, state, answers, launch, sizes)
