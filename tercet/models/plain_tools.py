"""Tool calls as plain text, for models whose server or template has none."""

import json
from collections.abc import Sequence
from typing import Any

from tercet.models.messages import Message
from tercet.models.replies import find_json
from tercet.prompts import prompt


def describe(messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> list[Message]:
    """The same conversation, with the tools in its system message and their calls written out."""
    listed = "\n".join(json.dumps(tool["function"], ensure_ascii=False) for tool in tools)
    plain = []
    for role, content, tool_call, _ in messages:
        if role == "system":
            content = f"{content}\n\n{prompt('models.tools', tools=listed)}"
        elif role == "tool":
            role, content = "user", prompt("models.tool_result", result=content)
        elif tool_call:
            call = json.loads(tool_call)
            content = json.dumps({"tool": call["name"], "arguments": call["args"]}, ensure_ascii=False)
        plain.append(Message(role, content))
    return plain


def read(reply: str, tools: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The call that a reply writes as JSON, if it names one of the tools."""
    data = find_json(reply) if tools else None
    if isinstance(data, dict):
        name, arguments = data.get("tool", data.get("name")), data.get("arguments", data.get("parameters"))
        if isinstance(arguments, dict) and name in [tool["function"]["name"] for tool in tools]:
            return [{"name": name, "args": arguments}]
    return []
