"""The connection to an MCP server. It lives on the background loop, for one invocation of a graph."""

import asyncio
import json
import logging
import os
import sys
import tempfile
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO, TypeVar, cast

import anyio
import httpx2
from mcp import Client, MCPError, SessionNotFoundError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from tercet.errors import TercetError
from tercet.models import http
from tercet.privacy.masks import Mask
from tercet.prompts import prompt
from tercet.runtime.caller import Caller
from tercet.tools.event_loop import background_loop
from tercet.tools.results import Invocation, Tool, ToolResult, failure
from tercet.tools.servers import Server

T = TypeVar("T")
MAX_PAGES = 100  # of a server's list of tools
STATELESS = "2026-07-28"  # from this version of the protocol on, a server sends no notice unasked
_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_OPENING = threading.Lock()

log = logging.getLogger(__name__)
# Without a handler, Python prints the library's traceback for every stray line that a server writes.
logging.getLogger("mcp").addHandler(logging.NullHandler())


def tools_of(name: str, server: Server, caller: Caller) -> list[Tool]:
    """The server's tools, under their own names. All who name the server share one connection."""
    run = caller.run
    while run.parent:
        run = run.parent
    key = f"mcp {name} {server.model_dump_json()}"
    with _OPENING:
        if key not in run.shared:
            run.shared[key] = Connection(name, server)
            run.closing.callback(run.shared[key].close)
    connection: Connection = run.shared[key]
    return connection.tools()


class Connection:
    def __init__(self, name: str, server: Server) -> None:
        self._name = name
        self._server = server.filled(name)
        self._hidden = Mask({secret: secret for secret in server.secrets()}).hide
        self._lock = threading.RLock()
        self._client: Client | None = None
        self._tools: list[Tool] | None = None
        self._has_changed = False
        self._holders: list[Future[None]] = []
        self._stop = asyncio.Event()
        self._status, self._refusal = 0, ""  # of the latest request over HTTP, if that was refused

    def tools(self) -> list[Tool]:
        """The tools as they are now, since a server may change its list."""
        with self._lock:
            if self._tools is None or self._has_changed:
                self._has_changed = False
                try:
                    self._tools = self._request(self._listed)
                except TercetError:
                    if self._tools is None:
                        raise
                if not self._tools:
                    log.warning("The MCP server %s offers no tools. Tercet uses no resources or prompts.", self._name)
            return self._tools

    def close(self) -> None:
        with self._lock:
            if self._holders:
                background_loop().call_soon_threadsafe(self._stop.set)
                wait(self._holders)
            self._client, self._holders, self._stop = None, [], asyncio.Event()

    def _request(self, send: Callable[[Client], Awaitable[T]], again: bool = True) -> T:
        client = self._connected()
        try:
            sending = asyncio.wait_for(send(client), self._server.timeout)
            return asyncio.run_coroutine_threadsafe(sending, background_loop()).result()
        except Exception as error:
            answered = isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED
            # The specification says 404, and many servers say 400. Either way the request was not carried out.
            expired = isinstance(error, SessionNotFoundError) or (
                self._status == 400 and "session" in self._refusal.lower()
            )
            problem = f"the MCP server {self._name} failed: {self._cause(error)}"
            with self._lock:
                if client is self._client and expired:
                    self._client = None  # it stays open, so that the calls in flight get their own answers
                elif client is self._client and not answered and not isinstance(error, TimeoutError):
                    self.close()  # the next call starts it again
            if not (expired and again):
                raise TercetError(problem) from None
        return self._request(send, again=False)

    def _connected(self) -> Client:
        with self._lock:
            if self._client is None:
                ready: Future[Client] = Future()
                self._holders.append(asyncio.run_coroutine_threadsafe(self._hold(ready), background_loop()))
                self._client, self._has_changed = ready.result(), self._tools is not None
            return self._client

    async def _hold(self, ready: Future[Client]) -> None:
        """The library needs a connection opened and closed by one task, so this one waits in between."""
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
            try:
                with anyio.fail_after(self._server.timeout) as starting:
                    async with AsyncExitStack() as stack:
                        transport = await self._transport(stack, cast(TextIO, errors))
                        # A result that misses its own schema is still the result of a call that has had its effect.
                        client = Client(transport, message_handler=self._notice, validate_tool_results=False)
                        await stack.enter_async_context(client)
                        starting.deadline = float("inf")
                        ready.set_result(client)
                        await self._stop.wait()
            except Exception as error:  # after the start, the calls in flight report it
                if not ready.done():
                    errors.seek(0)
                    said = " ".join(self._hidden(errors.read()).split())[-400:]
                    problem = f"The MCP server {self._name} did not start: {self._cause(error)} {said}"
                    ready.set_exception(TercetError(problem.strip()))

    async def _notice(self, message: object) -> None:
        self._has_changed |= isinstance(message, types.ToolListChangedNotification)

    async def _note_status(self, response: httpx2.Response) -> None:
        """The library gives the same error for every status."""
        if response.request.method == "POST":
            said = (await response.aread()).decode(errors="replace") if response.is_error else ""
            self._status, self._refusal = response.status_code * response.is_error, said

    async def _transport(self, stack: AsyncExitStack, errors: TextIO) -> Any:
        server = self._server
        if server.url:
            timeout = httpx2.Timeout(server.timeout, read=None)
            session = httpx2.AsyncClient(**http.route(), headers=server.headers, timeout=timeout)
            session.event_hooks["response"].append(self._note_status)
            return streamable_http_client(server.url, http_client=await stack.enter_async_context(session))
        command = [server.command, *server.args]
        if os.name == "posix":
            command = [sys.executable, "-I", "-S", str(_SUPERVISOR), str(os.getpid()), *command]
        process = StdioServerParameters(command=command[0], args=command[1:], env=server.env, cwd=server.cwd or None)
        return stdio_client(process, errors)

    async def _listed(self, client: Client) -> list[Tool]:
        listed: dict[str, types.Tool] = {}
        cursor = None
        try:
            for _ in range(MAX_PAGES):
                page = await client.list_tools(cursor=cursor, cache_mode="refresh")
                listed |= {each.name: each for each in page.tools}
                if not (cursor := page.next_cursor):
                    break
        except MCPError as error:
            if client.server_capabilities.tools and error.code != types.METHOD_NOT_FOUND:
                raise
        empty = {"type": "object", "properties": {}}
        return [  # in a fixed order, so that a provider's cache holds
            Tool(name, each.description or "", empty | each.input_schema, partial(self._call, name))
            for name, each in sorted(listed.items())
        ]

    def _call(self, tool: str, call: Invocation) -> ToolResult:
        async def send(client: Client) -> types.CallToolResult:
            answer = await client.call_tool(tool, call.arguments)
            offers = client.server_capabilities.tools
            self._has_changed |= bool(offers and offers.list_changed and client.protocol_version >= STATELESS)
            return answer

        try:
            answer = self._request(send)
        except TercetError as error:
            return failure(str(error))
        result: ToolResult = {"ok": not answer.is_error, "text": self._hidden(_text_of(answer))}
        if answer.structured_content is not None:
            result["artifact"] = json.loads(self._hidden(json.dumps(answer.structured_content, ensure_ascii=False)))
        return result

    def _cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return f"no answer in {self._server.timeout:g} s, which is its timeout."
        if self._status in (401, 403):
            key = "the key was refused" if self._server.headers else "it wants a key"
            return f"it answered {self._status}, so {key}. Give one in `headers`; Tercet has no OAuth sign-in."
        if self._status:
            return f"it answered {self._status} ({' '.join(self._hidden(self._refusal).split())[:200]})."
        return f"{self._hidden(str(error)).rstrip('.') or type(error).__name__}."


def _text_of(answer: types.CallToolResult) -> str:
    """The result's text, then its structured content unless the text only spells that out."""
    texts, data = [_block_text(block) for block in answer.content], answer.structured_content
    values: list[Any] = list(texts)
    with suppress(ValueError, RecursionError):
        values = [json.loads(text) for text in texts]
    bare = next(iter(data.values())) if isinstance(data, dict) and len(data) == 1 else data  # as in {"result": 5}
    if data is not None and not (texts and (values in ([data], [bare], bare) or texts in ([bare], bare))):
        written = json.dumps(data, ensure_ascii=False)
        for media in (block for block in answer.content if isinstance(block, types.ImageContent | types.AudioContent)):
            written = written.replace(media.data, "")
        texts.append(written)
    return "\n".join(texts)


def _block_text(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return f"{block.name}: {block.uri}"
    if isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.TextResourceContents):
        return block.resource.text
    return prompt("models.not_text", kind=block.type)
