"""The shapes of the arm and its camera, in the links' DH frames. The virtual cell is built from these too."""

from typing import NamedTuple

import numpy as np

from appliance.geometry import transform_points
from appliance.motion.settings import RobotSettings
from appliance.settings import Position

FLANGE = 6


class Capsule(NamedTuple):
    name: str
    link: int  # whose frame it is fixed in: 0 is the base, 6 the flange
    start: Position
    end: Position
    radius: float


# Together they cover Universal Robots' meshes, but for the base's cable. A joint's capsule runs along its
# axis into the next link, so neighbouring capsules overlap, and the flange's overlaps the hand.
ARMS = {
    "ur5": (
        Capsule("base", 0, (0, 0, 0), (0, 0, 0.02), 0.076),
        Capsule("shoulder", 1, (0, -0.065, 0), (0, 0.056, 0), 0.062),
        Capsule("shoulder_joint", 2, (0.425, 0, 0), (0.425, 0, 0.192), 0.062),
        Capsule("upper_arm", 2, (0.425, 0, 0.136), (0, 0, 0.136), 0.06),
        Capsule("elbow", 2, (0, 0, 0.045), (0, 0, 0.192), 0.062),
        Capsule("forearm_root", 3, (0.385, 0, 0.035), (0.33, 0, 0.016), 0.052),
        Capsule("forearm", 3, (0.39, 0, 0.016), (0, 0, 0.016), 0.042),
        Capsule("wrist_1", 3, (0, 0, -0.03), (0, 0, 0.109), 0.041),
        Capsule("wrist_2", 4, (0, 0, -0.046), (0, 0, 0.095), 0.041),
        Capsule("wrist_3", 5, (0, 0, -0.046), (0, 0, 0.05), 0.041),
        Capsule("flange", 6, (0, 0, -0.03), (0, 0, -0.012), 0.044),
    ),
    "ur5e": (
        Capsule("base", 0, (0, 0, 0), (0, 0, 0.06), 0.077),
        Capsule("shoulder", 1, (0, -0.065, 0), (0, 0.06, 0), 0.062),
        Capsule("shoulder_joint", 2, (0.425, 0, 0), (0.425, 0, 0.196), 0.062),
        Capsule("upper_arm", 2, (0.425, 0, 0.138), (0, 0, 0.138), 0.06),
        Capsule("elbow", 2, (0, 0, 0.04), (0, 0, 0.196), 0.062),
        Capsule("forearm_root", 3, (0.385, 0, 0.026), (0.33, 0, 0.007), 0.054),
        Capsule("forearm", 3, (0.39, 0, 0.007), (0, 0, 0.007), 0.042),
        Capsule("wrist_1", 3, (0, 0, -0.038), (0, 0, 0.133), 0.041),
        Capsule("wrist_2", 4, (0, 0, -0.046), (0, 0, 0.1), 0.041),
        Capsule("wrist_3", 5, (0, 0, -0.046), (0, 0, 0.06), 0.041),
        Capsule("flange", 6, (0, 0, -0.04), (0, 0, -0.012), 0.044),
    ),
}


def capsules(robot: RobotSettings) -> tuple[Capsule, ...]:
    """The arm and the bracket. The camera itself is the box `camera_body`, at `flange_from_camera`."""
    x, y, z = transform_points(robot.flange_from_camera, np.array([robot.camera_body.centre]))[0].tolist()
    return (
        *ARMS[robot.model],
        Capsule("bracket", FLANGE, (0, 0, -0.01), (0, 0, robot.bracket), 0.038),
        Capsule("camera_mount", FLANGE, (0, 0, 0), (x, y, z), 0.012),
    )
