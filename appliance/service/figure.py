"""The robot as it is drawn: the same shapes that its motions are checked with."""

import numpy as np
from pydantic import BaseModel, Field

from appliance.config import CellConfig
from appliance.cycle.sight import Rows, rows
from appliance.hand import Hand
from appliance.motion.kinematics import link_frames
from appliance.motion.links import capsules
from appliance.motion.settings import RobotSettings
from appliance.settings import Box, Position


class Limb(BaseModel):
    name: str
    link: int
    start: Position
    end: Position
    radius: float


class Figure(BaseModel):
    model: str
    limbs: list[Limb]
    flange_from_tcp: Rows
    flange_from_camera: Rows
    camera: Box
    hand: Hand
    workspace: Box
    regions: dict[str, Box]
    obstacles: list[Box]

    @classmethod
    def of(cls, config: CellConfig, hand: Hand) -> "Figure":
        robot = config.robot
        return cls(
            model=robot.model,
            limbs=[Limb(**capsule._asdict()) for capsule in capsules(robot)],
            flange_from_tcp=rows(robot.flange_from_tcp(hand)),
            flange_from_camera=rows(robot.flange_from_camera),
            camera=robot.camera_body,
            hand=hand,
            workspace=config.workspace,
            regions=config.regions,
            obstacles=list(robot.obstacles),
        )


class Posture(BaseModel):
    base_from_links: list[Rows] = Field(description="From the base to the flange.")
    opening_m: float
    holding: bool

    @classmethod
    def of(cls, robot: RobotSettings, joints: list[float], opening: float, holding: bool) -> "Posture":
        frames = np.round(link_frames(robot.dh, joints), 4).tolist()
        return cls(base_from_links=frames, opening_m=opening, holding=holding)
