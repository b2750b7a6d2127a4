"""Who may talk to the server. Plain ASGI, so that it covers every route of whichever server hosts it."""

import os
from hmac import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

STUDIO = "https://smith.langchain.com"
PROBES = ("/ok", "/health", "/ready", "/live")


def listed(variable: str) -> list[str]:
    return [entry.strip() for entry in os.environ.get(variable, "").split(",") if entry.strip()]


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else _refusal(scope)
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self.app
        await app(scope, receive, send)


def _refusal(scope: Scope) -> tuple[int, str] | None:
    headers = Headers(scope=scope)
    # Any page can POST text/plain to a local server without a preflight, whatever the CORS settings say.
    if (origin := headers.get("origin")) and origin not in (STUDIO, *listed("TERCET_ALLOW_ORIGINS")):
        own = urlsplit(origin)
        if own.netloc != headers.get("host") or own.hostname not in ("127.0.0.1", "localhost", "::1"):
            return 403, "This origin may not use the server. Add it to TERCET_ALLOW_ORIGINS."
    tokens = listed("TERCET_TOKENS")
    internal = scope.get("root_path") == "/noauth"  # how `langgraph dev` calls itself, in process
    if tokens and not internal and scope["path"] not in PROBES and scope.get("method") != "OPTIONS":
        offered = headers.get("authorization", "").removeprefix("Bearer ").encode()
        if not any(compare_digest(offered, token.encode()) for token in tokens):
            return 401, "A valid token is needed: Authorization: Bearer TOKEN."
    return None
