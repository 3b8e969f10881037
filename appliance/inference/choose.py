"""Opens the back end that the cell asks for, or the best that works. Each is imported only when tried."""

import logging

from appliance.errors import InputError
from appliance.inference.backend import Backend, BackendError, Networks, verified
from appliance.inference.cuda import Gpu
from appliance.inference.onnx_cpu import OnnxCpu
from appliance.inference.settings import BackendName, InferenceSettings

_ON_A_GPU: tuple[BackendName, ...] = ("tensorrt", "onnxruntime-cuda")  # in order of preference

_log = logging.getLogger(__name__)


def open_backend(bundle: Networks, settings: InferenceSettings) -> Backend:
    """It has reproduced the bundle's reference answers. One that was named is never replaced by another."""
    if settings.backend == "auto":
        return _best(bundle, settings)
    try:
        return _open(settings.backend, bundle, settings)
    except BackendError as error:
        raise InputError(f"the back end {settings.backend} cannot run: {error}") from error


def _best(bundle: Networks, settings: InferenceSettings) -> Backend:
    try:
        reasons = [f"found {Gpu().name}"]
    except BackendError as error:
        return _chosen(_on_cpu(bundle), bundle, [str(error)], logging.INFO)
    for name in _ON_A_GPU:
        try:
            backend = _open(name, bundle, settings)
        except (BackendError, InputError) as error:
            reasons.append(f"not {name}, because {error}")
        else:
            return _chosen(backend, bundle, reasons, logging.INFO)
    return _chosen(_on_cpu(bundle), bundle, reasons, logging.WARNING)  # a GPU stands idle


def _on_cpu(bundle: Networks) -> Backend:
    """In FP32 whatever was set, since FP16 would only slow it down."""
    return open_backend(bundle, InferenceSettings(backend="onnxruntime-cpu"))


def _chosen(backend: Backend, bundle: Networks, reasons: list[str], urgency: int) -> Backend:
    backend.reason = "; ".join(reasons)
    _log.log(urgency, "Chose %s for %s: %s", backend.name, bundle.manifest.task, backend.reason)
    return backend


def _open(name: BackendName, bundle: Networks, settings: InferenceSettings) -> Backend:
    try:
        return verified(_create(name, bundle, settings), bundle)
    except ModuleNotFoundError as error:
        if error.name != "onnx":
            raise
        raise BackendError("it needs onnx: install gazepick with its `gpu` extra") from error


def _create(name: BackendName, bundle: Networks, settings: InferenceSettings) -> Backend:
    if name == "onnxruntime-cpu":
        return OnnxCpu(bundle, settings.precision or "fp32")
    gpu, precision = Gpu(), settings.precision or "fp16"
    if name == "tensorrt":
        from appliance.inference.tensorrt_direct import TensorRt

        return TensorRt(bundle, gpu, precision, settings.engine_directory)
    from appliance.inference.onnx_gpu import OnnxCuda, OnnxTensorRt

    if name == "onnxruntime-cuda":
        return OnnxCuda(bundle, precision)
    return OnnxTensorRt(bundle, gpu, precision, settings.engine_directory)
