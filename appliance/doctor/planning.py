"""Checks of what plans are made from: the camera's mounting, the views, the bundles and their back end."""

from collections.abc import Iterator

from appliance.calibration.verdict import Refused, judge_floor
from appliance.config import CellConfig
from appliance.doctor.finding import Finding, failed, ok, warning
from appliance.errors import InputError
from appliance.faults import Cause
from appliance.geometry import from_pose
from appliance.inference.backend import BackendError
from appliance.inference.cuda import Gpu
from appliance.motion.views import view_joints
from appliance.service.serve import planners_of


def check_calibration(config: CellConfig) -> Finding:
    remedy = Cause.NOT_CALIBRATED.remedy
    if not config.robot.is_calibrated:
        return failed("calibration", "the camera's pose has not been measured", remedy)
    if (calibration := config.calibration) is None:
        return warning("calibration", "robot.camera_pose is set by hand, so a bump goes unnoticed", remedy)
    try:
        judge_floor(from_pose(calibration.tables[0].table), config.workspace)
    except Refused:
        return failed(
            "calibration", "its table is not the workspace's floor", f"Check workspace.min. {remedy}"
        )
    detail = f"of {calibration.made:%Y-%m-%d}, for the camera {calibration.camera_serial}"
    if quality := calibration.quality:
        detail += f": {1000 * quality.sideways_error:.2f} mm on views left out of the fit"
    return ok("calibration", detail)


def check_views(config: CellConfig) -> Finding:
    try:
        views = view_joints(config.robot, config.hand, config.workspace)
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
