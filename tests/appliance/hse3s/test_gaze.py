import numpy as np
import pytest

from appliance.geometry import from_pose, invert, transform_points
from appliance.hse3s.gaze import draw
from appliance.hse3s.schedule import Gaze
from appliance.perception.scene import scene_in_base

GAZE = Gaze(sides=(0.12, 0.16, 0.2), centre=(0.01, 0.0, 0.03))


def plainly_drawn(points, pose):
    cube = (transform_points(invert(pose), points.astype(float)) - GAZE.centre) / GAZE.sides + 0.5
    cube = cube[np.all((cube >= 0) & (cube < 1), axis=1)]
    pixel, depth = (cube * GAZE.pixels).astype(int).T, (cube * 255).astype(int).T
    maps = np.zeros((6, GAZE.pixels, GAZE.pixels), int)
    for channel, (along, down, across) in enumerate([(2, 1, 0), (1, 2, 0), (0, 2, 1)]):
        np.maximum.at(maps[2 * channel], (pixel[down], pixel[across]), 255 - depth[along])
        np.maximum.at(maps[2 * channel + 1], (pixel[down], pixel[across]), 1 + depth[along])
    return maps


@pytest.fixture(scope="module")
def scene(see, fallen_mug):
    return scene_in_base(see(fallen_mug))


def test_the_kernel_agrees_with_numpy_on_every_thread(scene, rng):
    poses = from_pose(np.hstack([rng.choice(scene.starts, 50), rng.normal(size=(50, 3))]))
    expected = np.array([plainly_drawn(scene.fine.points, pose) for pose in poses])
    assert np.mean(expected > 0) > 0.15
    assert np.mean(draw(scene, GAZE, poses) != expected) < 2e-4  # rounding, at the edges of pixels


def test_a_gaze_at_bare_table_is_blank(scene):
    assert not draw(scene, GAZE, from_pose([[0.5, 0.15, 0.1, 0, 0, 0]]))[0, :, 8:24, 8:24].any()
