"""Whether a UR can point its hand a given way at all. It needs no roll of the hand, and no scene."""

from math import sqrt

import numpy as np

from appliance.geometry import Array
from appliance.hand import APPROACH, Hand
from appliance.kernels import kernel
from appliance.motion.settings import RobotSettings

# A little looser than the router, because the search goes on to refine each pose.
_LEAST_SINE = 0.06
_LOWEST_JOINT = 0.035


def can_point(robot: RobotSettings, hand: Hand, table: float, positions: Array, approaches: Array) -> Array:
    """[position, approach]: with the TCP there, and at the start of its approach. In the base frame."""
    tool = robot.flange_from_tcp(hand)[2, 3] + robot.dh[5, 1]
    return _can_point(robot.dh, tool, table + _LOWEST_JOINT, positions, approaches)


@kernel
def _can_point(dh: Array, tool: float, lowest: float, positions: Array, approaches: Array) -> Array:
    can = np.zeros(approaches.shape[:2], np.bool_)
    for row in range(len(positions)):
        px, py, pz = positions[row]
        for column in range(approaches.shape[1]):
            ax, ay, az = approaches[row, column]
            for branch in range(4):
                shoulder, wrist, spans = 1.0 - (branch & 2), 1.0 - 2 * (branch & 1), True
                for back in (tool, tool + APPROACH):
                    centre = px - back * ax, py - back * ay, pz - back * az
                    spans = spans and _spans(dh, centre, (ax, ay, az), shoulder, wrist, lowest)
                if spans:
                    can[row, column] = True
                    break
    return can


@kernel
def _spans(
    dh: Array,
    centre: tuple[float, ...],
    approach: tuple[float, ...],
    shoulder: float,
    wrist: float,
    lowest: float,
) -> bool:
    """The triangle of `kinematics.solve_branch`, without its angles. The last two axes cross at `centre`."""
    d1, a2, a3, d4, d5 = dh[0, 1], dh[1, 2], dh[2, 2], dh[3, 1], dh[4, 1]
    (x, y, z), (ax, ay, az) = centre, approach
    squared = x * x + y * y
    if squared <= d4 * d4 or z < lowest:
        return False
    out = sqrt(squared - d4 * d4)
    # The approach's part that lies in the arm's plane. Wrist 2's axis is square to it.
    along = (ax * (out * x + shoulder * d4 * y) + ay * (out * y - shoulder * d4 * x)) / squared
    sine = sqrt(along * along + az * az)
    out, up = out - wrist * d5 * az / sine, z + wrist * d5 * along / sine
    cos_elbow = (out * out + (up - d1) ** 2 - a2 * a2 - a3 * a3) / (2 * a2 * a3)
    return sine > _LEAST_SINE and up > lowest and cos_elbow**2 < 1 - _LEAST_SINE**2
