from contextlib import closing

import numpy as np
import pytest

from appliance.cycle.mover import Mover
from appliance.devices.robot import Robot
from appliance.devices.settings import Speeds
from appliance.geometry import from_pose, rigid
from appliance.hand import ROBOTIQ_2F85
from appliance.motion.kinematics import inverse_near
from appliance.motion.route import Move
from appliance.motion.settings import RobotSettings
from appliance.motion.views import view_joints
from appliance.perception.table import WORKSPACE
from tests.cell_support import box, plugged_in
from train_sim.cell.virtual_cell import VirtualCell


def test_a_straight_move_slows_down_where_a_joint_would_be_too_fast():
    """Past the base, a metre a second would take over 4 rad/s of it."""
    speeds = Speeds(joint=2.0, straight=1.0, straight_acceleration=5.0)
    with VirtualCell() as cell:
        config, turning = cell.config().model_copy(update={"speeds": speeds}), []
        start = inverse_near(config.robot.dh, from_pose((0.24, -0.15, 0.55, np.pi, 0, 0)), config.robot.home)
        cell.call(lambda rig: setattr(rig.controller, "joints", start))
        cell.when(lambda rig: turning.append(np.abs(rig.controller.speeds).max()), print)
        robot = Robot.of(config)
        with closing(robot.arm):
            robot.arm.check()
            mover = Mover(config, robot, None)
            mover.engage()
            goal = rigid(position=(0, 0.3, 0)) @ robot.arm.state().base_from_tcp
            mover.follow([Move(True, start, goal)], lambda: None)
    assert 0.8 * speeds.joint < max(turning) < 1.03 * speeds.joint


@pytest.mark.parametrize(
    ("length", "middle", "looks", "gets_home"),
    [(0.26, 0.4, 2, True), (0.26, 0.28, 1, True), (0.05, 0.095, 1, False)],
    ids=["inside", "sticks out", "has rolled"],
)
def test_the_arm_goes_nowhere_that_it_would_strike_what_it_has_seen(length, middle, looks, gets_home):
    with plugged_in(VirtualCell()) as cell:
        cell.restock([box((length, 0.06, 0.07), (middle, -0.15, 0.0))])
        first = view_joints(RobotSettings(), ROBOTIQ_2F85, WORKSPACE)[0]
        cell.call(lambda rig: setattr(rig.controller, "joints", first))
        robot = Robot.of(cell.config())
        with closing(robot.arm), closing(robot.camera):
            robot.arm.check()
            robot.camera.check()
            mover = Mover(cell.config(), robot, None)
            mover.engage()
            assert len(list(mover.look(lambda: None))) == looks
            mover.stand_back(lambda: None)
            assert robot.arm.state().is_at(np.array(RobotSettings().home)) == gets_home
        assert cell.call(lambda rig: rig.tally.contacts) == 0
