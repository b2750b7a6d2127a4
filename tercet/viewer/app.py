"""The viewer's server, on the loopback address. Other accounts can reach that, so every request takes the token."""

import gc
import json
import secrets
import socket
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from tercet.checkpoints import Run, RunBusy
from tercet.errors import InputError, TercetError
from tercet.files import MAX_TEXT
from tercet.runs.local import Local
from tercet.validation import validated
from tercet.viewer.actions import ActionBody, Actions, command_for, fork_points
from tercet.viewer.live import Reports, part
from tercet.viewer.page import page
from tercet.viewer.reports import Report, run_report

NO_TOKEN = "Open the address that `tercet view` printed, with its token."
LISTED = 200
MAX_BODY = MAX_TEXT * 12  # JSON may spell a character in twelve bytes
_HEADERS = {"X-Frame-Options": "DENY", "Referrer-Policy": "strict-origin", "Cache-Control": "no-store"}


class Site:
    """The routes over a store."""

    def __init__(self, local: Local, read_only: bool) -> None:
        self.local, self.read_only = local, read_only
        self.reports, self.actions = Reports(local), Actions(local)
        self.command = command_for(local.store)

    def routes(self) -> list[Route]:
        return [
            Route("/api/runs", self.runs),
            Route("/api/runs/{run:path}", self.report),
            Route("/api/calls/{run:path}", self.calls),
            Route("/api/steps/{run:path}", self.steps),
            Route("/api/export/{run:path}", self.export),
            Route("/api/{action}/{run:path}", self.act, methods=["POST"]),
        ]

    def runs(self, request: Request) -> Response:
        status, workflow, query = (request.query_params.get(key, "") for key in ("status", "workflow", "q"))
        offset, limit = _number(request, "offset") or 0, _number(request, "limit") or LISTED
        runs, total = self.local.store.page(status, workflow, query, max(offset, 0), min(max(limit, 1), LISTED))
        return _json({"runs": runs, "total": total})

    def report(self, request: Request) -> Response:
        """Send the turns between `from` and `to`, with the calls in flight. With `since`, only if it has changed."""
        run = self._run(request)
        flights = self.local.store.live_calls(run["run"]) if run["status"] == "running" else []
        version = self.reports.version(run)
        failure = self.actions.failures.get(run["run"])
        stopping = run["status"] == "running" and self.local.store.stop_requested(run["run"])
        now = {"version": version, "flights": flights, "failure": failure, "stopping": stopping, "now": time.time()}
        if request.query_params.get("since") == version:
            return _json(now) if run["status"] == "running" or failure else Response(status_code=204)
        start, end, after = (_number(request, name) for name in ("from", "to", "after"))
        own = part(self.reports.report(run, version), start or 0, end, after or 0)
        return _json(own | now | {"command": self.command})

    def calls(self, request: Request) -> Response:
        run = self._run(request)
        report = self.reports.report(run, self.reports.version(run))
        return _json({"calls": report["calls"], "owners": report["owners"]})

    def steps(self, request: Request) -> Response:
        return _json(fork_points(self.local, self._run(request), _number(request, "turn") or 1))

    def export(self, request: Request) -> Response:
        headers = _HEADERS | {"Content-Disposition": "attachment"}
        return HTMLResponse(page(run_report(self.local, self._run(request))), headers=headers)

    async def act(self, request: Request) -> Response:
        action = request.path_params["action"]
        if action not in ("resume", "fork", "stop", "apply"):
            raise HTTPException(405, "The actions are resume, fork, stop and apply.")
        if request.headers.get("origin") not in (None, f"http://{request.headers['host']}"):
            raise HTTPException(403, "Only the viewer's own page may act.")
        if self.read_only:
            raise HTTPException(403, "This viewer was started with --read-only.")
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY:
                raise HTTPException(413, f"A reply has at most {MAX_TEXT:,} characters.")
        try:
            fields = json.loads(body or "{}")
        except (ValueError, RecursionError):
            raise InputError("The request is not JSON.") from None
        return await run_in_threadpool(self._carry_out, action, request, validated(ActionBody, fields, "request"))

    def _carry_out(self, action: str, request: Request, body: ActionBody) -> Response:
        run = self._run(request)
        if action == "stop":
            self.actions.stop(run)
        elif action == "fork":
            run = self.actions.fork(run, body)
        elif body.version and body.version != self.reports.version(run):  # a yes is for what was seen
            raise HTTPException(409, "The run has moved on since the page showed it. Look again, and then answer.")
        elif action == "apply":
            return _json(self.actions.apply(run))
        else:
            self.actions.resume(run, body.reply, body.settings())
        return _json({"run": run["run"]}, 202)

    def _run(self, request: Request) -> Run:
        try:
            return self.local.find(request.path_params["run"])
        except InputError as error:
            raise HTTPException(404, str(error)) from None


class Guard:
    """Lets a request through only with the token. Without it, `/` is a page that holds no data."""

    def __init__(self, app: ASGIApp, token: str, tickets: set[str], without_token: str) -> None:
        self.app, self.token, self.tickets, self.without_token = app, token, tickets, without_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self.app)(scope, receive, send)

    def _answer(self, request: Request) -> Response | None:
        given = request.headers.get("x-tercet-token") or request.query_params.get("token", "")
        if secrets.compare_digest(given.encode(), self.token.encode()):
            return None
        if request.scope["path"] != "/":
            return _json({"error": NO_TOKEN}, 403)
        if (ticket := request.query_params.get("ticket")) in self.tickets:
            self.tickets.remove(ticket)
            return RedirectResponse(f"/?token={self.token}", headers=_HEADERS)
        return HTMLResponse(self.without_token, headers=_HEADERS)


def make_app(source: Local | Report, token: str, read_only: bool = False, ticket: str = "") -> Starlette:
    """`ticket` can be exchanged for the token, once."""
    if isinstance(source, Local):
        site = Site(source, read_only)
        html = without_token = page(None, "read-only" if read_only else "acts")
    else:
        site, html, without_token = None, page(source), page(None, "locked")
    routes = [Route("/", lambda request: HTMLResponse(html, headers=_HEADERS)), *(site.routes() if site else [])]
    guard = Middleware(Guard, token, {ticket} - {""}, without_token)
    # Another site could otherwise point its own name at this address, and read the runs.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    app = Starlette(
        routes=routes, middleware=[hosts, guard], exception_handlers={TercetError: _refuse, HTTPException: _refuse}
    )
    app.state.site = site
    return app


def serve(
    source: Local | Report, port: int, browser: bool, announce: Callable[[str], None], read_only: bool = False
) -> None:
    """Until Ctrl-C. The runs that the page has started then stop at their next checkpoints."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise TercetError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
    token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    app = make_app(source, token, read_only, ticket if browser else "")
    site: Site | None = app.state.site
    gc.freeze()  # or reading a long run would spend half its time collecting the libraries' objects
    if site:
        threading.Thread(target=site.reports.read_ahead, daemon=True).start()
    announce(f"Serving on {url}?token={token} (Ctrl-C stops)")
    if browser:
        webbrowser.open(f"{url}?ticket={ticket}")  # every account can read a browser's command line
    try:
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
    finally:
        running = site.actions.running() if site else []
        if site and running:
            announce("Stopping at the next checkpoint. Press Ctrl-C again to stop at once.")
            with suppress(KeyboardInterrupt):
                site.actions.finish()
        for run in running:
            announce(f"Continue with: tercet resume {run}")


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    status = 400 if isinstance(error, InputError) else 409 if isinstance(error, RunBusy) else 503
    return _json({"error": str(error)}, status)


def _json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, _HEADERS, "application/json")


def _number(request: Request, name: str) -> int | None:
    text = request.query_params.get(name, "")
    try:
        return int(text) if text else None
    except ValueError:
        raise InputError(f"{name}: expected a whole number.") from None
