import pytest

from appliance.errand import Errand
from appliance.geometry import rigid
from appliance.hse3s.goal import Goal
from appliance.perception.scene import scene_in_base
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import ring, stack


@pytest.mark.parametrize(("aside", "is_done"), [(0.0, True), (0.15, False)])
def test_only_a_bottle_on_a_coaster_is_done(see, rng, aside, is_done):
    coaster = Thing(
        weigh("coaster", stack([ring(0.055, 0.0), ring(0.055, 0.008)]), rng), rigid(position=(0.5, 0, 0))
    )
    bottle = weigh("bottle", stack([ring(0.025, 0.0), ring(0.025, 0.15)]), rng)
    scene = scene_in_base(see(coaster, Thing(bottle, rigid(position=(0.5 + aside, 0, 0.008 * is_done)))))
    errand = Errand(scene, Goal(support="object", support_height=(0.0045, 0.02)), None, None)
    assert errand.all_on_flat_supports() == is_done
