"""The threads that keep an eye on the devices and on the panel."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from appliance.cycle.progress import Progress
from appliance.devices.button import Gesture
from appliance.devices.device import Device
from appliance.devices.panel import Lamp
from appliance.devices.robot import Robot
from appliance.errors import describe
from appliance.faults import Cause, Fault

_CHECK_PERIOD_S = 0.5
_PANEL_PERIOD_S = 0.01
_log = logging.getLogger(__name__)


class Monitors:
    def __init__(
        self,
        robot: Robot,
        lamp: Callable[[], Lamp],
        on_gesture: Callable[[Gesture], None],
        progress: Progress,
    ) -> None:
        self._robot, self._lamp, self._on_gesture, self._progress = robot, lamp, on_gesture, progress
        self._closing = threading.Event()
        self._threads = [
            threading.Thread(target=self._check, args=(name, device), name=name, daemon=True)
            for name, device in robot.devices.items()
        ]
        if robot.panel.lines:
            self._threads.append(threading.Thread(target=self._poll_panel, name="panel", daemon=True))
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """Lets go of the devices."""
        self._closing.set()
        for thread in self._threads:
            thread.join()

    def _turns(self, loop: str, period: float) -> Iterator[None]:
        with self._progress.expected(loop):
            while not self._closing.is_set():
                yield
                self._progress.advance(loop)
                self._closing.wait(period)

    def _check(self, name: str, device: Device[Any]) -> None:
        logged = ""
        for _ in self._turns(name, _CHECK_PERIOD_S):
            try:
                news = str(device.check() or "ready")
            except Exception as error:
                device.fault = as_fault(error)
                device.close()
                news = str(device.fault)
            if news != logged:
                _log.info("device", extra={"device": name, "condition": (logged := news)})
        device.close()

    def _poll_panel(self) -> None:
        with ThreadPoolExecutor(1, "button") as answering:  # it waits for the disk, and the guard must not
            for _ in self._turns("panel", _PANEL_PERIOD_S):
                if gesture := self._robot.panel.poll(self._lamp()):
                    answering.submit(self._on_gesture, gesture)


def as_fault(error: Exception) -> Fault:
    if isinstance(error, Fault):
        _log.warning("fault", extra={"cause": error.cause.value, "detail": error.detail})
        return error
    _log.error("internal error", exc_info=error)
    return Fault(Cause.INTERNAL_ERROR, describe(error))
