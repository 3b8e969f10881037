"""What the left imager sees: a grey table, a printed board on it, and the projector's dots over both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from appliance.geometry import Array, Transform, from_pose, invert, rigid, transform_points, turn_about_z
from train_sim.raster import rasterise
from train_sim.sensor import Sensor
from train_sim.shapes.shape import Thing

_TABLE, _THING, _INK, _PAPER = 110, 60, 35, 190  # greys
_NOISE, _BLUR = 3.0, 0.7  # in greys, and in pixels
_DOTS, _DOT = 0.02, 600  # the share of the pixels that has one, and its light before the blur
_FINER = 3  # samples to a pixel's side
_PIXELS_PER_CELL, _MARGIN = 16, 60


@dataclass(frozen=True)
class Print:
    """The calibration board, as it lies on the table."""

    middle: tuple[float, float] = (0.5, 0.0)
    heading: float = 0.0
    scale: tuple[float, float] = (1.0, 1.0)  # by the printer


def infrared_image(
    sensor: Sensor,
    printed: Print | None,
    things: Sequence[Thing],
    base_from_camera: Transform,
    projecting: bool,
    rng: Generator,
) -> Array:
    import cv2  # only a calibration pays for it

    camera_from_base, lens, (width, height) = invert(base_from_camera), sensor.intrinsics, sensor.size
    image = _board(sensor, printed, camera_from_base) if printed else np.full((height, width), _TABLE, "f")
    triangles = [
        transform_points(camera_from_base @ thing.pose, thing.shape.vertices)[thing.shape.faces]
        for thing in things
    ]
    image[rasterise(np.concatenate(triangles), lens.fx, lens.cx, lens.cy, width, height)[0] > 0] = _THING
    if projecting:
        image += _DOT * (rng.random(image.shape, np.float32) < _DOTS)
    image = cv2.GaussianBlur(image, (0, 0), _BLUR) + _NOISE * rng.standard_normal(image.shape, np.float32)
    return image.clip(0, 255).astype(np.uint8)


def _board(sensor: Sensor, printed: Print, camera_from_base: Transform) -> Array:
    import cv2

    from appliance.calibration import board

    pattern = board.pattern(_PIXELS_PER_CELL)
    page = np.where(np.pad(pattern, _MARGIN, constant_values=255), _PAPER, _INK).astype(np.uint8)
    pitch = board.SIZE * printed.scale / pattern.shape[::-1]
    face_up = from_pose((0, 0, 0, np.pi, 0, 0))
    base_from_board = rigid(position=(*printed.middle, 0)) @ turn_about_z(printed.heading) @ face_up
    left, top = -pitch * (np.array(page.shape[::-1]) - 1) / 2
    board_from_page = np.array([(pitch[0], 0, left), (0, pitch[1], top), (0, 0, 0), (0, 0, 1)])

    lens, (width, height) = sensor.intrinsics, sensor.size
    image_from_camera = np.array([(lens.fx, 0, lens.cx, 0), (0, lens.fy, lens.cy, 0), (0, 0, 1, 0)])
    fine_from_image = np.array([(_FINER, 0, (_FINER - 1) / 2), (0, _FINER, (_FINER - 1) / 2), (0, 0, 1)])
    fine_from_page = (
        fine_from_image @ image_from_camera @ camera_from_base @ base_from_board @ board_from_page
    )
    fine = cv2.warpPerspective(page, fine_from_page, (_FINER * width, _FINER * height), borderValue=(_TABLE,))
    return cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32)
