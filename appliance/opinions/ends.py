"""Swapping a held object's ends."""

from dataclasses import replace

import numpy as np

from appliance.geometry import Array, from_pose
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Trials


def turned_end_for_end(search: Search, trials: Trials, wrong: Array, tops: Array) -> Trials:
    """The `wrong` ones get their bases where their `tops` were. They keep their values, and come last."""
    if not wrong.any():
        return trials
    other_ends = from_pose([(0, 0, top, np.pi, 0, 0) for top in tops])
    turned = search.held_at(trials[wrong], trials.held[wrong] @ other_ends)
    return trials[~wrong] + replace(turned, log_odds=trials.log_odds[wrong])
