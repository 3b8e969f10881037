"""onnxruntime on the CPU."""

import numpy as np

from appliance.geometry import Array
from appliance.inference.backend import Backend, Networks
from appliance.inference.runtime import onnxruntime
from appliance.inference.settings import Precision
from appliance.kernels import in_parallel

_MOST_ROWS = 64  # at a time: the features of more would fall out of a core's cache


class OnnxCpu(Backend):
    """Each core takes a share of the batch. These networks are too small to split by layer.

    With fp16 it rounds as a GPU would. That is slower, and serves to measure what fp16 costs in success.
    """

    def __init__(self, bundle: Networks, precision: Precision = "fp32") -> None:
        self.name, networks = "onnxruntime-cpu", bundle.networks
        if precision == "fp16":
            from appliance.inference.precision import with_half_rounding

            self.name += "-fp16"
            networks = {level: with_half_rounding(network) for level, network in networks.items()}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would plan anew for every size of batch
        options.enable_cpu_mem_arena = False  # each session would keep the most that it ever needed
        self._sessions = {
            level: onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
            for level, network in networks.items()
        }
        self._outputs = {level: reference.answers.shape[1] for level, reference in bundle.references.items()}

    def run(self, level: str, maps: Array, state: Array) -> Array:
        session, answers = self._sessions[level], np.empty((len(maps), self._outputs[level]), np.float32)

        def answer(share: slice) -> None:
            for start in range(share.start, share.stop, _MOST_ROWS):
                rows = slice(start, min(start + _MOST_ROWS, share.stop))
                (answers[rows],) = session.run(None, {"maps": maps[rows], "state": state[rows]})

        in_parallel(answer, len(maps), 6)
        return answers
