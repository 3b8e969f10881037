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

from train_sim.cell.feed import FEED_VARIABLE

_FPS = 30
_LAG_S = 60
_STREAMS: tuple[tuple[Any, ...], ...] = (
    (rs.stream.depth, 0, rs.format.z16, np.uint16),
    (rs.stream.infrared, 1, rs.format.y8, np.uint8),
)


class SoftwareCamera:
    def __init__(self, context: Any, feed: socket.socket) -> None:
        self._feed = feed.makefile("rwb")
        model = json.loads(self._feed.readline())
        self._metres_per_count, self._count = model["metres_per_count"], 0
        self._pixels: dict[Any, Any] = {}

        self._device = rs.software_device()
        self._device.register_info(rs.camera_info.name, model["name"])
        self._device.register_info(rs.camera_info.serial_number, model["serial"])
        self._sensor = sensor = self._device.add_sensor("Stereo Module")
        sensor.add_read_only_option(rs.option.depth_units, self._metres_per_count)
        sensor.add_read_only_option(rs.option.stereo_baseline, 1000 * model["baseline"])
        sensor.add_option(rs.option.visual_preset, rs.option_range(0, 5, 1, 0))
        if model["has_projector"]:
            sensor.add_option(rs.option.emitter_enabled, rs.option_range(0, 1, 1, 1))
        self._profiles = {
            (kind, lens["width"]): sensor.add_video_stream(
                _stream(lens, kind, *rest)
            ).as_video_stream_profile()
            for lens in model["lenses"]
            for kind, *rest in _STREAMS
        }
        self._device.create_matcher(rs.matchers.di)
        # A context forgets a software device unless someone keeps the news of it.
        self._news: list[Any] = []
        context.set_devices_changed_callback(lambda change: self._news.append(change.get_new_devices()))
        self._device.add_to(context)

    def expose(self) -> None:
        """Nothing comes of it once the cell has hung up, as with a camera that is unplugged."""
        streams, projector = self._sensor.get_active_streams(), rs.option.emitter_enabled
        width = streams[0].as_video_stream_profile().width()
        projecting = self._sensor.supports(projector) and self._sensor.get_option(projector)
        with suppress(OSError, ValueError):
            timestamp = 1000 * time.time()
            self._feed.write(f"{width} {len(streams) - 1} {int(projecting)}\n".encode())
            self._feed.flush()
            condition, *lengths = self._feed.readline().decode().split()
            for (kind, _, _, pixel), size in zip(_STREAMS, map(int, lengths), strict=True):
                if size:  # otherwise nothing has changed
                    self._pixels[kind] = np.frombuffer(self._feed.read(size), pixel).reshape(-1, width)
            self._count += condition != "frozen"
            if condition == "lagging":
                time.sleep(1 / _FPS)
                timestamp -= 1000 * _LAG_S
            for kind, pixels in self._pixels.items():
                frame = rs.software_video_frame()
                frame.timestamp, frame.domain = timestamp, rs.timestamp_domain.global_time
                frame.pixels, frame.stride, frame.bpp = pixels, pixels.strides[0], pixels.itemsize
                frame.frame_number, frame.profile = self._count, self._profiles[kind, width]
                frame.depth_units = self._metres_per_count
                self._sensor.on_video_frame(frame)


def _stream(fields: dict[str, float], kind: Any, index: int, pixel_format: Any, pixel: Any) -> Any:
    lens, stream = rs.intrinsics(), rs.video_stream()
    for name, value in fields.items():
        setattr(lens, name, value)
    stream.type, stream.index, stream.uid = kind, index, index
    stream.fmt, stream.bpp, stream.fps = pixel_format, pixel().itemsize, _FPS
    stream.width, stream.height, stream.intrinsics = lens.width, lens.height, lens
    return stream


class _Pipeline(rs.pipeline):
    """Exposes a frame as soon as the last is taken. So it has no frame rate to wait for, it costs
    nothing unwatched, and the frame that is waiting is as stale as a real pipeline's can be."""

    def __init__(self, context: Any) -> None:
        super().__init__(context)
        with suppress(OSError, ValueError):  # no cell, no camera
            feed = socket.socket(socket.AF_UNIX)
            feed.connect(os.environ[FEED_VARIABLE])
            self._camera = SoftwareCamera(context, feed)

    def start(self, config: Any) -> Any:  # type: ignore[override]
        profile = super().start(config)
        self._camera.expose()
        return profile

    def try_wait_for_frames(self, timeout_ms: int) -> Any:  # type: ignore[override]
        frames = super().try_wait_for_frames(timeout_ms)
        self._camera.expose()
        return frames


def plug_in() -> None:
    rs.pipeline = _Pipeline  # type: ignore[misc, assignment]
