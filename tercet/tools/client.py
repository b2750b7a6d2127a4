"""The connection to an MCP server. It lives on the background loop, for one invocation of a graph."""

import asyncio
import json
import logging
import os
import sys
import tempfile
import threading
from concurrent.futures import Future
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any, TextIO, cast

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from tercet.errors import TercetError
from tercet.models import http
from tercet.prompts import prompt
from tercet.runtime.caller import Caller
from tercet.tools.event_loop import background_loop
from tercet.tools.results import Invocation, Tool, ToolResult, failure, function_name
from tercet.tools.servers import Server

MAX_PAGES = 100  # of a server's list of tools
_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_OPENING = threading.Lock()

# Without a handler, Python prints the library's traceback for every stray line that a server writes.
logging.getLogger("mcp").addHandler(logging.NullHandler())


def tools_of(name: str, server: Server, caller: Caller) -> list[Tool]:
    """The server's tools. Agents that name the same server share one connection, also in an inner team."""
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
        self._secrets = server.secrets()
        self._lock = threading.RLock()
        self._client: Client | None = None
        self._tools: list[Tool] | None = None
        self._holder: Future[None] | None = None
        self._stop = asyncio.Event()

    def tools(self) -> list[Tool]:
        with self._lock:
            if self._tools is None:
                self._connected()
            return self._tools or []

    def close(self) -> None:
        with self._lock:
            if self._holder:
                background_loop().call_soon_threadsafe(self._stop.set)
                self._holder.result()
            self._client = self._holder = None

    def _connected(self) -> Client:
        with self._lock:
            if self._client is None:
                ready: Future[Client] = Future()
                self._stop = asyncio.Event()
                self._holder = asyncio.run_coroutine_threadsafe(self._hold(ready), background_loop())
                self._client = ready.result()
            return self._client

    async def _hold(self, ready: Future[Client]) -> None:
        """The library needs a connection opened and closed by one task, so this one waits in between."""
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
            try:
                with anyio.fail_after(self._server.timeout) as starting:
                    async with AsyncExitStack() as stack:
                        transport = await self._transport(stack, cast(TextIO, log))
                        client = await stack.enter_async_context(Client(transport))
                        self._tools = await self._listed(client)
                        starting.deadline = float("inf")
                        ready.set_result(client)
                        await self._stop.wait()
            except Exception as error:  # after the start, the calls in flight report it
                if not ready.done():
                    log.seek(0)
                    said = " ".join(self._hidden(log.read()).split())[-400:]
                    problem = f"The MCP server {self._name} did not start: {self._cause(error)} {said}"
                    ready.set_exception(TercetError(problem.strip()))

    async def _transport(self, stack: AsyncExitStack, log: TextIO) -> Any:
        server = self._server
        if server.url:
            timeout = httpx2.Timeout(server.timeout, read=None)
            session = httpx2.AsyncClient(**http.route(), headers=server.headers, timeout=timeout)
            return streamable_http_client(server.url, http_client=await stack.enter_async_context(session))
        command = [server.command, *server.args]
        if os.name == "posix":
            command = [sys.executable, "-I", "-S", str(_SUPERVISOR), str(os.getpid()), *command]
        process = StdioServerParameters(command=command[0], args=command[1:], env=server.env, cwd=server.cwd or None)
        return stdio_client(process, log)

    async def _listed(self, client: Client) -> list[Tool]:
        tools, cursor = [], None
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            for each in page.tools:
                parameters = {"type": "object", "properties": {}} | each.input_schema
                run = partial(self._call, each.name)
                tools.append(Tool(function_name(each.name), each.description or "", parameters, run))
            cursor = page.next_cursor
            if not cursor:
                break
        return tools

    def _call(self, tool: str, call: Invocation) -> ToolResult:
        client = None
        try:
            client = self._connected()
            calling = asyncio.wait_for(client.call_tool(tool, call.arguments), self._server.timeout)
            answer = asyncio.run_coroutine_threadsafe(calling, background_loop()).result()
        except TercetError as error:
            return failure(str(error))
        except Exception as error:
            answered = isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED
            with self._lock:
                if client is self._client and not answered and not isinstance(error, TimeoutError):
                    self.close()  # the next call starts it again
            return failure(f"the MCP server {self._name} failed: {self._cause(error)}")
        text = "\n".join(_text_of(block) for block in answer.content)
        result: ToolResult = {"ok": not answer.is_error, "text": self._hidden(text)}
        if answer.structured_content is not None:
            structured = self._hidden(json.dumps(answer.structured_content, ensure_ascii=False))
            result["artifact"] = json.loads(structured)
            result["text"] = result["text"] or structured
        return result

    def _cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return f"no answer in {self._server.timeout:g} s, which is its timeout."
        return f"{self._hidden(str(error)).rstrip('.') or type(error).__name__}."

    def _hidden(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "<secret>")
        return text


def _text_of(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return f"{block.name}: {block.uri}"
    if isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.TextResourceContents):
        return block.resource.text
    return prompt("models.not_text", kind=block.type)
