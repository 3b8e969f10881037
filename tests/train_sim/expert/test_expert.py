import numpy as np
import pytest

from appliance.clearance import opening_for
from appliance.geometry import angle_between, from_pose, invert, rigid, unit
from appliance.hand import ROBOTIQ_2F85 as HAND
from appliance.hse3s.actions import Aim, Shift, Spin
from train_sim.attempt import attempt
from train_sim.expert.grasps import Grasps
from train_sim.expert.lesson import study
from train_sim.expert.pinch import pinch
from train_sim.expert.soft_labels import pull, votes
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import box, ring, stack
from train_sim.task_file import load_task

DOWN = from_pose([0, 0, 0.04, np.pi, 0, 0])


def studied(task, things, rng):
    return study(load_task(task), things, rng)


def test_a_pinch_measures_a_block(rng):
    block = Thing(weigh("block", box((0.04, 0.06, 0.04)), rng), np.eye(4))
    nudges = from_pose([[0] * 6, [0.01, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0.4], [0, 0.1, 0, 0, 0, 0]])
    result = pinch(HAND, block, block.stance(block.up), DOWN @ nudges, np.full(4, 0.085))
    assert result.width[:2] == pytest.approx(0.04, abs=1e-4)
    assert result.offset[:2] == pytest.approx([0, -0.01], abs=1e-4)
    assert result.skew[:3] == pytest.approx([0, 0, 0.4], abs=0.01)
    assert result.soundness[0] > 0.98 > 0.95 > result.soundness[1:3].max()
    assert result.soundness[3] == 0
    assert (nudges @ result.remedy)[:3] == pytest.approx(np.array([np.eye(4)] * 3), abs=0.002)


def test_the_experts_grasps_stand_a_mug_up_in_physics(fallen_mug, rng):
    lesson = studied("mugs", [fallen_mug], rng)
    grasps = lesson.grasps
    for row in rng.choice(len(grasps.widths), 6, p=grasps.merits / grasps.merits.sum()):
        pick = grasps.poses[row].astype(float)
        place = rigid(position=(0.5, 0.15, 0.003)) @ invert(lesson.stances[0].frame) @ pick
        opening = float(opening_for(HAND, grasps.widths[row]))
        assert attempt(load_task("mugs"), [fallen_mug], pick, opening, place, rng).outcome == "success"


def test_strangers_and_finished_bottles_are_not_wanted(mug, rng):
    bottle = weigh("bottle", stack([ring(0.03, 0.0), ring(0.03, 0.15)]), rng)
    coaster = weigh("coaster", stack([ring(0.05, 0.0), ring(0.05, 0.006)]), rng)
    places = [(0.3, 0, 0), (0.5, 0.2, 0.006), (0.5, 0.2, 0), (0.7, -0.2, 0)]
    things = [
        Thing(shape, rigid(position=at))
        for shape, at in zip((bottle, bottle, coaster, mug), places, strict=True)
    ]
    lesson = studied("bottles", things, rng)
    assert lesson.wanted.tolist() == [True, False, False, False]
    assert np.abs(lesson.grasps.poses[:, :2, 3] - (0.3, 0)).max() < 0.06


def test_each_level_votes_for_the_way_to_a_lone_grasp(rng):
    for _ in range(10):
        gaze = from_pose(rng.normal(size=6))
        goal = gaze @ from_pose(rng.uniform(-1, 1, 6) * (0.04, 0.04, 0.04, 0.9, 0.9, 2))
        grasps = Grasps(goal[None].astype(np.float32), np.array([0.03]), np.ones(1))
        for action in (Shift(step=0.012, nodes=8), Aim(directions=128, within_degrees=100), Spin(angles=18)):
            gaze = gaze @ action.motions[np.argmax(votes(action, gaze[None], grasps)[0])]
        motion, width = pull(gaze[None], grasps)
        (reached,) = gaze @ motion
        assert reached[:3, 2:] == pytest.approx(goal[:3, 2:], abs=1e-4)
        assert abs(unit(reached[:3, 0]) @ goal[:3, 0]) == pytest.approx(1, abs=1e-5)
        assert angle_between(gaze, reached) < np.radians(15)
        assert width == pytest.approx(0.03)
