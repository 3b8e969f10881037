import numpy as np
import pytest
import torch

from appliance.geometry import from_pose, invert, rigid
from appliance.hse3s.foresight import Foreseen, stance
from appliance.perception.scene import scene_in_base
from train_sim.adaptation.model import fitted
from train_sim.adaptation.twins import Twin
from train_sim.learning.replay import Batch
from train_sim.shapes.bottles import bottle
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing


@pytest.mark.parametrize("seed", range(3))
def test_a_twin_has_the_size_of_what_was_seen_from_above(see, seed):
    rng = np.random.default_rng(seed)
    jar = weigh("bottle", bottle(rng, "jar"), rng)
    size = np.ptp(jar.vertices, axis=0)
    lying = Thing(jar, from_pose((0.5, 0, size[0] / 2, 0, np.pi / 2, 0)))
    scene = scene_in_base(see(lying))
    twin, _ = Twin.of(scene.starts, invert(scene.world_from_table) @ lying.pose, size[2])
    assert np.ptp(twin.shape("mug", rng, varied=False).vertices, axis=0) == pytest.approx(size, abs=0.005)
    assert twin.resembles(jar) and not twin.resembles(weigh("bottle", bottle(rng, "flask"), rng))


def test_the_model_is_told_the_same_however_the_object_is_turned_about_its_axis(rng):
    held, pick = from_pose(rng.uniform(-1, 1, (2, 20, 6)))
    turned = held @ from_pose((0, 0, 0, 0, 0, 1.3))
    assert stance(turned, pick) == pytest.approx(stance(held, pick), abs=1e-9)
    assert stance(held, pick @ rigid(np.diag([-1.0, -1, 1]))) == pytest.approx(stance(held, pick), abs=1e-9)


def test_a_few_of_the_cells_attempts_weigh_as_much_as_many_of_the_experts(rng):
    def attempts(count, placed):
        states = np.column_stack([rng.choice([-1, 1], count), np.full(count, 3)]).astype(np.float32)
        labels = np.full((count, len(Foreseen)), np.nan, np.float32)
        labels[:, Foreseen.PLACED] = placed(states[:, 0])
        return Batch(np.zeros((count, 6, 8, 8), np.uint8), states, labels)

    model = fitted([attempts(600, lambda side: True), attempts(60, lambda side: side > 0)], seed=0)
    answers = model(torch.zeros(2, 6, 8, 8), torch.tensor([[-1.0, 3], [1, 3]]))
    disputed, agreed = answers[:, Foreseen.PLACED].sigmoid().tolist()
    assert disputed == pytest.approx(0.5, abs=0.1) and agreed > 0.95
