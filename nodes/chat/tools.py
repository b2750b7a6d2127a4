"""An agent's tools, each call checkpointed by itself and, if the agent says so, approved by a person."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.types import interrupt

from tercet.errors import InputError
from tercet.models.messages import clip
from tercet.nodes.chat.state import ChatState, Options
from tercet.nodes.chat.team import Agent
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update
from tercet.tools.calculator import calculate
from tercet.tools.external import as_tool, use

MAX_RESULT_TOKENS = 8000
_WORKFLOWS = {
    "ask": ("question", "Research a question, and answer it with sources."),
    "build": ("task", "Have a software team write and test a program."),
}


@dataclass(frozen=True)
class Tool:
    schema: dict[str, Any]
    run: Callable[[dict[str, Any], Caller], str]


def toolbox(options: Options, agent: Agent) -> dict[str, Tool]:
    tools = [_tool(options, tool) for tool in agent.tools]
    return {tool.schema["function"]["name"]: tool for tool in tools}


def approve(state: ChatState, caller: Caller) -> Update:
    turn = state["turn"]
    listed = "; ".join(f"{call['name']}({call['args']})" for call in turn["calls"])
    question = f"{turn['speaker']} wants to call {listed}. Reply yes to allow it; anything else refuses."
    answer = interrupt({"kind": "approval", "question": question, "agent": turn["speaker"], "calls": turn["calls"]})
    if str(answer).strip(" .!").lower() in ("y", "yes", "ok", "true", "approve", "approved"):
        return {}
    refusal = f"The user refused this call. {answer if isinstance(answer, str) else ''}".strip()
    return {"turn": turn | {"calls": [call | {"result": refusal} for call in turn["calls"]]}}


def call_tool(options: Options, state: ChatState, caller: Caller) -> Update:
    turn = state["turn"]
    call, *waiting = turn["calls"]
    agent = options.team_of(state, caller).agent_by_name(turn["speaker"])
    tools = toolbox(options, agent) if agent else {}
    if "result" not in call:
        if tool := tools.get(call["name"]):
            result = caller.once("tool", lambda: clip(tool.run(call["args"], caller), MAX_RESULT_TOKENS))
        else:
            result = f"Error: there is no such tool. The tools are {', '.join(tools)}."
        call = call | {"result": result}
    caller.emit({"event": "note", "text": f"{call['name']}({call['args']}) returned: {clip(call['result'], 60)}"})
    return {"turn": turn | {"calls": waiting, "uses": [*turn.get("uses", []), call]}}


def after_tool(state: ChatState) -> Literal["tools", "agent"]:
    return "tools" if state["turn"]["calls"] else "agent"


def _tool(options: Options, tool: Any) -> Tool:
    if isinstance(tool, str) and tool in _WORKFLOWS:
        argument, description = _WORKFLOWS[tool]
        properties = {argument: {"type": "string"}}
        if tool == "ask":
            properties["docs"] = {"type": "string", "description": "A file or folder to search, if the user named one."}
        parameters = {"type": "object", "properties": properties, "required": [argument]}
        schema = {"type": "function", "function": {"name": tool, "description": description, "parameters": parameters}}
        return Tool(schema, partial(_run_workflow, options, tool, list(properties)))
    loaded = (
        StructuredTool.from_function(calculate, name="calculator")
        if tool == "calculator"
        else as_tool(tool, options.folder)
    )
    return Tool(convert_to_openai_tool(loaded), partial(_run, loaded))


def _run(tool: BaseTool, arguments: dict[str, Any], caller: Caller) -> str:
    worked, text = use(tool, arguments)
    return text if worked else f"Error: {text}"


def _run_workflow(options: Options, name: str, keys: list[str], arguments: dict[str, Any], caller: Caller) -> str:
    try:
        result = caller.delegate(options.workflows[name](), {key: arguments[key] for key in keys if arguments.get(key)})
    except InputError as error:
        return f"Error: {error}"
    if name == "build":
        files = ", ".join(result["files"])
        return f"{result['verdict']}: {result['report']['reason']}. The project is in {result['path']}: {files}."
    sources = [f"[{source['id']}] {source['location']}" for source in result["sources"] if source["cited"]]
    return "\n".join([result["answer"], *sources])
