"""The camera's driver: all that calls pyrealsense2. It runs in a child process."""

import time
from typing import Any

import pyrealsense2 as rs

from appliance.devices.child import host
from appliance.faults import Cause, Fault

_WARM_UP_FRAMES = 30  # for the auto-exposure


class RealSenseDriver:
    def __init__(self, serial: str | None, width: int, height: int, fps: int, timeout: float) -> None:
        self._timeout = timeout
        self._last_number = -1
        context, config = rs.context(), rs.config()
        self._pipeline = rs.pipeline(context)
        config.enable_stream(rs.stream.depth, width, height, rs.format.z16, fps)
        if serial:
            config.enable_device(serial)
        # Without a camera, `start` would hang for 15 s.
        if not config.can_resolve(rs.pipeline_wrapper(self._pipeline)):
            serials = [device.get_info(rs.camera_info.serial_number) for device in context.query_devices()]
            wanted = f"none of {', '.join(serials)} is as configured, with {width} x {height} at {fps} Hz"
            raise Fault(Cause.CAMERA_MISSING, wanted if serials else "no RealSense is plugged in")
        self._pipeline.start(config)
        for _ in range(_WARM_UP_FRAMES):
            self._next_frame()

    def probe(self) -> None:
        """One frame can still arrive from a camera that is unplugged."""
        self._next_frame()
        self._next_frame()

    def capture(self, settle_frames: int) -> dict[str, Any]:
        """A frame that was exposed wholly after this call began."""
        asked_ms, deadline = 1000 * time.time(), time.monotonic() + self._timeout
        frame = self._next_frame()  # the pipeline keeps one, of any age
        while settle_frames:
            frame = self._next_frame()
            by_our_clock = frame.frame_timestamp_domain != rs.timestamp_domain.hardware_clock
            if not by_our_clock or frame.timestamp > asked_ms:
                settle_frames -= 1
            elif time.monotonic() > deadline:
                raise Fault(Cause.CAMERA_FROZEN, "its frames are from before the arm stopped")
        lens = frame.profile.as_video_stream_profile().intrinsics
        return {
            "counts": bytes(frame.get_data()),
            "shape": (lens.height, lens.width),
            "metres_per_count": frame.get_units(),  # ten times smaller on a D405
            "intrinsics": {"fx": lens.fx, "fy": lens.fy, "cx": lens.ppx, "cy": lens.ppy},
        }

    def tick(self) -> None:
        """The pipeline needs no tending."""

    def close(self) -> None:
        """The camera is released when the process ends, whereas `stop` can hang."""

    def _next_frame(self) -> Any:
        arrived, frames = self._pipeline.try_wait_for_frames(round(1000 * self._timeout))
        if not arrived:
            raise Fault(Cause.CAMERA_FROZEN, f"no frame within {self._timeout:g} s")
        frame = frames.get_depth_frame()
        if frame.frame_number == self._last_number:
            raise Fault(Cause.CAMERA_FROZEN, "it repeats one frame")
        self._last_number = frame.frame_number
        return frame


if __name__ == "__main__":
    host(RealSenseDriver, Cause.CAMERA_FROZEN)
