"""The cell's state, as it is shown."""

from collections.abc import Mapping

from pydantic import BaseModel

from appliance.cycle.help import HelpRequest
from appliance.cycle.jobs import Job, RunningJob
from appliance.cycle.machine import Machine, Phase, State
from appliance.devices.robot import Robot
from appliance.faults import Cause, Fault
from appliance.planner import Planner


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
    help: HelpRequest | None
    request_id: str | None  # of the running cycle
    phase: Phase | None
    job: RunningJob | None
    last_request_id: str | None  # of the last cycle to end since the service started
    cycles: int  # how many were started
    devices: dict[str, DeviceStatus]
    holding: bool  # whether there is a part in the hand
    backend: str
    backend_reason: str  # why not a faster one
    tasks: list[str]
    button_stuck: bool

    @classmethod
    def of(cls, machine: Machine, robot: Robot, planners: Mapping[str, Planner], job: Job | None) -> "Status":
        return cls(
            state=machine.state,
            fault=Trouble.of(machine.trouble),
            help=machine.help,
            request_id=machine.request_id,
            phase=machine.phase,
            job=job.shown() if job else None,
            last_request_id=machine.last_request_id,
            cycles=machine.cycles,
            devices={
                name: DeviceStatus(
                    ready=name not in machine.unwell, fault=Trouble.of(machine.unwell.get(name))
                )
                for name in robot.faults
            },
            holding=machine.holding,
            backend=", ".join(sorted({planner.backend for planner in planners.values()})),
            backend_reason="; ".join(sorted({planner.backend_reason for planner in planners.values()})),
            tasks=sorted(planners),
            button_stuck=robot.panel.button.stuck,
        )
