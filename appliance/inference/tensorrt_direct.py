"""TensorRT, with nothing in between. A batch is one CUDA graph: copy in, run, copy out."""

from functools import partial
from pathlib import Path
from typing import Any

from appliance.geometry import Array
from appliance.inference.backend import Backend, Networks, repeated
from appliance.inference.batches import FixedBatches, batch_sizes
from appliance.inference.cuda import Gpu, Stream
from appliance.inference.engine_cache import load_engines
from appliance.inference.folder import Reference
from appliance.inference.settings import Precision
from appliance.inference.tensorrt_library import TensorRtLibrary, succeeded

_INPUTS = ("maps", "state")


class TensorRt(Backend):
    fixes_batches = True

    def __init__(self, bundle: Networks, gpu: Gpu, precision: Precision, engine_directory: Path) -> None:
        self.name = f"tensorrt-{precision}"
        self._stream, self._library = Stream(gpu), TensorRtLibrary()
        self._contexts: list[Any] = []  # a graph points into its context's memory
        platform = f"TensorRT {self._library.version} on {gpu.name}"
        self._sizes = {level: batch_sizes(reference) for level, reference in bundle.references.items()}
        self._engines = load_engines(bundle, precision, engine_directory, platform, self._engine)
        self._levels = {
            level: self._record(engine, bundle.references[level]) for level, engine in self._engines.items()
        }

    def run(self, level: str, maps: Array, state: Array) -> Array:
        return self._levels[level].run(maps, state)

    def _engine(self, level: str, network: bytes, folder: Path) -> Any:
        path = folder / f"{level}.engine"
        if not path.exists():
            path.write_bytes(self._library.build(network, self._sizes[level]))
        return self._library.load(path.read_bytes())

    def _record(self, engine: Any, example: Reference) -> FixedBatches:
        stream, sizes = self._stream, batch_sizes(example)
        largest = repeated(example, sizes[-1])._asdict()
        host = {name: stream.pinned(array) for name, array in largest.items()}
        host["answers"][:] = 0  # or an engine that wrote nothing would seem to give the reference answers
        device = {name: stream.on_device(array) for name, array in largest.items()}

        def enqueue(context: Any, size: int) -> None:
            for name in _INPUTS:
                stream.upload(host[name][:size], device[name])
            succeeded(context.execute_async_v3(stream.handle), "run the engine")
            stream.download(device["answers"], host["answers"][:size])

        graphs = {}
        for profile, size in enumerate(sizes):
            context = succeeded(engine.create_execution_context(), "create a context")
            self._contexts.append(context)
            succeeded(context.set_optimization_profile_async(profile, stream.handle), "select a profile")
            for name in _INPUTS:
                succeeded(context.set_input_shape(name, host[name][:size].shape), f"shape {name}")
            for name, address in device.items():
                succeeded(context.set_tensor_address(name, address), f"bind {name}")
            graphs[size] = stream.record(partial(enqueue, context, size))
        return FixedBatches(
            host["maps"], host["state"], host["answers"], lambda size: stream.replay(graphs[size]), sizes
        )
