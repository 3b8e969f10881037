import numpy as np

from appliance.geometry import rigid
from appliance.hse3s.trials import Trials
from appliance.shortlist import Shortlist


def listed(*searches):
    """Each trial's x is its value."""
    shortlist = Shortlist()
    for values, come_first in searches:
        trials = Trials.starting_at(rigid(position=np.outer(values, (1, 0, 0))))
        shortlist.add(trials, np.array(values), np.array(come_first, bool))
    return shortlist


def values(taken):
    assert taken[0].gaze[:, 0, 3].tolist() == taken[1].tolist()
    return taken[1].tolist()


def test_the_best_of_all_searches_are_taken_once_and_the_rest_wait():
    shortlist = listed(([0.9, 0.7], [0, 0]), ([], []), ([0.95, 0.75], [0, 0]))
    assert values(shortlist.take(0.8, must_come_first=False)) == [0.95, 0.9]
    assert shortlist.take(0.8, must_come_first=False) is None
    assert values(shortlist.take_all()) == [0.75, 0.7]
    assert shortlist.take_all() is None


def test_no_standing_mug_is_taken_while_a_fallen_one_waits():
    shortlist = listed(([0.99, 0.75], [0, 1]))
    assert shortlist.take(0.8, must_come_first=False) is None
    assert values(shortlist.take_all()) == [0.75, 0.99]
    assert listed(([0.99], [0])).take(0.8, must_come_first=True) is None


def test_a_search_keeps_an_order_that_is_not_by_value():
    assert values(listed(([0.9, 0.95, 0.85], [0, 0, 0])).take_all()) == [0.9, 0.95, 0.85]
