"""A RealSense on the wrist, which gives only images that are newer than the question."""

import numpy as np

from appliance.devices.child import Child
from appliance.devices.device import Device
from appliance.devices.settings import CameraSettings
from appliance.faults import Cause
from appliance.perception.depth import DepthImage, Intrinsics

_STARTING_S = 20.0


class Camera(Device[Child]):
    def __init__(self, settings: CameraSettings) -> None:
        super().__init__()
        self._settings = settings
        # Longer than the driver's own timeouts, which say more.
        self._patience = 2 * settings.timeout_s + (settings.settle_frames + 2) / settings.fps

    def capture(self) -> DepthImage:
        with self._using() as child:
            frame = child.call("capture", self._settings.settle_frames, timeout=self._patience)
        counts = np.frombuffer(frame["counts"], np.uint16).reshape(frame["shape"])
        return DepthImage(counts * np.float32(frame["metres_per_count"]), Intrinsics(**frame["intrinsics"]))

    def _connect(self) -> Child:
        return Child("appliance.devices.realsense", Cause.CAMERA_FROZEN)

    def _open(self, link: Child) -> None:
        camera = self._settings
        link.call(
            "open",
            camera.serial,
            camera.width,
            camera.height,
            camera.fps,
            camera.timeout_s,
            timeout=_STARTING_S,
        )

    def _probe(self, link: Child) -> None:
        link.call("probe", timeout=self._patience)

    def _disconnect(self, link: Child) -> None:
        link.kill()
