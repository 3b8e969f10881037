"""The cell's end of the software camera's socket.

It describes the camera in a line of JSON. Then each line that it receives asks for an exposure: the width,
whether infrared is streamed, and whether the projector is on. The answer is a line with the camera's
condition and two numbers of bytes, then that many of 16-bit depth and of 8-bit infrared. Zero bytes mean that
the image is the same as before.
"""

import json
import os
from asyncio import StreamReader, StreamWriter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

FEED_VARIABLE = "GAZEPICK_SIM_CAMERA"

# A frozen camera repeats one frame. A lagging one sends new frames, of what it saw long ago.
Condition: TypeAlias = Literal["well", "unplugged", "frozen", "lagging"]


class Feed:
    def __init__(
        self,
        path: Path,
        description: dict[str, Any],
        depth: Callable[[int], np.ndarray],
        infrared: Callable[[int, bool], np.ndarray],
    ) -> None:
        """`depth` and `infrared` return the same array until the view changes."""
        self.path, self._description, self._depth, self._infrared = path, description, depth, infrared
        self.condition: Condition = "well"

    def environment(self) -> dict[str, str]:
        """What a process needs, for its camera driver to find the software camera."""
        paths = [str(Path(__file__).parent / "hook"), os.environ.get("PYTHONPATH")]
        return {FEED_VARIABLE: str(self.path), "PYTHONPATH": os.pathsep.join(filter(None, paths))}

    async def serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        if self.condition == "unplugged":
            return
        writer.write(f"{json.dumps(self._description)}\n".encode())
        sent_depth = sent_infrared = None
        async for request in reader:
            if self.condition == "unplugged":
                return
            width, with_infrared, projecting = map(int, request.split())
            counts = greys = b""
            if self.condition == "well" or sent_depth is None:
                if (depth := self._depth(width)) is not sent_depth:
                    counts, sent_depth = self._counts(depth), depth
                if with_infrared and (image := self._infrared(width, bool(projecting))) is not sent_infrared:
                    greys, sent_infrared = image.tobytes(), image
            writer.write(f"{self.condition} {len(counts)} {len(greys)}\n".encode() + counts + greys)

    def _counts(self, depth: np.ndarray) -> bytes:
        return np.rint(depth / self._description["metres_per_count"]).astype(np.uint16).tobytes()
