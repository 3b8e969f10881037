"""Checks of the devices, through the service's own drivers. No program is started on the controller."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from appliance.config import CellConfig
from appliance.devices.arm import Arm
from appliance.devices.camera import Camera
from appliance.devices.device import Device
from appliance.devices.gripper import Gripper
from appliance.devices.lines import Lines
from appliance.devices.robot import Robot
from appliance.devices.settings import PanelSettings
from appliance.doctor.finding import Finding, faulty, ok, skipped, warning
from appliance.faults import Cause, Fault

_LEAST_DEPTH = 0.3  # of an image's pixels


def check_devices(config: CellConfig) -> Iterator[Finding]:
    robot = Robot.of(config)
    yield from _connected("arm", robot.arm, partial(_arm, config))
    yield from _connected("gripper", robot.gripper, _gripper)
    yield from _connected("camera", robot.camera, partial(_camera, config))
    for bank, lines in robot.panel.lines.items():
        yield from _connected(bank, lines, partial(_pins, config.panel, bank))
    if not robot.panel.lines:
        yield skipped("panel", "no button, lamp or guard is configured")


def _connected(
    name: str, device: Device[Any], examine: Callable[[Any], Iterator[Finding]]
) -> Iterator[Finding]:
    with closing(device):
        try:
            if fault := device.check():
                raise fault
            yield from examine(device)
        except Fault as fault:
            yield faulty(name, fault)


def _arm(config: CellConfig, arm: Arm) -> Iterator[Finding]:
    """Only an e-Series can feel contact. The model's own test needs our TCP, which the first order sets."""
    can_feel, model = arm.can_feel(), config.robot.model
    if can_feel and model == "ur5":
        raise Fault(Cause.WRONG_MODEL, "the controller is an e-Series")
    if not can_feel and model == "ur5e":
        yield warning("arm", "the controller is a CB3, or is older than 5.4", Cause.WRONG_MODEL.remedy)
    else:
        yield ok("arm", f"{config.arm.address} is powered on, with no safety stop and no program running")


def _gripper(gripper: Gripper) -> Iterator[Finding]:
    if gripper.holds_part():
        raise Fault(Cause.PART_IN_HAND)
    yield ok("gripper", "it answers, with no fault")


def _camera(config: CellConfig, camera: Camera) -> Iterator[Finding]:
    depth, identity = camera.capture().depth, camera.identity()
    if config.calibration and (serial := config.calibration.camera_serial) != identity.serial:
        raise Fault(
            Cause.NOT_CALIBRATED, f"this camera is {identity.serial}, and the calibration is for {serial}"
        )
    share = np.mean(depth > 0)
    detail = f"{identity.name} at {depth.shape[1]} x {depth.shape[0]}, with depth in {share:.0%} of the image"
    if share < _LEAST_DEPTH:
        yield warning("camera", detail, "Uncover the lens, and point it at the table from half a metre.")
    else:
        yield ok("camera", detail)


def _pins(panel: PanelSettings, bank: str, lines: Lines[Any]) -> Iterator[Finding]:
    levels = lines.exchange({})
    if (pin := panel.button) and pin.bank == bank:
        if levels[pin.line] != pin.active_low:
            yield warning("button", "it reads as pressed", "Check its contact, its resistor and active_low.")
        else:
            yield ok("button", "it reads as released")
    if (pin := panel.guard) and pin.bank == bank:
        is_closed = levels[pin.line] != pin.active_low
        yield ok("guard", "it reads as closed") if is_closed else faulty("guard", Fault(Cause.GUARD_OPEN))
    if (pin := panel.lamp) and pin.bank == bank:
        yield ok("lamp", "its line can be driven")
