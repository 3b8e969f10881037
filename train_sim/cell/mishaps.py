"""All that can go wrong in the virtual cell: how each fault strikes, is mended, and must be named."""

import os
import resource
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from appliance.faults import Cause
from train_sim.cell.controller import Safety
from train_sim.cell.feed import Condition
from train_sim.cell.rig import Rig
from train_sim.cell.service import Service
from train_sim.cell.virtual_cell import VirtualCell

Action: TypeAlias = Callable[[Rig], object]  # for `VirtualCell.call` and `when`

_OVERCURRENT = 14


@dataclass(frozen=True)
class Mishap:
    causes: tuple[Cause, ...]  # one of which the status must name
    strike: Action
    mend: Action = lambda _: None
    ends_service: bool = False


def of_the_devices(cell: VirtualCell) -> dict[str, Mishap]:
    def safety(stop: Safety, cause: Cause) -> Mishap:
        return Mishap(
            (cause,),
            lambda rig: rig.controller.set_safety(stop),
            lambda rig: rig.controller.set_safety(Safety.NORMAL),
        )

    def switch(turn: Callable[[Rig, bool], object], *causes: Cause) -> Mishap:
        return Mishap(causes, lambda rig: turn(rig, True), lambda rig: turn(rig, False))

    def gripper(broken: dict[str, int]) -> Mishap:
        return Mishap(
            (Cause.GRIPPER_FAULT,),
            lambda rig: rig.gripper.registers.update(broken),
            lambda rig: rig.gripper.registers.update(ACT=1, STA=3, FLT=0),
        )

    def camera(condition: Condition, *causes: Cause) -> Mishap:
        return switch(lambda _, on: setattr(cell.feed, "condition", condition if on else "well"), *causes)

    def claim_registers(_: Rig, on: bool) -> None:
        """A PLC can take only those that are free, as they are after a break in the link."""
        cell.ports.claimed_by_plc = on
        if on:
            cell.ports.hang_up()

    return {
        "protective_stop": safety(Safety.PROTECTIVE_STOP, Cause.PROTECTIVE_STOP),
        "safeguard_stop": safety(Safety.SAFEGUARD_STOP, Cause.SAFEGUARD_STOP),
        "emergency_stop": safety(Safety.EMERGENCY_STOP, Cause.EMERGENCY_STOP),
        "local_mode": switch(lambda rig, on: rig.controller.set_remote(not on), Cause.LOCAL_MODE),
        "power_off": switch(lambda rig, on: rig.controller.set_power(not on), Cause.ARM_POWERED_OFF),
        "sockets_dropped": Mishap((Cause.ARM_UNREACHABLE,), lambda _: cell.ports.hang_up()),
        "silent_controller": switch(lambda _, on: cell.ports.silence(on), Cause.ARM_UNREACHABLE),
        "registers_claimed": switch(claim_registers, Cause.ARM_UNREACHABLE, Cause.REGISTERS_IN_USE),
        "gripper_fault": gripper({"FLT": _OVERCURRENT}),
        "lost_activation": gripper({"ACT": 0, "STA": 0}),
        "slip": switch(Rig.grease_pads, Cause.PART_DROPPED),
        "camera_unplugged": camera("unplugged", Cause.CAMERA_FROZEN, Cause.CAMERA_MISSING),
        "camera_frozen": camera("frozen", Cause.CAMERA_FROZEN),
        "camera_lagging": camera("lagging", Cause.CAMERA_FROZEN),
    }


def of_the_service(cell: VirtualCell, service: Service) -> dict[str, Mishap]:
    def kill_driver(module: str, _: Rig) -> None:
        with suppress(KeyError, OSError):  # it has just ended
            os.kill(service.drivers()[module], signal.SIGKILL)

    def limit_files(size: int, _: Rig) -> None:
        """The kernel then refuses the service's writes, as it does on a full disk."""
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def end(how: signal.Signals) -> Mishap:
        return Mishap((Cause.INTERRUPTED,), lambda _: service.process.send_signal(how), ends_service=True)

    return {
        "stop": Mishap((Cause.STOP_REQUESTED,), lambda _: service.client.post("/stop")),
        "sigterm": end(signal.SIGTERM),
        "sigkill": end(signal.SIGKILL),
        "arm_driver_killed": Mishap((Cause.ARM_UNREACHABLE,), partial(kill_driver, "appliance.devices.ur")),
        "camera_driver_killed": Mishap(
            (Cause.CAMERA_FROZEN,), partial(kill_driver, "appliance.devices.realsense")
        ),
        "full_disk": Mishap(
            (Cause.STORAGE_FAILED,), partial(limit_files, 0), partial(limit_files, resource.RLIM_INFINITY)
        ),
        "nan": Mishap(
            (Cause.PLANNING_FAILED,), lambda _: cell.nan_flag.touch(), lambda _: cell.nan_flag.unlink()
        ),
    }
