import numpy as np
import pytest

from appliance.geometry import from_pose
from appliance.hse3s.actions import Aim, Nudge, Shift, Spin
from appliance.hse3s.goal import Goal
from appliance.hse3s.schedule import Gaze, Level, Schedule
from appliance.hse3s.search import Search
from appliance.hse3s.trials import STATE_LENGTH, Stage
from appliance.perception.scene import scene_in_base

GAZE = Gaze(sides=(0.1, 0.1, 0.1), pixels=8)
NUDGE = Nudge(unit_metres=0.01, unit_degrees=5)
SCHEDULE = Schedule(
    grasp=(
        Level(name="first", gaze=GAZE, action=Spin(angles=4), threshold=0.5),
        Level(name="second", gaze=GAZE, action=NUDGE, measures=("width",), passes=2, share=0.25),
    ),
    held=(),
    outcome=Level(name="last", gaze=GAZE, threshold=0.5),
)


@pytest.fixture(scope="module")
def scene(see, fallen_mug):
    return scene_in_base(see(fallen_mug))


def searching(scene, log_odds):
    batches = []

    def policy(stage, level, trials, maps):
        assert trials.state(stage).shape == (len(maps), STATE_LENGTH)
        batches.append((level.name, len(maps)))
        answers = np.ones((len(maps), level.outputs), np.float32)
        answers[:, 0] = log_odds(trials)
        return answers

    return Search(policy, SCHEDULE, Goal(support="none"), scene, 40, np.random.default_rng(0)), batches


def test_trials_run_in_one_batch_are_pruned_and_end_sorted(scene):
    search, batches = searching(scene, lambda trials: 100 * (trials.gaze[:, 2, 3] - 0.05))
    trials = search.judged(search.grasps(scene.starts))
    assert batches == [("first", 40), ("second", 10), ("second", 10), ("last", 10)]
    assert 0 < search.dropped["first"] < 40
    values = trials.value(Stage.OUTCOME)
    assert len(values) > 1 and values.min() >= 0.5 and np.all(np.diff(values) <= 0)
    assert [glance.level.name for glance in trials.glances(0, SCHEDULE.levels)] == [
        name for name, _ in batches
    ]
    assert trials.size("width") == pytest.approx(0.02)


def test_without_survivors_no_further_network_runs(scene):
    search, batches = searching(scene, lambda trials: -3.0)
    assert not search.judged(search.grasps(scene.starts))
    assert batches == [("first", 40)]


def test_choices_are_drawn_by_their_odds(rng):
    shift = Shift(step=0.01, nodes=2)
    logits = np.tile(np.log([0.7, 0.3] + [1e-9] * 6), (4000, 1))
    assert np.mean(shift.motion(logits, rng)[:, 2, 3] < 0) == pytest.approx(0.7, abs=0.03)


def test_aims_cover_their_cap_evenly(rng):
    directions = Aim(directions=128, within_degrees=90).motions[:, :3, 2]
    probes = rng.normal(size=(2000, 3))
    probes[:, 2] = np.abs(probes[:, 2])
    cosines = (probes @ directions.T).max(axis=1) / np.linalg.norm(probes, axis=1)
    assert directions[:, 2].min() > 0
    assert np.degrees(np.arccos(cosines.min())) < 14


def test_a_nudge_undoes_its_own_labels(rng):
    motions = from_pose(rng.normal(0, 0.1, (5, 6)))
    assert NUDGE.motion(NUDGE.offsets(motions), rng) == pytest.approx(motions)
