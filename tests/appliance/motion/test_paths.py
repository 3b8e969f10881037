import numpy as np

from appliance.geometry import from_pose, rigid
from appliance.hand import ROBOTIQ_2F85
from appliance.motion.body import body_of
from appliance.motion.collisions import Travel
from appliance.motion.kinematics import forward, inverse_near
from appliance.motion.paths import follow_line
from appliance.motion.settings import RobotSettings
from appliance.motion.world import world_of
from appliance.settings import Box


def test_a_line_ends_within_the_reach_of_an_arm_that_is_3_mm_short(rng):
    robot, aside = RobotSettings(), Box(min=(-0.9, -0.1, -0.3), max=(-0.8, 0.1, 0.0))
    body, world = body_of(robot, ROBOTIQ_2F85, 0.085), world_of(robot, None, aside)
    for distance in rng.uniform(0.8, 0.81, 40):
        start = inverse_near(robot.dh, from_pose((distance, 0, 0.05, np.pi, 0, 0)), robot.home)
        line = follow_line(body, world, start, (0.0, 0.0, 1.0), 40, Travel.STRAIGHT)
        assert 5 < len(line) < 40, "it ends at full stretch"
        end = forward(robot.dh, line[-1])
        farther = rigid(position=(0.003, 0, 0)) @ end
        assert inverse_near(robot.dh, farther, line[-1]) is not None
