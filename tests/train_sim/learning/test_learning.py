import numpy as np
import pytest
import torch

from appliance.hse3s.actions import Nudge, Spin
from appliance.hse3s.schedule import Gaze, Level
from appliance.hse3s.trials import STATE_LENGTH
from train_sim.learning.dagger import Dagger
from train_sim.learning.network import LevelNetwork
from train_sim.learning.practice import fit_head
from train_sim.learning.replay import Replay
from train_sim.learning.student import Student
from train_sim.learning.team import Team

GAZE = Gaze(sides=(0.1, 0.1, 0.1), pixels=8)


def bright_rows(rng, count):
    rows = rng.integers(8, size=count)
    maps = np.zeros((count, 6, 8, 8), np.uint8)
    maps[np.arange(count), :, rows] = 200
    return maps, np.zeros((count, STATE_LENGTH), np.float32), rows


@pytest.mark.parametrize("action", [Spin(angles=8), Nudge(unit_metres=0.01, unit_degrees=5)])
def test_a_student_learns_from_what_is_labelled_and_ignores_the_rest(action, rng):
    torch.manual_seed(0)
    level = Level(name="toy", gaze=GAZE, action=action)
    student, replay = Student(level, LevelNetwork(level), Team([])), Replay(level, 200)
    maps, states, rows = bright_rows(rng, 300)
    wanted = np.eye(8)[rows] if isinstance(action, Spin) else np.tile(rows[:, None] / 4 - 1, 6)
    labels = np.column_stack([rows > 3, wanted])
    labels[::3, 1:] = np.nan
    replay.add(maps, states, labels)
    for step in range(60):
        student.learn(Dagger.losses, replay.sample(32, rng), pace=1 - step / 60)
    answers = student.answer(maps, states)
    assert np.array_equal(answers[:, 0] > 0, rows > 3)
    if isinstance(action, Spin):
        assert np.array_equal(answers[:, 1:].argmax(axis=1), rows)
    else:
        assert np.abs(answers[:, 1:] - wanted).mean() < 0.1


def test_physics_corrects_an_overconfident_value():
    torch.manual_seed(0)
    features, head = torch.randn(4000, 8), torch.nn.Linear(8, 1)
    with torch.no_grad():
        head.weight[:], head.bias[:] = 3 * torch.eye(8)[0], 4.0
    truth = torch.sigmoid(features[:, 0] - features[:, 1] + 1)
    fit_head(head, features, torch.bernoulli(truth))
    assert (torch.sigmoid(head(features))[:, 0] - truth).abs().mean() < 0.03
