"""Tool calls as plain text: for models whose server has none, and for templates that write them as JSON."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from tercet.models.messages import Message, ToolCall
from tercet.models.replies import json_spans, json_values
from tercet.prompts import prompt

_TAGGED = re.compile(r"<tool_call>((?:(?!</?tool_call>).)*)(?:</tool_call>)?", re.DOTALL)
_NAMED = re.compile(r"""["'](?:tool|name)["']\s*:\s*["']([^"'\n]{1,100})["']|<function=([\w-]+)""")
_OPENING = re.compile(r"""(?:```\w*\s*)?(?:\[\s*)?\{\s*["'](?:tool|name)["']""")
_ARGUMENT_KEYS = ("arguments", "parameters", "args")
# What holds calls, once a NUL stands in place of each.
_WRAPPING = re.compile(r"```\w*+\s*+\0[\s\0]*+```|(?:<tool_call>\s*+)?\0(?:\s*+</tool_call>)?")


class Written(NamedTuple):
    calls: list[ToolCall]
    broken: list[ToolCall]


def describe(messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> list[Message]:
    """The same conversation, with the tools in its system message and their calls written out."""
    plain: list[Message] = []
    for message in messages:
        if message.role == "tool":
            message = Message("user", prompt("models.tool_result", result=message.content))
        elif message.tool_call:
            calls = [{"tool": call["name"], "arguments": call["args"]} for call in message.calls]
            lines = [message.content, *(json.dumps(call, ensure_ascii=False) for call in calls)]
            message = Message("assistant", "\n".join(filter(None, lines)))
        if plain and plain[-1].role == message.role == "user":  # some templates insist that the roles alternate
            earlier = plain.pop()
            message = Message("user", f"{earlier.content}\n\n{message.content}", "", earlier.images + message.images)
        plain.append(message)
    if not tools:
        return plain
    listed = prompt("models.tools", tools="\n".join(json.dumps(tool["function"], ensure_ascii=False) for tool in tools))
    if plain[0].role == "system":
        return [Message("system", f"{plain[0].content}\n\n{listed}"), *plain[1:]]
    return [Message("system", listed), *plain]


def read(reply: str, tools: Sequence[dict[str, Any]]) -> Written:
    """The calls that a reply writes as JSON. Outside <tool_call> tags, only those that name one of the tools count."""
    written = Written([], [])
    if not tools:
        return written
    names = [tool["function"]["name"] for tool in tools]
    for tagged in _TAGGED.finditer(reply):
        calls = list(_calls(tagged[1]))
        written.calls.extend(calls)
        if not calls and "{" in tagged[1]:
            written.broken.append(broken_call(name_in(tagged[1]), tagged[1]))
    if not (written.calls or written.broken):
        written.calls.extend(call for call in _calls(reply) if call["name"] in names)
    looks_like_call = _OPENING.match(reply.lstrip()) and any(key in reply for key in _ARGUMENT_KEYS)
    if not (written.calls or written.broken) and looks_like_call and name_in(reply) in names:
        written.broken.append(broken_call(name_in(reply), reply))
    return written


def beside_calls(reply: str, names: Collection[str]) -> str:
    """The reply without the JSON of its calls to these tools."""
    kept, place = [], 0
    for value, start, end in json_spans(reply):
        calls = [_as_call(each) for each in _listed(value)]
        if calls and all(call and call["name"] in names for call in calls):
            kept.append(reply[place:start])
            place = end
    return _WRAPPING.sub("", "\0".join([*kept, reply[place:]]))


def broken_call(name: str | None, text: str | None) -> ToolCall:
    error = prompt("models.broken_call", text=(text or "").strip()[:300])
    return {"name": name or "unknown", "args": {}, "error": error}


def _calls(text: str) -> Iterator[ToolCall]:
    for value in json_values(text):
        yield from filter(None, map(_as_call, _listed(value)))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _as_call(value: Any) -> ToolCall | None:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict):
        return None
    name = value.get("tool", value.get("name"))
    keys = [key for key in _ARGUMENT_KEYS if key in value]
    arguments = value[keys[0]] if keys else None
    if isinstance(arguments, str):  # as OpenAI's protocol has them
        arguments = next(json_values(arguments), None)
    if len(value) == 1:  # a tool that takes no arguments
        arguments = {}
    if isinstance(name, str) and isinstance(arguments, dict) and "description" not in value:
        return {"name": name, "args": arguments}
    return None


def name_in(text: str) -> str | None:
    found = _NAMED.search(text)
    return found[1] or found[2] if found else None
