"""What a tool is to a workflow, and what a call of one gives."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NotRequired

from pydantic import JsonValue
from typing_extensions import TypedDict

from tercet import files
from tercet.errors import redact
from tercet.runtime.caller import Caller

Arguments = dict[str, JsonValue]


class Excerpt(TypedDict):
    """A document that a tool found."""

    title: str
    location: str
    text: str


class ToolResult(TypedDict):
    ok: bool
    text: str  # the result, or what went wrong
    documents: NotRequired[list[Excerpt]]
    artifact: NotRequired[JsonValue]  # for the program, and never shown to a model
    variables: NotRequired[dict[str, JsonValue]]  # the context variables that it changed


@dataclass(frozen=True)
class Invocation:
    """One call of a tool."""

    id: str
    arguments: Arguments
    state: Mapping[str, Any] | None  # None for the graph's own
    caller: Caller
    variables: Mapping[str, Any] = field(default_factory=dict)  # a team's context_variables


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema of what the model gives, so without injected arguments
    run: Callable[[Invocation], ToolResult]
    direct: bool = False  # its result is the agent's reply
    own_name: str = ""  # as its MCP server names it


def failure(text: str) -> ToolResult:
    return {"ok": False, "text": text}


def function_name(text: str) -> str:
    """Return `text` in the letters and the length that providers accept for a tool's name."""
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:60]


def tool_name(text: str, marked: bool = False) -> str:
    """Return `function_name`, with a digest of the text if that is asked for, or if letters would be lost."""
    name = function_name(text)
    if marked or not text.isascii() or len(text) > len(name) >= 60:
        return f"{name.strip('_')[:53] or 'tool'}_{blake2b(text.encode(errors='replace')).hexdigest()[:6]}"
    return name


def storable(value: Any, redacted: bool = True) -> Any:
    """Return plain JSON without secrets, and without the characters and numbers that some stores refuse."""
    if isinstance(value, dict):
        return {storable(key, redacted): storable(item, redacted) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item, redacted) for item in value]
    if isinstance(value, str):
        return files.storable(redact(value) if redacted else value)
    if isinstance(value, int) and value.bit_length() > 63:
        return str(value)
    return value
