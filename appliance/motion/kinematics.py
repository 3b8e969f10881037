"""Where a UR's links are at given joints, and the eight sets of joints that reach a pose.

A DH table has a row a joint: theta's offset, d, a, alpha. Link 0 is the base and link 6 the flange.
"""

from math import acos, atan2, cos, hypot, nan, pi, sin, tau
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from appliance.geometry import Array, Transform
from appliance.kernels import kernel

Joints: TypeAlias = NDArray[np.float64]  # (..., 6), from the base to wrist 3

BRANCHES = 8  # one bit each for the side of the shoulder, the wrist and the elbow
_SHOULDER, _WRIST, _ELBOW = 4, 2, 1


def _table(d1: float, a2: float, a3: float, d4: float, d5: float, d6: float) -> Array:
    d, a, alpha = (d1, 0, 0, d4, d5, d6), (0, a2, a3, 0, 0, 0), (pi / 2, 0, 0, pi / 2, -pi / 2, 0)
    return np.column_stack([np.zeros(6), d, a, alpha])


DH = {
    "ur5": _table(0.089159, -0.425, -0.39225, 0.10915, 0.09465, 0.0823),
    "ur5e": _table(0.1625, -0.425, -0.3922, 0.1333, 0.0997, 0.0996),
}


def link_frames(dh: Array, joints: ArrayLike) -> Transform:
    """base_from_link, (7, 4, 4). Any DH table will do, a calibrated one too."""
    frames = np.empty((7, 4, 4))
    fill_link_frames(dh, np.array(joints, dtype=float).reshape(6), frames)
    return frames


def forward(dh: Array, joints: ArrayLike) -> Transform:
    """base_from_flange."""
    return link_frames(dh, joints)[6]


def inverse(dh: Array, base_from_flange: Transform) -> Joints:
    """(8, 6) within half a turn of zero, and NaN where a branch falls short. For a nominal table only."""
    base_from_flange = np.ascontiguousarray(base_from_flange, dtype=float)
    joints = np.empty((BRANCHES, 6))
    for branch in range(BRANCHES):
        solve_branch(dh, base_from_flange, branch, joints[branch])
    return joints


def inverse_near(dh: Array, base_from_flange: Transform, near: ArrayLike) -> Joints | None:
    """The solution that is the least travel from `near`, with no regard for limits."""
    near = np.asarray(near, dtype=float)
    travel = (inverse(dh, base_from_flange) - near + pi) % tau - pi
    if np.isnan(travel).all():
        return None
    return near + travel[np.nanargmin(np.linalg.norm(travel, axis=1))]


def jacobian(dh: Array, joints: ArrayLike) -> Array:
    """(6, 6): from joint speeds to the flange's linear and angular velocity, in the base frame."""
    frames = link_frames(dh, joints)
    axes, origins = frames[:6, :3, 2], frames[:6, :3, 3]
    return np.hstack([np.cross(axes, frames[6, :3, 3] - origins), axes]).T


def refine(dh: Array, base_from_flange: Transform, guess: ArrayLike) -> Joints | None:
    """Newton's method from nearby joints, for a table with errors. None if it does not converge."""
    joints = np.array(guess, dtype=float)
    for _ in range(20):
        reached = forward(dh, joints)
        if np.abs(base_from_flange - reached).max() < 1e-8:
            return joints
        turn = base_from_flange[:3, :3] @ reached[:3, :3].T
        skew = (turn - turn.T) / 2  # of a small turn, that is its rotation vector
        error = *(base_from_flange - reached)[:3, 3], skew[2, 1], skew[0, 2], skew[1, 0]
        step = np.linalg.lstsq(jacobian(dh, joints), error, rcond=1e-6)[0]
        joints += step * min(1.0, 0.3 / (np.abs(step).max() + 1e-12))  # never leap to another branch
    return None


def perturbed(dh: Array, rng: np.random.Generator, error: float = 0.003) -> Array:
    """The table of an arm as built, whose flange is up to about `error` from where `dh` puts it."""
    change = rng.normal(0.0, (1e-3, 5e-4, 5e-4, 1e-3), dh.shape)
    worst = max(
        np.linalg.norm((forward(dh + change, joints) - forward(dh, joints))[:3, 3])
        for joints in rng.uniform(-pi, pi, (200, 6))
    )
    return dh + change * error / worst


@kernel
def fill_link_frames(dh: Array, joints: Joints, frames: Transform) -> None:
    for row in range(4):
        for column in range(4):
            frames[0, row, column] = row == column
    for joint in range(6):
        theta, d, a, alpha = joints[joint] + dh[joint, 0], dh[joint, 1], dh[joint, 2], dh[joint, 3]
        cos_theta, sin_theta, cos_alpha, sin_alpha = cos(theta), sin(theta), cos(alpha), sin(alpha)
        for row in range(4):
            x = cos_theta * frames[joint, row, 0] + sin_theta * frames[joint, row, 1]
            y = cos_theta * frames[joint, row, 1] - sin_theta * frames[joint, row, 0]
            z = frames[joint, row, 2]
            frames[joint + 1, row, 0] = x
            frames[joint + 1, row, 1] = cos_alpha * y + sin_alpha * z
            frames[joint + 1, row, 2] = cos_alpha * z - sin_alpha * y
            frames[joint + 1, row, 3] = frames[joint, row, 3] + a * x + d * z


@kernel
def solve_branch(dh: Array, base_from_flange: Transform, branch: int, joints: Joints) -> bool:
    """Fills `joints`, with NaN if the pose is out of this branch's reach."""
    d1, a2, a3, d4, d5, d6 = dh[0, 1], dh[1, 2], dh[2, 2], dh[3, 1], dh[4, 1], dh[5, 1]
    pose = base_from_flange
    for joint in range(6):
        joints[joint] = nan

    # The last two axes cross at the wrist, which stays d4 to one side of the plane that the arm bends in.
    x, y, z = pose[0, 3] - d6 * pose[0, 2], pose[1, 3] - d6 * pose[1, 2], pose[2, 3] - d6 * pose[2, 2]
    if not hypot(x, y) >= d4:
        return False
    base = atan2(y, x) + pi / 2 + _side(branch, _SHOULDER) * acos(d4 / hypot(x, y))
    cos_base, sin_base = cos(base), sin(base)

    # That plane's normal, seen from the flange, gives the last two joints.
    normal_x = sin_base * pose[0, 0] - cos_base * pose[1, 0]
    normal_y = sin_base * pose[0, 1] - cos_base * pose[1, 1]
    normal_z = sin_base * pose[0, 2] - cos_base * pose[1, 2]
    side = _side(branch, _WRIST)
    wrist_2 = side * atan2(hypot(normal_x, normal_y), normal_z)
    wrist_3 = atan2(-side * normal_y, side * normal_x)

    # Wrist 2's axis lies in the plane. Stepping back along it leaves a triangle of two links.
    along_x, along_y = -sin(wrist_3), -cos(wrist_3)
    axis_out = along_x * (cos_base * pose[0, 0] + sin_base * pose[1, 0])
    axis_out += along_y * (cos_base * pose[0, 1] + sin_base * pose[1, 1])
    axis_up = along_x * pose[2, 0] + along_y * pose[2, 1]
    out, up = cos_base * x + sin_base * y - d5 * axis_out, z - d1 - d5 * axis_up
    cos_elbow = (out * out + up * up - a2 * a2 - a3 * a3) / (2 * a2 * a3)
    if not abs(cos_elbow) <= 1:
        return False
    elbow = _side(branch, _ELBOW) * acos(cos_elbow)
    shoulder = atan2(up, out) - atan2(a3 * sin(elbow), a2 + a3 * cos_elbow)
    wrist_1 = atan2(axis_out, -axis_up) - shoulder - elbow

    for joint, angle in enumerate((base, shoulder, elbow, wrist_1, wrist_2, wrist_3)):
        joints[joint] = unwound(angle, 0.0)
    return True


@kernel
def branch_of(joints: Joints, frames: Transform) -> int:
    """The branch that `joints` are on, given their link frames."""
    wrist_out = cos(joints[0]) * frames[5, 0, 3] + sin(joints[0]) * frames[5, 1, 3]
    return _SHOULDER * (wrist_out > 0) + _WRIST * (sin(joints[4]) < 0) + _ELBOW * (sin(joints[2]) < 0)


@kernel
def unwound(angle: float, near: float) -> float:
    """The same angle, give or take whole turns, within half a turn of `near`."""
    return angle - tau * np.rint((angle - near) / tau)


@kernel
def _side(branch: int, bit: int) -> float:
    return -1.0 if branch & bit else 1.0
