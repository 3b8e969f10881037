import numpy as np
import pytest

from appliance.geometry import angle_between, from_pose, rigid
from appliance.objects.fitting import fitted
from appliance.perception.scene import scene_in_base
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import ring, stack


@pytest.fixture(scope="module")
def fallen_flask():
    rings = [ring(0.045, z, 0.6, 3.0) for z in (0.0, 0.13)] + [ring(0.014, z) for z in (0.16, 0.19)]
    shape = weigh("bottle", stack(rings), np.random.default_rng(0))
    return Thing(shape, from_pose((0.45, 0, 0.027, 0, 0, 1.0)) @ from_pose((0, 0, 0, np.pi / 2, 0, 0)))


@pytest.mark.parametrize("name", ["fallen_mug", "fallen_flask"])
def test_a_rough_pose_is_made_exact(name, request, see, rng):
    thing = request.getfixturevalue(name)
    size, points = np.ptp(thing.shape.vertices, axis=0), scene_in_base(see(thing)).fine.points
    true = thing.pose @ rigid(position=(0, 0, size[2] / 2))
    for signs in rng.choice([-1, 1], (4, 6)):
        rough = true @ from_pose(signs * np.repeat([0.004, np.radians(5)], 3))
        frame, new_size = fitted(thing.shape.kind, rough, size + 0.004, points)
        assert np.linalg.norm(frame[:3, 3] - true[:3, 3]) < 0.003
        assert np.degrees(angle_between(frame, true)) < 4
        assert new_size[2] == pytest.approx(size[2], abs=0.004)


def test_too_few_points_leave_the_pose_alone(fallen_mug):
    frame, size = fitted("mug", fallen_mug.pose, np.full(3, 0.1), np.zeros((5, 3), np.float32))
    assert (frame.tolist(), size.tolist()) == (fallen_mug.pose.tolist(), [0.1] * 3)
