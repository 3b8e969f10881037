"""What `gazepick calibrate` found. This is a stored format: add fields with defaults, and change none."""

import json
from datetime import datetime
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from appliance.durable import write_durably
from appliance.errors import InputError, describe
from appliance.geometry import Array, Transform, from_pose
from appliance.perception.depth import DepthImage
from appliance.settings import Pose, Position, Settings

FILE = "calibration.json"
FORMAT = 1


class TableSeen(Settings):
    """Each view keeps its own, so that what is left of the camera's distortion is not taken for a bump."""

    camera: Position
    table: Pose  # base_from_table


class Quality(Settings):
    """The errors are root mean squares at the board, of each view against a fit that left it out."""

    views: int
    sideways_error: float
    depth_error: float
    position_spread: float  # the standard errors of the camera's pose, by the jackknife
    angle_spread: float
    print_scale: tuple[float, float]  # along the board's two sides


class Calibration(Settings):
    format: Literal[1] = 1
    made: datetime
    camera_serial: str
    camera_pose: Pose  # flange_from_camera
    inverse_depth_bias: float = Field(ge=-0.5, le=0.5)  # 1/m: see `unbiased`
    tables: tuple[TableSeen, ...] = Field(min_length=1)
    quality: Quality | None = None

    def corrected(self, image: DepthImage) -> DepthImage:
        return DepthImage(unbiased(image.depth, self.inverse_depth_bias), image.intrinsics)

    def table_from(self, base_from_camera: Transform) -> Transform:
        """base_from_table, as it was seen from nearest there."""
        nearest = min(self.tables, key=lambda seen: np.linalg.norm(seen.camera - base_from_camera[:3, 3]))
        return from_pose(nearest.table)

    def write(self, state_directory: Path) -> Path:
        """After a loss of power the file is the old one or the new one, whole."""
        path = state_directory / FILE
        try:
            write_durably(path, self.model_dump_json(indent=2).encode())
        except OSError as error:
            raise InputError(f"{path}: {describe(error)}") from error
        return path

    @classmethod
    def read(cls, state_directory: Path) -> "Calibration | None":
        path = state_directory / FILE
        try:
            fields = json.loads(path.read_bytes())
            if isinstance(fields, dict) and isinstance(found := fields.get("format"), int) and found > FORMAT:
                raise NewerFormat(path, found, FORMAT)
            return cls.model_validate(fields)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise InputError(f"{path}: {describe(error)}") from error
        except ValueError as error:
            raise DamagedCalibration(f"{path} is damaged ({describe(error)}): calibrate again") from error


class DamagedCalibration(InputError):
    """Unlike a newer format, it may be replaced."""


class NewerFormat(InputError):
    def __init__(self, path: Path, found: object, known: int) -> None:
        super().__init__(
            f"{path}: it has format {found}, and this release reads up to {known}: upgrade gazepick"
        )


def unbiased(depth: Array, inverse_depth_bias: float) -> Array:
    """Imagers that toe in or out add a constant to the disparity, and so to 1/depth. A hole stays 0."""
    return depth / (1 - inverse_depth_bias * depth)
