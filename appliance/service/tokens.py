"""The two bearer tokens, and the gate that every request passes before its body is read."""

import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from appliance.errors import InputError, describe

_OPEN_PATHS = ("/healthz",)


@dataclass(frozen=True)
class Tokens:
    controller: str = field(repr=False)
    operator: str = field(repr=False)  # may do everything

    @classmethod
    def load(cls, directory: Path) -> "Tokens":
        """From the environment, or else from files that the first start makes."""
        tokens = cls(
            _token("GAZEPICK_TOKEN", directory / "token"),
            _token("GAZEPICK_OPERATOR_TOKEN", directory / "operator-token"),
        )
        if tokens.controller == tokens.operator:
            raise InputError("the two tokens are the same, so the cell controller could reset its own faults")
        return tokens

    def role(self, authorization: str) -> str | None:
        scheme, _, offered = authorization.partition(" ")
        for role, token in (("operator", self.operator), ("controller", self.controller)):
            if scheme.lower() == "bearer" and secrets.compare_digest(offered.encode(), token.encode()):
                return role
        return None


class Gate:
    """Closed by default, so that a new route cannot forget its token. Leaves the role in `request.auth`."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and scope["path"] not in _OPEN_PATHS:
            scope["auth"] = self._tokens.role(Headers(scope=scope).get("authorization", ""))
            if scope["auth"] is None:
                refusal = {"reason": "no_token", "detail": "send the header Authorization: Bearer TOKEN"}
                app = JSONResponse(refusal, 401, {"WWW-Authenticate": "Bearer"})
        await app(scope, receive, send)


def _token(variable: str, path: Path) -> str:
    if token := os.environ.get(variable, "").strip():
        return token
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        if not path.read_text().strip():
            path.write_text(f"{secrets.token_urlsafe(24)}\n")
        return path.read_text().strip()
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {describe(error)}") from error
