"""The viewer's server: GET only, on the loopback address only."""

import socket
import webbrowser
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from tercet.errors import InputError, TercetError
from tercet.files import digest
from tercet.runs.local import Local
from tercet.viewer.page import page
from tercet.viewer.reports import Report, run_report

LISTED = 200


def make_app(source: Local | Report) -> Starlette:
    html = page(None if isinstance(source, Local) else source)
    routes = [Route("/", lambda request: HTMLResponse(html, headers={"X-Frame-Options": "DENY"}))]
    if isinstance(source, Local):

        def runs(request: Request) -> Response:
            wanted = request.query_params.get("q", "").casefold().split()
            texts = (
                (run, f"{run['run']} {run['workflow']} {run['status']} {run['verdict'] or ''} {run['task']}")
                for run in source.runs()
            )
            found = [run for run, text in texts if all(word in text.casefold() for word in wanted)]
            return JSONResponse({"runs": found[:LISTED], "total": len(found)})

        def report(request: Request) -> Response:
            run = source.find(request.path_params["run"])
            latest = source.store.get_tuple({"configurable": {"thread_id": run["run"]}})
            version = digest(run, latest and latest.checkpoint["id"])
            if request.query_params.get("since") == version:
                return Response(status_code=204)
            return JSONResponse(run_report(source, run) | {"version": version})

        routes += [Route("/api/runs", runs), Route("/api/runs/{run:path}", report)]

    def refuse(request: Request, error: Exception) -> Response:
        return JSONResponse({"error": str(error)}, 404 if isinstance(error, InputError) else 503)

    # Another site could otherwise point its own name at this address, and read the runs.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    return Starlette(routes=routes, middleware=[hosts], exception_handlers={TercetError: refuse})


def serve(source: Local | Report, port: int, browser: bool, announce: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise TercetError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
    announce(url := f"http://127.0.0.1:{listener.getsockname()[1]}/")
    if browser:
        webbrowser.open(url)
    uvicorn.Server(uvicorn.Config(make_app(source), log_level="warning")).run([listener])
