import numpy as np
import pytest
from hypothesis import settings

from appliance.geometry import from_pose
from train_sim.sensor import Sensor, cameras_around
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import tube, vessel

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def mug():
    """An ordinary one: 9 cm across and 10 cm tall."""
    sweep = np.linspace(0, np.pi, 11)
    path = np.column_stack([0.043 + 0.03 * np.sin(sweep), 0 * sweep, 0.055 - 0.03 * np.cos(sweep)])
    body = vessel(np.array([(0.043, 0.0), (0.045, 0.1)]), wall=0.005, floor=0.008, recess=0.002)
    return weigh("mug", body + tube(path, 0.014, 0.008, 3.0), np.random.default_rng(0))


@pytest.fixture(scope="session")
def fallen_mug(mug):
    """On its side, with its mouth towards +y and its handle up."""
    on_its_side = from_pose([0.5, -0.15, 0.045, -np.pi / 2, 0, 0]) @ from_pose([0, 0, 0, 0, 0, -np.pi / 2])
    return Thing(mug, on_its_side)


@pytest.fixture(scope="session")
def see():
    """Two opposite views of some things, fused in the base frame."""

    def see(*things):
        return Sensor(scale=0.5).observe(
            things, cameras_around([np.pi / 2, -np.pi / 2]), np.random.default_rng(0)
        )

    return see
