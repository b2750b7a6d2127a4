"""The one HTTP set-up: whom to trust, which proxy to use, and how long and how large a reply may be."""

import json
import ssl
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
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
_exchange: ContextVar["Exchange | None"] = ContextVar("tercet_exchange", default=None)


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

    def start(request: httpx.Request) -> None:
        request.extensions.setdefault("deadline", time.monotonic() + total)  # a redirect keeps it

    def bound(response: httpx.Response) -> None:
        library = sys.modules[type(response).__module__.partition(".")[0]]
        body: Any = response.stream
        pieces = body
        if "content-encoding" in response.headers:  # so that its true size counts
            pieces = library.Response(200, headers=response.headers, stream=body, request=response.request).iter_bytes()
            del response.headers["content-encoding"]
        response.stream = _bounded_for(library)(pieces, body.close, response.request, max_bytes)

    hooks = arguments.pop("event_hooks", {})
    return {
        **route(),
        "timeout": library.Timeout(silent, connect=min(silent, 10)),
        "limits": library.Limits(max_connections=None),
        "event_hooks": {
            "request": [start, _sending, *hooks.get("request", [])],
            "response": [bound, _receiving, *hooks.get("response", [])],
        },
        **arguments,
    }


def route() -> dict[str, Any]:
    """The arguments that say whom a client trusts and when it uses a proxy. They suit an asynchronous one too."""
    return {"verify": trust(), "mounts": dict.fromkeys(_NEVER_PROXIED)}


@dataclass
class Exchange:
    """One model call's HTTP traffic. Clients drop fields, so hooks amend the request and keep the raw response."""

    label: str  # tells a proxy's or a server's log which phase and agent it is for
    amend: Callable[[dict[str, Any]], None] | None
    was_sent: bool = False
    wants_stream: bool = False
    received: list[bytes] = field(default_factory=list)

    def frames(self) -> list[dict[str, Any]]:
        """The reply's JSON objects: one, or those of its lines or its server-sent events."""
        body, found = b"".join(self.received), []
        for pieces in [body], body.splitlines():
            for piece in pieces:
                with suppress(ValueError):
                    found.append(json.loads(piece.removeprefix(b"data:")))
            if found:
                break
        return [frame for frame in found if isinstance(frame, dict)]


@contextmanager
def calling_for(phase: str, agent: str, amend: Callable[[dict[str, Any]], None] | None = None) -> Iterator[Exchange]:
    """Label the requests made within it with the call's phase and agent, and let `amend` change their JSON bodies."""
    token = _exchange.set(exchange := Exchange(urlencode({"phase": phase, "agent": agent}), amend))
    try:
        yield exchange
    finally:
        _exchange.reset(token)


def add_hooks(client: httpx.Client) -> None:
    """Give an Exchange's hooks to a client that someone else set up. Outside an Exchange, it works as before."""
    for event, hook in ("request", _sending), ("response", _receiving):
        if hook not in client.event_hooks[event]:
            client.event_hooks[event].append(hook)


def _sending(request: Any) -> None:
    if exchange := _exchange.get():
        exchange.was_sent, request.headers["X-Tercet-Call"] = True, exchange.label
        if exchange.amend and "json" in request.headers.get("content-type", ""):
            exchange.amend(body := json.loads(request.read()))
            exchange.wants_stream = bool(body.get("stream"))
            written = json.dumps(body, ensure_ascii=False).encode(errors="replace")
            request.stream, request.headers["content-length"] = type(request.stream)(written), str(len(written))


def _receiving(response: Any) -> None:
    """Keep a copy of the response as it is read. Every way to read one goes through its `iter_bytes`."""
    exchange, pieces = _exchange.get(), response.iter_bytes

    def noted(*arguments: Any, **keywords: Any) -> Iterator[bytes]:
        assert exchange
        exchange.received = []
        body = pieces(*arguments, **keywords)
        if exchange.wants_stream and "/json" in response.headers.get("content-type", ""):
            body = [_as_stream(b"".join(body))]
        for piece in body:
            exchange.received.append(piece)
            yield piece

    if exchange:
        response.iter_bytes = noted


def _as_stream(body: bytes) -> bytes:
    """A Chat Completions reply as a stream of one event, for a server that ignores `stream`. Other bodies stay."""
    try:
        reply = json.loads(body)
        for choice in reply["choices"]:
            choice["delta"] = choice.pop("message")
            for index, call in enumerate(choice["delta"].get("tool_calls") or []):
                call["index"] = index
    except (ValueError, LookupError, TypeError, AttributeError):
        return body
    return f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n".encode()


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


@cache
def _bounded_for(library: Any) -> Any:
    return type("Bounded", (_Bounded, library.SyncByteStream), {})
