"""A UR controller that runs ur_rtde's control script. It has no sockets.

URScript is not interpreted: this does what that one script does with the RTDE registers.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np

from appliance.geometry import Array, Transform, from_pose
from appliance.motion.kinematics import Joints, forward
from train_sim.cell.poses import ur_pose
from train_sim.cell.trajectory import Trajectory, joint_move, straight_move

VERSIONS = {"ur5": (3, 15, 8, 106339), "ur5e": (5, 11, 11, 1010533)}


class Safety(IntEnum):
    NORMAL = 1
    PROTECTIVE_STOP = 3
    SAFEGUARD_STOP = 5
    EMERGENCY_STOP = 7


class Program(IntEnum):
    STOPPED = 1
    PLAYING = 2
    PAUSED = 4


class Command(IntEnum):
    NONE = 0
    MOVE_J = 1
    MOVE_L = 3
    SET_PAYLOAD = 17
    SET_TCP = 29
    STOP_L = 33
    STOP_J = 34
    SET_WATCHDOG = 35
    START_CONTACT_DETECTION = 62
    STOP_CONTACT_DETECTION = 63
    STOP_SCRIPT = 255


_COMMAND, _ASYNCHRONOUS = "input_int_register_0", "input_int_register_1"
_READY, _DONE = 1, 2
_POWER_OFF, _RUNNING = 3, 7
_SAFETY_BIT = {
    Safety.NORMAL: 0,
    Safety.PROTECTIVE_STOP: 2,
    Safety.SAFEGUARD_STOP: 4,
    Safety.EMERGENCY_STOP: 7,
}
_BRAKING = 15.0  # when the controller itself stops the arm
_CONTACT_FORCE = 25.0  # UR does not publish what `tool_contact` needs


class Controller:
    def __init__(self, model: str, dh: Array, joints: Joints, on_motion: Callable[[], None]) -> None:
        """`dh` is the arm as built, which the controller knows from its factory calibration."""
        self.version, self.dh, self.joints = VERSIONS[model], dh, joints
        self._on_motion = on_motion  # called as one begins or resumes
        self.speeds = np.zeros(6)
        self.timestamp = 0.0
        self.safety, self.program = Safety.NORMAL, Program.STOPPED
        self.powered = self.remote = True
        self.flange_from_tcp: Transform = np.eye(4)
        self.payload = 0.0
        self.digital_inputs = self.digital_outputs = 0  # a bit each
        self.moves = 0  # how many it has been told to make
        self._inputs: dict[str, float] = defaultdict(float)
        self._trajectory: Trajectory | None = None
        self._script_state = 0
        self._operation, self._operation_running, self._blocked = 0, False, False
        self._feeling = False
        self._watchdog: float | None = None
        self._kicked_at = 0.0  # by the wall's clock, which is the client's

    @property
    def moving(self) -> bool:
        return self._trajectory is not None and self.program is not Program.PAUSED

    def outputs(self) -> dict[str, Any]:
        return {
            "timestamp": self.timestamp,
            "actual_q": self.joints,
            "actual_qd": self.speeds,
            "actual_TCP_pose": ur_pose(forward(self.dh, self.joints) @ self.flange_from_tcp),
            "actual_digital_input_bits": self.digital_inputs,
            "robot_mode": _RUNNING if self.powered else _POWER_OFF,
            "safety_mode": self.safety,
            "runtime_state": self.program,
            "robot_status_bits": self.powered | (self.program is Program.PLAYING) << 1,
            "safety_status_bits": 1 << _SAFETY_BIT[self.safety],
            "output_int_register_0": self._script_state,
            "output_int_register_2": self._operation << 24 | self._operation_running << 15,
        }

    def write_inputs(self, values: dict[str, float]) -> bool:
        """Whether the script has answered."""
        self._inputs.update(values)
        if mask := int(values.get("standard_digital_output_mask", 0)):
            self.digital_outputs = (
                self.digital_outputs & ~mask | int(values["standard_digital_output"]) & mask
            )
        if _COMMAND not in values or self.program is not Program.PLAYING:
            return False
        self._kicked_at, before = time.monotonic(), self._script_state
        if values[_COMMAND] == Command.NONE and not self._blocked:
            self._script_state = _READY
        elif before == _READY and not self._blocked:
            self._execute(int(values[_COMMAND]))
            self._script_state = _READY if self._blocked else _DONE
        return self._script_state != before or self.program is not Program.PLAYING

    def start_program(self) -> None:
        if self.powered and self.remote and self.safety is Safety.NORMAL:
            self.stop_program()
            self.program, self._script_state, self._operation = Program.PLAYING, _READY, 0

    def stop_program(self) -> None:
        if self.program is Program.PAUSED:
            self._trajectory = None
        elif self._trajectory:
            self._trajectory.brake(_BRAKING)
        self.program, self._watchdog, self._blocked = Program.STOPPED, None, False
        self._feeling = False

    def set_safety(self, safety: Safety) -> None:
        """Any stop halts the arm at once. A safeguard only pauses the program, and clearing it goes on."""
        if safety is Safety.NORMAL:
            if self.program is Program.PAUSED:
                self.program, self._kicked_at = Program.PLAYING, time.monotonic()
                if self._trajectory:
                    self._on_motion()
        elif safety is Safety.SAFEGUARD_STOP and self.program is not Program.STOPPED:
            self.program = Program.PAUSED
        else:
            self._trajectory = None
            self.stop_program()
        self.safety, self.speeds = safety, np.zeros(6)

    def unlock(self) -> None:
        if self.safety is Safety.PROTECTIVE_STOP:
            self.set_safety(Safety.NORMAL)

    def set_power(self, powered: bool) -> None:
        self.powered = powered
        if not powered:
            self._trajectory, self.speeds = None, np.zeros(6)
            self.stop_program()

    def set_remote(self, remote: bool) -> None:
        self.remote = remote
        if not remote:
            self.stop_program()

    def advance(self, seconds: float, steps: int) -> Joints:
        """The joints after each step of so many seconds. There are two steps or more."""
        self.timestamp += steps * seconds
        if self._trajectory is None or not self.moving:
            return np.tile(self.joints, (steps, 1))
        path = self._trajectory.advance(seconds, steps)
        self.joints, self.speeds = path[-1], (path[-1] - path[-2]) / seconds
        if self._trajectory.ended:
            self._trajectory, self._operation_running, self.speeds = None, False, np.zeros(6)
            if self._blocked:
                self._blocked, self._script_state = False, _DONE
        return path

    def feel(self, push: float, joints_before: Joints) -> None:
        """On contact the script ends the move, and goes back to where the contact began."""
        if self._feeling and push > _CONTACT_FORCE:
            self._feeling, self._trajectory = False, joint_move(self.joints, joints_before, 0.5, 3.0)

    def check_watchdog(self) -> None:
        starved = self._watchdog is not None and time.monotonic() - self._kicked_at > self._watchdog
        if starved and self.program is Program.PLAYING:
            self.stop_program()

    def _execute(self, command: int) -> None:
        numbers = [self._inputs[f"input_double_register_{index}"] for index in range(8)]
        target, (speed, acceleration) = np.array(numbers[:6]), numbers[6:]
        match command:
            case Command.MOVE_J:
                self._start(joint_move(self.joints, target, speed, acceleration))
            case Command.MOVE_L:
                goal = from_pose(target)
                self._start(
                    straight_move(self.dh, self.flange_from_tcp, self.joints, goal, speed, acceleration)
                )
            case Command.STOP_L | Command.STOP_J:
                if self._trajectory:
                    self._trajectory.brake(numbers[0])
                    self._blocked = not self._inputs[_ASYNCHRONOUS]
            case Command.SET_TCP:
                self.flange_from_tcp = from_pose(target)
            case Command.SET_PAYLOAD:
                self.payload = numbers[0]
            case Command.SET_WATCHDOG:
                self._watchdog = 1 / numbers[0]
            case Command.START_CONTACT_DETECTION | Command.STOP_CONTACT_DETECTION:
                # A CB3 accepts both, and never feels anything.
                self._feeling = command == Command.START_CONTACT_DETECTION and self.version >= (5, 4)
            case _:  # STOP_SCRIPT, and whatever is not emulated, so that it cannot pass unnoticed
                self.stop_program()

    def _start(self, trajectory: Trajectory | None) -> None:
        self.moves += 1
        self._on_motion()
        if trajectory is None:
            self.stop_program()
        elif self._inputs[_ASYNCHRONOUS]:
            self._operation, self._operation_running = (self._operation + 1) % 128, True
        else:
            self._blocked = True
        self._trajectory = trajectory
