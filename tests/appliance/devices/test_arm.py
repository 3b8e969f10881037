"""The real ur_rtde, in its child process, against the emulated controller."""

import os
import signal

import numpy as np
import pytest

from appliance.devices.arm import Arm
from appliance.devices.settings import Speeds
from appliance.faults import Cause, Fault
from appliance.geometry import rigid
from appliance.hand import ROBOTIQ_2F85
from appliance.motion.kinematics import forward
from appliance.motion.settings import RobotSettings
from tests.cell_support import eventually
from train_sim.cell.controller import Program, Safety
from train_sim.cell.virtual_cell import VirtualCell

HOME = np.array(RobotSettings().home)
AWAY = HOME + np.array([1.0, 0, 0, 0, 0, 0])
FLANGE_FROM_TCP = RobotSettings().flange_from_tcp(ROBOTIQ_2F85)


def unwatched():
    pass


@pytest.fixture
def cell(request):
    with VirtualCell(RobotSettings(model=getattr(request, "param", "ur5"))) as cell:
        yield cell


@pytest.fixture
def arm(cell):
    arm = Arm(cell.config().arm, Speeds(), FLANGE_FROM_TCP)
    assert arm.check() is None
    yield arm
    arm.close()


def midway(cell, action):
    """From then on the cell is so slow that the move cannot end first, however loaded the machine."""

    def act(rig):
        cell.pace = 0.02
        action(rig)

    cell.when(lambda rig: rig.controller.joints[0] > HOME[0] + 0.05, act)


def stopped_short(cell):
    eventually(lambda: cell.call(lambda rig: rig.controller.program is Program.STOPPED))
    cell.pace = None
    eventually(lambda: not cell.call(lambda rig: rig.controller.moving))
    return cell.call(lambda rig: rig.controller.joints[0]) < AWAY[0] - 0.1


@pytest.mark.parametrize("cell", ["ur5", "ur5e"], indirect=True)
def test_moves_end_where_the_controller_says_and_not_where_nominal_kinematics_do(cell, arm):
    assert cell.call(lambda rig: rig.controller.program) is Program.STOPPED  # connecting starts nothing
    arm.engage()
    state = arm.move_joints(AWAY, unwatched)
    nominal = forward(cell.config().robot.dh, AWAY) @ FLANGE_FROM_TCP
    assert 1e-4 < np.linalg.norm((state.base_from_tcp - nominal)[:3, 3]) < 0.005
    goal = rigid(position=(0, 0, -0.05)) @ nominal
    arm.move_straight(goal, unwatched)
    assert cell.call(lambda rig: rig.base_from_tcp) == pytest.approx(goal, abs=1e-6)
    assert cell.call(lambda rig: rig.controller.payload) == cell.config().arm.payload_kg


@pytest.mark.parametrize(
    ("safety", "cause"),
    [
        (Safety.PROTECTIVE_STOP, Cause.PROTECTIVE_STOP),
        (Safety.SAFEGUARD_STOP, Cause.SAFEGUARD_STOP),
        (Safety.EMERGENCY_STOP, Cause.EMERGENCY_STOP),
    ],
)
def test_a_safety_stop_is_named_and_clearing_it_resumes_nothing(cell, arm, safety, cause):
    arm.engage()
    midway(cell, lambda rig: rig.controller.set_safety(safety))
    with pytest.raises(Fault) as raised:
        arm.move_joints(AWAY, unwatched)
    assert raised.value.cause is arm.check().cause is cause
    cell.call(lambda rig: rig.controller.set_safety(Safety.NORMAL))
    assert not cell.call(lambda rig: rig.controller.moving)
    assert stopped_short(cell)
    assert arm.check() is None


def test_dropped_sockets_stop_the_arm_and_a_new_child_takes_over(cell, arm):
    arm.engage()
    midway(cell, lambda rig: cell.hang_up())
    with pytest.raises(Fault):
        arm.move_joints(AWAY, unwatched)
    eventually(lambda: arm.check() is None)
    assert stopped_short(cell)
    arm.engage()
    assert arm.move_joints(HOME, unwatched).is_at(HOME)


def test_the_watchdog_stops_the_arm_when_its_driver_is_killed(cell):
    arm = Arm(cell.config().arm.model_copy(update={"watchdog_s": 2.0}), Speeds(), FLANGE_FROM_TCP)
    arm.check()
    arm.engage()
    child = arm._link._process.pid
    midway(cell, lambda rig: os.kill(child, signal.SIGKILL))
    with pytest.raises(Fault, match="process ended"):
        arm.move_joints(AWAY, unwatched)
    assert stopped_short(cell)


@pytest.mark.parametrize("cell", ["ur5e"], indirect=True)
def test_local_mode_is_named(cell, arm):
    cell.call(lambda rig: setattr(rig.controller, "remote", False))
    assert eventually(arm.check).cause is Cause.LOCAL_MODE


def test_another_program_is_left_running(cell, arm):
    cell.call(lambda rig: rig.controller.start_program())
    assert eventually(arm.check).cause is Cause.OTHER_PROGRAM
    assert cell.call(lambda rig: rig.controller.program) is Program.PLAYING


def test_a_target_with_nan_is_never_sent(cell, arm):
    arm.engage()
    with pytest.raises(ValueError, match="not a target"):
        arm.move_joints(HOME * np.nan, unwatched)
    assert cell.call(lambda rig: rig.controller.moves) == 0
