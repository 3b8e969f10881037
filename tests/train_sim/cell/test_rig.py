"""The emulated hardware by itself, with no sockets."""

import numpy as np
import pytest

from appliance.geometry import from_pose, rigid
from appliance.hand import ROBOTIQ_2F85
from appliance.hand import ROBOTIQ_2F85 as HAND
from appliance.motion.kinematics import DH, forward, inverse_near
from appliance.motion.settings import RobotSettings
from appliance.motion.views import view_joints, without_robot
from appliance.perception.depth import DepthImage, View
from appliance.perception.table import WORKSPACE
from appliance.settings import Box
from tests.cell_support import box
from train_sim.cell.airspace import Airspace
from train_sim.cell.controller import Command, Program, Safety
from train_sim.cell.rig import Rig
from train_sim.cell.soak import BIN, WALL
from train_sim.cell.trajectory import joint_move, straight_move
from train_sim.sensor import Sensor

HOME = np.array(RobotSettings().home)
DT = 0.002


def played(trajectory):
    path = []
    while not trajectory.ended:
        path.extend(trajectory.advance(DT, 1))
    return np.array(path)


def start(rig, command, target, speed=0.5):
    rig.controller.start_program()
    doubles = {f"input_double_register_{index}": value for index, value in enumerate([*target, speed, 2.0])}
    rig.controller.write_inputs({"input_int_register_0": command, "input_int_register_1": 1, **doubles})


def run_out(rig):
    while rig.busy:
        rig.tick()


def test_a_joint_move_takes_the_time_of_its_trapezoid():
    path = played(joint_move(np.zeros(6), np.array([2.0, -1, 0, 0, 0, 0]), speed=1.0, acceleration=2.0))
    assert len(path) * DT == pytest.approx(2.0 / 1.0 + 1.0 / 2.0, rel=0.02)
    assert np.diff(path[:, 0]).max() / DT == pytest.approx(1.0)
    assert path[-1] == pytest.approx([2, -1, 0, 0, 0, 0])


def test_a_straight_move_is_straight_or_refused():
    origin = forward(DH["ur5"], HOME)
    down, far = (rigid(position=(0, 0, z)) @ origin for z in (-0.2, 2.0))
    path = played(straight_move(DH["ur5"], np.eye(4), HOME, down, 0.3, 1.0))
    sideways = [forward(DH["ur5"], joints)[:2, 3] - origin[:2, 3] for joints in path]
    assert np.abs(sideways).max() < 1e-4
    assert straight_move(DH["ur5"], np.eye(4), HOME, far, 0.3, 1.0) is None


def test_a_safeguard_only_pauses_the_program_as_on_a_real_ur():
    rig = Rig(RobotSettings(), HAND, Sensor(), 0, lambda: None)
    start(rig, Command.MOVE_J, HOME + 0.1)
    rig.controller.set_safety(Safety.SAFEGUARD_STOP)
    assert (rig.controller.program, rig.controller.moving) == (Program.PAUSED, False)
    rig.controller.set_safety(Safety.NORMAL)
    run_out(rig)
    assert rig.controller.joints == pytest.approx(HOME + 0.1)


@pytest.mark.parametrize(("height", "safety"), [(0.19, Safety.NORMAL), (0.1, Safety.PROTECTIVE_STOP)])
def test_pushing_the_hand_into_the_table_is_a_protective_stop_from_which_it_can_only_back_away(
    height, safety
):
    rig = Rig(RobotSettings(), HAND, Sensor(), 0, lambda: None)
    rig.controller.joints = inverse_near(DH["ur5"], from_pose((0.5, 0, 0.2, np.pi, 0, 0)), HOME)
    rig.lay_out([])
    start(rig, Command.MOVE_L, (0.5, 0, 0.1, np.pi, 0, 0), speed=0.1)
    run_out(rig)
    assert (rig.controller.safety, rig.tally.contacts) == (Safety.PROTECTIVE_STOP, 0)
    assert rig.base_from_tcp[2, 3] > 0
    rig.controller.unlock()
    start(rig, Command.MOVE_L, (0.5, 0, height, np.pi, 0, 0), speed=0.02)
    run_out(rig)
    assert rig.controller.safety is safety


def test_the_arm_folding_into_itself_is_counted():
    rig = Rig(RobotSettings(), HAND, Sensor(), 0, lambda: None)
    rig.controller.joints = np.array([0, -0.2, -2.2, 0, 1.57, 0])  # above the table throughout
    rig.lay_out([])
    start(rig, Command.MOVE_J, (0, -0.2, -3.1, 0, 1.57, 0))
    run_out(rig)
    assert rig.tally.contacts > 0
    assert rig.controller.joints[2] < -2.3


def test_the_camera_sees_a_wall_a_bin_and_the_arms_own_base():
    robot = RobotSettings(obstacles=(WALL, *BIN))
    rig, clouds = Rig(robot, HAND, Sensor(scale=0.5), 0, lambda: None), []
    for joints in view_joints(robot, ROBOTIQ_2F85, WORKSPACE):
        rig.controller.joints = joints
        rig.lay_out([])
        camera = forward(rig.controller.dh, joints) @ robot.flange_from_camera
        seen = View(DepthImage(rig.depth(), rig.sensor.intrinsics), camera).points()
        clouds.append((seen, without_robot(seen, robot, ROBOTIQ_2F85, joints)))
    seen, kept = (cloud[cloud[:, 2] > 0.03] for cloud in map(np.concatenate, zip(*clouds, strict=True)))
    assert np.sum(kept[:, 0] > WALL.min[0] - 0.02) > 100
    assert np.sum((kept[:, 0] < 0.5) & (kept[:, 1] > 0.3)) > 100
    on_robot = [np.sum(np.hypot(cloud[:, 0], cloud[:, 1]) < 0.2) for cloud in (seen, kept)]
    assert on_robot[0] > 100 > 10 * on_robot[1]


def test_the_arm_striking_a_wall_is_counted():
    wall = Box(min=(-1.0, 0.25, 0.3), max=(1.0, 0.3, 1.5))
    rig = Rig(RobotSettings(obstacles=(wall,)), HAND, Sensor(), 0, lambda: None)
    start(rig, Command.MOVE_J, HOME + np.array([1.5, 0, 0, 0, 0, 0]))
    run_out(rig)
    assert rig.tally.contacts > 0
    assert rig.controller.safety is Safety.PROTECTIVE_STOP


def test_a_hand_that_comes_out_of_the_open_air_meets_things_as_if_the_physics_had_run_throughout(monkeypatch):
    def shoved():
        rig = Rig(RobotSettings(), HAND, Sensor(), 0, lambda: None)
        rig.controller.joints = inverse_near(DH["ur5"], from_pose((0.5, -0.4, 0.34, np.pi, 0, 0)), HOME)
        rig.lay_out([box((0.1, 0.1, 0.06), (0.5, 0.1, 0.0))])
        rig.world.step(200)
        began = rig.world.data.time
        start(rig, Command.MOVE_L, (0.5, 0.1, 0.18, np.pi, 0, 0), speed=0.3)
        run_out(rig)
        return rig.world.things[0].centre, rig.world.data.time - began

    position, simulated = shoved()
    monkeypatch.setattr(Airspace, "is_open_along", lambda *_: False)
    true_position, whole = shoved()
    assert true_position[1] > 0.11
    assert position == pytest.approx(true_position, abs=0.001)
    assert simulated < 0.7 * whole
