"""Whether a calibration is good enough to pick by. A refusal names the figure and the remedy."""

from collections.abc import Sequence
from math import degrees, radians

import numpy as np

from appliance.calibration.drift import height_of, table_gap
from appliance.calibration.result import Quality
from appliance.errors import InputError
from appliance.geometry import Transform
from appliance.settings import Box

_MOST_SIDEWAYS, _MOST_IN_DEPTH = 0.0015, 0.003
_MOST_POSITION_SPREAD, _MOST_ANGLE_SPREAD = 0.001, radians(0.2)
_MOST_PRINT_ERROR = 0.15
_MOST_BIAS = 0.1  # 1/m: 5% at half a metre, where the cameras are specified to 2%
_MOST_TABLE_GAP, _MOST_TABLE_ANGLE = 0.004, radians(1)
_MOST_FLOOR_ERROR = 0.01


class Refused(InputError):
    def __init__(self, why: str) -> None:
        super().__init__(f"the calibration is refused, and nothing was changed: {why}")


def judge_fit(quality: Quality, inverse_depth_bias: float) -> None:
    if quality.sideways_error > _MOST_SIDEWAYS:
        raise Refused(
            f"views left out of the fit miss by {_mm(quality.sideways_error, _MOST_SIDEWAYS)}. "
            "Tape the board flat, and tighten the camera and its bracket"
        )
    if quality.depth_error > _MOST_IN_DEPTH:
        raise Refused(
            f"the depth misses the board by {_mm(quality.depth_error, _MOST_IN_DEPTH)}. "
            "Use matt paper, and run the on-chip calibration of the RealSense Viewer"
        )
    if abs(inverse_depth_bias) > _MOST_BIAS:
        raise Refused("the depth is over 5% off. Run the tare calibration of the RealSense Viewer")
    if quality.position_spread > _MOST_POSITION_SPREAD or quality.angle_spread > _MOST_ANGLE_SPREAD:
        raise Refused(
            f"the views leave the camera's pose uncertain by {1000 * quality.position_spread:.1f} mm and "
            f"{degrees(quality.angle_spread):.2f} degrees. Light the board, and give the arm more room"
        )
    if np.abs(np.subtract(quality.print_scale, 1)).max() > _MOST_PRINT_ERROR:
        raise Refused(
            f"the board measures {min(quality.print_scale):.0%} of its size. Print it at actual size"
        )


def judge_tables(base_from_tables: Sequence[Transform], workspace: Box) -> None:
    """As each of the cycle's two views sees it."""
    if len(base_from_tables) < 2:
        raise Refused("something beside the workspace keeps the arm from its second view: take it away")
    first, second = base_from_tables
    height, angle = table_gap(first, second, workspace)
    if height > _MOST_TABLE_GAP or angle > _MOST_TABLE_ANGLE:
        raise Refused(
            f"the views disagree on the table by {1000 * height:.1f} mm and {degrees(angle):.2f} degrees. "
            "Clear the table, and run the on-chip calibration of the RealSense Viewer"
        )


def judge_floor(base_from_surface: Transform, workspace: Box) -> None:
    """Without a cloud, it is the workspace's floor that the arm keeps clear of."""
    if abs((height := height_of(base_from_surface, workspace)) - workspace.min[2]) > _MOST_FLOOR_ERROR:
        raise Refused(f"the table is at z = {height:.3f}. Set the last number of workspace.min to that")


def _mm(error: float, limit: float) -> str:
    return f"{1000 * error:.1f} mm, of {1000 * limit:g} allowed"
