"""The cell's end of the software camera's socket.

It sends the lens as a line of JSON. Then each line that it receives is answered by a line with the
camera's condition and a number of bytes, and that many of 16-bit depth. Zero bytes mean that the image is
the same as before.
"""

import json
import os
from asyncio import StreamReader, StreamWriter
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

FEED_VARIABLE = "GAZEPICK_SIM_CAMERA"
METRES_PER_COUNT = 0.001

# A frozen camera repeats one frame. A lagging one sends new frames, of what it saw long ago.
Condition: TypeAlias = Literal["well", "unplugged", "frozen", "lagging"]


class Feed:
    def __init__(self, path: Path, lens: dict[str, float], depth: Callable[[], np.ndarray]) -> None:
        """`lens` has the fields of `rs.intrinsics`. `depth` returns the same array until the view changes."""
        self.path, self._lens, self._depth = path, lens, depth
        self.condition: Condition = "well"

    def environment(self) -> dict[str, str]:
        """What a process needs, for its camera driver to find the software camera."""
        paths = [str(Path(__file__).parent / "hook"), os.environ.get("PYTHONPATH")]
        return {FEED_VARIABLE: str(self.path), "PYTHONPATH": os.pathsep.join(filter(None, paths))}

    async def serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        if self.condition == "unplugged":
            return
        writer.write(f"{json.dumps(self._lens)}\n".encode())
        sent = None
        async for _ in reader:
            if self.condition == "unplugged":
                return
            depth = self._depth() if self.condition == "well" or sent is None else sent
            counts = b"" if depth is sent else np.rint(depth / METRES_PER_COUNT).astype(np.uint16).tobytes()
            writer.write(f"{self.condition} {len(counts)}\n".encode() + counts)
            sent = depth
