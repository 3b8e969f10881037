"""Each learner on a small problem: turn the hand across a bar, then move it over the bar."""

from collections import deque

import numpy as np
import pytest

from appliance.geometry import from_pose, invert, transform_points
from appliance.hse3s.actions import Nudge, Spin
from appliance.hse3s.schedule import Gaze, Level, Schedule
from appliance.perception.scene import Scene
from appliance.perception.table import WORKSPACE
from appliance.perception.voxels import tile
from train_sim.environment.episode import Environment, Episode
from train_sim.learning import learner
from train_sim.learning.student import students_for
from train_sim.learning.team import Team
from train_sim.learning.train import LEARNERS
from train_sim.task_file import load_task
from train_sim.training_commands import LearnerName

GAZE = Gaze(sides=(0.1, 0.1, 0.1), pixels=8)
TURN = Level(name="turn", gaze=GAZE, action=Spin(angles=6, temperature=0.1))
MOVE = Level(name="move", gaze=GAZE, action=Nudge(unit_metres=0.015, unit_degrees=0))
TASK = load_task("grasp").model_copy(update={"schedule": Schedule(grasp=(TURN,), held=(), outcome=MOVE)})
ROUNDS = {"behaviour-cloning": 12, "dagger": 12, "monte-carlo": 40, "reinforce": 70}


class Bar(Episode):
    """It lies along its y axis, 2 cm to one side of the start."""

    solvable = True

    def __init__(self, rng):
        self.pose = from_pose([0, 0, 0, 0, 0, rng.uniform(0, 7)]) @ from_pose([0.02, 0, 0, 0, 0, 0])
        tiles = tile(transform_points(self.pose, np.outer(np.linspace(-0.07, 0.07, 40), (0, 1, 0))))
        scene = Scene(np.eye(4), WORKSPACE, tiles, tiles, np.zeros((1, 1), bool), True)
        super().__init__(TASK, scene, np.zeros((1, 3)))

    def reward(self, effect, trials):
        hands = invert(self.pose) @ trials.gaze
        return (np.abs(hands[:, 1, 0]) < 0.35) * np.exp(-((hands[:, 0, 3] / 0.015) ** 2))

    def label(self, stage, level, trials, moved):
        bars = invert(trials.gaze) @ self.pose
        if level.name == "turn":
            wishes = np.eye(6)[np.abs(bars[:, :3, 0] @ TURN.action.motions[:, :3, 0].T).argmax(axis=1)]
        else:
            wishes = MOVE.action.offsets(bars)
        return np.column_stack([self.reward(stage, moved), wishes]).astype(np.float32)


class Bars(Environment):
    def lesson(self, rng):
        return Bar(rng)

    def episode(self, lesson, rng):
        return lesson


def mean_reward(students, rng):
    def policy(stage, level, trials, maps):
        return students[level.name].answer(maps, trials.state(stage))

    return np.mean([bar.reward(None, bar.try_out(policy, 100, rng)) for bar in map(Bar, rng.spawn(4))])


@pytest.mark.parametrize("name", [each.value for each in LearnerName])
def test_it_learns(name, rng, monkeypatch):
    monkeypatch.setattr(learner, "_VISITS_A_ROUND", 5)
    monkeypatch.setattr(learner, "_WARM_UP_ROUNDS", 1)
    with Team([]) as team:
        students = students_for(TASK.schedule, 0, team)
        before, algorithm = mean_reward(students, rng), LEARNERS[name](Bars(TASK), students, team)
        for number in range(ROUNDS[name]):
            algorithm.round(number / ROUNDS[name], rng)
    assert before < 0.1
    assert mean_reward(students, rng) > 0.3  # either level alone could earn 0.22


def test_a_scene_with_a_blunder_is_taken_again_but_not_for_ever(rng, monkeypatch):
    monkeypatch.setattr(learner, "_VISITS_A_ROUND", 12)
    played, bars = [], Bars(TASK)

    class Blundering(LEARNERS["dagger"]):
        def play(self, episode, progress, rng):
            played.append(episode)
            return learner.Visit(blundered=episode is played[0])

    with Team([]) as team:
        algorithm = Blundering(bars, students_for(TASK.schedule, 0, team), team)
        algorithm.round(0, rng)
        blunders = played.count(played[0])
        monkeypatch.setattr(algorithm, "_lessons", deque(maxlen=1))  # so that it cannot be drawn by chance
        for _ in range(4):
            algorithm.round(0, rng)
    assert played.count(played[0]) == 4 * blunders
