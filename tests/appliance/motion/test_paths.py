import numpy as np

from appliance.geometry import from_pose, rigid, unit
from appliance.hand import ROBOTIQ_2F85
from appliance.motion.body import body_of
from appliance.motion.collisions import Travel
from appliance.motion.kinematics import forward, inverse_near
from appliance.motion.paths import follow_line
from appliance.motion.settings import RobotSettings
from appliance.motion.world import world_of
from appliance.perception.table import WORKSPACE


def test_a_line_ends_within_the_reach_of_an_arm_that_is_3_mm_short(rng):
    robot = RobotSettings()
    body, world = body_of(robot, ROBOTIQ_2F85, 0.085), world_of(robot, None, WORKSPACE)
    for height in rng.uniform(0.5, 0.6, 60):
        start = inverse_near(robot.dh, from_pose((0.5, 0, height, np.pi, 0, 0)), robot.home)
        line = follow_line(body, world, start, (1.0, 0.0, 0.0), 40, Travel.STRAIGHT)
        assert 5 < len(line) < 40, "it ends at full stretch"
        end = forward(robot.dh, line[-1])
        farther = rigid(position=0.003 * unit(end[:3, 3])) @ end
        assert inverse_near(robot.dh, farther, line[-1]) is not None
