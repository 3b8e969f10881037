from itertools import product

import numpy as np
import pytest

from appliance.clearance import lowest_point, opening_for, touches, touches_approaching, touches_lifting
from appliance.geometry import from_pose, invert, transform_points
from appliance.hand import ROBOTIQ_2F85 as HAND

DOWN = from_pose([[0, 0, 0.1, np.pi, 0, 0]])


def test_the_fingertips_advance_as_they_close():
    opened, closed = HAND.boxes([0.085, 0.0])[:, 0]
    assert opened == pytest.approx(np.array([(0.0425, -0.011, -0.019), (0.0506, 0.011, 0.019)]))
    assert closed[:, 2] == pytest.approx([-0.006, 0.032], abs=0.0006)
    assert HAND.length + HAND.reach == pytest.approx(0.1735, abs=0.001)


def test_the_opening_never_exceeds_the_stroke():
    assert opening_for(HAND, [0.005, 0.08]) == pytest.approx([0.031, 0.085])


@pytest.mark.parametrize(
    ("point", "touched"),
    [
        ((0, 0, 0.1), False),
        ((0.046, 0, 0.1), True),
        ((-0.046, 0, 0.1), True),
        ((0, 0, 0.3), True),
        ((0, 0, 0.36), False),
    ],
)
def test_what_an_approach_from_above_touches(point, touched):
    assert touches_approaching(HAND.boxes(0.085), DOWN, np.array([point]))[0] == touched


def test_a_lift_goes_up_whichever_way_the_hand_points():
    level = from_pose([[0, 0, 0.1, 0, np.pi / 2, 0]])
    over_the_body = np.array([(-0.1, 0, 0.3)])
    assert touches_lifting(HAND.boxes(0.04), level, over_the_body)[0]
    assert not touches_approaching(HAND.boxes(0.04), level, over_the_body)[0]


def test_sweeps_agree_with_stepping_along_them(rng):
    boxes, disagreements, touched = HAND.boxes(0.05), 0, 0
    for _ in range(300):
        pose, sweep, point = (
            from_pose(rng.normal(0, (0.02,) * 3 + (2,) * 3)),
            rng.normal(0, 0.05, 3),
            rng.normal(0, 0.05, (1, 3)),
        )
        path = transform_points(invert(pose), point) - np.linspace(0, 1, 400)[:, None] * sweep
        path[:, 0] = np.abs(path[:, 0])
        stepped = np.all((path[:, None] >= boxes[:, 0]) & (path[:, None] <= boxes[:, 1]), axis=2).any()
        swept = touches(boxes, pose[None], point, sweeps=sweep[None])[0]
        assert swept or not stepped
        disagreements, touched = disagreements + (swept != stepped), touched + swept
    assert touched > 30
    assert disagreements <= 1  # a corner can slip between two steps


def test_the_lowest_point_is_the_lowest_corner(rng):
    poses = from_pose(rng.normal(size=(20, 6)))
    corners = np.array([corner for box in HAND.boxes(0.03) for corner in product(*box.T)])
    corners = np.concatenate([corners, corners * (-1, 1, 1)])
    assert lowest_point(HAND, poses, 0.03) == pytest.approx(
        transform_points(poses, corners)[..., 2].min(axis=1)
    )
