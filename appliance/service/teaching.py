"""The routes by which a cell gets better: an operator's corrections, and bundles that learned from them."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path
from pydantic import BaseModel, Field

from appliance.cycle.cell import Cell
from appliance.cycle.desk import Preview, Proposals
from appliance.cycle.experience import Correction
from appliance.cycle.orders import Missing, Name, Report, check_known
from appliance.cycle.repertoire import InForce
from appliance.geometry import from_pose
from appliance.service.insight import LARGEST_NUMBER
from appliance.service.refusals import documented, operator_only
from appliance.settings import Pose, Position, Settings
from appliance.teaching.showing import Showing


class Tap(Settings):
    point: Position = Field(description="On an object, in the base frame.", examples=[(0.5, 0.1, 0.04)])


class Draft(Settings):
    showing: Showing
    adjust: Pose | None = Field(default=None, description="Moves the pick, in the TCP's own frame.")

    def adjusted(self) -> Showing:
        return self.showing.moved(from_pose(self.adjust)) if self.adjust else self.showing


class Corrections(BaseModel):
    corrections: list[Correction] = Field(description="Of the open help request.")


class Dispute(Settings):
    disputed: bool = True


class Offer(Settings):
    name: Name = Field(description="Of a folder in `bundles`, in the state directory.")


class Bundles(BaseModel):
    tasks: dict[str, InForce]
    offered: list[str]


def teaching_routes(cell: Cell) -> APIRouter:
    api, desk = _operators("corrections"), cell.desk

    @api.post("/help/proposals")
    def propose(tap: Tap) -> Proposals:
        """Ways to pick and place the object at a point of the open request's scene. Operator only."""
        return desk.propose(tap.point)

    @api.post("/help/preview")
    def preview(draft: Draft) -> Preview:
        """Checks a pick and place for reach and collisions, and stores nothing. Operator only."""
        return desk.preview(draft.adjusted())

    @api.put("/help/correction")
    def correct(draft: Draft) -> Preview:
        """Checks and stores it. The next order uses it, if the scene has not changed. Operator only."""
        return desk.correct(draft.adjusted())

    @api.post("/help/forbid")
    def forbid(tap: Tap) -> Corrections:
        """The object at that point is not picked for as long as it lies there. Operator only."""
        desk.forbid(tap.point)
        return Corrections(corrections=desk.corrections())

    @api.get("/help/corrections")
    def corrections() -> Corrections:
        """What has been shown and forbidden during the open request. Operator only."""
        return Corrections(corrections=desk.corrections())

    @api.delete("/help/corrections")
    def take_back() -> Corrections:
        """Deletes those, so that they are neither used nor learned from. Operator only."""
        desk.take_back()
        return Corrections(corrections=[])

    @api.put("/history/{number}/disputed", responses=documented(404))
    def dispute(number: Annotated[int, Path(ge=1, le=LARGEST_NUMBER)], dispute: Dispute) -> Report:
        """Says that a `placed` was not, or that a place which the cell faulted was good. Operator only."""
        if (record := cell.records.numbered(number)) is None:
            raise Missing("no_recording", "there is no cycle with that number")
        return cell.dispute(record.report, dispute.disputed)

    return api


def bundle_routes(cell: Cell) -> APIRouter:
    api, changes, planners = APIRouter(), _operators("bundles"), cell.planners

    @api.get("/bundles", tags=["bundles"])
    def bundles() -> Bundles:
        """Each task's bundle, and the folders that could be taken up."""
        return Bundles(tasks={task: planners.in_force(task) for task in planners}, offered=planners.offered())

    @changes.put("/bundles/{task}")
    def take_up(task: str, offer: Offer) -> InForce:
        """From the next cycle on. Refused if its report shows it to be worse. Operator only."""
        check_known("task", task, planners)
        planners.take_up(task, offer.name)
        return planners.in_force(task)

    @changes.post("/bundles/{task}/revert")
    def go_back(task: str) -> InForce:
        """Goes back to the bundle before, from the next cycle on. Operator only."""
        check_known("task", task, planners)
        planners.go_back(task)
        return planners.in_force(task)

    api.include_router(changes)
    return api


def _operators(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], dependencies=[Depends(operator_only)], responses=documented(403, 409, 422))
