"""How a request is refused: one body, stable reasons, and a status code for each kind."""

from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from appliance.cycle.orders import Conflict, Infeasible, Missing, NotReady, Refusal, RefusalReason, Unknown
from appliance.faults import Fault


class OperatorOnly(Refusal):
    """The cell controller's token does not allow it."""


class Refused(BaseModel):
    reason: RefusalReason = Field(description="Stable: branch on this.")
    detail: str = Field(description="For people. It may change.")


# 400 is what FastAPI calls a body that is not even text.
REFUSED = (Refusal, RequestValidationError, Fault, 400)

_CODES = {OperatorOnly: 403, Missing: 404, Conflict: 409, Unknown: 422, Infeasible: 422, NotReady: 503}
_EXAMPLES: dict[int, tuple[str, Refused]] = {
    401: (
        "No valid token.",
        Refused(reason="no_token", detail="send the header Authorization: Bearer TOKEN"),
    ),
    403: ("Operator only.", Refused(reason="operator_only", detail="this needs the operator's token")),
    404: ("No such record.", Refused(reason="unknown_request_id", detail="no order had this request_id")),
    409: ("Busy, or waiting for a person.", Refused(reason="busy", detail="cycle order-17 is running")),
    413: ("The body is over 1 MB.", Refused(reason="too_large", detail="a body may have 1 MB at most")),
    422: ("Malformed.", Refused(reason="malformed", detail="body.task: Field required")),
    503: ("Not ready.", Refused(reason="not_ready", detail="starting. Wait a few seconds.")),
}


def documented(*codes: int) -> dict[int | str, dict[str, Any]]:
    return {
        code: {"model": Refused, "description": text, **example(body)}
        for code, (text, body) in _EXAMPLES.items()
        if code in codes
    }


def example(body: BaseModel) -> dict[str, Any]:
    return {"content": {"application/json": {"example": body.model_dump(mode="json")}}}


def refusal(code: int) -> JSONResponse:
    """For the codes that have one reason."""
    headers = {"WWW-Authenticate": "Bearer"} if code == 401 else None
    return JSONResponse(_EXAMPLES[code][1].model_dump(), code, headers)


async def operator_only(request: Request) -> None:
    if request.auth != "operator":
        raise OperatorOnly("operator_only", "this needs the operator's token")


async def refuse(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):  # whose own answer echoes the input, and fails on NaN
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        error = Unknown("malformed", "; ".join(problems).encode(errors="replace").decode())
    if isinstance(error, HTTPException):
        error = Unknown("malformed", error.detail)
    if isinstance(error, Fault):
        error = NotReady("not_ready", error.advice)
    assert isinstance(error, Refusal)
    return JSONResponse({"reason": error.reason, "detail": error.detail}, _CODES[type(error)])
