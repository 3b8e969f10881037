"""The [robot] table of cell.toml: the arm, what it carries, and what stands around it."""

from math import pi
from typing import Annotated, Literal

from pydantic import Field, model_validator

from appliance.geometry import Array, Transform, from_pose, rigid
from appliance.hand import Hand
from appliance.motion.kinematics import DH
from appliance.settings import Box, Length, Metres, Pose, Radians, Settings

Angles = tuple[Radians, Radians, Radians, Radians, Radians, Radians]

JOINT_NAMES = ("base", "shoulder", "elbow", "wrist 1", "wrist 2", "wrist 3")
SHOULDER_SWEEP = 0.25  # around the base's axis
_MOST_RANGE = 8.0  # a turn and a quarter


class RobotSettings(Settings):
    model: Literal["ur5", "ur5e"] = "ur5"
    bracket: Annotated[float, Field(ge=0, le=0.3)] = 0.005  # its thickness, between flange and hand

    # flange_from_camera. Beside a finger, where the camera clears the table under a level hand either
    # way up, and leaning out by 15 degrees, which leaves that finger only the edge of the image.
    camera_pose: Pose = (0.085, -0.0175, 0.025, 0.2055, 0.2055, 1.561)
    # In the camera's frame. A D435 measures from its left imager, just behind the glass.
    camera_body: Box = Box(min=(-0.0275, -0.0125, -0.021), max=(0.0625, 0.0125, 0.004))
    view_distance: Length = 0.55  # from the camera to the middle of the workspace's floor

    home: Angles = (0.3, -1.2, -1.6, -1.91, pi / 2, -pi / 2)
    # Each wrist may go a little over half a turn each way: every pose stays reachable, and no cable winds.
    joint_min: Angles = (-2.0, -3.5, -2.8, -5.1, -1.9, -5.1)
    joint_max: Angles = (2.0, 0.35, 2.8, 1.9, 5.1, 1.9)

    clear_height: Metres = 0.28  # in the base frame: nothing in the workspace reaches above it
    overhang: Annotated[Metres, Field(ge=0)] = 0.0  # beyond its sides: the least that blind moves allow for
    obstacles: tuple[Box, ...] = ()  # in the base frame

    @model_validator(mode="after")
    def _limits_hold_home(self) -> "RobotSettings":
        for name, low, home, high in zip(JOINT_NAMES, self.joint_min, self.home, self.joint_max, strict=True):
            if not low <= home <= high:
                raise ValueError(f"home has the {name} joint at {home:g}, outside {low:g} to {high:g}")
            if high - low > _MOST_RANGE:
                raise ValueError(f"the {name} joint may range over {_MOST_RANGE:g} at most, or cables wind")
        return self

    @property
    def is_calibrated(self) -> bool:
        """The default camera pose serves for planning offline, but is not that of any real camera."""
        return "camera_pose" in self.model_fields_set

    @property
    def has_low_shoulder(self) -> bool:
        """A UR5's is 3 cm over the table, and strikes what has rolled to it. A UR5e's is 10."""
        return self.model == "ur5"

    @property
    def dh(self) -> Array:
        return DH[self.model]

    @property
    def flange_from_camera(self) -> Transform:
        return from_pose(self.camera_pose)

    def flange_from_tcp(self, hand: Hand) -> Transform:
        return rigid(position=(0.0, 0.0, self.bracket + hand.length))
