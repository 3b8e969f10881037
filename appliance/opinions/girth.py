"""A round object is widest where no camera above it can see, so the networks underrate its width."""

from dataclasses import replace

import numpy as np

from appliance.hse3s.search import Search
from appliance.hse3s.trials import Trials

_EVEN_ODDS, _SPREAD = 0.007, 0.001  # of the room between its estimated width and the stroke


def checked_for_girth(stroke: float, search: Search, trials: Trials) -> Trials:
    """None is worth more than the chance that it fits the hand. One that is forced in cannot be let go."""
    fits = (stroke - trials.size("width") - _EVEN_ODDS) / _SPREAD
    return search.keep(replace(trials, ceiling=np.minimum(trials.ceiling, fits)), fits > 0, "too wide")
