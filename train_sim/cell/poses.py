"""Transforms as MuJoCo and the UR want them. SciPy's checks of each would cost as much as the physics."""

import mujoco
import numpy as np

from appliance.geometry import Array, Transform
from appliance.kernels import kernel
from appliance.motion.kinematics import Joints, fill_link_frames


def put(transform: Transform, position: Array, quaternion: Array) -> None:
    """Into those two of MuJoCo's arrays."""
    position[:] = transform[:3, 3]
    mujoco.mju_mat2Quat(quaternion, transform[:3, :3].ravel())


def ur_pose(transform: Transform) -> Array:
    pose, quaternion = np.empty(6), np.empty(4)
    put(transform, pose[:3], quaternion)
    mujoco.mju_quat2Vel(pose[3:], quaternion, 1.0)
    return pose


@kernel
def flanges_along(dh: Array, path: Joints) -> Transform:
    frames = np.empty((len(path), 7, 4, 4))
    for step in range(len(path)):
        fill_link_frames(dh, path[step], frames[step])
    return frames[:, 6]
