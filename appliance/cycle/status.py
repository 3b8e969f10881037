"""The cell's state, as it is shown."""

from pydantic import BaseModel

from appliance.cycle.machine import Phase, State
from appliance.faults import Cause, Fault


class Trouble(BaseModel):
    cause: Cause
    detail: str
    remedy: str

    @classmethod
    def of(cls, fault: Fault | None) -> "Trouble | None":
        return cls(cause=fault.cause, detail=fault.detail, remedy=fault.cause.remedy) if fault else None


class DeviceStatus(BaseModel):
    ready: bool
    fault: Trouble | None


class Status(BaseModel):
    state: State
    fault: Trouble | None  # why the state is `fault` or `not_ready`
    request_id: str | None  # of the running cycle
    phase: Phase | None
    last_request_id: str | None  # of the last cycle to end since the service started
    cycles: int  # how many were started
    devices: dict[str, DeviceStatus]
    backend: str
    tasks: list[str]
