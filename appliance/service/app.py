"""The REST routes. They translate, and the cell decides."""

import asyncio
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from appliance.cycle.cell import Cell
from appliance.cycle.machine import State
from appliance.cycle.orders import Conflict, NotReady, Order, Refusal, Report, Unknown
from appliance.cycle.status import Status
from appliance.faults import Fault
from appliance.service.tokens import Gate, Tokens

_LARGEST_BODY = 1_000_000


class NoSuchCycle(Refusal):
    """No order ever had this request_id."""


class OperatorOnly(Refusal):
    """The cell controller's token does not allow it."""


_CODES = {OperatorOnly: 403, NoSuchCycle: 404, Conflict: 409, Unknown: 422, NotReady: 503}


class Refused(BaseModel):
    reason: str
    detail: str


class Health(BaseModel):
    state: State


def create_app(cell: Cell, tokens: Tokens) -> FastAPI:
    # The documentation pages are off because they load scripts from the internet.
    app = FastAPI(title="gazepick", version=version("gazepick"), docs_url=None, redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=_LARGEST_BODY)
    app.add_middleware(Gate, tokens=tokens)
    for kind in (Refusal, RequestValidationError, Fault):
        app.add_exception_handler(kind, _refuse)
    api = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))], responses=_refusals(401))

    @api.post("/pick_place", responses={202: {"model": Report}, **_refusals(409, 422, 503)})
    async def pick_place(order: Order, response: Response) -> Report:
        """Runs one cycle, and answers when it ends."""
        ending = await asyncio.to_thread(cell.submit, order)
        if order.wait or ending.done():
            return await asyncio.shield(asyncio.wrap_future(ending))  # hanging up must not cancel it
        response.status_code = 202
        return Report.begun(order)

    @api.get("/pick_place/{request_id:path}", responses=_refusals(404, 422))
    def cycle(request_id: str) -> Report:
        """That cycle, running or ended."""
        if report := cell.report(request_id):
            return report
        raise NoSuchCycle("unknown_request_id", "no order had this request_id")

    @api.get("/status")
    async def status() -> Status:
        return cell.status()

    @api.post("/stop")
    async def stop() -> Status:
        """Stops the arm and keeps the grip. The cell stays in a fault until the operator resets it."""
        cell.stop()
        return cell.status()

    @api.post("/reset", dependencies=[Depends(_operator_only)], responses=_refusals(403, 409))
    def reset() -> Status:
        """Leaves a fault. Nothing moves until the next order."""
        cell.reset()
        return cell.status()

    @app.get("/healthz", responses={503: {"model": Health}})
    async def healthz(response: Response) -> Health:
        state = cell.status().state
        response.status_code = 200 if state in (State.READY, State.RUNNING) else 503
        return Health(state=state)

    app.include_router(api)
    return app


async def _operator_only(request: Request) -> None:
    if request.auth != "operator":
        raise OperatorOnly("operator_only", "this needs the operator's token")


async def _refuse(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):  # whose own answer echoes the input, and fails on NaN
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        error = Unknown("malformed", "; ".join(problems).encode(errors="replace").decode())
    if isinstance(error, Fault):
        error = NotReady("not_ready", error.advice)
    assert isinstance(error, Refusal)
    return JSONResponse({"reason": error.reason, "detail": error.detail}, _CODES[type(error)])


def _refusals(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {code: {"model": Refused} for code in codes}
