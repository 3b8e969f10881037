"""TensorRT's builder and runtime, through the calls that 10.3 and 11 have in common."""

import logging
from functools import cache
from types import ModuleType
from typing import Any

from appliance.errors import describe
from appliance.inference.backend import BackendError

_OLDEST = (10, 3)  # JetPack 6.1 and 6.2

_log = logging.getLogger(__name__)


class TensorRtLibrary:
    def __init__(self) -> None:
        try:
            import tensorrt
        except (ImportError, OSError) as error:
            raise BackendError(f"TensorRT cannot be imported: {describe(error)}") from error
        self.version: str = tensorrt.__version__
        if tuple(map(int, self.version.split(".")[:2])) < _OLDEST:
            raise BackendError(f"TensorRT {self.version} is older than {_OLDEST[0]}.{_OLDEST[1]}")
        self._trt, self._logger = tensorrt, _logger(tensorrt)
        self._runtime = tensorrt.Runtime(self._logger)  # must outlive its engines
        self._timings: Any = None

    def build(self, model: bytes, batch_sizes: tuple[int, ...]) -> bytes:
        """An engine with one profile for each size of batch, in that order."""
        trt = self._trt
        builder = trt.Builder(self._logger)
        network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
        parser = trt.OnnxParser(network, self._logger)
        if not parser.parse(model):
            raise BackendError(
                f"TensorRT cannot read the network: {' '.join(parser.get_error(0).desc().split())}"
            )
        config = builder.create_builder_config()
        config.clear_flag(trt.BuilderFlag.TF32)  # or FP32 layers would multiply with the digits of FP16
        if self._timings is None:
            self._timings = config.create_timing_cache(b"")
        config.set_timing_cache(self._timings, ignore_mismatch=False)  # levels have most layers in common
        for size in batch_sizes:
            profile = builder.create_optimization_profile()
            for tensor in map(network.get_input, range(network.num_inputs)):
                shape = (size, *tuple(tensor.shape)[1:])
                profile.set_shape(tensor.name, shape, shape, shape)
            config.add_optimization_profile(profile)
        return bytes(succeeded(builder.build_serialized_network(network, config), "build an engine"))

    def load(self, engine: bytes) -> Any:
        return succeeded(self._runtime.deserialize_cuda_engine(engine), "load the engine")


def succeeded(result: Any, action: str) -> Any:
    """TensorRT raises nothing. It logs the cause, and returns None or False."""
    if result is None or result is False:
        raise BackendError(f"TensorRT could not {action}")
    return result


@cache
def _logger(trt: ModuleType) -> Any:
    """TensorRT keeps the first one for good. Its own would print among the lines of `plan --json`."""

    class Logger(trt.ILogger):  # type: ignore[name-defined]
        def log(self, severity: Any, message: str) -> None:
            serious = int(severity) <= int(trt.ILogger.Severity.WARNING)
            _log.log(logging.WARNING if serious else logging.DEBUG, "TensorRT: %s", message)

    return Logger()
