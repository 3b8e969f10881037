"""A made-up cloud, for a first decision that nobody acts on."""

import numpy as np

from appliance.geometry import Points
from appliance.settings import Box


def rehearsal_cloud(workspace: Box, in_base: bool) -> Points:
    """A table with a beaker on it: in the base frame, or as a camera above it would have it."""
    x, y, z = np.random.default_rng(0).uniform(-0.5, 0.5, (3, 20_000))
    table = np.column_stack([x * workspace.size[0], y * workspace.size[1], 0 * z])
    beaker = np.column_stack([0.04 * np.cos(2 * np.pi * x), 0.04 * np.sin(2 * np.pi * x), 0.09 * (z + 0.5)])
    points = np.concatenate([table, beaker[:8000]])
    if in_base:
        return (points + np.array([*workspace.centre[:2], workspace.min[2]])).astype(np.float32)
    return (points * (1, -1, -1) + (0, 0, 0.6)).astype(np.float32)
