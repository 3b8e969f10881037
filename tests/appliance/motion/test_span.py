import numpy as np
import pytest

from appliance.geometry import aim_z, invert, rigid, unit
from appliance.hand import APPROACH
from appliance.hand import ROBOTIQ_2F85 as HAND
from appliance.motion.kinematics import inverse
from appliance.motion.settings import RobotSettings
from appliance.motion.span import can_point


@pytest.mark.parametrize("model", ["ur5", "ur5e"])
def test_it_agrees_with_the_inverse_kinematics(model, rng):
    robot = RobotSettings(model=model)
    positions, approaches = (
        rng.uniform((0.4, -0.5, 0), (1, 0.5, 0.4), (400, 3)),
        unit(rng.normal(size=(400, 3))),
    )
    tcps = rigid(position=positions) @ aim_z(approaches)
    flanges = (
        tcps[:, None] @ rigid(position=[(0, 0, 0), (0, 0, -APPROACH)]) @ invert(robot.flange_from_tcp(HAND))
    )
    solved = np.array(
        [np.isfinite([inverse(robot.dh, each) for each in pair]).all(axis=(0, 2)).any() for pair in flanges]
    )
    can = can_point(robot, HAND, -1.0, positions, approaches[:, None])[:, 0]
    assert 100 < solved.sum() < 300
    assert not np.any(can & ~solved)
    assert np.sum(solved & ~can) <= 4  # next to a singularity


def test_the_wrist_stays_above_the_table():
    level = np.tile((1.0, 0.0, 0.0), (2, 1, 1))
    can = can_point(RobotSettings(), HAND, 0.0, np.array([(0.7, 0, 0.02), (0.7, 0, 0.06)]), level)
    assert can.ravel().tolist() == [False, True]
