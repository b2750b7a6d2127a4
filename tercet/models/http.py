"""The one HTTP set-up: whom to trust, which proxy to use, and how long and how large a reply may be."""

import ssl
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import httpx
import truststore

from tercet.environment import variable
from tercet.errors import InputError
from tercet.models.settings import number

MAX_BYTES = 64 * 2**20
SILENT_SECONDS = 600
TOTAL_SECONDS = 3600  # a slow local model streams a long reply for more than ten minutes
_NEVER_PROXIED = ("all://localhost", "all://127.0.0.1", "all://0.0.0.0", "all://[::1]")
_call: ContextVar[str] = ContextVar("tercet_call", default="")


class TooLarge(httpx.HTTPError):
    """A reply went on past the limit on its size."""


def client(*, seconds: float | None = None, max_bytes: int = MAX_BYTES, **arguments: Any) -> httpx.Client:
    """A client whose every request ends within `seconds` and `max_bytes`. The other arguments are httpx's."""
    return httpx.Client(**options(seconds=seconds, max_bytes=max_bytes, **arguments))


def options(
    *, seconds: float | None = None, max_bytes: int = MAX_BYTES, library: Any = httpx, **arguments: Any
) -> dict[str, Any]:
    """The arguments of `client`, for a package that makes the client itself, perhaps with a fork of httpx."""
    silent = seconds or silent_seconds()
    total = seconds or number("TERCET_TIMEOUT", TOTAL_SECONDS)
    stream = type("Bounded", (_Bounded, library.SyncByteStream), {})

    def start(request: httpx.Request) -> None:
        request.extensions.setdefault("deadline", time.monotonic() + total)  # a redirect keeps it
        if _call.get():
            request.headers["X-Tercet-Call"] = _call.get()

    def bound(response: httpx.Response) -> None:
        body: Any = response.stream
        pieces = body
        if "content-encoding" in response.headers:  # so that its true size counts
            pieces = library.Response(200, headers=response.headers, stream=body, request=response.request).iter_bytes()
            del response.headers["content-encoding"]
        response.stream = stream(pieces, body.close, response.request, max_bytes)

    hooks = arguments.pop("event_hooks", {})
    return {
        **route(),
        "timeout": library.Timeout(silent, connect=min(silent, 10)),
        "limits": library.Limits(max_connections=None),
        "event_hooks": {
            "request": [start, *hooks.get("request", [])],
            "response": [bound, *hooks.get("response", [])],
        },
        **arguments,
    }


def route() -> dict[str, Any]:
    """The arguments that say whom a client trusts and when it uses a proxy. They suit an asynchronous one too."""
    return {"verify": trust(), "mounts": dict.fromkeys(_NEVER_PROXIED)}


@contextmanager
def calling_for(phase: str, agent: str) -> Iterator[None]:
    """Within it, requests tell a proxy's or a server's log which phase and agent they are for."""
    token = _call.set(urlencode({"phase": phase, "agent": agent}))
    try:
        yield
    finally:
        _call.reset(token)


def silent_seconds() -> float:
    """How long a server may send nothing."""
    return number("TERCET_TIMEOUT", SILENT_SECONDS)


def trust() -> ssl.SSLContext:
    """The system's certificate authorities, and the user's private one."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if bundle := variable("TERCET_CA_BUNDLE"):
        try:
            context.load_verify_locations(bundle)
        except OSError as error:
            raise InputError(f"TERCET_CA_BUNDLE: cannot load {bundle}: {error}.") from None
    return context


@dataclass
class _Bounded:
    """A reply's body, held to its size and its deadline. httpx's own time-out starts anew with each byte."""

    pieces: Iterable[bytes]
    close: Callable[[], None]
    request: httpx.Request
    max_bytes: int

    def __iter__(self) -> Iterator[bytes]:
        received = 0
        for piece in self.pieces:
            received += len(piece)
            if received > self.max_bytes:
                raise TooLarge(f"the reply is larger than {self.max_bytes:,} bytes")
            if time.monotonic() > self.request.extensions["deadline"]:
                raise httpx.ReadTimeout("the reply did not end in time", request=self.request)
            yield piece
