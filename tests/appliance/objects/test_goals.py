import numpy as np
import pytest

from appliance.geometry import from_pose
from appliance.hse3s.goal import Goal, Seat
from appliance.objects.found import Found
from appliance.objects.goals import at_goal
from appliance.objects.stored import Roles

SIZES = {"coaster": (0.1, 0.1, 0.008), "block": (0.04, 0.06, 0.03)}


def found(kind, x=0.0, z=0.0, tilt=0.0, yaw=0.0, confidence=0.9):
    pose = from_pose((x, 0, z, np.radians(tilt), 0, np.radians(yaw)))
    return Found(kind, pose, np.array(SIZES.get(kind, (0.07, 0.07, 0.1))), confidence, np.empty((0, 3)))


def verdicts(things, support, kind, supports=(), seat=None):
    roles = Roles(objects=(kind,), supports=supports)
    return at_goal(things, roles, Goal(support=support, seat=seat), np.eye(4))


@pytest.mark.parametrize(
    ("thing", "is_there"),
    [
        (found("mug", tilt=4), True),
        (found("mug", tilt=14), False),
        (found("mug", z=0.1, tilt=180), False),
        (found("mug", z=0.03), False),
        (found("mug", confidence=0.2), False),
        (found("other"), False),
    ],
)
def test_a_mug_must_surely_stand_on_the_table(thing, is_there):
    assert verdicts([thing], "table", "mug") == [is_there]
    assert verdicts([thing], "none", "mug") == [False]


@pytest.mark.parametrize(
    ("bottle", "is_there"),
    [
        (found("bottle", x=0.02, z=0.009), True),
        (found("bottle", x=0.09), False),
        (found("bottle", z=0.04), False),
        (found("bottle", z=0.04, tilt=90), False),
    ],
)
def test_a_bottle_must_stand_on_a_coaster(bottle, is_there):
    assert verdicts([bottle, found("coaster")], "object", "bottle", ("coaster",)) == [is_there, False]


def test_in_a_tower_all_but_the_lowest_block_are_there():
    tower = [found("block", z=z) for z in (0.0, 0.03, 0.06)]
    others = [found("block", x=0.041), found("other", x=0.2), found("block", x=0.2, z=0.1)]
    assert verdicts(tower + others, "object", "block", ("block",)) == [False, True, True] + [False] * 3


def test_a_part_is_seated_in_any_of_the_ways_that_it_fits():
    seat = Seat(position=(0.4, 0.0), height=0.01, radius=0.05, turns=2)
    parts = [found("part", x, 0.01, yaw=yaw) for x, yaw in ((0.402, 3), (0.4, 180), (0.4, 90), (0.41, 0))]
    assert verdicts(parts, "fixture", "part", seat=seat) == [True, True, False, False]
