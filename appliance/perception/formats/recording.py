"""One depth frame of a RealSense recording. The SDK reads it in a child, where it may hang or crash."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from appliance.devices.child import Child
from appliance.faults import Cause, Fault
from appliance.geometry import Array
from appliance.perception.depth import DepthImage, Intrinsics, View
from appliance.perception.formats.limits import UnusableError, check_points

_PATIENCE_S = 10.0


def read_recording(path: Path) -> Array:
    with TemporaryDirectory() as folder:
        # The SDK goes by the suffix, and knows it only in lower case.
        link = Path(folder, f"recording{path.suffix.lower()}")
        link.symlink_to(path.resolve())
        player = Child("appliance.perception.formats.player", Cause.CAMERA_FROZEN)
        try:
            player.call("open", str(link), timeout=_PATIENCE_S)
            shape = player.call("depth_shape", timeout=_PATIENCE_S)
            if shape is None:
                raise UnusableError("the recording has no depth stream: record with the stereo module on")
            check_points(shape[0] * shape[1])
            frame = player.call("settled_frame", timeout=_PATIENCE_S)
        except Fault as fault:
            raise ValueError(fault.detail.replace(str(link), path.name)) from fault
        finally:
            player.kill()
    if frame is None:
        raise UnusableError("the recording ends before its first depth frame")
    depth = np.frombuffer(frame["counts"], np.uint16).reshape(shape) * np.float32(frame["metres_per_count"])
    return View(DepthImage(depth, Intrinsics(**frame["intrinsics"])), np.eye(4)).points()
