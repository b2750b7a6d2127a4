"""The three workflows as MCP tools. A client may do what a request to `langgraph dev` may, and no more."""

import json
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from itertools import count
from typing import Any
from uuid import uuid4

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import Field

from tercet.errors import InputError, TercetError, spelled
from tercet.models.settings import Settings, chosen
from tercet.runs.local import Local
from tercet.runs.runner import Job, Listener, Result
from tercet.runtime.budget import BUDGETS
from tercet.specs import SPECS
from tercet.validation import Strict, validated

MAX_FILE_TEXT = 50_000  # characters of a result's files; a client reads a larger project from its folder


class Resume(Strict):
    """Continue a run that stopped, answer its question, or send a finished run a follow-up. No call is repeated."""

    run: str = Field(description="The run's id, from an earlier result or from its first progress message.")
    reply: str | None = Field(None, description="The answer or the follow-up.")


class Tools:
    def __init__(self, runner: Local, settings: dict[str, Any]) -> None:
        self.runner, self.settings = runner, settings

    async def listed(self, context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await anyio.to_thread.run_sync(self._described))

    async def call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        steps = count()

        def listener(event: dict[str, Any]) -> None:
            if event.get("event") == "call":
                message = f"{event['phase']}: {event['agent']}"
                anyio.from_thread.run(context.session.report_progress, next(steps), None, message)

        try:
            run, action = await anyio.to_thread.run_sync(self._action, params.name, dict(params.arguments or {}))
            await context.session.report_progress(next(steps), None, f"Run {run}")
            try:
                result = await anyio.to_thread.run_sync(action, listener, abandon_on_cancel=True)
            except anyio.get_cancelled_exc_class():
                self.runner.store.request_stop(run)
                raise
        except TercetError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        result = _shortened(result)
        text = types.TextContent(text=json.dumps(result, ensure_ascii=False))
        return types.CallToolResult(content=[text], structured_content=result, is_error=result["status"] == "error")

    def _described(self) -> list[types.Tool]:
        known = Settings.model_json_schema()["properties"]
        schemas = {name: self.runner.graph(name, {}).get_input_jsonschema() for name in SPECS}
        schemas["resume"] = Resume.model_json_schema()
        descriptions = {name: spec.description for name, spec in SPECS.items()} | {"resume": Resume.__doc__}
        tools = []
        for name, schema in schemas.items():
            schema["properties"] |= {budget: known[budget] for budget in BUDGETS}
            # Each stores a run and calls a model. A team's tools may do anything, also in a resumed chat.
            hints = types.ToolAnnotations(
                read_only_hint=name == "ask",
                destructive_hint=name in ("chat", "resume"),
                idempotent_hint=False,
                open_world_hint=True,
            )
            title = f"Tercet: {name}"
            tools.append(
                types.Tool(
                    name=name, title=title, description=descriptions[name], input_schema=schema, annotations=hints
                )
            )
        return tools

    def _action(self, name: str, arguments: dict[str, Any]) -> tuple[str, Callable[[Listener], Result]]:
        name = spelled(name, [*SPECS, "resume"], "tool")
        budgets = chosen({budget: arguments.pop(budget, None) for budget in BUDGETS})
        for budget, value in budgets.items():
            if value > self.settings.get(budget, value):
                raise InputError(f"{budget} may be at most {self.settings[budget]} on this server.")
        if name == "resume":
            given = validated(Resume, arguments, "")
            found = self.runner.find(given.run)
            return found["run"], partial(self.runner.resume, found, given.reply, budgets)
        run = str(uuid4())
        return run, partial(self.runner.start, Job(name, arguments, {}, self.settings | budgets), run)


def _shortened(result: Result) -> Result:
    files = result.get("files", {})
    if len(json.dumps(files)) <= MAX_FILE_TEXT:
        return result
    note = "The files are too long to send. They are in `path`, or `tercet export` writes them."
    return result | {"files": dict.fromkeys(result.get("changed") or files), "notes": [*result.get("notes", []), note]}


def server(runner: Local, settings: dict[str, Any]) -> Server[Any]:
    tools = Tools(runner, settings)
    return Server("tercet", version=version("tercet"), on_list_tools=tools.listed, on_call_tool=tools.call)


async def serve(runner: Local, settings: dict[str, Any]) -> None:
    served = server(runner, settings)
    try:
        async with stdio_server() as (reading, writing):
            await served.run(reading, writing, served.create_initialization_options())
    finally:
        runner.stop()
