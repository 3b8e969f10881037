"""The held object's frame is given, rightly or end for end, and the networks leave it as it is."""

from dataclasses import replace

import numpy as np
import pytest

from appliance.geometry import from_pose, rigid, turn_about_z
from appliance.hand import ROBOTIQ_2F85
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Stage, Trials
from appliance.opinions.girth import checked_for_girth
from appliance.opinions.mouths import checked_for_mouths
from appliance.opinions.necks import checked_for_necks
from appliance.opinions.riders import checked_for_riders
from appliance.opinions.room import checked_for_room
from appliance.opinions.supports import checked_for_supports
from appliance.perception.scene import scene_in_base
from tests.cell_support import box
from train_sim.shapes.bottles import bottle
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import ring, stack
from train_sim.task_file import load_task


def idle(stage, level, trials, maps):
    answers = np.zeros((len(trials), level.outputs))
    answers[:, 0] = 9
    return answers


def searching(name, cloud):
    task = load_task(name)
    return Search(idle, task.schedule, task.goal, scene_in_base(cloud), 1, np.random.default_rng(0))


def both_ways(thing, width, error=0.0):
    """The right estimate, then the wrong one, with that error in their height."""
    frame, radius, height, *_ = thing.upright()
    frames = frame @ from_pose([(0, 0, 0, 0, 0, 0), (0, 0, height, np.pi, 0, 0)])
    trials = Trials.starting_at(frames).concluding(Stage.GRASP).concluding(Stage.HELD)
    return replace(
        trials, sizes=np.tile((width, radius, height + error), (2, 1)), log_odds=np.full((2, 4), 9.0)
    )


def lying(shape, heading):
    radius = np.ptp(shape.vertices[:, 1]) / 2
    on_side = from_pose((0, 0, 0, 0, np.pi / 2, 0)) @ turn_about_z(np.pi)  # any handle up
    middle = rigid(position=(0, 0, -shape.centre[2]))
    return Thing(shape, rigid(position=(0.5, 0, radius)) @ turn_about_z(heading) @ on_side @ middle)


@pytest.mark.parametrize("seed", range(6))
def test_a_pill_jar_ends_with_its_lid_up_whichever_way_it_was_taken(see, seed):
    rng = np.random.default_rng(seed)
    jar = lying(weigh("bottle", bottle(rng, "jar"), rng), rng.uniform(0, 7))
    checked = checked_for_necks(searching("bottles", see(jar)), both_ways(jar, 0.05, error=0.007))
    assert np.all(checked.held[:, :3, 2] @ jar.up > 0.99)
    assert np.abs(checked.held[:, :3, 3] - jar.pose[:3, 3]).max() < 0.004


def test_a_can_is_no_bottle_whichever_way_it_was_taken(see, rng):
    can = lying(weigh("can", stack([ring(0.033, 0.0), ring(0.033, 0.115)]), rng), 1.0)
    search = searching("bottles", see(can))
    assert not len(checked_for_necks(search, both_ways(can, 0.066))) and search.dropped["no neck"] == 2


def test_a_mug_that_shows_its_ends_is_righted_if_held_by_its_body_and_dropped_if_by_its_rim(see, mug):
    fallen = lying(mug, np.pi / 2)
    search = searching("mugs", see(fallen))
    by_body, by_rim = (checked_for_mouths(search, both_ways(fallen, width)) for width in (0.07, 0.005))
    assert (len(by_body), len(by_rim), search.dropped["way up"]) == (2, 1, 1)
    assert np.all((by_body + by_rim).held[:, :3, 2] @ fallen.up > 0.99)
    assert search.valued(by_body).value(Stage.OUTCOME).min() > 0.9


def test_a_mug_that_shows_neither_end_is_worth_little_however_sure_the_networks_are(see, mug):
    fallen = lying(mug, 0.0)
    cloud = see(fallen)
    search = searching("mugs", cloud[(cloud[:, 2] < 0.003) | (cloud[:, 2] > 0.078)])
    values = search.valued(checked_for_mouths(search, both_ways(fallen, 0.005))).value(Stage.OUTCOME)
    assert len(values) == 2 and values.max() < 0.8


def test_a_grip_loses_its_worth_as_it_nears_the_stroke(see, fallen_mug):
    search = searching("mugs", see(fallen_mug))
    trials = [
        checked_for_girth(0.085, search, both_ways(fallen_mug, width)[:1]) for width in (0.06, 0.077, 0.08)
    ]
    roomy, tight, forced = (search.valued(each).value(Stage.OUTCOME) for each in trials)
    assert roomy > 0.99 and 0.5 < tight < 0.8 and not len(forced)


def test_an_object_is_worth_little_under_another_and_no_less_beside_it(see, rng):
    can = lying(weigh("can", stack([ring(0.03, 0.0), ring(0.03, 0.16)]), rng), 0.0)
    across, beside = box((0.05, 0.2, 0.03), (0.5, 0, 0.06)), box((0.1, 0.05, 0.15), (0.5, 0.058, 0))
    searches = [searching("bottles", see(can, other)) for other in (across, beside)]
    under, next_to = (checked_for_riders(each, both_ways(can, 0.06)).most_value for each in searches)
    assert under.max() < searches[0].schedule.outcome.threshold and next_to.min() == 1
    near, far = (checked_for_riders(searches[0], both_ways(can, 0.06), keep) for keep in (0.55, 0.45))
    assert (len(near), len(far)) == (0, 2)


def test_nor_is_the_end_that_sticks_out_from_under_another_taken_for_a_short_object(see, rng):
    can = lying(weigh("can", stack([ring(0.03, 0.0), ring(0.03, 0.2)]), rng), 0.0)
    search, whole = (
        searching("bottles", see(can, box((0.05, 0.2, 0.03), (0.47, 0, 0.08)))),
        both_ways(can, 0.06),
    )
    end = whole.looking_at(whole.held @ rigid(position=(0, 0, 0.11))).concluding(Stage.HELD)[:1]
    end = replace(end, sizes=np.array([(0.06, 0.03, 0.09)]))
    assert checked_for_riders(search, end).most_value < search.schedule.outcome.threshold


def at(pose, sizes):
    """A trial whose pick, held object and spot all have that pose."""
    trials = Trials.starting_at(from_pose([pose]))
    return replace(trials, chosen=np.tile(trials.gaze, (1, 3, 1, 1)), sizes=np.array([sizes]))


@pytest.mark.parametrize(
    ("neighbour", "room", "most_value"),
    [
        (box((0.06, 0.06, 0.06), (0.65, 0, 0)), 0.026, 1),
        (box((0.06, 0.06, 0.066), (0.5965, 0, 0)), 0.02, 1),
        (box((0.05, 0.06, 0.034), (0.55, 0, 0)), 0.026, 0.78),
    ],
    ids=["far", "by a knuckle", "under a fingertip that advances"],
)
def test_a_hand_near_a_neighbour_opens_less_or_is_worth_less(neighbour, room, most_value, see):
    search = searching("blocks", see(box((0.04, 0.04, 0.07), (0.5, 0, 0)), neighbour))
    trial = checked_for_room(ROBOTIQ_2F85, search, at((0.5, 0, 0.0645, np.pi, 0, 0), (0.04, 0.03, 0.07)))
    assert (trial.finger_room[0], trial.most_value[0]) == pytest.approx((room, most_value))


def test_a_hand_whose_link_would_meet_a_rim_stops_short(see):
    wall = box((0.006, 0.1, 0.08), (0.5, 0, 0))
    ledge = box((0.02, 0.03, 0.097), (0.53, 0.036, 0))
    deep = at((0.5, 0, 0.0915, np.pi, 0, 0), (0.006, 0.05, 0.08))
    trial = checked_for_room(ROBOTIQ_2F85, searching("mugs", see(wall, ledge)), deep)
    assert (trial.pick[0, 2, 3], trial.most_value[0]) == pytest.approx((0.0965, 1))


def test_a_support_that_leans_is_worth_little(see):
    level = box((0.06, 0.06, 0.04), (0.5, 0, 0.01))
    leaning = Thing(level.shape, level.pose @ from_pose((0, 0, 0, 0, np.radians(9), 0)))
    spot = at((0.5, 0, 0.05, 0, 0, 0), (0.04, 0.03, 0.04))
    sound, unsound = (checked_for_supports(searching("blocks", see(each)), spot) for each in (level, leaning))
    assert sound.most_value > 0.99 and unsound.most_value < 0.7


def test_a_sliver_is_no_coaster(see):
    spot = at((0.5, 0, 0.008, 0, 0, 0), (0.06, 0.03, 0.2))
    supports = (box((0.08, width, 0.008), (0.5, 0, 0)) for width in (0.08, 0.015))
    assert [len(checked_for_supports(searching("bottles", see(each)), spot)) for each in supports] == [1, 0]
