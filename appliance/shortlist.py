"""Judged trials that wait for a route. One is dear, so it is not made for a trial that a search may beat."""

import numpy as np

from appliance.geometry import Array
from appliance.hse3s.trials import Trials


class Shortlist:
    def __init__(self) -> None:
        self._trials: Trials | None = None
        self._values, self._merits, self._come_first = np.zeros(0), np.zeros(0), np.zeros(0, bool)

    def add(self, trials: Trials, values: Array, come_first: Array) -> None:
        """The best first. That order holds even where it is not the values'."""
        if not len(trials):
            return
        self._trials = self._trials + trials if self._trials is not None else trials
        self._values = np.append(self._values, values)
        self._merits = np.append(self._merits, np.minimum.accumulate(values))
        self._come_first = np.append(self._come_first, come_first)

    def take(self, least: float, must_come_first: bool) -> tuple[Trials, Array] | None:
        """Those of that value or more. While any that comes first is waiting, no other is taken."""
        wanted = self._come_first | (not (must_come_first or self._come_first.any()))
        return self._take(wanted & (self._merits >= least))

    def take_all(self) -> tuple[Trials, Array] | None:
        return self._take(np.ones(len(self._values), bool))

    def _take(self, chosen: Array) -> tuple[Trials, Array] | None:
        if self._trials is None or not chosen.any():
            return None
        rows = np.lexsort((-self._merits, ~self._come_first))
        rows, left = rows[chosen[rows]], ~chosen
        taken = self._trials[rows], self._values[rows]
        self._trials, self._values = self._trials[left], self._values[left]
        self._merits, self._come_first = self._merits[left], self._come_first[left]
        return taken
