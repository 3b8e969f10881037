"""The camera's driver: all that calls pyrealsense2. It runs in a child process."""

import time
from typing import Any

import pyrealsense2 as rs

from appliance.devices.child import host
from appliance.devices.stereo import MOST_DISPARITY
from appliance.faults import Cause, Fault

_WARM_UP_FRAMES = 30  # for the auto-exposure
_DIMMING_FRAMES = 15  # and for it to follow the projector going out
_LEFT = 1  # the imager that depth is measured from. Its Y8 stream is rectified as the depth is.


class RealSenseDriver:
    def __init__(
        self,
        serial: str | None,
        mode: tuple[int, int, int],
        preset: str | None,
        with_infrared: bool,
        timeout: float,
    ) -> None:
        width, height, fps = mode
        self._timeout = timeout
        self._last_number = -1
        context, config = rs.context(), rs.config()
        self._pipeline = rs.pipeline(context)
        config.enable_stream(rs.stream.depth, width, height, rs.format.z16, fps)
        if with_infrared:
            config.enable_stream(rs.stream.infrared, _LEFT, width, height, rs.format.y8, fps)
        if serial:
            config.enable_device(serial)
        # Without a camera, `start` would hang for 15 s.
        if not config.can_resolve(rs.pipeline_wrapper(self._pipeline)):
            serials = [device.get_info(rs.camera_info.serial_number) for device in context.query_devices()]
            wanted = f"none of {', '.join(serials)} is as configured, with {width} x {height} at {fps} Hz"
            raise Fault(Cause.CAMERA_MISSING, wanted if serials else "no RealSense is plugged in")
        self._profile = self._pipeline.start(config)
        self._sensor = next(
            sensor for sensor in self._profile.get_device().sensors if sensor.supports(rs.option.depth_units)
        )
        if preset:
            self._sensor.set_option(rs.option.visual_preset, int(getattr(rs.rs400_visual_preset, preset)))
        self._project(True)  # a calibration that was cut short may have left it off
        for _ in range(_WARM_UP_FRAMES):
            self._next_frames()

    def identity(self) -> dict[str, Any]:
        device = self._profile.get_device()
        lens = self._profile.get_stream(rs.stream.depth).as_video_stream_profile().intrinsics
        baseline = abs(self._sensor.get_option(rs.option.stereo_baseline)) / 1000
        return {
            "name": device.get_info(rs.camera_info.name),
            "serial": device.get_info(rs.camera_info.serial_number),
            "minimum_range": lens.fx * baseline / MOST_DISPARITY,
        }

    def probe(self) -> None:
        """One frame can still arrive from a camera that is unplugged."""
        self._next_frames()
        self._next_frames()

    def capture(self, settle_frames: int) -> dict[str, Any]:
        frame = self._fresh_frames(settle_frames).get_depth_frame()
        lens = frame.profile.as_video_stream_profile().intrinsics
        return {
            "counts": bytes(frame.get_data()),
            "shape": (lens.height, lens.width),
            "metres_per_count": frame.get_units(),  # ten times smaller on a D405
            "intrinsics": {"fx": lens.fx, "fy": lens.fy, "cx": lens.ppx, "cy": lens.ppy},
        }

    def photograph(self) -> dict[str, Any]:
        """Without the projector, whose dots would cover a print."""
        self._project(False)
        try:
            frame = self._fresh_frames(_DIMMING_FRAMES).get_infrared_frame(_LEFT)
            return {"pixels": bytes(frame.get_data()), "shape": (frame.height, frame.width)}
        finally:
            self._project(True)

    def tick(self) -> None:
        """The pipeline needs no tending."""

    def close(self) -> None:
        """The camera is released when the process ends, whereas `stop` can hang."""

    def _project(self, on: bool) -> None:
        if self._sensor.supports(rs.option.emitter_enabled):  # a D405 has no projector
            self._sensor.set_option(rs.option.emitter_enabled, on)

    def _fresh_frames(self, count: int) -> Any:
        """The last of so many that were exposed wholly after this call began."""
        asked_ms, deadline = 1000 * time.time(), time.monotonic() + self._timeout
        frames = self._next_frames()  # the pipeline keeps one, of any age
        while count:
            frames = self._next_frames()
            frame = frames.get_depth_frame()
            by_our_clock = frame.frame_timestamp_domain != rs.timestamp_domain.hardware_clock
            if not by_our_clock or frame.timestamp > asked_ms:
                count -= 1
            elif time.monotonic() > deadline:
                raise Fault(Cause.CAMERA_FROZEN, "its frames are from before the arm stopped")
        return frames

    def _next_frames(self) -> Any:
        arrived, frames = self._pipeline.try_wait_for_frames(round(1000 * self._timeout))
        if not arrived:
            raise Fault(Cause.CAMERA_FROZEN, f"no frame within {self._timeout:g} s")
        frame = frames.get_depth_frame()
        if frame.frame_number == self._last_number:
            raise Fault(Cause.CAMERA_FROZEN, "it repeats one frame")
        self._last_number = frame.frame_number
        return frames


if __name__ == "__main__":
    host(RealSenseDriver, Cause.CAMERA_FROZEN)
