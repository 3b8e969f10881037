"""The last look's objects. Each keeps its id for as long as it lies where it is."""

import threading
from dataclasses import replace
from datetime import datetime

import numpy as np
from pydantic import BaseModel, Field

from appliance.cycle.orders import Conflict, Unknown
from appliance.cycle.survey import Survey
from appliance.cycle.towers import Tower
from appliance.geometry import transform_points
from appliance.objects.found import OTHER, Found, ObjectReport
from appliance.perception.voxels import are_near

_IDS_A_CYCLE = 1000  # a new id begins with its cycle's number, so that a restart cannot give it out again
_NEAR, _LEAST_NEAR = 0.005, 0.85  # of its points, to those that were seen before
_SAME_CENTRE, _SAME_AXIS = 0.006, np.cos(np.radians(10))
_SEEN_THROUGH, _MOST_SEEN_THROUGH = 0.01, 0.3


class Listing(BaseModel):
    objects: list[ObjectReport] = Field(default=[], description="The surest first, in the base frame.")
    task: str | None = Field(default=None, description="Of the cycle that looked. `at_goal` is by its goal.")
    seen: datetime | None = Field(default=None, description="Null until the first look since the start.")
    views: int = 0


class Inventory:
    """Any thread may call it."""

    def __init__(self) -> None:
        self.last: Survey | None = None
        self.tower: Tower | None = None  # that was last built on. Only the cycle's thread uses it.
        self._lock = threading.RLock()  # so that no look is identified after a later one
        self._known: dict[int, Found] = {}  # in the base frame
        self._identified: tuple[Survey | None, list[int]] = None, []
        self._issued = range(0)

    def listing(self) -> Listing:
        with self._lock:
            if (survey := self.last) is None:
                return Listing()
            rows = zip(self.identify(survey).items(), survey.at_goal, strict=True)
        objects = [
            each.report(id_, survey.scene.world_from_table, is_there) for (id_, each), is_there in rows
        ]
        return Listing(objects=objects, task=survey.surveyor.task, seen=survey.taken, views=len(survey.looks))

    def check(self, object_id: int) -> None:
        """Refuses one that is already known to have moved."""
        self.listing()
        if object_id not in self._issued:
            raise Unknown("unknown_object", f"no object has the id {object_id}: GET /objects lists them")
        if object_id not in self._known:
            raise Conflict("object_moved", f"object {object_id} is no longer where it was seen")

    def identify(self, survey: Survey) -> dict[int, Found]:
        """Its objects by their ids, in its own order."""
        with self._lock:
            if self._identified[0] is not survey:
                self._identified = survey, self._ids(survey)
            return dict(zip(self._identified[1], survey.found, strict=True))

    def _ids(self, survey: Survey) -> list[int]:
        unseen, seen = dict(self._known), {}
        for each in (_in_base(each, survey) for each in survey.found):
            if id_ := next((id_ for id_, old in unseen.items() if _is_same(old, each)), None):
                seen[id_] = max(unseen.pop(id_), each, key=lambda sighting: len(sighting.points))
            else:
                id_ = max(self._issued.stop, _IDS_A_CYCLE * survey.cycle + 1)
                seen[id_], self._issued = each, range(self._issued.start or id_, id_ + 1)
        self._known = seen | {id_: old for id_, old in unseen.items() if _may_be_hidden(old, survey)}
        return list(seen)


def _in_base(found: Found, survey: Survey) -> Found:
    frame = survey.scene.world_from_table
    return replace(
        found, table_from_object=frame @ found.table_from_object, points=transform_points(frame, found.points)
    )


def _is_same(one: Found, other: Found) -> bool:
    """By their poses, which hold from any side, or else by their points, which hold whatever the kind."""
    apart = np.linalg.norm(one.centre - other.centre)
    axes = one.table_from_object[:3, 2] @ other.table_from_object[:3, 2]
    if one.kind == other.kind != OTHER and apart < _SAME_CENTRE and axes > _SAME_AXIS:
        return True
    if apart > one.size.max():
        return False
    fewer, more = sorted((one.points, other.points), key=len)
    return bool(are_near(fewer, more, _NEAR).mean() >= _LEAST_NEAR)


def _may_be_hidden(old: Found, survey: Survey) -> bool:
    """From one view, such as the one that confirms a place."""
    if len(survey.looks) > 1:
        return not survey.scene.table_found
    return bool(np.mean(survey.looks[0].free_behind(old.points) > _SEEN_THROUGH) < _MOST_SEEN_THROUGH)
