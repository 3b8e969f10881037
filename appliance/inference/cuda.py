"""The few calls of the CUDA driver that inference needs.

The driver's library comes with every JetPack and keeps its interface, where Python's bindings
must match CUDA's version. It is also quick to find missing.
"""

import ctypes
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p

import numpy as np

from appliance.geometry import Array
from appliance.inference.backend import BackendError

_COMPUTE_CAPABILITY = (75, 76)  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR
_NON_BLOCKING = 1  # CU_STREAM_NON_BLOCKING
_THREAD_LOCAL = 1  # CU_STREAM_CAPTURE_MODE_THREAD_LOCAL: other threads may use the GPU meanwhile


def load_driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise BackendError("there is no NVIDIA driver (libcuda.so.1)") from error


class Gpu:
    """The first that CUDA_VISIBLE_DEVICES leaves."""

    def __init__(self) -> None:
        self._driver, self.handle = load_driver(), c_int()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(self.handle), 0)
        name, major, minor = ctypes.create_string_buffer(256), c_int(), c_int()
        self.call("cuDeviceGetName", name, len(name), self.handle)
        for number, attribute in zip((major, minor), _COMPUTE_CAPABILITY, strict=True):
            self.call("cuDeviceGetAttribute", byref(number), attribute, self.handle)
        self.name = f"{name.value.decode()} (sm_{major.value}{minor.value})"

    def call(self, function: str, *arguments: object) -> None:
        """ctypes passes a bare int as 32 bits, so sizes, addresses and handles must come wrapped."""
        if status := getattr(self._driver, function)(*arguments):
            name = c_char_p()
            self._driver.cuGetErrorName(status, byref(name))
            raise BackendError(f"CUDA's {function} failed: {name.value.decode() if name.value else status}")


class Stream:
    """A queue of work for the GPU. The memory and graphs that it hands out last as long as it does."""

    def __init__(self, gpu: Gpu) -> None:
        self._call, self._context, self._stream = gpu.call, c_void_p(), c_void_p()
        self._owned = ExitStack()
        weakref.finalize(self, self._owned.close).atexit = False  # by then the driver may have shut down
        self._call("cuDevicePrimaryCtxRetain", byref(self._context), gpu.handle)  # the one that TensorRT uses
        self._call("cuCtxSetCurrent", self._context)
        self._call("cuStreamCreate", byref(self._stream), _NON_BLOCKING)
        self._own("cuStreamDestroy_v2", self._stream)

    @property
    def handle(self) -> int:
        return self._stream.value or 0

    def pinned(self, like: Array) -> Array:
        """A copy, in memory that the GPU can read while the CPU does something else."""
        address = c_void_p()
        self._call("cuMemAllocHost_v2", byref(address), c_size_t(like.nbytes))
        self._own("cuMemFreeHost", address)
        memory = (ctypes.c_char * like.nbytes).from_address(address.value or 0)
        array = np.ndarray(like.shape, like.dtype, memoryview(memory))
        array[:] = like
        return array

    def on_device(self, like: Array) -> int:
        """The address of as much memory."""
        address = c_uint64()
        self._call("cuMemAlloc_v2", byref(address), c_size_t(like.nbytes))
        self._own("cuMemFree_v2", address)
        return address.value

    def upload(self, array: Array, address: int) -> None:
        host, size = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
        self._call("cuMemcpyHtoDAsync_v2", c_uint64(address), host, size, self._stream)

    def download(self, address: int, array: Array) -> None:
        host, size = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
        self._call("cuMemcpyDtoHAsync_v2", host, c_uint64(address), size, self._stream)

    def record(self, enqueue: Callable[[], None]) -> c_void_p:
        """A CUDA graph of what `enqueue` puts on this stream."""
        enqueue()  # TensorRT finishes setting up in its first run, which therefore cannot be recorded
        self._call("cuStreamSynchronize", self._stream)
        recording, graph = c_void_p(), c_void_p()
        self._call("cuStreamBeginCapture_v2", self._stream, _THREAD_LOCAL)
        try:
            enqueue()
        finally:
            self._call("cuStreamEndCapture", self._stream, byref(recording))
        self._own("cuGraphDestroy", recording)
        self._call("cuGraphInstantiateWithFlags", byref(graph), recording, c_uint64(0))
        self._own("cuGraphExecDestroy", graph)
        return graph

    def replay(self, graph: c_void_p) -> None:
        """Returns when the work is done."""
        self._call("cuCtxSetCurrent", self._context)  # the caller may be another thread
        self._call("cuGraphLaunch", graph, self._stream)
        self._call("cuStreamSynchronize", self._stream)

    def _own(self, release: str, handle: object) -> None:
        self._owned.callback(self._call, release, handle)
        self._owned.callback(self._call, "cuCtxSetCurrent", self._context)  # runs first, in whichever thread
