"""Prompts as plain values, and the arithmetic of fitting them to a window."""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

FRAMING = 6  # tokens that a chat template spends on each message


class Message(NamedTuple):
    role: str  # system, user, assistant or tool
    content: str
    tool_call: str = ""  # JSON {id, name, args}: the call that an assistant makes, or that a tool answers


Prompt = Sequence[Message] | Callable[[int], Sequence[Message]]
"""Messages, or a function that fits them to a given number of tokens."""


def tokens(text: str) -> int:
    """An estimate that errs on the high side for prose and code. Providers count exactly, and refuse an overflow."""
    weight = len(text) if text.isascii() else 2 * len(text.encode(errors="replace")) - len(text)
    return weight * 10 // 33 + 1


def size(messages: Sequence[Message]) -> int:
    return sum(tokens(content) + len(tool_call) // 3 + FRAMING for _, content, tool_call in messages)


def clip(text: str, room: int) -> str:
    """`text` within about `room` tokens: its start and its end, with a mark where the middle was left out."""
    if (needed := tokens(text)) <= room:
        return text
    half = len(text) * max(room - 14, 0) // needed // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half} characters left out ...]\n{text[len(text) - half :]}"


@lru_cache(maxsize=8192)  # a long chat sends the same messages turn after turn
def to_langchain(message: Message) -> BaseMessage:
    role, content, tool_call = message
    if role == "tool":
        return ToolMessage(content, tool_call_id=json.loads(tool_call)["id"])
    if role == "assistant":
        return AIMessage(content, tool_calls=[json.loads(tool_call)] if tool_call else [])
    return SystemMessage(content) if role == "system" else HumanMessage(content)
