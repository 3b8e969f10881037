"""The arm's driver: all that calls ur_rtde. It runs in a child process, which is replaced after any fault.

Its imports are light, so that a replacement is up in a moment.
"""

import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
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
_TIMER_SLACK_NS = 1_000_000  # an eighth of the time between two states
_BRAKING = 5.0  # m/s²
_STILL = 0.01  # rad/s
_MODE_PERIOD_S = 0.5
_KICKS = 10  # in one period of the watchdog
_DOWNWARDS = [0.0, 0.0, -1.0, 0.0, 0.0, 0.0]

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
        # ur_rtde's threads inherit this. They would wake every 0.1 ms, and so take a sixth of a core.
        with suppress(OSError):
            Path("/proc/self/timerslack_ns").write_text(str(_TIMER_SLACK_NS))
        self._dashboard = self._connect_dashboard()  # first, as only this one has a timeout
        self._receive = RTDEReceiveInterface(address, _HZ, _VARIABLES, rt_priority=_NO_REAL_TIME_PRIORITY)
        self._control: Any = None
        self._fault: Fault | None = None
        self._timestamp, self._heard_at = -1.0, time.monotonic()
        self._operation_before: int | None = None
        self._kick_period = self._kicked_at = 0.0
        major, minor = map(int, re.findall(r"\d+", self._dashboard.polyscopeVersion())[:2])
        self._remote, self._can_feel = True, (major, minor) >= (5, 4)
        self._tells_mode = major == 5 and minor > 5  # the others have no local mode, or do not tell
        if self._tells_mode:
            self._remote = self._dashboard.isInRemoteControl()
            threading.Thread(target=self._follow_mode, args=(self._connect_dashboard(),), daemon=True).start()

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

    def probe(self) -> list[float]:
        """The joints."""
        joints = self.state()["joints"]
        if not self._control and self._receive.getRuntimeState() != _STOPPED:
            raise Fault(Cause.OTHER_PROGRAM)
        return joints

    def engage(self, watchdog: float, tcp: list[float], payload: float, centre: list[float]) -> None:
        """Starts our program on the controller. It moves nothing."""
        try:
            control = RTDEControlInterface(self._address, _HZ, rt_priority=_NO_REAL_TIME_PRIORITY)
        except RuntimeError as error:
            if "already in use" in str(error):
                raise Fault(Cause.REGISTERS_IN_USE) from error
            raise
        self._catch_up()
        self._control, self._kick_period = control, watchdog / _KICKS
        self._require(control.setWatchdog(1 / watchdog))
        self._require(control.setTcp(tcp))
        self._require(control.setPayload(payload, centre))
        self._catch_up()

    def start_move(self, straight: bool, target: list[float], speed: float, acceleration: float) -> None:
        """Never the blocking kind, which starves the watchdog and cannot be stopped."""
        self.state()
        self._require(self._control is not None)
        self._operation_before = self._control.getAsyncOperationProgressEx().operationId()
        move = self._control.moveL if straight else self._control.moveJ
        self._require(move(target, speed, acceleration, True))

    def can_feel(self) -> bool:
        return self._can_feel

    def start_feeling(self) -> None:
        """From now on the controller ends a move where the tool meets something below it."""
        self.state()
        self._require(self._control.startContactDetection(_DOWNWARDS))

    def stop_feeling(self) -> None:
        """The script answers only once it has backed up to where any contact began."""
        self._control.stopContactDetection()
        self._kicked_at = time.monotonic()
        self._catch_up()

    def halt(self) -> None:
        """Ends the program too: a safeguard only pauses it, and it would go on once that is cleared."""
        if self._control and self._control.isProgramRunning() and not self._link_lost():
            self._control.stopL(_BRAKING, True)
            self._kick_until(lambda: max(map(abs, self._receive.getActualQd())) < _STILL)
            self._control.stopScript()
        elif self._receive.getRuntimeState() != _STOPPED:
            self._dashboard.stop()
            self._kick_until(lambda: self._receive.getRuntimeState() == _STOPPED)

    def tick(self) -> None:
        self._supervise()
        if self._control and not self._fault:
            self._kick()

    def close(self) -> None:
        if self._control:
            self.halt()

    def _supervise(self) -> None:
        """Keeps the first fault, however brief, and acts on it without waiting for the parent."""
        if not self._fault and (fault := self._link_lost() or self._diagnose()):
            self._fault = fault
            if fault.cause is Cause.SAFEGUARD_STOP:
                with suppress(RuntimeError):  # the parent tries again
                    self.close()

    def _link_lost(self) -> Fault | None:
        # Without a link the getters go on returning the last values, so only the timestamp tells.
        timestamp, now = self._receive.getTimestamp(), time.monotonic()
        if timestamp != self._timestamp:
            self._timestamp, self._heard_at = timestamp, now
        if now - self._heard_at > self._timeout:
            return Fault(Cause.ARM_UNREACHABLE, "the controller went silent")
        if not self._receive.isConnected() or (self._control and not self._control.isConnected()):
            return Fault(Cause.ARM_UNREACHABLE, "the connection was closed")
        return None

    def _diagnose(self) -> Fault | None:
        playing = self._receive.getRuntimeState() == _PLAYING  # first, so that its cause is seen below
        if (safety := self._receive.getSafetyMode()) not in (_NORMAL, _REDUCED):
            return Fault(_SAFETY_STOPS.get(safety, Cause.SAFETY_FAULT))
        if self._receive.getRobotMode() != _RUNNING:
            return Fault(Cause.ARM_POWERED_OFF)
        stopped = self._control and not playing
        if stopped and self._tells_mode:  # the thread that follows the mode may not have heard yet
            with suppress(RuntimeError):
                if not self._dashboard.isInRemoteControl():
                    return Fault(Cause.LOCAL_MODE)
        if not self._remote:
            return Fault(Cause.LOCAL_MODE)
        return Fault(Cause.PROGRAM_STOPPED) if stopped else None

    def _finished(self) -> bool:
        """The move's thread may start after the command is acknowledged, so its number must change too."""
        if not self._control:
            return True
        operation = self._control.getAsyncOperationProgressEx()
        return operation.operationId() != self._operation_before and not operation.isAsyncOperationRunning()

    def _catch_up(self) -> None:
        """The two interfaces have a connection each. This waits until both have heard the same news."""
        for _ in range(2):
            self._kick_until(partial(self._heard_since, self._receive.getTimestamp()))

    def _heard_since(self, timestamp: float) -> bool:
        return self._receive.getTimestamp() != timestamp

    def _kick(self) -> None:
        """Never just after a command, which is a kick too: ur_rtde would spin until the script is ready."""
        if time.monotonic() > self._kicked_at + self._kick_period:
            self._control.kickWatchdog()
            self._kicked_at = time.monotonic()

    def _kick_until(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._timeout
        while not done() and time.monotonic() < deadline:
            if self._control and self._control.isProgramRunning():
                self._kick()
            time.sleep(0.002)

    def _follow_mode(self, dashboard: Any) -> None:
        """In a thread, because the dashboard can be slower to answer than the watchdog allows."""
        with suppress(RuntimeError):
            while True:
                time.sleep(_MODE_PERIOD_S)
                self._remote = dashboard.isInRemoteControl()

    def _connect_dashboard(self) -> Any:
        dashboard = DashboardClient(self._address)
        dashboard.connect(round(1000 * self._timeout))
        return dashboard

    def _require(self, accepted: bool) -> None:
        """Of the command that was just sent."""
        self._kicked_at = time.monotonic()
        if not accepted:
            self._catch_up()
            self.state()
            raise Fault(Cause.PROGRAM_STOPPED, "the controller refused a command")


if __name__ == "__main__":
    host(UrDriver, Cause.ARM_UNREACHABLE)
