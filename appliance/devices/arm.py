"""A UR arm that makes one move at a time, and says that it has arrived only when it has."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from appliance.devices.child import Child
from appliance.devices.device import Device, Watch, pause
from appliance.devices.settings import ArmSettings, Speeds
from appliance.faults import Cause, Fault
from appliance.geometry import Array, Transform, angle_between, from_pose, to_pose

_STARTING_S = 15.0  # for a process to start, or for the controller to compile our program
_BRAKING_S = 1.0
_STALLED_S = 2.0  # by the controller's clock
_STILL = 0.01  # rad/s
_NEAR = 0.001  # m or rad


@dataclass(frozen=True)
class ArmState:
    timestamp: float  # by the controller's clock
    joints: Array
    base_from_tcp: Transform  # by the controller's calibrated kinematics
    at_rest: bool

    def is_at(self, joints: Array, within: float = _NEAR) -> bool:
        return bool(np.abs(self.joints - joints).max() < within)


class Arm(Device[Child]):
    def __init__(self, settings: ArmSettings, speeds: Speeds, flange_from_tcp: Transform) -> None:
        super().__init__()
        self._settings, self._speeds, self._flange_from_tcp = settings, speeds, flange_from_tcp
        self._engaged = False  # whether a program of ours may be on the controller
        self.last_joints: list[float] | None = None  # to show, never to move by

    def engage(self) -> None:
        """Takes control: arms the controller's watchdog, and sets the TCP and the payload."""
        with self._using() as child:
            if not self._engaged:
                self._probe(child)  # ur_rtde would kill another's program
                self._engaged = True
                arm = self._settings
                tcp = to_pose(self._flange_from_tcp).tolist()
                child.call(
                    "engage", arm.watchdog_s, tcp, arm.payload_kg, arm.payload_centre, timeout=_STARTING_S
                )

    def state(self) -> ArmState:
        with self._using() as child:
            state = child.call("state", timeout=self._settings.timeout_s)
        self.last_joints = state["joints"]
        at_rest = state["finished"] and np.abs(state["speeds"]).max() < _STILL
        return ArmState(state["timestamp"], np.array(state["joints"]), from_pose(state["pose"]), at_rest)

    def move_joints(self, joints: Array, watch: Watch, speeds: Speeds | None = None) -> ArmState:
        speeds = speeds or self._speeds
        pace = speeds.joint, speeds.joint_acceleration
        return self._move(False, joints, pace, lambda state: state.is_at(joints), watch)

    def move_straight(self, base_from_tcp: Transform, watch: Watch, speeds: Speeds | None = None) -> ArmState:
        def arrived(state: ArmState) -> bool:
            distance = np.linalg.norm(state.base_from_tcp[:3, 3] - base_from_tcp[:3, 3])
            return bool(distance < _NEAR and angle_between(state.base_from_tcp, base_from_tcp) < 5 * _NEAR)

        speeds = speeds or self._speeds
        pace = speeds.straight, speeds.straight_acceleration
        return self._move(True, to_pose(base_from_tcp), pace, arrived, watch)

    def can_feel(self) -> bool:
        """Whether the controller detects contact. A CB3's does not."""
        with self._using() as child:
            return bool(child.call("can_feel", timeout=self._settings.timeout_s))

    def lower_until_contact(self, base_from_tcp: Transform, watch: Watch) -> ArmState:
        """Slowly, and no farther than that pose."""
        with self._using() as child:
            child.call("start_feeling", timeout=self._settings.timeout_s)
        pace = min(self._speeds.touch, self._speeds.straight), self._speeds.straight_acceleration
        self._move(True, to_pose(base_from_tcp), pace, lambda _: True, watch)
        with self._using() as child:
            child.call("stop_feeling", timeout=_BRAKING_S + self._settings.timeout_s)
        return self.state()

    def _move(
        self,
        straight: bool,
        target: Array,
        pace: tuple[float, float],
        arrived: Callable[[ArmState], bool],
        watch: Watch,
    ) -> ArmState:
        if np.shape(target) != (6,) or not np.isfinite(target).all():  # ur_rtde would send it as it is
            raise ValueError(f"not a target for the arm: {target}")
        watch()
        try:
            with self._using() as child:
                child.call("start_move", straight, target.tolist(), *pace, timeout=self._settings.timeout_s)
            last_progress = self.state()
            while not ((state := self.state()).at_rest and arrived(state)):
                if not state.is_at(last_progress.joints):
                    last_progress = state
                elif state.timestamp - last_progress.timestamp > _STALLED_S:
                    raise Fault(Cause.MOVE_INCOMPLETE, "the arm stands short of its target")
                pause(watch)
        except BaseException:
            self.close()
            raise
        return state

    def _connect(self) -> Child:
        return Child("appliance.devices.ur", Cause.ARM_UNREACHABLE)

    def _open(self, link: Child) -> None:
        link.call("open", self._settings.address, self._settings.timeout_s, timeout=_STARTING_S)
        if self._engaged:  # the last child may have died, or have uploaded the program anew as it reconnected
            self._halt(link)
            self._engaged = False

    def _probe(self, link: Child) -> None:
        self.last_joints = link.call("probe", timeout=self._settings.timeout_s)

    def _disconnect(self, link: Child) -> None:
        """If the child cannot stop the arm, the controller's watchdog does."""
        if self._engaged:
            with suppress(Fault):
                self._halt(link)
        link.kill()

    def _halt(self, link: Child) -> None:
        link.call("halt", timeout=_BRAKING_S + self._settings.timeout_s)
