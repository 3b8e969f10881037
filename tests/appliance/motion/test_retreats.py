import numpy as np
import pytest

from appliance.hand import ROBOTIQ_2F85 as HAND
from appliance.motion.kinematics import forward
from appliance.motion.retreats import Retreats
from appliance.motion.router import Router
from appliance.motion.settings import RobotSettings
from appliance.motion.views import view_joints
from appliance.perception.table import WORKSPACE
from tests.appliance.motion.referee import Referee, replay
from tests.appliance.motion.routing_survey import OPENING, random_job

ROBOT = RobotSettings()


@pytest.mark.parametrize("leg", ["to_pick", "approach", "lift", "transfer", "lower", "withdraw", "back"])
def test_from_anywhere_on_a_route_there_is_a_way_out_on_which_the_arm_is_clear(leg):
    rng, start = np.random.default_rng(3), view_joints(ROBOT, HAND, WORKSPACE)[0]
    holding, routed = leg in ("lift", "transfer", "lower"), 0
    while routed < 3:
        job = random_job(rng)
        router = Router(ROBOT, HAND, job.scene, WORKSPACE)
        if not (route := router.route(start, job.pick, OPENING, job.places, job.load)):
            continue
        routed += 1
        retreats, moves = Retreats.of(router, route, OPENING), getattr(route, leg)
        first = next(index for index, move in enumerate(route.moves) if move is moves[0])
        way = replay(ROBOT, route.moves[first - 1].joints if first else start, moves)
        stop = way[rng.integers(len(way))]
        tcp = forward(ROBOT.dh, stop) @ ROBOT.flange_from_tcp(HAND)
        way_out = replay(ROBOT, stop, retreats.onwards(router, stop, tcp, holding))
        referee = Referee(ROBOT, OPENING, job.bystanders, (), route.load if holding else None)
        assert referee.nearest(way_out, at_work=True)[0] > 0
        assert np.allclose(way_out[-1], ROBOT.home) or np.allclose(way_out[-1], start)
