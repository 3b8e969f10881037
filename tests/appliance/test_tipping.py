"""A heavy flask that is too wide for the hand, held by its neck."""

from dataclasses import replace

import numpy as np
import pytest

from appliance.config import CellConfig
from appliance.geometry import from_pose, rigid
from appliance.hse3s.trials import Stage, Trials
from appliance.motion.kinematics import forward
from appliance.motion.retreats import Retreats
from appliance.planner import planner_for
from appliance.tipping import tipped_load
from tests.appliance.motion.referee import Referee, replay
from tests.cell_support import box
from train_sim.physics import World
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import ring, stack
from train_sim.tasks import TILT_TOLERANCE

CONFIG = CellConfig()
ROBOT, HAND = CONFIG.robot, CONFIG.hand
PICK = from_pose((0.55, 0.085, 0.04, np.pi, 0, 0))


@pytest.fixture(scope="module")
def flask():
    body = [ring(0.052, height, 0.58, 3.0) for height in (0.0, 0.15)]
    shape = weigh(
        "bottle", stack(body + [ring(0.016, height) for height in (0.18, 0.22)]), np.random.default_rng(0)
    )
    return Thing(replace(shape, mass=1.0), from_pose((0.55, -0.115, 0.0302, -np.pi / 2, 0, 0)))


@pytest.fixture(scope="module")
def planner():
    return planner_for("bottles", CONFIG)


def by_neck(flask, scene):
    table_from_base = np.linalg.inv(scene.world_from_table)
    trial = Trials.starting_at(table_from_base @ PICK[None]).concluding(Stage.GRASP)
    trial = trial.looking_at(table_from_base @ flask.pose[None]).concluding(Stage.HELD)
    trial = trial.looking_at(rigid(position=[(0.42, 0.12, 0)])).concluding(Stage.SPOT)
    return replace(trial, sizes=np.array([(0.032, 0.055, 0.22)]))


@pytest.fixture
def tipping(flask, planner, see):
    checks = planner.checks(planner.scene_of(see(flask)))
    return checks.arm.router, replace(checks, must_tip=True).first(by_neck(flask, checks.scene), np.ones(1))


def droop(flask, hands):
    """In degrees, once the hand has been through those poses."""
    world = World([flask], HAND)
    world.put_hand(PICK, 0.06)
    world.grip(0.0, 235.0)  # as a cycle holds a neck
    world.step(200)
    world.follow(np.repeat(hands, 8, axis=0))
    world.step(200)
    return np.degrees(
        np.arccos(world.things[0].up @ (hands[-1] @ np.linalg.inv(hands[0]) @ flask.pose)[:3, 2])
    )


def test_it_keeps_its_place_in_the_hand_if_tipped_and_droops_if_lifted_as_it_lies(flask, tipping):
    route = tipping[1].route
    way = replay(ROBOT, route.approach[-1].joints, route.lift)
    hands = np.array([forward(ROBOT.dh, joints) for joints in way]) @ ROBOT.flange_from_tcp(HAND)
    straight_up = rigid(position=np.outer(np.linspace(0, 0.3, 50), (0, 0, 1))) @ PICK
    tipped, lifted = droop(flask, hands), droop(flask, straight_up)
    assert lifted > np.degrees(TILT_TOLERANCE) and tipped < lifted / 2.5  # MuJoCo 3's pads slip more than 4's


def test_the_arm_is_clear_all_through_the_tipping_and_has_a_way_out_of_it(tipping):
    router, plan = tipping
    way = replay(ROBOT, plan.route.approach[-1].joints, plan.route.lift[:-1])
    assert Referee(ROBOT, plan.opening, load=plan.load).nearest(way, at_work=True)[0] > 0.002
    retreats = Retreats.of(router, plan.route, plan.opening)
    for joints in way[::3]:
        onwards = retreats.onwards(router, joints, router.move(False, joints).base_from_tcp, holding=True)
        assert np.allclose(onwards[-1].joints, ROBOT.home)


def test_it_is_not_tipped_towards_something_tall(flask, planner, see):
    scene = planner.scene_of(see(flask, box((0.05, 0.05, 0.24), (0.55, -0.2, 0))))
    assert tipped_load(HAND, scene, by_neck(flask, scene)) is None
