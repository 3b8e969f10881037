"""With the bundles and the recogniser that ship, and physics."""

from dataclasses import replace

import numpy as np
import pytest

from appliance.config import CellConfig
from appliance.cycle.intent import Table
from appliance.cycle.recording import Question
from appliance.cycle.survey import Survey, Surveyor
from appliance.geometry import from_pose, rigid
from appliance.hse3s.trials import Stage, Trials
from appliance.objects.recogniser import recogniser_for
from appliance.perception.scene import scene_in_base
from appliance.planner import planner_for
from appliance.shifting import Movable
from appliance.turning import as_it_lies
from tests.appliance.cycle.evidence_survey import looks_at
from tests.cell_support import box
from train_sim.attempt import attempt
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import tube, vessel
from train_sim.task_file import load_task

CONFIG = CellConfig()


@pytest.fixture(scope="module")
def planner():
    return planner_for("mugs", CONFIG)


@pytest.fixture(scope="module")
def hemmed_in(mug):
    """A narrow mug upside down, which only a level hand could turn over, inside a ring of standing ones."""
    handle = np.array([(0.03, 0, 0.07), (0.05, 0, 0.065), (0.05, 0, 0.035), (0.03, 0, 0.03)])
    body = vessel(np.array([(0.03, 0.0), (0.032, 0.09)]), wall=0.004, floor=0.006, recess=0.001)
    narrow = weigh("mug", body + tube(handle, 0.012, 0.007, 3.0), np.random.default_rng(0))
    bearings = np.array([0.4, 2.2, 4.2])
    ring = from_pose([(0.62 + 0.115 * np.cos(a), -0.12 + 0.115 * np.sin(a), 0, 0, 0, a) for a in bearings])
    return [Thing(narrow, from_pose((0.62, -0.12, 0.09, np.pi, 0, 0))), *(Thing(mug, each) for each in ring)]


def next_step(planner, things, rng, may_shift=True):
    surveyor = Surveyor(recogniser_for("mugs", CONFIG), "mugs", planner.goal)
    survey = Survey(surveyor, looks_at(things, rng), CONFIG, 1)
    intent = Table(survey).for_all()
    question = Question(
        looks=[],
        joints=CONFIG.robot.home,
        pick_region=None,
        place_region=None,
        seed=0,
        may_turn_over=True,
        focus=intent.foci[-1],
        movable=Movable.among(intent.movable()) * may_shift,
    )
    return Question.model_validate_json(question.model_dump_json()).put_to(planner, survey.scene).plan


def test_a_hemmed_in_mug_is_shifted_and_then_stood_up_and_its_neighbours_stay(planner, hemmed_in, rng):
    assert next_step(planner, hemmed_in, rng, may_shift=False) is None
    things, turns_over = hemmed_in, []
    while things[0].tilt > 0.1 and len(turns_over) < 3:
        plan = next_step(planner, things, rng)
        things = attempt(
            load_task("mugs"), things, plan.world_from_pick, plan.opening, plan.world_from_place, rng
        ).after
        turns_over.append(plan.turns_over)
    assert things[0].tilt < 0.1 and turns_over[0] and not turns_over[-1]
    assert np.allclose([each.pose for each in things[1:]], [each.pose for each in hemmed_in[1:]], atol=0.005)


def test_an_object_from_the_top_of_a_heap_is_lowered_before_it_is_let_go():
    points = np.array([(0.45, 0, 0.06), (0.55, 0, 0.1)])
    trial = Trials.starting_at(from_pose([(0.45, 0, 0.08, 0, np.pi / 2, 0)])).concluding(Stage.HELD)
    moved = as_it_lies(points, replace(trial, sizes=np.array([(0.04, 0.02, 0.1)])), floor=0.05)
    assert (*moved.held[0, :3, 3], moved.size("height")[0]) == pytest.approx((0.5, 0, 0.05, 0.05))


def test_an_imagined_scene_has_room_where_the_object_was_and_none_where_it_went(see):
    scene = scene_in_base(see(box(at=(0.5, -0.1, 0))))
    after = scene.with_moved(
        np.ones(len(scene.fine.points), bool), scene.fine.points + np.float32((0, 0.2, 0))
    )
    cells = scene.cells_under(rigid(position=[(0.5, -0.1, 0), (0.5, 0.1, 0)])[:, :3, 3])
    assert (scene.room[cells] > 0.05).tolist() == [False, True]
    assert (after.room[cells] > 0.05).tolist() == [True, False]
