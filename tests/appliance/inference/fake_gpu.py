"""A GPU that is not there. TensorRT-RTX's real parser and builder make the engines; this runs them.

The driver is made of C function pointers with cuda.h's signatures, so arguments cross a real ABI.
Work is queued, and done only when the stream is synchronised.
"""

import ctypes
import itertools
import sys
import threading
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

from appliance.inference import cuda
from appliance.inference.runtime import onnxruntime

# TensorRT-RTX deprecates the timing cache, which TensorRT itself uses.
RTX_NOTICES = pytest.mark.filterwarnings("ignore:Use (Deprecated in TensorRT-RTX|del obj):DeprecationWarning")

INVALID_VALUE, OUT_OF_MEMORY, NO_DEVICE, INVALID_CONTEXT = 1, 2, 100, 201
_NAMES = {OUT_OF_MEMORY: b"CUDA_ERROR_OUT_OF_MEMORY", NO_DEVICE: b"CUDA_ERROR_NO_DEVICE"}
_OUT = POINTER(c_void_p)
_WITHOUT_CONTEXT = {
    "cuGetErrorName": (c_int, POINTER(c_char_p)),
    "cuInit": (c_uint,),
    "cuDeviceGet": (POINTER(c_int), c_int),
    "cuDeviceGetName": (c_void_p, c_int, c_int),
    "cuDeviceGetAttribute": (POINTER(c_int), c_int, c_int),
    "cuDevicePrimaryCtxRetain": (_OUT, c_int),
    "cuCtxSetCurrent": (c_void_p,),
}
_IN_CONTEXT = {
    "cuStreamCreate": (_OUT, c_uint),
    "cuStreamDestroy_v2": (c_void_p,),
    "cuStreamSynchronize": (c_void_p,),
    "cuMemAllocHost_v2": (_OUT, c_size_t),
    "cuMemFreeHost": (c_void_p,),
    "cuMemAlloc_v2": (POINTER(c_uint64), c_size_t),
    "cuMemFree_v2": (c_uint64,),
    "cuMemcpyHtoDAsync_v2": (c_uint64, c_void_p, c_size_t, c_void_p),
    "cuMemcpyDtoHAsync_v2": (c_void_p, c_uint64, c_size_t, c_void_p),
    "cuStreamBeginCapture_v2": (c_void_p, c_int),
    "cuStreamEndCapture": (c_void_p, _OUT),
    "cuGraphInstantiateWithFlags": (_OUT, c_void_p, c_uint64),
    "cuGraphDestroy": (c_void_p,),
    "cuGraphExecDestroy": (c_void_p,),
    "cuGraphLaunch": (c_void_p, c_void_p),
}


class FakeDevice:
    def __init__(self):
        self.name, self.failing, self.calls = "Orin", {}, []
        self.memory, self.objects = {}, {}  # by address and by handle
        self.capturing = None
        self._handles, self._thread = itertools.count(1 << 40), threading.local()
        self._context = next(self._handles)
        self.driver = SimpleNamespace()
        for name, signature in (_WITHOUT_CONTEXT | _IN_CONTEXT).items():
            prototype = CFUNCTYPE(c_int, *signature)
            function = prototype(lambda *arguments, name=name: self._dispatch(name, arguments))
            setattr(self.driver, name, ctypes.cast(function, prototype))
            getattr(self.driver, name).argtypes = None  # as a library's functions have none

    def enqueue(self, stream, work):
        (self.objects[stream] if self.capturing is None else self.capturing).append(work)

    def _dispatch(self, name, arguments):
        self.calls.append(name)
        if name in _IN_CONTEXT and getattr(self._thread, "context", None) != self._context:
            return INVALID_CONTEXT
        try:
            return self.failing.get(name) or self._do(name, *arguments) or 0
        except LookupError:
            return INVALID_VALUE

    def _do(self, name, *arguments):
        match name, *arguments:
            case "cuGetErrorName", status, out:
                out[0] = _NAMES.get(status)
            case "cuDeviceGetName", out, _, _:
                ctypes.memmove(out, self.name.encode(), len(self.name))
            case "cuDeviceGetAttribute", out, attribute, _:
                out[0] = {75: 8, 76: 7}[attribute]
            case "cuDevicePrimaryCtxRetain", out, _:
                out[0] = self._context
            case "cuCtxSetCurrent", context:
                self._thread.context = context
            case "cuStreamCreate", out, _:
                out[0] = self._new([])
            case (("cuMemAllocHost_v2" | "cuMemAlloc_v2"), out, size):
                block = np.full(size, 255, np.uint8)  # NaN, as floats
                out[0], self.memory[block.ctypes.data] = block.ctypes.data, block
            case (("cuMemFreeHost" | "cuMemFree_v2"), address):
                del self.memory[address]
            case (("cuStreamDestroy_v2" | "cuGraphDestroy" | "cuGraphExecDestroy"), handle):
                del self.objects[handle]
            case (("cuMemcpyHtoDAsync_v2" | "cuMemcpyDtoHAsync_v2"), to, source, size, stream):
                to, source = self.memory[to][:size], self.memory[source][:size]  # pageable memory is unknown
                self.enqueue(stream, lambda: np.copyto(to, source))
            case "cuStreamBeginCapture_v2", _, _:
                self.capturing = []
            case "cuStreamEndCapture", _, out:
                out[0], self.capturing = self._new(self.capturing), None
            case "cuGraphInstantiateWithFlags", out, graph, 0:
                out[0] = self._new(self.objects[graph])
            case "cuGraphLaunch", graph, stream:
                self.objects[stream] += self.objects[graph]
            case "cuStreamSynchronize", stream:
                while self.objects[stream]:
                    self.objects[stream].pop(0)()

    def _new(self, content):
        handle = next(self._handles)
        self.objects[handle] = content
        return handle


class FakeContext:
    def __init__(self, device, session, profiles):
        self.device, self.session, self.profiles = device, session, profiles
        self.profile, self.shapes, self.addresses, self.has_run = profiles[0], {}, {}, False

    def set_optimization_profile_async(self, index, stream):
        self.profile = self.profiles[index]
        return stream in self.device.objects

    def set_input_shape(self, name, shape):
        self.shapes[name] = shape
        return shape == self.profile[name]

    def set_tensor_address(self, name, address):
        self.addresses[name] = address
        return address in self.device.memory

    def execute_async_v3(self, stream):
        if self.device.capturing is not None and not self.has_run:
            return False
        self.has_run = True
        self.device.enqueue(stream, self.compute)
        return True

    def compute(self):
        kinds = {"tensor(uint8)": np.uint8, "tensor(int32)": np.int32, "tensor(float)": np.float32}
        inputs = {
            each.name: self._tensor(each.name, self.shapes[each.name], kinds[each.type])
            for each in self.session.get_inputs()
        }
        (answers,) = self.session.run(None, inputs)
        self._tensor("answers", answers.shape, np.float32)[:] = answers

    def _tensor(self, name, shape, kind):
        return np.ndarray(shape, kind, self.device.memory[self.addresses[name]])


def install_device(monkeypatch):
    device = FakeDevice()
    monkeypatch.setattr(cuda, "load_driver", lambda: device.driver)
    return device


def install_tensorrt(monkeypatch, device):
    """Its `built` holds, for each engine, the model and the profiles that it was built from."""
    rtx = pytest.importorskip("tensorrt_rtx_bindings", reason="TensorRT-RTX is for x86-64 only")
    trt, pending = ModuleType("tensorrt"), SimpleNamespace()

    class OnnxParser(rtx.OnnxParser):
        def parse(self, model):
            pending.model, pending.profiles = model, []
            return super().parse(model)

    class Builder(rtx.Builder):
        def create_optimization_profile(self):
            pending.profiles.append(super().create_optimization_profile())
            return pending.profiles[-1]

        def build_serialized_network(self, network, config):
            engine = super().build_serialized_network(network, config)
            shapes = [
                {name: tuple(profile.get_shape(name)[1]) for name in ("maps", "state")}
                for profile in pending.profiles
            ]
            trt.built[bytes(engine)], trt.builds = (pending.model, shapes), trt.builds + 1
            return engine

    def deserialize(engine):
        if engine not in trt.built:
            return None
        model, profiles = trt.built[engine]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        return SimpleNamespace(create_execution_context=lambda: FakeContext(device, session, profiles))

    vars(trt).update({name: getattr(rtx, name) for name in dir(rtx) if not name.startswith("_")})
    vars(trt).update(__version__="10.3.0", built={}, builds=0, OnnxParser=OnnxParser, Builder=Builder)
    trt.Runtime = lambda logger: SimpleNamespace(deserialize_cuda_engine=deserialize)
    monkeypatch.setitem(sys.modules, "tensorrt", trt)
    return trt
