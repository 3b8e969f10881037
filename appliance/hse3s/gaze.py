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


def draw(scene: Scene, gaze: Gaze, table_from_gaze: Transform) -> Array:
    """(trials, CHANNELS, pixels, pixels) of uint8."""
    sides = np.array(gaze.sides)
    cloud = scene.coarse if sides.min() / gaze.pixels > 1.1 * COARSE_VOXEL else scene.fine
    # The box becomes the unit cube.
    cube_from_table = invert(table_from_gaze)
    cube_from_table[:, :3, 3] += sides / 2 - gaze.centre
    cube_from_table[:, :3] /= sides[:, None]
    cube_from_table = cube_from_table.astype(np.float32)
    maps = np.zeros((len(table_from_gaze), CHANNELS, gaze.pixels, gaze.pixels), np.uint8)
    reach = 0.5 + TILE_RADIUS / sides
    in_parallel(lambda share: _draw(*cloud, cube_from_table[share], reach, maps[share]), len(maps), 12)
    return maps


@kernel
def _draw(
    points: Points, centres: Points, starts: Array, cube_from_table: Array, reach: Array, maps: Array
) -> None:
    pixels, shades = np.float32(maps.shape[-1]), np.float32(255)
    for trial in range(len(maps)):
        into_cube, image = cube_from_table[trial], maps[trial]
        for tile in range(len(centres)):
            x, y, z = transformed(into_cube, centres, tile)
            if abs(x - 0.5) > reach[0] or abs(y - 0.5) > reach[1] or abs(z - 0.5) > reach[2]:
                continue
            for index in range(np.uint32(starts[tile]), np.uint32(starts[tile + 1])):
                x, y, z = transformed(into_cube, points, index)
                if (min(x, y, z) >= 0) & (max(x, y, z) < 0.9999):
                    u, v, w = np.uint32(x * pixels), np.uint32(y * pixels), np.uint32(z * pixels)
                    _mark(image, 0, v, u, np.uint8(z * shades))
                    _mark(image, 2, w, u, np.uint8(y * shades))
                    _mark(image, 4, w, v, np.uint8(x * shades))


@kernel
def _mark(image: Array, channel: int, row: np.uint32, column: np.uint32, depth: np.uint8) -> None:
    image[channel, row, column] = max(image[channel, row, column], np.uint8(255 - depth))
    image[channel + 1, row, column] = max(image[channel + 1, row, column], np.uint8(1 + depth))
