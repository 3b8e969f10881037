"""Draws the true depth of triangles."""

import numpy as np

from appliance.geometry import Array
from appliance.kernels import kernel

_NEAR = 0.02


@kernel
def rasterise(
    triangles: Array, focal: float, cx: float, cy: float, width: int, height: int
) -> tuple[Array, Array]:
    """From triangles in the camera's frame: depth (0 for none), and each ray's cosine to the surface."""
    depth = np.zeros((height, width), np.float32)
    facing = np.zeros((height, width), np.float32)
    for index in range(len(triangles)):
        (ax, ay, az), (bx, by, bz), (qx, qy, qz) = (
            triangles[index, 0],
            triangles[index, 1],
            triangles[index, 2],
        )
        if min(az, bz, qz) < _NEAR:
            continue
        au, bu, qu = focal * ax / az + cx, focal * bx / bz + cx, focal * qx / qz + cx
        av, bv, qv = focal * ay / az + cy, focal * by / bz + cy, focal * qy / qz + cy
        area = (bu - au) * (qv - av) - (bv - av) * (qu - au)
        if area == 0:
            continue
        nx = (by - ay) * (qz - az) - (bz - az) * (qy - ay)
        ny = (bz - az) * (qx - ax) - (bx - ax) * (qz - az)
        nz = (bx - ax) * (qy - ay) - (by - ay) * (qx - ax)
        cosine = abs(nx * ax + ny * ay + nz * az) / np.sqrt((nx**2 + ny**2 + nz**2) * (ax**2 + ay**2 + az**2))
        for row in range(max(0, int(np.ceil(min(av, bv, qv)))), min(height, int(max(av, bv, qv)) + 1)):
            for column in range(max(0, int(np.ceil(min(au, bu, qu)))), min(width, int(max(au, bu, qu)) + 1)):
                a = ((bu - column) * (qv - row) - (bv - row) * (qu - column)) / area
                b = ((qu - column) * (av - row) - (qv - row) * (au - column)) / area
                if a < 0 or b < 0 or a + b > 1:
                    continue
                z = 1 / (a / az + b / bz + (1 - a - b) / qz)
                if depth[row, column] == 0 or z < depth[row, column]:
                    depth[row, column], facing[row, column] = z, cosine
    return depth, facing
