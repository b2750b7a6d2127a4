"""A LangChain tool, run by LangGraph's own ToolNode so that all it can do there works here."""

import json
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial, wraps
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages
from langchain_core.runnables.config import merge_configs
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from langgraph.errors import ParentCommand
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command
from pydantic import TypeAdapter
from pydantic_core import to_json

from tercet.models.messages import with_notes
from tercet.tools.event_loop import settled
from tercet.tools.results import Excerpt, Invocation, Tool, ToolResult

VARIABLES = "context_variables"  # a parameter of this name is given the team's, and no model sees it


def from_langchain(tool: BaseTool) -> Tool:
    function = convert_to_openai_tool(tool)["function"]
    parameters = {"type": "object", "properties": {}} | function.get("parameters", {})
    if VARIABLES in parameters["properties"]:
        parameters["properties"] = {key: each for key, each in parameters["properties"].items() if key != VARIABLES}
        parameters["required"] = [key for key in parameters.get("required", []) if key != VARIABLES]
    return Tool(tool.name, function.get("description", ""), parameters, partial(_run, tool), tool.return_direct)


class _Documents(BaseCallbackHandler):
    """Notes the documents that a call handles, because ToolNode gives them back as one text."""

    run_inline = True

    def __init__(self) -> None:
        self.retrieved: list[Document] = []
        self.returned: list[Document] = []

    def on_retriever_end(self, documents: Any, **kwargs: Any) -> None:
        self.retrieved += documents

    def watching(self, tool: BaseTool, given: dict[str, Any]) -> BaseTool:
        """A copy of the tool whose functions get the `given` arguments as they are, and report what they return."""
        function, coroutine = getattr(tool, "func", None), getattr(tool, "coroutine", None)
        watched: dict[str, Callable[..., Any]] = {}
        if function:

            @wraps(function)
            def called(*args: Any, **kwargs: Any) -> Any:
                return self._note(settled(function(*args, **kwargs | given)))

            watched["func"] = called
        if coroutine:

            @wraps(coroutine)
            async def awaited(*args: Any, **kwargs: Any) -> Any:
                return self._note(await coroutine(*args, **kwargs | given))

            watched["coroutine"] = awaited
        return tool.model_copy(update=watched) if watched else tool

    def _note(self, value: Any) -> Any:
        self.returned = _documents_in(value)
        return value


def _run(tool: BaseTool, call: Invocation) -> ToolResult:
    documents, variables = _Documents(), deepcopy(dict(call.variables))
    given: dict[str, Any] = {}
    if VARIABLES in tool.args:
        given[VARIABLES] = variables  # validation would hand the function a copy
        call = replace(call, arguments=call.arguments | given)
    if "config" in call.arguments and "config" in tool.args:  # LangChain keeps this name for its RunnableConfig
        field = getattr(tool.args_schema, "model_fields", {}).get("config")
        given["config"] = TypeAdapter(field.annotation if field else Any).validate_python(call.arguments["config"])
    message = _answer(_through_tool_node(documents.watching(tool, given), call, documents), variables)
    text = with_notes(message.content)
    if message.status == "error":
        return {"ok": False, "text": text.removeprefix("Error: ")}

    attached = _documents_in(message.artifact)
    # A retriever that the tool only consulted is no source, so its documents must show in the result.
    shown = [document for document in documents.retrieved if document.page_content in text]
    found = documents.returned or attached or shown
    if documents.returned:
        text = "\n\n".join(document.page_content for document in found)
    result: ToolResult = {"ok": True, "text": "" if text in ("null", "[]") else text}
    if found:
        result["documents"] = [_excerpt(document, tool.name) for document in found]
    if message.artifact is not None and not attached:
        result["artifact"] = _plain(message.artifact)
    after = dict.fromkeys(call.variables) | _plain(variables)
    if changed := {key: value for key, value in after.items() if (key, value) not in call.variables.items()}:
        result["variables"] = changed
    return result


def _plain(value: Any) -> Any:
    return json.loads(to_json(value, serialize_unknown=True, bytes_mode="base64", inf_nan_mode="null"))


def _through_tool_node(tool: BaseTool, call: Invocation, documents: _Documents) -> Any:
    def as_the_user_sees_it(request: ToolCallRequest, execute: Callable[[ToolCallRequest], Any]) -> Any:
        state = dict(request.state if call.state is None else call.state)
        if "messages" in state:  # such tools expect objects, and their own call last
            asking = AIMessage("", tool_calls=[request.tool_call])
            state["messages"] = [*convert_to_messages(state["messages"]), asking]
        # The node's own context is Tercet's bookkeeping.
        runtime = replace(request.runtime, state=state, context=call.caller.run.user_context)
        return execute(replace(request, state=state, runtime=runtime))

    async def awaiting(request: ToolCallRequest, execute: Callable[[ToolCallRequest], Awaitable[Any]]) -> Any:
        return await as_the_user_sees_it(request, execute)

    node = ToolNode([tool], wrap_tool_call=as_the_user_sees_it, awrap_tool_call=awaiting)
    calls = [{"type": "tool_call", "id": call.id, "name": tool.name, "args": call.arguments}]
    config = merge_configs(get_config(), {"callbacks": [documents]})
    loop = call.caller.loop
    if getattr(tool, "coroutine", None) and (loop or not getattr(tool, "func", None)):
        return settled(node.ainvoke(calls, config), loop)
    try:
        return node.invoke(calls, config)
    except NotImplementedError:  # how a subclass of BaseTool says that it is async only
        if getattr(tool, "func", None):
            raise
        return settled(node.ainvoke(calls, config), loop)


def _answer(output: Any, variables: dict[str, Any]) -> ToolMessage:
    """The tool's message, also when it comes inside a Command. That may update the `variables` too."""
    first = output[0] if isinstance(output, list) else output
    if isinstance(first, Command):
        if first.graph == Command.PARENT:
            raise ParentCommand(first)
        first = first.update or {}
        variables.update(first.get(VARIABLES, {}))
    answers = [each for each in convert_to_messages(first.get("messages", [])) if isinstance(each, ToolMessage)]
    return answers[-1] if answers else ToolMessage("", tool_call_id="")


def _documents_in(value: object) -> list[Document]:
    items: list[Any] = value if isinstance(value, list) else [value]
    return items if all(isinstance(item, Document) for item in items) else []


def _excerpt(document: Document, tool: str) -> Excerpt:
    facts = document.metadata
    location = str(facts.get("source") or facts.get("url") or document.id or tool)
    title = str(facts.get("title") or location)
    if "page" in facts:
        location = f"{location}, page {facts.get('page_label', facts['page'])}"
    return {"title": title, "location": location, "text": document.page_content}
