"""Gazes: the points in a box, as three height maps.

Each map is drawn from both sides, so a gaze has six channels: along z, y and x, first the surface
furthest towards minus, then the one furthest towards plus. A pixel is 0 where it is empty,
and otherwise 1 to 255, rising towards the side that it is seen from.
"""

import numpy as np

from appliance.geometry import Array, Points, Transform, invert
from appliance.hse3s.schedule import Gaze
from appliance.kernels import in_parallel, kernel, transformed
from appliance.perception.scene import COARSE_VOXEL, Scene
from appliance.perception.voxels import TILE_RADIUS

CHANNELS = 6
_OUTSIDE = 1 << 24


def draw(scene: Scene, gaze: Gaze, table_from_gaze: Transform) -> Array:
    """(trials, CHANNELS, pixels, pixels) of uint8."""
    sides = np.array(gaze.sides)
    cloud = scene.coarse if sides.min() / gaze.pixels > 1.1 * COARSE_VOXEL else scene.fine
    if gaze.relief:
        cloud = scene.with_relief
    # The box becomes the unit cube.
    cube_from_table = invert(table_from_gaze)
    cube_from_table[:, :3, 3] += sides / 2 - gaze.centre
    cube_from_table[:, :3] /= sides[:, None]
    cube_from_table = cube_from_table.astype(np.float32)
    maps = np.zeros((len(table_from_gaze), CHANNELS, gaze.pixels, gaze.pixels), np.uint8)
    reach = 0.5 + TILE_RADIUS / sides
    in_parallel(lambda share: _draw(*cloud, cube_from_table[share], reach, maps[share]), len(maps), 12)
    if gaze.style == "paper":
        maps[:, 1::2] = 0
        _dilate(maps[:, ::2])
    return maps


def _dilate(maps: Array) -> None:
    """Each pixel becomes the greatest of its 3 x 3. SciPy's filter would take longer than the network."""
    for lines in (np.moveaxis(maps, 2, 0), np.moveaxis(maps, 3, 0)):
        lines[1:] = np.maximum(lines[1:], lines[:-1])
        lines[:-1] = np.maximum(lines[:-1], lines[1:])


# In three loops, so that the arithmetic in the middle is free of branches and runs in SIMD.
# Indices are unsigned, which spares numba its check for negative ones.


@kernel
def _draw(
    points: Points, centres: Points, starts: Array, cube_from_table: Array, reach: Array, maps: Array
) -> None:
    near, found = np.empty(points.size, np.float32), np.empty((4, len(points)), np.uint32)
    for trial in range(len(maps)):
        count = _gather(points.ravel(), centres, starts, cube_from_table[trial], reach, near)
        _project(
            near[: 3 * count], cube_from_table[trial], maps.shape[-1], found[0], found[1], found[2], found[3]
        )
        _keep_extremes(found[0], found[1], found[2], found[3, :count], maps[trial].ravel())


@kernel
def _gather(
    coordinates: Array, centres: Points, starts: Array, into_cube: Array, reach: Array, near: Array
) -> int:
    """Copies the points of the tiles that the box may touch."""
    filled = np.uint64(0)
    for tile in range(len(centres)):
        x, y, z = transformed(into_cube, centres, tile)
        if abs(x - 0.5) < reach[0] and abs(y - 0.5) < reach[1] and abs(z - 0.5) < reach[2]:
            first, length = np.uint64(3 * starts[tile]), np.uint64(3 * (starts[tile + 1] - starts[tile]))
            for offset in range(length):
                near[filled + offset] = coordinates[first + offset]
            filled += length
    return int(filled) // 3


@kernel
def _project(
    near: Array, into_cube: Array, pixels: int, on_z: Array, on_y: Array, on_x: Array, depths: Array
) -> None:
    """Each point's pixel on each map, and its three depths as the bytes of one number."""
    (xx, xy, xz, x0), (yx, yy, yz, y0), (zx, zy, zz, z0) = into_cube[0], into_cube[1], into_cube[2]
    side, shades, edge = np.float32(pixels), np.float32(255), np.float32(0.9999)
    for index in range(len(near) // 3):
        a, b, c = near[3 * index], near[3 * index + 1], near[3 * index + 2]
        x, y, z = xx * a + xy * b + xz * c + x0, yx * a + yy * b + yz * c + y0, zx * a + zy * b + zz * c + z0
        u, v, w = np.int32(x * side), np.int32(y * side), np.int32(z * side)
        on_z[index], on_y[index], on_x[index] = v * pixels + u, w * pixels + u, w * pixels + v
        inside = (x >= 0) & (y >= 0) & (z >= 0) & (x < edge) & (y < edge) & (z < edge)
        packed = np.int32(z * shades) | np.int32(y * shades) << 8 | np.int32(x * shades) << 16
        depths[index] = packed if inside else _OUTSIDE


@kernel
def _keep_extremes(on_z: Array, on_y: Array, on_x: Array, depths: Array, image: Array) -> None:
    area = np.uint64(len(image) // CHANNELS)
    for index in range(len(depths)):
        if depths[index] != _OUTSIDE:
            for axis, pixel in enumerate((on_z[index], on_y[index], on_x[index])):
                at, depth = np.uint64(2 * axis) * area + pixel, np.uint8(depths[index] >> 8 * axis)
                image[at] = max(image[at], np.uint8(255 - depth))
                image[at + area] = max(image[at + area], np.uint8(1 + depth))
