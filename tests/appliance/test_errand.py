import pytest

from appliance.errand import Errand
from appliance.geometry import rigid
from appliance.hse3s.goal import Goal
from appliance.hse3s.trials import Stage, Trials
from appliance.perception.scene import scene_in_base
from tests.cell_support import box
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import ring, stack

ON_COASTER = Goal(support="object", support_height=(0.0045, 0.02))


@pytest.mark.parametrize(("aside", "is_done"), [(0.0, True), (0.15, False)])
def test_only_a_bottle_on_a_coaster_is_done(see, rng, aside, is_done):
    coaster = Thing(
        weigh("coaster", stack([ring(0.055, 0.0), ring(0.055, 0.008)]), rng), rigid(position=(0.5, 0, 0))
    )
    bottle = weigh("bottle", stack([ring(0.025, 0.0), ring(0.025, 0.15)]), rng)
    scene = scene_in_base(see(coaster, Thing(bottle, rigid(position=(0.5 + aside, 0, 0.008 * is_done)))))
    errand = Errand(scene, ON_COASTER, None, None)
    assert errand.all_on_flat_supports() == is_done


def test_a_bottle_that_lies_against_a_finished_one_is_not_done(see):
    coaster, tall = box((0.11, 0.11, 0.008), (0.5, 0, 0)), box((0.06, 0.06, 0.26), (0.5, 0, 0.008))
    scene = scene_in_base(see(coaster, tall, box((0.14, 0.04, 0.04), (0.602, 0, 0.008))))
    assert not Errand(scene, ON_COASTER, None, None).all_on_flat_supports()


@pytest.mark.parametrize(("aside", "is_done"), [(0.0, True), (0.065, False)])
def test_a_coaster_that_hardly_shows_still_counts_but_not_one_beside_the_bottle(see, aside, is_done):
    flask = box((0.045, 0.085, 0.15), (0.5 + aside, 0, 0.008 * is_done))
    scene = scene_in_base(see(box((0.075, 0.075, 0.008), (0.5, 0, 0)), flask))
    trial = Trials.starting_at(rigid(position=[(0.5 + aside, 0, 0)])).concluding(Stage.HELD)
    assert Errand(scene, ON_COASTER, None, None).already_placed(trial).tolist() == [is_done]
