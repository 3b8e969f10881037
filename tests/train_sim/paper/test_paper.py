import json

import numpy as np
import pytest
from scipy.ndimage import grey_dilation
from scipy.optimize import linprog
from scipy.spatial import ConvexHull
from typer.testing import CliRunner

from appliance.errors import InputError
from appliance.geometry import from_pose, invert, rigid, transform_points
from appliance.hse3s.gaze import draw
from appliance.hse3s.trials import Stage
from train_sim.cli import app
from train_sim.learning.inheritance import weights_from
from train_sim.learning.run import Run
from train_sim.paper.judge import Judge
from train_sim.paper.presets import HAND, paper_task
from train_sim.paper.scenes import model, scatter
from train_sim.paper.table import held_out_scenes
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import box

DOWN = rigid(np.diag([1.0, -1.0, -1.0]))


@pytest.fixture
def block(rng):
    """4 cm wide along x, and 6 cm tall."""
    return Thing(weigh("block", box((0.04, 0.05, 0.06)), rng), rigid(position=(0, 0, 0.005)))


@pytest.mark.parametrize(
    ("x", "height", "degrees", "reward"),
    [
        (0, 0.07, 0, 1),
        (0, 0.07, 10, 1),
        (0, 0.042, 0, 1),
        (0, 0.032, 0, 2 / 3),  # the fingertips are in the table, but a centimetre back they are free
        (0, 0.02, 0, 0),
        (0, 0.07, 35, 0),
        (0.025, 0.07, 0, 0),  # a finger is in the block
        (0, 0.11, 0, 0),  # it closes on nothing
    ],
)
def test_the_reward_of_a_grasp_from_above(block, x, height, degrees, reward):
    hand = from_pose([[x, 0, height, 0, 0, np.radians(degrees)]]) @ DOWN
    assert Judge(HAND, [block]).reward(hand) == pytest.approx([reward])


def test_a_wider_cone_earns_only_the_required_share(rng):
    plate = Thing(weigh("block", box((0.02, 0.05, 0.06)), rng), rigid(position=(0, 0, 0.005)))
    hands = from_pose([[0, 0, height, 0, 0, np.radians(20)] for height in (0.07, 0.032)]) @ DOWN
    assert Judge(HAND, [plate]).reward(hands) == pytest.approx([2 / 3, 1 / 3])


def test_collisions_agree_with_a_linear_programme(block, rng):
    """Two convex bodies meet if some point is inside both."""
    hands = from_pose(rng.normal((0, 0, 1, 0, 0, 0), (0.03, 0.03, 0.03, 2, 2, 2), (50, 6)))
    block = Thing(block.shape, rigid(position=(0, 0, 0.97)))
    boxes = HAND.boxes(HAND.stroke)
    boxes = np.concatenate([boxes, np.sort(boxes * (-1, 1, 1), axis=1)])

    def meets(hand):
        faces = ConvexHull(transform_points(invert(hand) @ block.pose, block.shape.vertices)).equations
        return any(linprog(np.zeros(3), faces[:, :3], -faces[:, 3], bounds=each.T).success for each in boxes)

    free = Judge(HAND, [block]).collision_free(hands)
    assert 5 < free.sum() < 45
    assert free.tolist() == [not meets(hand) for hand in hands]


def test_objects_have_the_authors_sizes_and_hover_square_to_the_table(rng):
    for kind, (least, most) in {"mug": (0.06, 0.12), "bottle": (0.1, 0.2), "block": (0.02, 0.07)}.items():
        assert all(least <= np.ptp(model(kind, n).vertices, axis=0).max() <= most for n in range(10))
    for thing in scatter("mug", 5, rng):
        assert thing.bottom == pytest.approx(0.005)
        assert np.abs(thing.pose[2, :3]).max() == pytest.approx(1)


def test_the_authors_image_is_the_near_side_dilated_with_the_table_in_it():
    task = paper_task("blocks", "paper")
    scene, gaze = next(held_out_scenes(task, 1, 0))[0].scene, task.schedule.grasp[0].gaze
    theirs, ours = (
        draw(scene, gaze.model_copy(update={"style": style}), DOWN[None]) for style in ("paper", "both_sides")
    )
    assert np.array_equal(theirs[:, ::2], grey_dilation(ours[:, ::2], (1, 1, 3, 3)))
    assert not theirs[:, 1::2].any()
    assert np.mean(theirs[0, 0] > 0) > 0.9


@pytest.mark.parametrize("preset", ["paper", "paper-scenes"])
@pytest.mark.parametrize("category", ["blocks", "mugs", "bottles"])
def test_the_experts_labels_lead_to_grasps_that_pass(category, preset):
    passed = []
    for episode, rng in held_out_scenes(paper_task(category, preset), 3, 0):

        def expert(stage, level, trials, maps, episode=episode):
            labels = np.nan_to_num(episode.label(stage, level, trials, trials))
            if level.action.kind != "nudge":
                labels[:, 1:] = np.log(labels[:, 1:] + 1e-9)
            return labels

        passed += list(episode.reward(Stage.OUTCOME, episode.try_out(expert, 10, rng)) == 1)
    assert np.mean(passed) > 0.5


def test_table1_tells_a_trained_policy_from_an_untrained_one(tmp_path):
    for name in ("trained", "untrained"):
        run = Run(paper_task("blocks", "paper-scenes"), 0, "", preset="paper-scenes")
        run.inherit(weights_from("blocks") if name == "trained" else {})
        (tmp_path / name).mkdir()
        run.save(tmp_path / name)
    arguments = ["table1", str(tmp_path / "trained"), str(tmp_path / "untrained"), "--episodes=12", "--json"]
    trained, untrained = map(json.loads, CliRunner().invoke(app, arguments).stdout.splitlines())
    assert trained["1-trial A"] > 0.6 > 0.3 > untrained["1-trial A"] >= untrained["1-trial A+CF"]


def test_a_preset_names_its_choices():
    with pytest.raises(InputError, match="blocks, mugs, bottles"):
        paper_task("grasp", "paper")
    with pytest.raises(InputError, match="paper, paper-scenes, paper-place"):
        paper_task("mugs", "theirs")
