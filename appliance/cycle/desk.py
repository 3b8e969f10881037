"""Where an operator corrects the policy: on the scene that made the cell ask for help. Nothing moves."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field

from appliance.cycle.choice import with_whole_load
from appliance.cycle.experience import Correction, Recollection, Situation
from appliance.cycle.help import HelpRequest
from appliance.cycle.orders import Conflict, Infeasible
from appliance.cycle.scribe import Scribe
from appliance.cycle.sight import Rows, Sight, rows
from appliance.errors import InputError
from appliance.geometry import Points, invert, transform_points
from appliance.plan import Decision, Reason
from appliance.planner import Planner
from appliance.settings import Position
from appliance.teaching.outline import object_at
from appliance.teaching.proposals import proposals
from appliance.teaching.showing import Showing
from appliance.zones import Zone

_A_TAP = 0.025  # how far from an object it may be
_WHY_NOT = {
    Reason.NO_GOOD_GRASP: "the hand would touch something, or close on nothing",
    Reason.OUT_OF_REACH: "the arm cannot get there, or from there to the place",
    Reason.NOWHERE_TO_PLACE: "held like that, it cannot be put down there",
}


class Preview(BaseModel):
    showing: Showing = Field(description="With its width and its spot filled in.")
    sight: Sight


class Proposals(BaseModel):
    points: Rows = Field(description="Of the object, in the base frame.")
    showings: list[Showing] = Field(description="The arm can carry out each of them.")


@dataclass(frozen=True)
class _Case:
    help_id: str
    number: int
    task: str
    situation: Situation


class Desk:
    def __init__(
        self, scribe: Scribe, planners: Mapping[str, Planner], help: Callable[[], HelpRequest | None]
    ) -> None:
        self._scribe, self._planners, self._help = scribe, planners, help
        self._lock = threading.Lock()
        self._last: _Case | None = None

    def propose(self, point: Position) -> Proposals:
        with self._case() as case:
            planner, scene = self._planners[case.task], case.situation.scene
            points = _tapped(case, point)
            checks = planner.checks(scene, np.array(case.situation.question.joints))
            decisions = [
                self._decide(case, Showing.of(scene, trial)) for trial in proposals(planner, checks, points)
            ]
        return Proposals(
            points=rows(transform_points(scene.world_from_table, points)),
            showings=[_completed(decision) for decision in decisions if decision.plan],
        )

    def preview(self, showing: Showing) -> Preview:
        with self._case() as case:
            return self._preview(case, showing)

    def correct(self, showing: Showing) -> Preview:
        """In place of any that was shown before."""
        with self._case() as case:
            preview = self._preview(case, showing)
            points = showing.grasped(case.situation.scene, self._planners[case.task].manifest.hand)
            self._store(case, [*self._forbidding(case), _correction(case, points, preview.showing)])
        return preview

    def forbid(self, point: Position) -> None:
        """It takes back what was shown for that object."""
        with self._case() as case:
            scene, new = case.situation.scene, _correction(case, _tapped(case, point), None)
            middle = transform_points(invert(scene.world_from_table), np.array([new.zone.pose[:3]]))
            others = [
                old for old in self._stored(case) if not old.zone.contains(middle, scene.world_from_table)
            ]
            self._store(case, [*others, new])

    def corrections(self) -> list[Correction]:
        with self._case() as case:
            return self._stored(case)

    def take_back(self) -> None:
        with self._case() as case:
            self._store(case, [])

    def _preview(self, case: _Case, showing: Showing) -> Preview:
        decision = self._decide(case, showing)
        if decision.reason:
            raise Infeasible("not_feasible", _WHY_NOT[decision.reason])
        return Preview(showing=_completed(decision), sight=Sight.of(decision))

    def _decide(self, case: _Case, showing: Showing) -> Decision:
        planner, question = self._planners[case.task], case.situation.question
        joints = np.array(question.joints)
        decision = showing.decide(planner, case.situation.scene, joints, question.place_region)
        return with_whole_load(decision, planner)

    def _stored(self, case: _Case) -> list[Correction]:
        headers = self._scribe.records.headers(case.number, "correction")
        return [Correction.model_validate_json(header) for header in headers]

    def _forbidding(self, case: _Case) -> list[Correction]:
        return [correction for correction in self._stored(case) if correction.showing is None]

    def _store(self, case: _Case, corrections: list[Correction]) -> None:
        scene = case.situation.scene
        points = transform_points(scene.world_from_table, scene.fine.points)
        self._scribe.correct(case.number, [correction.piece(points) for correction in corrections])

    @contextmanager
    def _case(self) -> Iterator[_Case]:
        with self._lock:
            if (request := self._help()) is None:
                raise Conflict("no_help_request", "no help request is open")
            if self._last is None or self._last.help_id != request.id:
                self._last = self._recall(request)
            yield self._last

    def _recall(self, request: HelpRequest) -> _Case:
        records = self._scribe.records
        record = records.find(request.request_id) if request.request_id else None
        try:
            situations = Recollection.of(records, record).situations if record else []
        except InputError as error:
            raise Conflict("nothing_to_correct", str(error)) from error
        if record is None or not situations or record.order.task not in self._planners:
            raise Conflict("nothing_to_correct", "this help request did not come of a decision")
        return _Case(request.id, record.number, record.order.task, situations[-1])


def _tapped(case: _Case, point: Position) -> Points:
    scene = case.situation.scene
    points = object_at(scene, (invert(scene.world_from_table) @ (*point, 1.0))[:3], _A_TAP)
    if not len(points):
        raise Infeasible("no_object", "the cell saw no object there")
    return points


def _correction(case: _Case, points: Points, showing: Showing | None) -> Correction:
    return Correction(zone=Zone.around(points, case.situation.scene.world_from_table), showing=showing)


def _completed(decision: Decision) -> Showing:
    assert decision.plan and decision.plan.trial
    return Showing.of(decision.scene, decision.plan.trial)
