"""The arm's driver: all that calls ur_rtde. It runs in a child process, which is replaced after any fault.

Its imports are light, so that a replacement is up in a moment.
"""

import time
from typing import Any

from dashboard_client import DashboardClient
from rtde_control import RTDEControlInterface
from rtde_receive import RTDEReceiveInterface

from appliance.devices.child import host
from appliance.faults import Cause, Fault

# Few, because a controller refuses the whole list if it does not know one of them.
_VARIABLES = [
    "timestamp",
    "actual_q",
    "actual_qd",
    "actual_TCP_pose",
    "robot_mode",
    "safety_mode",
    "runtime_state",
]
_HZ = 125.0
_NO_REAL_TIME_PRIORITY = -1
_BRAKING = 4.0  # rad/s²

_RUNNING = 7  # of the robot's modes
_STOPPED, _PLAYING = 1, 2  # of the program's states
_NORMAL, _REDUCED = 1, 2  # of the safety modes
_SAFETY_STOPS = {
    3: Cause.PROTECTIVE_STOP,
    5: Cause.SAFEGUARD_STOP,
    6: Cause.EMERGENCY_STOP,
    7: Cause.EMERGENCY_STOP,
    12: Cause.SAFEGUARD_STOP,
    13: Cause.SAFEGUARD_STOP,
}


class UrDriver:
    """Only listens until `engage`, so that the pendant and other programs have the arm until a cycle."""

    def __init__(self, address: str, timeout: float) -> None:
        self._address, self._timeout = address, timeout
        self._dashboard = DashboardClient(address)
        self._dashboard.connect(round(1000 * timeout))  # first, as only this one has a timeout
        self._receive = RTDEReceiveInterface(address, _HZ, _VARIABLES, rt_priority=_NO_REAL_TIME_PRIORITY)
        self._control: Any = None
        self._fault: Fault | None = None
        self._timestamp, self._heard_at = -1.0, time.monotonic()
        self._operation_before: int | None = None

    def state(self) -> dict[str, Any]:
        self._supervise()
        if self._fault:
            raise self._fault
        return {
            "finished": self._finished(),  # first, so that what follows is no older
            "timestamp": self._receive.getTimestamp(),
            "speeds": self._receive.getActualQd(),
            "joints": self._receive.getActualQ(),
            "pose": self._receive.getActualTCPPose(),
        }

    def probe(self, has_local_mode: bool) -> None:
        self.state()
        if has_local_mode and not self._dashboard.isInRemoteControl():
            raise Fault(Cause.LOCAL_MODE)
        if not self._control and self._receive.getRuntimeState() != _STOPPED:
            raise Fault(Cause.OTHER_PROGRAM)

    def version(self) -> str:
        return self._dashboard.polyscopeVersion()

    def engage(self, watchdog: float, tcp: list[float], payload: float, centre: list[float]) -> None:
        """Starts our program on the controller. It moves nothing."""
        try:
            control = RTDEControlInterface(self._address, _HZ, rt_priority=_NO_REAL_TIME_PRIORITY)
        except RuntimeError as error:
            if "already in use" in str(error):
                raise Fault(Cause.REGISTERS_IN_USE) from error
            raise
        self._await_playing()
        self._control = control
        self._require(control.setWatchdog(1 / watchdog))
        self._require(control.setTcp(tcp))
        self._require(control.setPayload(payload, centre))

    def start_move(self, straight: bool, target: list[float], speed: float, acceleration: float) -> None:
        """Never the blocking kind, which starves the watchdog and cannot be stopped."""
        self.state()
        self._require(self._control is not None)
        self._operation_before = self._control.getAsyncOperationProgressEx().operationId()
        move = self._control.moveL if straight else self._control.moveJ
        self._require(move(target, speed, acceleration, True))

    def halt(self) -> None:
        """Ends the program too: a safeguard only pauses it, and it would go on once that is cleared."""
        if self._control and not self._fault:
            self._fault = Fault(Cause.PROGRAM_STOPPED)
            self._control.stopJ(_BRAKING)
        if self._receive.getRuntimeState() != _STOPPED:
            self._dashboard.stop()

    def tick(self) -> None:
        self._supervise()
        if self._control and not self._fault:
            self._control.kickWatchdog()

    def close(self) -> None:
        if self._control:
            self.halt()

    def _supervise(self) -> None:
        """Keeps the first fault, however brief, and acts on it without waiting for the parent."""
        if not self._fault and (fault := self._diagnose()):
            self._fault = fault
            if fault.cause is Cause.SAFEGUARD_STOP:
                self.close()

    def _diagnose(self) -> Fault | None:
        # Without a link the getters go on returning the last values, so only the timestamp tells.
        timestamp, now = self._receive.getTimestamp(), time.monotonic()
        if timestamp != self._timestamp:
            self._timestamp, self._heard_at = timestamp, now
        if now - self._heard_at > self._timeout:
            return Fault(Cause.ARM_UNREACHABLE, "the controller went silent")
        if not self._receive.isConnected() or (self._control and not self._control.isConnected()):
            return Fault(Cause.ARM_UNREACHABLE, "the connection was closed")
        playing = self._receive.getRuntimeState() == _PLAYING  # first, so that its cause is seen below
        if (safety := self._receive.getSafetyMode()) not in (_NORMAL, _REDUCED):
            return Fault(_SAFETY_STOPS.get(safety, Cause.SAFETY_FAULT))
        if self._receive.getRobotMode() != _RUNNING:
            return Fault(Cause.ARM_POWERED_OFF)
        return Fault(Cause.PROGRAM_STOPPED) if self._control and not playing else None

    def _finished(self) -> bool:
        """The move's thread may start after the command is acknowledged, so its number must change too."""
        if not self._control:
            return True
        operation = self._control.getAsyncOperationProgressEx()
        return operation.operationId() != self._operation_before and not operation.isAsyncOperationRunning()

    def _await_playing(self) -> None:
        """The two interfaces have a connection each, and either can hear news first."""
        deadline = time.monotonic() + self._timeout
        while self._receive.getRuntimeState() != _PLAYING and time.monotonic() < deadline:
            time.sleep(0.002)

    def _require(self, accepted: bool) -> None:
        if not accepted:
            time.sleep(4 / _HZ)  # for the reason to arrive on the other connection
            self.state()
            raise Fault(Cause.PROGRAM_STOPPED, "the controller refused a command")


if __name__ == "__main__":
    host(UrDriver, Cause.ARM_UNREACHABLE)
