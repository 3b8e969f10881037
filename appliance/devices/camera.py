"""A RealSense on the wrist, which gives only images that are newer than the question."""

from dataclasses import dataclass

import numpy as np

from appliance.devices.child import Child
from appliance.devices.device import Device
from appliance.devices.settings import CameraSettings
from appliance.faults import Cause, Fault
from appliance.geometry import Array
from appliance.perception.depth import DepthImage, Intrinsics

_STARTING_S = 20.0


@dataclass(frozen=True)
class Identity:
    name: str
    serial: str
    minimum_range: float  # at the configured resolution


class Camera(Device[Child]):
    def __init__(self, settings: CameraSettings, nearest: float, with_infrared: bool = False) -> None:
        """It must have depth from `nearest` onwards."""
        super().__init__()
        self._settings, self._nearest, self._with_infrared = settings, nearest, with_infrared
        # Longer than the driver's own timeouts, which say more.
        self._patience = 2 * settings.timeout_s + (settings.settle_frames + 2) / settings.fps

    def capture(self) -> DepthImage:
        with self._using() as child:
            frame = child.call("capture", self._settings.settle_frames, timeout=self._patience)
        counts = np.frombuffer(frame["counts"], np.uint16).reshape(frame["shape"])
        return DepthImage(counts * np.float32(frame["metres_per_count"]), Intrinsics(**frame["intrinsics"]))

    def photograph(self) -> Array:
        """The infrared image, in bytes, pixel for pixel with the depth."""
        with self._using() as child:
            frame = child.call("photograph", timeout=2 * self._patience)
        return np.frombuffer(frame["pixels"], np.uint8).reshape(frame["shape"])

    def identity(self) -> Identity:
        with self._using():
            return self._identity

    def _connect(self) -> Child:
        return Child("appliance.devices.realsense", Cause.CAMERA_FROZEN)

    def _open(self, link: Child) -> None:
        camera = self._settings
        link.call(
            "open",
            camera.serial,
            (camera.width, camera.height, camera.fps),
            camera.preset,
            self._with_infrared,
            camera.timeout_s,
            timeout=_STARTING_S,
        )
        self._identity = found = Identity(**link.call("identity", timeout=self._patience))
        if found.minimum_range > self._nearest:
            raise Fault(
                Cause.VIEWS_TOO_NEAR,
                f"at {camera.width} x {camera.height} the {found.name} has no depth within "
                f"{found.minimum_range:.2f} m, and the views need it from {self._nearest:.2f} m",
            )

    def _probe(self, link: Child) -> None:
        link.call("probe", timeout=self._patience)

    def _disconnect(self, link: Child) -> None:
        link.kill()
