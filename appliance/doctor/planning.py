"""Checks of what plans are made from: the camera's mounting, the views, the bundles and their back end."""

from collections.abc import Iterator

from appliance.config import CellConfig
from appliance.doctor.finding import Finding, failed, ok, warning
from appliance.errors import InputError
from appliance.faults import Cause
from appliance.hand import ROBOTIQ_2F85
from appliance.inference.backend import BackendError
from appliance.inference.cuda import Gpu
from appliance.motion.views import view_joints
from appliance.service.serve import planners_of


def check_calibration(config: CellConfig) -> Finding:
    if not config.robot.is_calibrated:
        return failed("calibration", "robot.camera_pose is not set", Cause.NOT_CALIBRATED.remedy)
    return ok("calibration", "robot.camera_pose is set; its accuracy is not checked")


def check_views(config: CellConfig) -> Finding:
    try:
        views = view_joints(config.robot, ROBOTIQ_2F85, config.workspace)
    except InputError as error:
        remedy = "Check workspace, robot.home, robot.camera_pose, robot.view_distance and robot.obstacles."
        return failed("views", str(error), remedy)
    return ok("views", f"the arm can reach {len(views)} views of the workspace")


def check_networks(config: CellConfig) -> Iterator[Finding]:
    """As the service opens them: checksums first, and then the reference answers."""
    try:
        planners = planners_of(config)
    except InputError as error:
        yield failed("networks", str(error), "Check search.bundles and the [inference] table.")
        return
    for task, planner in planners.items():
        detail = f"{task} on {planner.backend}: {planner.backend_reason}"
        if planner.backend == "onnxruntime-cpu" and config.inference.backend == "auto" and _has_gpu():
            yield warning("networks", detail, "The GPU stands idle. Install TensorRT's Python module.")
        else:
            yield ok("networks", detail)


def _has_gpu() -> bool:
    try:
        Gpu()
    except BackendError:
        return False
    return True
