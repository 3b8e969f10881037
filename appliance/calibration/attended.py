"""The devices at the hands of a person at a terminal, who agrees to each step before it moves anything."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Protocol

from appliance.config import CellConfig
from appliance.cycle.ledger import claimed
from appliance.cycle.monitors import Monitors
from appliance.cycle.mover import Mover
from appliance.cycle.progress import Progress
from appliance.devices.button import Gesture
from appliance.devices.panel import Lamp
from appliance.devices.robot import Robot
from appliance.faults import Cause, Fault

_GUARD_S = 1.0  # for the panel's first reading


class Person(Protocol):
    def tell(self, news: str) -> None: ...

    def confirm(self, step: str) -> None:
        """Raises unless they agree."""

    def answer(self, question: str) -> bool: ...

    def measure_mm(self, question: str) -> float: ...


@dataclass
class Attended:
    config: CellConfig
    robot: Robot
    mover: Mover
    _pressed: bool = False

    @contextmanager
    def moving(self) -> Iterator[None]:
        """Outside it no program is on the controller, so the guard may be opened between two steps."""
        self._pressed = False
        self.check()
        with closing(self.robot.arm):
            self.mover.engage()
            yield

    def check(self) -> None:
        for device in self.robot.devices.values():
            if fault := device.check():
                raise fault
        if self.robot.gripper.holds_part():
            raise Fault(Cause.PART_IN_HAND)
        deadline = time.monotonic() + _GUARD_S
        while any(self.robot.panel.guard.values()) and time.monotonic() < deadline:
            time.sleep(0.01)
        self.watch()

    def watch(self) -> None:
        if self._pressed:
            raise Fault(Cause.STOP_REQUESTED, "the help button was pressed")
        for fault in self.robot.faults.values():
            if fault and fault.cause is not Cause.STARTING:
                raise fault

    def notice(self, gesture: Gesture) -> None:
        self._pressed |= gesture is Gesture.PRESS


@contextmanager
def attended(config: CellConfig, robot: Robot) -> Iterator[Attended]:
    """With devices that are well. Nothing has moved, and the service cannot start meanwhile."""
    cell = Attended(config, robot, Mover(config, robot, None))
    with (
        claimed(config.service.state_directory),
        closing(Monitors(robot, lambda: Lamp.OFF, cell.notice, Progress())),
    ):
        cell.check()
        yield cell
