"""From sightings of the board to the camera's pose on the flange, and how far to trust it.

OpenCV's closed form gives a start. Least squares then fits every corner's ray and depth at once. The arm's
own motion is the only rule, so the print's scale and the depth's bias are found rather than believed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from scipy import sparse
from scipy.optimize import least_squares

from appliance.calibration.board import Sighting
from appliance.calibration.result import Quality, unbiased
from appliance.errors import InputError
from appliance.geometry import Array, Transform, from_pose, invert, rigid, to_pose

# Standard deviations, of which only the ratios matter.
_CORNER = (0.0001, 0.0001, 0.001)  # across the image, down it, and in depth
_ARM = (0.0002,) * 3 + (0.0004,) * 3  # of the pose that the controller reports, in metres and radians
_OUTLYING = 3  # of them: a larger misfit counts only by its size, not by its square


@dataclass(frozen=True)
class Fit:
    flange_from_camera: Transform
    base_from_board: Transform
    print_scale: Array
    inverse_depth_bias: float

    def stepped(self, step: Array) -> "Fit":
        return Fit(
            self.flange_from_camera @ from_pose(step[:6]),
            self.base_from_board @ from_pose(step[6:12]),
            self.print_scale + step[12:14],
            self.inverse_depth_bias + float(step[14]),
        )


class _Corners:
    """Those of many sightings, a row each."""

    def __init__(self, sightings: Sequence[Sighting]) -> None:
        flanges = invert(np.array([each.base_from_flange for each in sightings]))
        self._flange_from_base = flanges.repeat([len(each.corners) for each in sightings], axis=0)
        self._on_board = np.concatenate([each.corners[:, :2] for each in sightings])
        self._rays = np.concatenate([each.rays for each in sightings])
        self._depths = np.concatenate([each.depths for each in sightings])
        self._whitening = sparse.block_diag(
            [sparse.coo_array(_whitening(each)) for each in sightings], format="csr"
        )

    def misfits(self, fit: Fit) -> Array:
        """(n, 3), in metres at the board: across the image, down it, and in depth."""
        in_base = (self._on_board * fit.print_scale) @ fit.base_from_board.T[:2] + fit.base_from_board[:, 3]
        in_flange = np.einsum("nij,nj->ni", self._flange_from_base, in_base)
        expected = in_flange @ invert(fit.flange_from_camera)[:3].T
        seen = np.column_stack([self._rays * expected[:, 2:], unbiased(self._depths, fit.inverse_depth_bias)])
        return seen - expected

    def refine(self, start: Fit) -> Fit:
        def weighted(step: Array) -> Array:
            return self._whitening @ self.misfits(start.stepped(step)).ravel() / _OUTLYING

        return start.stepped(least_squares(weighted, np.zeros(15), loss="soft_l1", ftol=1e-6, max_nfev=30).x)


def solve(sightings: Sequence[Sighting]) -> tuple[Fit, Quality]:
    """The fit is to all of them. Its quality comes from leaving each out in turn."""
    fit, count = _Corners(sightings).refine(_closed_form(sightings)), len(sightings)
    without = [_Corners([*sightings[:out], *sightings[out + 1 :]]).refine(fit) for out in range(count)]
    misfits = np.concatenate([_Corners([out]).misfits(f) for out, f in zip(sightings, without, strict=True)])
    poses = to_pose(invert(fit.flange_from_camera) @ np.array([each.flange_from_camera for each in without]))
    variances = (count - 1) * poses.var(axis=0)
    return fit, Quality(
        views=count,
        sideways_error=np.sqrt(np.mean(misfits[:, :2] ** 2, axis=0).sum()),
        depth_error=np.sqrt(np.mean(misfits[:, 2] ** 2)),
        position_spread=np.sqrt(variances[:3].sum()),
        angle_spread=np.sqrt(variances[3:].sum()),
        print_scale=tuple(fit.print_scale),
    )


@lru_cache(maxsize=64)
def _whitening(sighting: Sighting) -> Array:
    """Makes its misfits independent. An error of the arm moves all corners together, and so counts once."""
    rays = np.column_stack([sighting.rays, np.ones(len(sighting.rays))])
    turns = np.cross(np.eye(3), (rays * sighting.depths[:, None])[:, None]).swapaxes(1, 2)
    motions = np.concatenate([np.broadcast_to(np.eye(3), turns.shape), turns], axis=2) * _ARM
    motions[:, :2] -= sighting.rays[..., None] * motions[:, 2:]  # along its own ray, a corner stays put
    shared = motions.reshape(-1, 6)
    covariance = shared @ shared.T + np.diag(np.tile(_CORNER, len(rays)) ** 2)
    variances, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(variances) @ axes.T


def _closed_form(sightings: Sequence[Sighting]) -> Fit:
    flanges = np.array([each.base_from_flange for each in sightings])
    boards = np.array([each.camera_from_board() for each in sightings])
    rotation, position = cv2.calibrateHandEye(
        list(flanges[:, :3, :3]),
        list(flanges[:, :3, 3:]),
        list(boards[:, :3, :3]),
        list(boards[:, :3, 3:]),
        method=cv2.CALIB_HAND_EYE_PARK,
    )
    flange_from_camera = rigid(rotation, position.ravel())
    if not (np.isfinite(flange_from_camera).all() and np.linalg.det(rotation) > 0):
        raise InputError("the views of the board fit no camera on the flange: fix the board and the camera")
    return Fit(flange_from_camera, flanges[0] @ flange_from_camera @ boards[0], np.ones(2), 0.0)
