"""The tools that a team file can simply name: the calculator, and the other two workflows."""

from functools import partial
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool

from tercet.nodes.chat.options import Options
from tercet.prompts import prompt
from tercet.teams.team import Research
from tercet.tools.calculator import calculate
from tercet.tools.results import Invocation, Tool, ToolResult


def built_in(tool: object, options: Options) -> Tool | BaseTool | None:
    """Return the built-in tool that this entry of an agent's `tools` names, if it names one."""
    if isinstance(tool, Research):
        description = f"{prompt('chat.ask')} {tool.description}".strip()
        return Tool("ask", description, _takes("question"), partial(_ask, options, tool))
    if tool == "ask":
        docs = {"type": "string", "description": prompt("chat.ask_docs")}
        return Tool("ask", prompt("chat.ask"), _takes("question", docs=docs), partial(_ask, options, None))
    if tool == "build":
        return Tool("build", prompt("chat.build"), _takes("task"), partial(_build, options))
    if tool == "calculator":
        return StructuredTool.from_function(calculate, name="calculator")
    return None


def _takes(text: str, **optional: dict[str, str]) -> dict[str, Any]:
    return {"type": "object", "properties": {text: {"type": "string"}, **optional}, "required": [text]}


def _ask(options: Options, bound: Research | None, call: Invocation) -> ToolResult:
    """Where the team file binds the sources, the model cannot choose others."""
    sources = bound.model_dump(exclude={"description"}) if bound else {"docs": call.arguments.get("docs")}
    inputs = {"question": call.arguments.get("question"), **sources}
    result = call.caller.delegate(options.ask_graph(), {key: value for key, value in inputs.items() if value})
    cited = [source for source in result["sources"] if source["cited"]]
    lines = [result["answer"], *(f"[{source['id']}] {source['location']}" for source in cited)]
    unsupported = [each["sentence"] for each in result.get("support", []) if each["status"] == "unsupported"]
    if unsupported:
        lines.append(prompt("chat.unsupported", sentences=" ".join(unsupported)))
    answer: ToolResult = {"ok": True, "text": "\n".join(lines)}
    if result["sources"]:
        answer["documents"] = [
            {"title": source["title"], "location": source["location"], "text": source["text"]}
            for source in cited or result["sources"]
        ]
    return answer


def _build(options: Options, call: Invocation) -> ToolResult:
    result = call.caller.delegate(options.build_graph(), {"task": call.arguments.get("task")})
    files = ", ".join(result["files"])
    text = f"{result['verdict']}: {result['report']['reason']}. The project is in {result['path']}: {files}."
    return {"ok": True, "text": text}
