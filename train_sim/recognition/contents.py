"""A mug that is full, or has a lid, still stands the right way up. This fills one in a cloud."""

import numpy as np
from numpy.random import Generator

from appliance.geometry import Array, Points, invert, transform_points
from appliance.perception.scene import COARSE_VOXEL
from train_sim.recognition.truth import Truth

_TAPERED = 0.87  # its foot over its rim. Without a taper, one that is brim-full looks upside down.
_GRID = np.stack(np.meshgrid(*[np.arange(-0.08, 0.08, 0.9 * COARSE_VOXEL)] * 2, [0.0]), -1).reshape(-1, 3)


def contents(mug: Truth, points: Points, rng: Generator) -> tuple[Array, Points]:
    """Which of an upright mug's points its contents hide, and the points of their surface."""
    local, (_, width, height) = transform_points(invert(mug.twins[0]), points), mug.sizes[0]
    radii = np.hypot(local[:, 0], local[:, 1])
    wall = (radii > 0.25 * width) & (radii < 0.53 * width)
    foot, rim = wall & (local[:, 2] < -0.3 * height), wall & (local[:, 2] > 0.35 * height)
    if min(foot.sum(), rim.sum()) < 8:
        return np.zeros(len(points), bool), points[:0]
    is_tapered = np.median(radii[foot]) < _TAPERED * np.median(radii[rim])
    level = height / 2 - (rng.uniform(0, 0.012) if is_tapered else rng.uniform(0.014, 0.03))
    # If the foot shows from one side only, there was one camera, and the far wall was seen from within.
    towards = local[foot, :2].mean(axis=0)
    is_far = (local[:, :2] @ towards < 0) & (np.linalg.norm(towards) > 0.15 * width)
    hidden = (local[:, 2] < level) & ((radii <= 0.25 * width) | (wall & is_far))
    disc = _GRID[np.hypot(_GRID[:, 0], _GRID[:, 1]) < np.median(radii[rim]) - 0.002] + (0, 0, level)
    return hidden, transform_points(mug.twins[0], rng.normal(disc, rng.uniform(0.0005, 0.002))).astype(
        np.float32
    )
