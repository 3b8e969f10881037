"""The REST service, and its routes that command the cell. They translate, and the cell decides."""

import asyncio
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Body, Depends, FastAPI, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from appliance.cycle.cell import Cell
from appliance.cycle.help import Call, HelpRequest
from appliance.cycle.jobs import JobReport
from appliance.cycle.machine import State
from appliance.cycle.orders import JobOrder, Missing, Name, Order, Report
from appliance.cycle.status import Status
from appliance.plan import PickReport, PlaceReport, Reason
from appliance.service.gate import Gate
from appliance.service.insight import insight_routes
from appliance.service.refusals import REFUSED, documented, example, operator_only, refuse
from appliance.service.static import PAGE, serve_files
from appliance.service.teaching import bundle_routes, teaching_routes
from appliance.service.tokens import Tokens

_OPERATOR = [Depends(operator_only)]
_ORDERS = [
    {"task": "mugs", "request_id": "order-17"},
    {"task": "mugs", "request_id": "order-18", "dry_run": True, "wait": False},
]
_JOBS = [{"task": "mugs", "request_id": "job-4"}, {"task": "blocks", "height": 4, "wait": False}]
_PLACED = Report(
    request_id="order-17",
    task="mugs",
    status="placed",
    pick=PickReport(pose=[0.52, 0.03, 0.06, 2.2, -2.2, 0.0], opening_m=0.085, value=0.98),
    place=PlaceReport(pose=[0.41, -0.15, 0.08, 3.1, 0.0, 0.0], value=0.97),
    timings_ms={"look": 2400, "plan": 90, "pick": 1900, "place": 3100, "total": 9400},
)


class Health(BaseModel):
    state: State


class Help(BaseModel):
    help: HelpRequest | None = Field(description="The open request.")


class Summons(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    note: str = Field(default="", max_length=500, pattern=r"^[^\x00]*$", examples=["The infeed is empty."])


class Resolution(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    id: Name | None = Field(default=None, description="End this request only, and none that opened since.")


def create_app(cell: Cell, tokens: Tokens) -> FastAPI:
    # The documentation pages are off because they load scripts from the internet.
    app = FastAPI(
        title="gazepick",
        version=version("gazepick"),
        summary="Picks up objects that it has never seen, and puts them down properly.",
        docs_url=None,
        redoc_url=None,
    )
    for kind in REFUSED:
        app.add_exception_handler(kind, refuse)
    with_token = [Depends(HTTPBearer(auto_error=False))]  # for the description: the gate does the checking
    for routes in (_cycle_routes, _job_routes, _help_routes, teaching_routes, bundle_routes, insight_routes):
        app.include_router(routes(cell), dependencies=with_token, responses=documented(401, 413, 503))

    @app.get("/healthz", responses={503: {"model": Health}}, tags=["cycles"])
    async def healthz(response: Response) -> Health:
        """200 while every device is well and there is no fault."""
        status = cell.status()
        response.status_code = 503 if status.fault else 200
        return Health(state=status.state)

    open_paths = {"/healthz", *serve_files(app, *PAGE.iterdir())}
    app.add_middleware(Gate, tokens, open_paths, embedded_by=cell.config.service.embedded_by)
    return app


def _cycle_routes(cell: Cell) -> APIRouter:
    api = APIRouter(tags=["cycles"])

    # These two run on the event loop itself, so they never queue for a thread behind slower requests.
    @api.get("/status")
    async def status() -> Status:
        """The cell's state, and what stands in the way of a cycle."""
        return cell.status()

    @api.post("/stop")
    async def stop() -> Status:
        """Stops the arm and keeps the grip. The cell stays in a fault until the operator resets it."""
        cell.stop()
        return cell.status()

    @api.post(
        "/pick_place", responses={200: example(_PLACED), 202: {"model": Report}, **documented(409, 422)}
    )
    async def pick_place(order: Annotated[Order, Body(examples=_ORDERS)], response: Response) -> Report:
        """Runs one cycle, and answers when it ends."""
        ending = await asyncio.to_thread(cell.submit, order)
        if order.wait or ending.done():
            return await asyncio.shield(asyncio.wrap_future(ending))  # hanging up must not cancel it
        response.status_code = 202
        return Report.begun(order)

    @api.get("/pick_place/{request_id:path}", responses={200: example(_PLACED), **documented(404, 422)})
    def cycle(request_id: str) -> Report:
        """That cycle, running or ended."""
        if report := cell.report(request_id):
            return report
        raise Missing("unknown_request_id", "no order had this request_id")

    @api.post("/reset", dependencies=_OPERATOR, responses=documented(403, 409))
    def reset() -> Status:
        """Leaves a fault. Nothing moves until the next order. Operator only."""
        cell.reset()
        return cell.status()

    @api.post("/withdraw", dependencies=_OPERATOR, status_code=202, responses=documented(403, 409))
    def withdraw() -> Status:
        """Leaves a fault, and takes the arm slowly home along its own path, with any part. Operator only."""
        cell.withdraw()
        return cell.status()

    @api.post("/release", dependencies=_OPERATOR, responses=documented(403, 409))
    def release() -> Status:
        """Opens the hand where it is. The arm stays still, and the cell in its fault. Operator only."""
        cell.release()
        return cell.status()

    return api


def _job_routes(cell: Cell) -> APIRouter:
    api = APIRouter(tags=["jobs"], responses=documented(422))

    @api.post("/jobs", responses={202: {"model": JobReport}, **documented(409)})
    async def start_job(order: Annotated[JobOrder, Body(examples=_JOBS)], response: Response) -> JobReport:
        """Runs cycles until every object is at its goal, or the tower is built, and answers at the end."""
        ending = await asyncio.to_thread(cell.submit_job, order)
        if order.wait or ending.done():
            return await asyncio.shield(asyncio.wrap_future(ending))
        response.status_code = 202
        return await asyncio.to_thread(cell.job_report, order.request_id)

    @api.get("/jobs/{request_id:path}", responses=documented(404))
    def job(request_id: str) -> JobReport:
        """That job and its steps so far, running or ended."""
        return cell.job_report(request_id)

    @api.post("/jobs/{request_id:path}/stop", responses=documented(404))
    def stop_job(request_id: str) -> JobReport:
        """Ends it before its next pick, without a fault. It answers at once."""
        return cell.stop_job(request_id)

    return api


def _help_routes(cell: Cell) -> APIRouter:
    api = APIRouter(tags=["help"])

    def shown(reason: Reason | Call) -> dict[str, object]:
        request = HelpRequest.model_validate(
            {"id": "5f0c", "reason": reason, "opened": "2027-01-04T08:30:00Z"}
        )
        return example(Help(help=request))

    @api.get("/help", responses={200: shown(Reason.NO_GOOD_GRASP)})
    async def open_request() -> Help:
        """The open help request, or null."""
        return Help(help=cell.help)

    @api.post("/help", responses={200: shown(Call.PERSON_CALLED), **documented(422)})
    def call_person(summons: Summons | None = None) -> Help:
        """Opens a request, unless one is open. A running cycle ends at its next safe point."""
        cell.call_person(summons.note if summons else "")
        return Help(help=cell.help)

    @api.post("/help/press", dependencies=_OPERATOR, responses=documented(403))
    def press() -> Help:
        """As the button does: opens a request, or marks the open one as attended. Operator only."""
        cell.press()
        return Help(help=cell.help)

    @api.post("/help/resolve", dependencies=_OPERATOR, responses=documented(403, 409, 422))
    def resolve(resolution: Resolution | None = None) -> Help:
        """The person is done. Nothing moves until the next order. Operator only."""
        cell.resolve(resolution.id if resolution else None)
        return Help(help=cell.help)

    return api
