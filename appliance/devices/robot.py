"""The devices of one cell."""

from dataclasses import dataclass
from typing import Any

from appliance.config import CellConfig
from appliance.devices.arm import Arm
from appliance.devices.camera import Camera
from appliance.devices.device import Device
from appliance.devices.gripper import Gripper
from appliance.devices.panel import Panel
from appliance.errors import InputError
from appliance.faults import Fault
from appliance.hand import Hand
from appliance.motion.views import nearest_needed


@dataclass(frozen=True)
class Robot:
    hand: Hand
    arm: Arm
    gripper: Gripper
    camera: Camera
    panel: Panel

    @classmethod
    def of(cls, config: CellConfig) -> "Robot":
        """Nothing is connected until its first `check`."""
        if config.arm.address is None:
            raise InputError("arm.address is not set: give the UR controller's address in cell.toml")
        hand = config.hand
        return cls(
            hand,
            Arm(config.arm, config.speeds, config.robot.flange_from_tcp(hand)),
            Gripper(config.arm.address, config.gripper, hand.stroke),
            Camera(config.camera, nearest_needed(config.robot, config.workspace)),
            Panel(config.panel, config.arm),
        )

    @property
    def devices(self) -> dict[str, Device[Any]]:
        return {"arm": self.arm, "gripper": self.gripper, "camera": self.camera, **self.panel.lines}

    @property
    def faults(self) -> dict[str, Fault | None]:
        return {name: device.fault for name, device in self.devices.items()} | self.panel.guard
