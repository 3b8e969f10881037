"""cell.toml: all that differs from one cell to the next. Read it with `read_cell`."""

from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import Field, HttpUrl, model_validator

from appliance.calibration.result import Calibration
from appliance.devices.settings import ArmSettings, CameraSettings, GripperSettings, PanelSettings, Speeds
from appliance.errors import InputError
from appliance.hand import ROBOTIQ_2F85, Hand
from appliance.hse3s import MOST_TRIALS, TRIALS
from appliance.hse3s.goal import Site
from appliance.inference.settings import InferenceSettings
from appliance.motion.settings import RobotSettings
from appliance.perception.table import WORKSPACE
from appliance.settings import Box, Pose, Probability, Settings, read_toml
from appliance.succession import Succession

Origin = Annotated[str, Field(pattern=r"^https?://[A-Za-z0-9.-]+(:[0-9]+)?$")]


class SearchSettings(Settings):
    trials: int = Field(default=TRIALS, ge=1, le=MOST_TRIALS)
    threshold: Probability | None = None  # in place of each bundle's own
    bundles: dict[str, Path] = Field(default_factory=dict)  # by task, in place of those that ship
    # The tasks whose objects, when they are upright, show a mouth, a neck above a body, or a level top.
    open_topped: tuple[str, ...] = ("mugs",)
    narrow_topped: tuple[str, ...] = ("bottles",)
    flat_topped: tuple[str, ...] = ("blocks",)


class ServiceSettings(Settings):
    host: str = "127.0.0.1"
    port: int = Field(default=8080, gt=0, lt=65536)
    state_directory: Path = Field(default_factory=lambda: platformdirs.user_state_path("gazepick"))
    quota_mb: float = Field(default=2000, ge=1)  # of the records: the oldest depth views give way
    webhook: HttpUrl | None = Field(default=None, repr=False)  # told of help requests
    embedded_by: tuple[Origin, ...] = ()  # the sites that may frame the page, such as the line's HMI


class CellConfig(Settings):
    """Positions are in the base frame."""

    version: Literal[1] = 1
    robot: RobotSettings = RobotSettings()
    hand: Hand = ROBOTIQ_2F85
    workspace: Box = WORKSPACE
    regions: dict[str, Box] = Field(default_factory=dict)  # for pick_region and place_region
    drop_pose: Pose | None = None  # of the TCP, where the task `grasp` lets go
    fixtures: dict[str, Site] = Field(default_factory=dict)  # by task, where its bundle says otherwise
    search: SearchSettings = SearchSettings()
    inference: InferenceSettings = Field(default_factory=InferenceSettings)
    arm: ArmSettings = ArmSettings()
    gripper: GripperSettings = GripperSettings()
    camera: CameraSettings = CameraSettings()
    panel: PanelSettings = PanelSettings()
    speeds: Speeds = Speeds()
    service: ServiceSettings = Field(default_factory=ServiceSettings)
    calibration: Calibration | None = None  # from a file of its own, and here so that records hold it

    def calibrated(self, calibration: Calibration | None) -> "CellConfig":
        """Its pose takes the place of robot.camera_pose."""
        if calibration is None:
            return self
        return self.with_camera_at(calibration.camera_pose).model_copy(update={"calibration": calibration})

    def with_camera_at(self, pose: Pose) -> "CellConfig":
        return self.model_copy(update={"robot": self.robot.model_copy(update={"camera_pose": pose})})

    def with_bundles(self, bundles: dict[str, Path]) -> "CellConfig":
        return self.model_copy(update={"search": self.search.model_copy(update={"bundles": bundles})})

    def with_bundle(self, task: str, folder: Path | None) -> "CellConfig":
        """None is the one that ships."""
        others = {name: path for name, path in self.search.bundles.items() if name != task}
        return self.with_bundles(others | ({task: folder} if folder else {}))

    def region(self, name: str | None) -> Box | None:
        if name is not None and name not in self.regions:
            raise InputError(
                f"unknown region {name!r}: this cell has {', '.join(sorted(self.regions)) or 'none'}"
            )
        return None if name is None else self.regions[name]

    @model_validator(mode="after")
    def _regions_can_be_seen(self) -> "CellConfig":
        for name, region in self.regions.items():
            if any(
                region.max[axis] <= self.workspace.min[axis] or region.min[axis] >= self.workspace.max[axis]
                for axis in range(3)
            ):
                raise ValueError(f"regions.{name} lies outside the workspace")
        return self


def read_settings(path: Path) -> CellConfig:
    """The file alone."""
    config = read_toml(path, CellConfig)
    if config.calibration:
        raise InputError(f"{path}: calibration is not a table of this file: gazepick calibrate stores it")
    return config


def read_cell(path: Path) -> CellConfig:
    """With what its state directory adds: the calibration, and the bundles that it has taken up."""
    config = read_settings(path)
    state = config.service.state_directory
    bundles = Succession.read(state).over(config.search.bundles, state)
    return config.with_bundles(bundles).calibrated(Calibration.read(state))
