"""Plays a recording with pyrealsense2. It runs in the child process of `recording`."""

import os
import time
from typing import Any

import pyrealsense2 as rs

from appliance.devices.child import host
from appliance.faults import Cause

_SETTLED = 30  # the auto-exposure takes this many frames, if the recording began with the stream
_POLL_S = 0.02
_START_S = 2.0  # for the SDK's thread to get going: until then the status is "stopped" too


class Player:
    """It drives the sensor itself, because a pipeline hangs on a recording without frames."""

    def __init__(self, path: str) -> None:
        self._context = rs.context()
        self._playback = self._context.load_device(path)
        self._playback.set_real_time(False)
        depth_streams = (
            (sensor, profile.as_video_stream_profile())
            for sensor in self._playback.query_sensors()
            for profile in sensor.get_stream_profiles()
            if profile.stream_type() == rs.stream.depth and profile.format() == rs.format.z16
        )
        self._stream = next(depth_streams, None)

    def depth_shape(self) -> tuple[int, int] | None:
        return (self._stream[1].height(), self._stream[1].width()) if self._stream else None

    def settled_frame(self) -> dict[str, Any] | None:
        """The thirtieth, or the last of a shorter recording."""
        assert self._stream
        sensor, profile = self._stream
        lens = profile.intrinsics
        frames: list[dict[str, Any]] = []

        # Never blocks: the SDK holds the GIL here, so a full `frame_queue` would deadlock the process.
        def keep(frame: Any) -> None:
            if len(frames) < _SETTLED:
                depth = frame.as_depth_frame()
                frames.append({"counts": bytes(depth.get_data()), "metres_per_count": depth.get_units()})

        sensor.open(profile)
        sensor.start(keep)
        started_by, has_ended = time.monotonic() + _START_S, False
        while len(frames) < _SETTLED and not has_ended:
            has_started = bool(frames) or time.monotonic() > started_by
            has_ended = has_started and self._playback.current_status() == rs.playback_status.stopped
            time.sleep(_POLL_S)
        intrinsics = {"fx": lens.fx, "fy": lens.fy, "cx": lens.ppx, "cy": lens.ppy}
        return frames[-1] | {"intrinsics": intrinsics} if frames else None

    def tick(self) -> None:
        """Nothing needs tending."""

    def close(self) -> None:
        """The file is released when the process ends."""


if __name__ == "__main__":
    for output in (1, 2):  # the SDK's chatter would spoil the JSON lines and the one-line errors
        os.dup2(os.open(os.devnull, os.O_WRONLY), output)
    host(Player, Cause.CAMERA_FROZEN)
