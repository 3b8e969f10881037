"""Puts a pyrealsense2 software device into the process of the appliance's camera driver, from outside.

The SDK's own pipeline delivers the frames. The virtual cell draws them, and sends them over a socket.
"""

import json
import os
import socket
import time
from contextlib import suppress
from typing import Any

import numpy as np
import pyrealsense2 as rs

from train_sim.cell.feed import FEED_VARIABLE, METRES_PER_COUNT

_SERIAL = "000000000001"
_FPS = 30
_LAG_S = 60


class SoftwareCamera:
    def __init__(self, context: Any, feed: socket.socket) -> None:
        self._feed = feed.makefile("rwb")
        lens = rs.intrinsics()
        for name, value in json.loads(self._feed.readline()).items():
            setattr(lens, name, value)
        stream = rs.video_stream()
        stream.type, stream.fmt, stream.bpp, stream.fps = rs.stream.depth, rs.format.z16, 2, _FPS
        stream.width, stream.height, stream.intrinsics = lens.width, lens.height, lens
        self._shape = lens.height, lens.width
        self._count = 0
        self._pixels: Any = None

        self._device = rs.software_device()
        self._device.register_info(rs.camera_info.serial_number, _SERIAL)
        self._sensor = self._device.add_sensor("Stereo Module")
        self._sensor.add_read_only_option(rs.option.depth_units, METRES_PER_COUNT)
        self._profile = self._sensor.add_video_stream(stream, True).as_video_stream_profile()
        # A context forgets a software device unless someone keeps the news of it.
        self._news: list[Any] = []
        context.set_devices_changed_callback(lambda change: self._news.append(change.get_new_devices()))
        self._device.add_to(context)

    def expose(self) -> None:
        """Nothing comes of it once the cell has hung up, as with a camera that is unplugged."""
        with suppress(OSError, ValueError):
            frame = rs.software_video_frame()
            frame.timestamp, frame.domain = 1000 * time.time(), rs.timestamp_domain.global_time
            self._feed.write(b"\n")
            self._feed.flush()
            condition, length = self._feed.readline().decode().split()
            if size := int(length):  # otherwise nothing has changed
                self._pixels = np.frombuffer(self._feed.read(size), np.uint16).reshape(self._shape)
            self._count += condition != "frozen"
            if condition == "lagging":
                time.sleep(1 / _FPS)
                frame.timestamp -= 1000 * _LAG_S
            frame.pixels, frame.stride, frame.bpp = self._pixels, 2 * self._shape[1], 2
            frame.frame_number, frame.profile, frame.depth_units = (
                self._count,
                self._profile,
                METRES_PER_COUNT,
            )
            self._sensor.on_video_frame(frame)


class _Pipeline(rs.pipeline):
    """Exposes a frame as soon as the last is taken. So it has no frame rate to wait for, it costs
    nothing unwatched, and the frame that is waiting is as stale as a real pipeline's can be."""

    def __init__(self, context: Any) -> None:
        super().__init__(context)
        with suppress(OSError, ValueError):  # no cell, no camera
            feed = socket.socket(socket.AF_UNIX)
            feed.connect(os.environ[FEED_VARIABLE])
            self._camera = SoftwareCamera(context, feed)

    def start(self, config: Any) -> Any:
        profile = super().start(config)
        self._camera.expose()
        return profile

    def try_wait_for_frames(self, timeout_ms: int) -> Any:
        frames = super().try_wait_for_frames(timeout_ms)
        self._camera.expose()
        return frames


def plug_in() -> None:
    rs.pipeline = _Pipeline
