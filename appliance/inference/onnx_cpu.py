"""onnxruntime on the CPU."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; Linux builds report by default

import numpy as np
import onnxruntime

from appliance.geometry import Array
from appliance.hse3s.bundle import Bundle
from appliance.kernels import in_parallel


class OnnxCpu:
    """Each core takes a share of the batch. These networks are too small to split by layer."""

    name = "onnxruntime-cpu"

    def __init__(self, bundle: Bundle) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would plan anew for every size of batch
        self._sessions = {
            level: onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
            for level, network in bundle.networks.items()
        }
        self._outputs = {level.name: level.outputs for level in bundle.manifest.schedule.levels}

    def run(self, level: str, maps: Array, state: Array) -> Array:
        answers = np.empty((len(maps), self._outputs[level]), np.float32)

        def answer(share: slice) -> None:
            (answers[share],) = self._sessions[level].run(None, {"maps": maps[share], "state": state[share]})

        in_parallel(answer, len(maps), 6)
        return answers
