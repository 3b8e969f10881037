from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from appliance.geometry import from_pose
from appliance.hand import ROBOTIQ_2F85 as HAND
from appliance.hse3s.trials import FINGER_ROOMS, Stage, Trials
from appliance.placing import can_pick
from appliance.rescue import rescued


def from_above(width):
    trials = Trials.starting_at(from_pose([[0.5, 0, 0.06, np.pi, 0, 0]])).concluding(Stage.GRASP)
    return replace(trials, sizes=np.array([[width, 0, 0]]))


def anything(trials):
    return np.ones(len(trials), bool)


def test_the_hand_opens_less_beside_a_wall():
    wall = np.mgrid[0.547:0.548:1j, -0.1:0.1:60j, 0:0.06:15j].reshape(3, -1).T
    scene = SimpleNamespace(fine=SimpleNamespace(points=wall))
    trials = from_above(0.03)
    assert not can_pick(HAND, scene, trials)[0]
    variant = rescued(HAND, trials, [partial(can_pick, HAND, scene)], anything)
    assert variant.finger_room.tolist() == [FINGER_ROOMS[1]]
    assert can_pick(HAND, scene, variant).tolist() == [True]


def test_it_pitches_no_more_than_it_must_and_keeps_its_contacts():
    trials = from_above(0.03)
    (pick,) = rescued(HAND, trials, [lambda each: each.pick[:, 1, 2] > np.sin(np.radians(12))], anything).pick
    assert np.degrees(np.arcsin(pick[1, 2])) == pytest.approx(15)
    assert pick[:3, 0] == pytest.approx(trials.pick[0, :3, 0])
    assert pick @ (0, 0, 0.02, 1) == pytest.approx(trials.pick[0] @ (0, 0, 0.02, 1), abs=0.001)
    assert not len(rescued(HAND, trials, [anything], lambda each: each.pick[:, 2, 2] > 0))
