"""The state of the cell. Events go in, a state comes out, and there is no I/O.

Only `start` and `withdraw` can lead to motion, only the operator's `reset` and `withdraw` leave a fault, and
only `resolve` ends a help request.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from appliance.cycle.help import HelpRequest
from appliance.cycle.orders import Conflict, NotReady
from appliance.devices.panel import Lamp
from appliance.faults import Cause, Fault


class State(str, Enum):
    NOT_READY = "not_ready"  # it ends by itself, once every device is well
    READY = "ready"
    RUNNING = "running"
    NEEDS_HELP = "needs_help"  # it ends when the person is done
    FAULT = "fault"  # it ends when the operator says so


class Phase(str, Enum):
    LOOK = "look"
    PLAN = "plan"
    PICK = "pick"
    PLACE = "place"
    CONFIRM = "confirm"
    HOME = "home"
    WITHDRAW = "withdraw"  # these two are the operator's, and no part of a cycle
    RELEASE = "release"


@dataclass
class Machine:
    fault: Fault | None = None  # a cycle must stop as soon as there is one
    cycles: int = 0
    help: HelpRequest | None = None  # a cycle must end at its next safe point
    request_id: str | None = None
    phase: Phase | None = None  # None at rest
    holding: bool = False
    last_request_id: str | None = None
    unwell: dict[str, Fault] = field(default_factory=dict)

    @property
    def state(self) -> State:
        if self.fault:
            return State.FAULT
        if self.phase:
            return State.RUNNING
        if self.help:
            return State.NEEDS_HELP
        return State.NOT_READY if self.unwell else State.READY

    @property
    def lamp(self) -> Lamp:
        if (request := self.help) is None:
            return Lamp.OFF
        return Lamp.STEADY if request.attended else Lamp.BLINKING

    @property
    def trouble(self) -> Fault | None:
        """What stands in the way of a cycle, other than a cycle."""
        return self.fault if self.fault or self.phase else next(iter(self.unwell.values()), None)

    def observe(self, devices: Mapping[str, Fault | None], holding: bool = False) -> None:
        """A device that fails at rest is no fault: opening the guard to restock needs no reset.

        A part in the hand is one, so that no order follows at once when a person takes it out.
        """
        self.unwell = {name: fault for name, fault in devices.items() if fault}
        self.holding = holding
        if self.phase:
            # A device starts anew after a fault in another. It is that one which must be named.
            failed = (fault for fault in self.unwell.values() if fault.cause is not Cause.STARTING)
            self.fault = self.fault or next(failed, None)
        elif holding:
            self.stop(Fault(Cause.PART_IN_HAND))

    def start(self, request_id: str) -> None:
        if self.fault:
            raise Conflict("fault", self.fault.advice)
        self._check_free_to_move()
        self.go_on(request_id)

    def go_on(self, request_id: str) -> None:
        """To a job's next step, without coming to rest: nothing else can come between."""
        self.last_request_id = self.request_id or self.last_request_id
        self.request_id, self.phase = request_id, Phase.LOOK
        self.cycles += 1

    def withdraw(self) -> None:
        self._check_free_to_move()
        self.fault, self.phase = None, Phase.WITHDRAW

    def release(self) -> None:
        """The fault stays, for a person has their hands on the part."""
        self._check_at_rest()
        if not self.holding:
            raise Conflict("nothing_held", "the hand holds no part")
        self.phase = Phase.RELEASE

    def abandon(self, fault: Fault) -> None:
        """Takes back a start that could not be written down."""
        self.stop(fault)
        self.request_id, self.phase = None, None
        self.cycles -= 1

    def stop(self, fault: Fault) -> None:
        """The first cause stands: the others tend to follow from it."""
        self.fault = self.fault or fault

    def blame(self, fault: Fault | None) -> None:
        """The cycle knows best what ended it."""
        self.fault = fault or self.fault

    def end(self) -> None:
        self.last_request_id = self.request_id or self.last_request_id
        self.request_id, self.phase = None, None

    def reset(self) -> None:
        self._check_at_rest()
        self.fault = None

    def call(self, request: HelpRequest) -> bool:
        """Whether that opened it. One that is open already stands."""
        self.help = self.help or request
        return self.help is request

    def attend(self) -> HelpRequest:
        self.help = self._open_request(None).model_copy(update={"attended": True})
        return self.help

    def resolve(self, help_id: str | None) -> HelpRequest:
        """Not during a cycle, which would then go on past its safe point: that would be resuming a motion."""
        request = self._open_request(help_id)
        self._check_at_rest()
        self.help = None
        return request

    def _open_request(self, help_id: str | None) -> HelpRequest:
        if self.help is None or help_id not in (None, self.help.id):
            raise Conflict("no_help_request", "no such help request is open")
        return self.help

    def _check_free_to_move(self) -> None:
        self._check_at_rest()
        if self.help:
            raise Conflict("needs_help", f"{self.help.problem} The cell waits for a person.")
        if trouble := next(iter(self.unwell.values()), None):
            raise NotReady("not_ready", trouble.advice)

    def _check_at_rest(self) -> None:
        if self.phase:
            running = f"cycle {self.request_id}" if self.request_id else f"the operator's {self.phase.value}"
            raise Conflict("busy", f"{running} has not ended yet")
