"""The object that an order has named, followed through the cell's own attempts to move it."""

from dataclasses import dataclass, field

import numpy as np

from appliance.geometry import Points
from appliance.objects.found import Found

_FURTHEST = 0.2  # that it may have toppled or rolled


@dataclass
class Quarry:
    object_id: int
    _ends: Points | None = None  # of the last attempt, in the table's frame
    _others: set[int] = field(default_factory=set)
    _kind: str = ""

    def among(self, objects: dict[int, Found]) -> Found | None:
        """Once the cell has handled it, it is the one thing of its kind that has newly come to lie there."""
        if self.object_id not in objects and self._ends is not None:
            new = [
                id_
                for id_, each in objects.items()
                if id_ not in self._others
                and each.kind == self._kind
                and np.linalg.norm(each.centre - self._ends, axis=1).min() < _FURTHEST
            ]
            self.object_id = new[0] if len(new) == 1 else self.object_id
        if found := objects.get(self.object_id):
            self._others, self._kind = set(objects) - {self.object_id}, found.kind
        return found

    def handled(self, ends: Points) -> None:
        self._ends = ends
