"""The Robotiq socket and the real pyrealsense2 pipeline, against the virtual cell."""

import numpy as np
import pytest

from appliance.devices.robot import Robot
from appliance.devices.settings import GripperSettings
from appliance.faults import Cause, Fault
from appliance.geometry import from_pose
from appliance.motion.kinematics import forward, inverse_near
from appliance.perception.depth import View
from tests.cell_support import HEIGHT, PICK_SPOT, box, plugged_in
from train_sim.cell.virtual_cell import VirtualCell


def unwatched():
    pass


@pytest.fixture
def cell():
    with plugged_in(VirtualCell()) as cell:
        yield cell


@pytest.fixture
def robot(cell):
    robot = Robot.of(cell.config())
    yield robot
    for device in robot.devices.values():
        device.close()


def put_flange(rig, base_from_flange, things):
    rig.controller.joints = inverse_near(rig.robot.dh, base_from_flange, rig.robot.home)
    rig.lay_out(things)


@pytest.mark.parametrize("thickness", [0.003, 0.04])
def test_a_grip_is_felt_down_to_the_wall_of_a_mug_and_survives_activate(cell, robot, thickness):
    assert robot.gripper.check() is None
    robot.gripper.activate(unwatched)
    assert not robot.gripper.grasp(unwatched).holding
    over_it = from_pose((*PICK_SPOT[:2], HEIGHT + 0.15, np.pi, 0, 0))
    cell.call(lambda rig: put_flange(rig, over_it, [box((thickness, 0.04, HEIGHT))]))
    grip = robot.gripper.grasp(unwatched)
    assert grip.holding
    assert grip.width == pytest.approx(thickness, abs=0.001)
    robot.gripper.activate(unwatched)
    assert robot.gripper.grip().holding
    assert cell.call(lambda rig: rig.gripper.activations) == 1
    assert robot.gripper.open_to(0.06, unwatched).width == pytest.approx(0.06, abs=0.001)


@pytest.mark.parametrize(
    ("by_neck", "slope", "count"), [(False, 0.3, 76), (True, 0.3, 255), (False, 1.0, 51)]
)
def test_a_neck_gets_more_force_and_a_steep_pinch_less(cell, robot, by_neck, slope, count):
    assert robot.gripper.check() is None
    robot.gripper.activate(unwatched)
    robot.gripper.grasp(unwatched, GripperSettings().force_for(by_neck, from_pose((0, 0, 0, 0, slope, 0))))
    assert cell.call(lambda rig: rig.gripper.registers["FOR"]) == count


def test_a_gripper_fault_is_named(cell, robot):
    cell.call(lambda rig: rig.gripper.registers.update(FLT=14))
    assert str(robot.gripper.check()) == "gripper_fault: its fault code is 14"


def test_the_frame_that_waited_in_the_pipeline_is_never_used(cell, robot):
    assert robot.camera.check() is None  # which leaves a frame of the empty table waiting
    settings = cell.config().robot
    camera = from_pose((*PICK_SPOT[:2], 0.5, np.pi, 0, 0))
    flange = camera @ np.linalg.inv(settings.flange_from_camera)
    cell.call(lambda rig: put_flange(rig, flange, [box()]))
    actual = cell.call(lambda rig: forward(rig.controller.dh, rig.controller.joints))
    heights = View(robot.camera.capture(), actual @ settings.flange_from_camera).points()[:, 2]
    assert np.median(heights) == pytest.approx(0, abs=0.002)
    assert np.median(heights[heights > HEIGHT / 2]) == pytest.approx(HEIGHT, abs=0.003)


def test_a_camera_that_falls_silent_is_replaced(cell):
    config = cell.config()
    impatient = config.camera.model_copy(update={"timeout_s": 1.5})
    camera = Robot.of(config.model_copy(update={"camera": impatient})).camera
    assert camera.check() is None
    cell.call(lambda rig: cell.hang_up())
    with pytest.raises(Fault) as raised:
        camera.capture()
    assert raised.value.cause is Cause.CAMERA_FROZEN
    assert camera.check() is None
    camera.close()
