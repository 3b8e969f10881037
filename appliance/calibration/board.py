"""The ChArUco board, and finding it in an image. Its x is right on the print, and y down."""

from dataclasses import dataclass

import cv2
import numpy as np

from appliance.geometry import Array, Transform, from_pose
from appliance.perception.depth import DepthImage

SQUARES = (7, 5)
SQUARE = 0.035  # which leaves a margin on both A4 and Letter
SIZE = SQUARE * np.array(SQUARES)

_BOARD = cv2.aruco.CharucoBoard(
    SQUARES, SQUARE, 0.75 * SQUARE, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
)
_CELLS = 8  # to a square's side: a marker's six, and one of white on each side
_LEAST_CORNERS = 12  # half of them, and more than lie on two lines of the short side
_LEAST_DEPTH = 0.3  # of the pixels between the corners


@dataclass(frozen=True, eq=False)
class Sighting:
    """The board's corners, from one pose of the arm."""

    base_from_flange: Transform
    corners: Array  # (n, 3), on the board as it was drawn
    rays: Array  # (n, 2): x/z and y/z of each in the camera's frame
    depths: Array  # (n,), by the stereo matcher

    def camera_from_board(self) -> Transform:
        """From this image alone."""
        _, turn, position = cv2.solvePnP(self.corners, self.rays, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
        return from_pose(np.append(position, turn))


def pattern(pixels_per_cell: int) -> Array:
    """0 for black and 255 for white, with no margin."""
    return _BOARD.generateImage([_CELLS * pixels_per_cell * count for count in SQUARES])


def sight(infrared: Array, image: DepthImage, base_from_flange: Transform) -> Sighting | None:
    """The two images share their lens, pixel for pixel. None unless both show enough of the board."""
    pixels, ids, _, _ = cv2.aruco.CharucoDetector(_BOARD).detectBoard(infrared)
    if ids is None or len(ids) < _LEAST_CORNERS:
        return None
    pixels, lens = pixels.reshape(-1, 2), image.intrinsics
    if (depths := _depths_on_plane(image.depth, pixels)) is None:
        return None
    corners = np.array(_BOARD.getChessboardCorners(), float).reshape(-1, 3)[ids.ravel().astype(int)]
    return Sighting(base_from_flange, corners, (pixels - (lens.cx, lens.cy)) / (lens.fx, lens.fy), depths)


def _depths_on_plane(depth: Array, pixels: Array) -> Array | None:
    """From all the pixels between those: over a plane, 1/depth is linear in row and column."""
    between = np.zeros(depth.shape, np.uint8)
    cv2.fillConvexPoly(between, cv2.convexHull(np.rint(pixels).astype(np.int32)), (1,))
    rows, columns = np.nonzero(between & (depth > 0))
    if len(rows) < _LEAST_DEPTH * between.sum():
        return None
    design, inverse = np.column_stack([columns, rows, np.ones(len(rows))]), 1 / depth[rows, columns]
    kept = np.ones(len(rows), bool)
    for _ in range(3):
        plane = np.linalg.lstsq(design[kept], inverse[kept], rcond=None)[0]
        misfits = np.abs(design @ plane - inverse)
        kept = misfits <= 4.5 * np.median(misfits)  # three standard deviations
    return 1 / (pixels @ plane[:2] + plane[2])
