from dataclasses import replace

import numpy as np
import pytest

from appliance.geometry import from_pose, rigid
from appliance.hand import ROBOTIQ_2F85 as HAND
from train_sim.attempt import attempt
from train_sim.physics import World
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import box, ring, stack
from train_sim.task_file import load_task


def down_at(x, y, z):
    return from_pose([x, y, z, np.pi, 0, 0])


@pytest.fixture
def blocks(rng):
    cube = weigh("block", box((0.04, 0.04, 0.04)), rng)
    return [Thing(cube, rigid(position=(0.4, 0, 0))), Thing(cube, rigid(position=(0.6, 0, 0)))]


def test_the_fingers_advance_as_the_hands_table_says():
    world = World([], HAND)
    world.put_hand(down_at(0.5, 0, 0.3), HAND.stroke)
    for opening in (0.06, 0.02):
        world.grip(opening)
        world.step(300)
        assert world.opening == pytest.approx(opening, abs=0.0005)
        assert world.data.joint("advance0").qpos[0] == pytest.approx(HAND.advance_at(opening), abs=0.0005)


@pytest.mark.parametrize(
    ("pick", "place", "outcome"),
    [
        ((0.4, 0, 0.04), (0.6, 0, 0.082), "success"),
        ((0.4, 0, 0.04), (0.5, 0, 0.042), "missed_support"),
        ((0.4, 0, 0.04), (0.63, 0, 0.082), "missed_support"),
        ((0.4, 0.1, 0.04), (0.6, 0, 0.082), "missed_grasp"),
        ((0.4, 0, 0.01), (0.6, 0, 0.082), "crash_at_pick"),
        ((0.4, 0, 0.04), (0.5, 0, 0.02), "crash_at_place"),
    ],
)
def test_stacking_is_judged_by_what_happens(blocks, rng, pick, place, outcome):
    result = attempt(load_task("blocks"), blocks, down_at(*pick), 0.07, down_at(*place), rng)
    assert result.outcome == outcome


def test_friction_alone_holds_so_a_heavy_block_stays_behind(blocks, rng):
    blocks[0] = Thing(replace(blocks[0].shape, mass=40.0), blocks[0].pose)
    result = attempt(load_task("blocks"), blocks, down_at(0.4, 0, 0.04), 0.07, down_at(0.6, 0, 0.082), rng)
    assert result.outcome == "missed_grasp"


@pytest.mark.parametrize(
    ("pose", "verdict"),
    [
        ([0.5, 0, 0.001, 0, 0, 0], "success"),
        ([0.5, 0, 0.046, np.pi / 2, 0, 0], "fell_over"),
        ([0.5, 0, 0.101, np.pi, 0, 0], "upside_down"),
    ],
)
def test_a_mug_must_stand(mug, pose, verdict):
    world = World([Thing(mug, from_pose(pose))])
    world.settle()
    assert load_task("mugs").judge(world, 0) == verdict


@pytest.mark.parametrize(("x", "verdict"), [(0.5, "success"), (0.6, "missed_support")])
def test_a_bottle_must_stand_on_a_coaster(rng, x, verdict):
    bottle = weigh("bottle", stack([ring(0.03, 0.0), ring(0.03, 0.1)]), rng)
    coaster = weigh("coaster", stack([ring(0.05, 0.0), ring(0.05, 0.005)]), rng)
    world = World([Thing(bottle, rigid(position=(x, 0, 0.007))), Thing(coaster, rigid(position=(0.5, 0, 0)))])
    world.settle()
    assert load_task("bottles").judge(world, 0) == verdict


@pytest.mark.parametrize(("share_of_limit", "least", "most"), [(0.25, 0, 4), (0.8, 0, 4), (1.3, 45, 90)])
def test_a_pinched_object_turns_only_beyond_the_friction_limit(share_of_limit, least, most, rng):
    knob, lever = (
        stack([ring(radius, z, sides=16) for radius, z in [(0.012, 0), (0.02, 0.01), (0.012, 0.02)]]),
        0.07,
    )
    limit = 2 * 0.002 * 0.7 * 60  # two pads, their patch, friction and force
    shape = replace(
        weigh("bottle", knob, rng),
        mass=share_of_limit * limit / (9.81 * lever),
        centre_of_mass=np.array([0, lever, 0.01]),
        vertices=knob.vertices * (1, 4, 1),  # for its inertia
    )
    world = World([Thing(shape, rigid(position=(0, 0, 0.5)))], HAND)
    world.put_hand(from_pose([0, 0, 0.52, np.pi, 0, 0]), 0.042)
    world.grip(0, 60)
    for gravity, steps in ((0.0, 150), (-9.81, 500)):
        world.model.opt.gravity[2] = gravity
        world.step(steps)
    assert least <= np.degrees(world.things[0].tilt) < most
