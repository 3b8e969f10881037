import json

import numpy as np
import pytest
from typer.testing import CliRunner

from appliance.geometry import from_pose, rigid
from appliance.hse3s.trials import Stage
from train_sim.cli import app
from train_sim.learning.run import Run
from train_sim.paper.judge import Judge
from train_sim.paper.pick_and_place import PickAndPlace
from train_sim.paper.place_judge import PlaceJudge
from train_sim.paper.presets import HAND, PLACING, paper_task
from train_sim.paper.rules import PICK_AND_PLACE
from train_sim.paper.table import held_out_placings
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import box

DOWN = rigid(np.diag([1.0, -1.0, -1.0]))


def cuboid(kind, sides=(0.04, 0.04, 0.04), pose=(0, 0, 0, 0, 0, 0)):
    """The rules go by its kind alone."""
    return Thing(weigh(kind, box(sides), np.random.default_rng(0)), from_pose(pose))


def place_reward(kind, others, x, height, degrees, hand_over_base=0.06):
    """Of a 4 cm cube, which leans about its middle under a hand that does not."""
    judge = PlaceJudge(HAND, PICK_AND_PLACE[kind], cuboid(kind).shape, others)
    held = from_pose([[x, 0, height + 0.02, np.radians(degrees), 0, 0]]) @ rigid(position=(0, 0, -0.02))
    return judge.reward(rigid(position=[(x, 0, height + hand_over_base)]) @ DOWN, held)[0]


def expert_of(episode):
    def expert(stage, level, trials, maps):
        labels = np.nan_to_num(episode.label(stage, level, trials, trials))
        labels[:, 1:] = np.log(labels[:, 1:] + 1e-9)
        return episode.masked(level, trials, labels)

    return expert


@pytest.mark.parametrize(
    ("x", "gap", "degrees", "reward"),
    [
        (0, 0.008, 0, 1),
        (0, 0.008, 90, 1),  # any face will do
        (0.022, 0.008, 0, 1),
        (0.024, 0.008, 0, 0),  # its middle is more than 3 mm beyond the edge
        (0, 0.02, 0, 3 / 4),
        (0, 0.035, 0, 0),
        (0, 0.012, 20, 3 / 4),
        (0, 0.02, 20, 2 / 4),
        (0, 0.012, 35, 0),
        (0, -0.01, 0, 3 / 4),  # it is in the other block, but free 2 cm higher
        (0, -0.022, 0, 0),
    ],
)
def test_the_reward_of_a_block_over_a_block(x, gap, degrees, reward):
    assert place_reward("block", [cuboid("block")], x, 0.04 + gap, degrees) == reward


@pytest.mark.parametrize(
    ("under", "gap", "degrees", "reward"),
    [
        ("coaster", 0.018, 0, 1),
        ("coaster", 0.035, 0, 3 / 4),
        ("coaster", 0.045, 0, 0),
        ("coaster", 0.018, 180, 0),
        ("bottle", 0.018, 0, 0),
    ],
)
def test_the_reward_of_a_bottle(under, gap, degrees, reward):
    assert place_reward("bottle", [cuboid(under, (0.07, 0.07, 0.01))], 0, 0.01 + gap, degrees) == reward


@pytest.mark.parametrize(
    ("height", "degrees", "hand", "reward"),
    [
        (0.01, 0, 0.06, 1),
        (0.035, 0, 0.06, 3 / 4),
        (0.045, 0, 0.06, 0),
        (0.02, 30, 0.06, 3 / 4),
        (0.02, 45, 0.06, 0),
        (-0.005, 0, 0.06, 2 / 4),  # too low, and in the table
        (-0.012, 0, 0.06, 0),
        (0.01, 0, 0.022, 3 / 4),  # the fingertips are in the table, but a centimetre back they are free
        (0.01, 0, 0.012, 0),
    ],
)
def test_the_reward_of_a_mug_on_the_table(height, degrees, hand, reward):
    assert place_reward("mug", [], 0, height, degrees, hand) == reward


@pytest.mark.parametrize(
    ("kind", "turned", "pitch", "reward"),
    [
        ("block", 180, 40, 1),
        ("block", 0, 55, 3 / 4),
        ("block", 0, 70, 0),
        ("mug", 0, 70, 1),
        ("mug", 180, 60, 3 / 4),  # 120 degrees from its own way down
        ("mug", 180, 40, 0),
    ],
)
def test_a_grasp_before_a_place_must_come_from_the_top(kind, turned, pitch, reward):
    middle = rigid(position=(0, 0, 0.2))
    pose = middle @ from_pose([0, 0, 0, np.radians(turned), 0, 0]) @ rigid(position=(0, 0, -0.02))
    judge = Judge(HAND, [Thing(cuboid(kind).shape, pose)], PICK_AND_PLACE[kind].grasp)
    assert judge.reward(middle @ from_pose([[0, 0, 0, np.radians(pitch), 0, 0]]) @ DOWN) == [reward]


def test_a_place_level_sees_the_hands_contents_and_the_scene_without_them(rng):
    lone = cuboid("mug", pose=(0, 0, 0.005, 0, 0, 0))
    episode, seen = PickAndPlace(paper_task("mugs", PLACING), [lone], rng), {}

    def watching(stage, level, trials, maps):
        seen[level.name] = maps
        return expert_of(episode)(stage, level, trials, maps)

    assert len(episode.try_out(watching, 4, rng))
    before, after = seen["coarse"], seen["place_coarse"]
    assert len(seen) == 12
    assert np.ptp(before[:, 0, 10:50, 10:50]) > 20 > 2 > np.ptp(after[:, 0, 10:50, 10:50])
    assert not before[:, 1::2].any()
    assert 0.02 < np.mean(after[:, 1::2] > 0) < 0.2  # the cube, and no table
    assert np.array_equal(after[:, 1::2], seen["place_offset"][:, 1::2])


def test_a_grasp_that_earns_nothing_ends_its_trial(rng):
    too_wide = cuboid("mug", (0.12, 0.12, 0.12))
    episode = PickAndPlace(paper_task("mugs", PLACING), [too_wide], rng)
    assert not len(episode.try_out(expert_of(episode), 4, rng))


def test_bottles_are_never_upside_down_and_have_three_coasters():
    for episode, _ in held_out_placings(paper_task("bottles", PLACING), 8, 0):
        bottles, coasters = episode.things[:-3], episode.things[-3:]
        assert 1 <= len(bottles) <= 3
        assert all(bottle.tilt < 2 for bottle in bottles)
        assert all(each.shape.kind == "coaster" and each.top <= 0.018 for each in coasters)


@pytest.mark.parametrize("category", ["blocks", "mugs", "bottles"])
def test_the_experts_labels_lead_to_the_full_reward(category):
    earned = 0
    for episode, rng in held_out_placings(paper_task(category, PLACING), 3, 0):
        earned += np.sum(episode.reward(Stage.OUTCOME, episode.try_out(expert_of(episode), 6, rng)) == 1)
    assert earned > 9


def test_rewards_and_table1_each_take_their_own_runs(tmp_path):
    Run(paper_task("blocks", PLACING), 0, "", preset=PLACING).save(tmp_path)
    untrained = CliRunner().invoke(app, ["rewards", str(tmp_path), "--episodes=2", "--json"])
    assert json.loads(untrained.stdout) == pytest.approx({"grasp reward": 0, "place reward": 0}, abs=0.2)
    assert "not a run of the paper's grasping" in str(
        CliRunner().invoke(app, ["table1", str(tmp_path)]).exception
    )
