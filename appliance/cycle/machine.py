"""The state of the cell. Events go in, a state comes out, and there is no I/O.

Only `start` can lead to motion, and only `reset` leaves a fault.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from appliance.cycle.orders import Conflict, NotReady
from appliance.faults import Fault


class State(str, Enum):
    NOT_READY = "not_ready"  # it ends by itself, once every device is well
    READY = "ready"
    RUNNING = "running"
    FAULT = "fault"  # it ends when the operator says so


class Phase(str, Enum):
    LOOK = "look"
    PLAN = "plan"
    PICK = "pick"
    PLACE = "place"
    CONFIRM = "confirm"
    HOME = "home"


@dataclass
class Machine:
    fault: Fault | None = None  # a cycle must stop as soon as there is one
    cycles: int = 0
    request_id: str | None = None
    phase: Phase | None = None
    last_request_id: str | None = None
    unwell: dict[str, Fault] = field(default_factory=dict)

    @property
    def state(self) -> State:
        if self.fault:
            return State.FAULT
        if self.request_id:
            return State.RUNNING
        return State.NOT_READY if self.unwell else State.READY

    @property
    def trouble(self) -> Fault | None:
        """What stands in the way of a cycle, other than a cycle."""
        return self.fault or next(iter(self.unwell.values()), None)

    def observe(self, devices: Mapping[str, Fault | None]) -> None:
        """A device that fails at rest is no fault: opening the guard to restock needs no reset."""
        self.unwell = {name: fault for name, fault in devices.items() if fault}
        if self.request_id:
            self.fault = self.trouble

    def check_start(self) -> None:
        if self.fault:
            raise Conflict("fault", self.fault.advice)
        if self.request_id:
            raise Conflict("busy", f"cycle {self.request_id} is running")
        if trouble := self.trouble:
            raise NotReady("not_ready", trouble.advice)

    def start(self, request_id: str) -> None:
        self.check_start()
        self.request_id, self.phase = request_id, Phase.LOOK
        self.cycles += 1

    def stop(self, fault: Fault) -> None:
        """The first cause stands: the others tend to follow from it."""
        self.fault = self.fault or fault

    def end(self, fault: Fault | None) -> None:
        """The cycle knows best what ended it."""
        self.fault = fault or self.fault
        self.last_request_id, self.request_id, self.phase = self.request_id, None, None

    def reset(self) -> None:
        if self.request_id:
            raise Conflict("busy", f"cycle {self.request_id} has not ended yet")
        self.fault = None
