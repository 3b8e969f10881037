"""What every request passes before its body is read."""

from collections.abc import Collection, Sequence

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from appliance.service.refusals import refusal
from appliance.service.tokens import Tokens

_LARGEST_BODY = 1_000_000


class Gate:
    """Closed by default, so that a new route cannot forget its token. Leaves the role in `request.auth`.

    There are no cookies and no CORS, so another site's page has no way to send a token.
    """

    def __init__(
        self,
        app: ASGIApp,
        tokens: Tokens,
        open_paths: Collection[str],
        embedded_by: Sequence[str] = (),
        embeds: Sequence[str] = (),
    ) -> None:
        self._app = RequestBodyLimitMiddleware(app, max_body_size=_LARGEST_BODY)
        self._tokens, self._open_paths = tokens, open_paths
        policy = (
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
            f"base-uri 'none'; form-action 'none'; frame-src {_sources(embeds)}; "
            f"frame-ancestors {_sources(embedded_by)}"
        )
        self._headers = [
            (b"content-security-policy", policy.encode()),
            (b"x-content-type-options", b"nosniff"),
            (b"referrer-policy", b"no-referrer"),
            (b"cache-control", b"no-store"),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *self._headers]
            await send(message)

        await self._choose(scope)(scope, receive, send_guarded)

    def _choose(self, scope: Scope) -> ASGIApp:
        if scope["type"] == "lifespan" or scope["path"] in self._open_paths:
            return self._app
        headers = Headers(scope=scope)
        scope["auth"] = self._tokens.role(headers.get("authorization", ""))
        if scope["auth"] is None:
            return refusal(401)
        length = headers.get("content-length", "")
        return refusal(413) if length.isdecimal() and int(length) > _LARGEST_BODY else self._app


def _sources(origins: Sequence[str]) -> str:
    return " ".join(origins) or "'none'"
