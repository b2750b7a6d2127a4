"""Prompts as plain values, and the arithmetic of fitting them to a window."""

import json
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, NotRequired

from langchain_core.messages import HumanMessage
from typing_extensions import TypedDict

from tercet.prompts import prompt

FRAMING = 6  # tokens that a chat template spends on each message
IMAGE_TOKENS = 1000  # providers charge from about 100 to 1,600
_WEIGHT_OF_TEN_TOKENS = 33
_MEDIA = {"image", "audio", "video", "file", "text-plain"}


class ToolCall(TypedDict):
    name: str
    args: dict[str, Any]
    id: NotRequired[str]
    error: NotRequired[str]  # why the call cannot be run, written for the model that made it


class Message(NamedTuple):
    role: str  # system, user, assistant or tool
    content: str
    tool_call: str = ""  # JSON of a ToolCall or a list of them: those that an assistant makes, or that a tool answers
    images: tuple[str, ...] = ()  # URLs, usually data: ones
    thought: str = ""  # of an assistant, as `thoughts.py` keeps it

    @property
    def calls(self) -> list[ToolCall]:
        stored = json.loads(self.tool_call or "[]")
        return stored if isinstance(stored, list) else [stored]


Prompt = Sequence[Message] | Callable[[int], Sequence[Message]]
"""Messages, or a function that fits them to a given number of tokens."""


def calling(calls: Sequence[ToolCall], content: str = "") -> Message:
    """An assistant's message that makes these calls. Each needs an id."""
    plain = [{"id": call["id"], "name": call["name"], "args": call["args"]} for call in calls]
    return Message("assistant", content, json.dumps(plain))


def answering(call: ToolCall, result: str) -> Message:
    return Message("tool", result, json.dumps({"id": call["id"], "name": call["name"], "args": {}}))


def images_in(content: str | list[Any]) -> tuple[str, ...]:
    """The URLs of the images in a message's content, in LangChain's, OpenAI's or Anthropic's form."""
    if isinstance(content, str):
        return ()
    urls = []
    for block in HumanMessage(content).content_blocks:
        if block["type"] == "image" and "url" in block:
            urls.append(block["url"])
        elif block["type"] == "image" and "base64" in block:
            urls.append(f"data:{block.get('mime_type', 'image/png')};base64,{block['base64']}")
    return tuple(urls)


def with_notes(content: str | list[Any], shown: Collection[str] = ()) -> str:
    """A content's text, with a note for each part that is neither text nor of a kind that is `shown` beside it."""
    if isinstance(content, str):
        return content
    message = HumanMessage(content)
    kinds = [block["type"] for block in message.content_blocks if block["type"] in _MEDIA - set(shown)]
    return "\n".join(filter(None, [str(message.text), *(prompt("models.not_text", kind=kind) for kind in kinds)]))


def tokens(text: str) -> int:
    """An estimate that errs on the high side for prose and code. Providers count exactly, and refuse an overflow."""
    return _weight(text) * 10 // _WEIGHT_OF_TEN_TOKENS + 1


def _weight(text: str) -> int:
    return len(text) if text.isascii() else 2 * len(text.encode(errors="replace")) - len(text)


def size(messages: Sequence[Message]) -> int:
    return sum(map(_size, messages))


@lru_cache(maxsize=8192)  # a long chat sends the same messages turn after turn
def _size(message: Message) -> int:
    thought: int = json.loads(message.thought)["tokens"] if message.thought else 0
    attached = len(message.tool_call) // 3 + IMAGE_TOKENS * len(message.images)
    return tokens(message.content) + attached + thought + FRAMING


def clip(text: str, room: int) -> str:
    """`text` within `room` tokens: its start and its end, with a mark where the middle was left out.

    Where there is no room even for the mark, the mark alone is left.
    """
    if tokens(text) <= room:
        return text
    mark = "\n[... {} characters left out ...]\n"
    share = max(room - tokens(mark.format(len(text))) - 1, 0) * _WEIGHT_OF_TEN_TOKENS // 20
    head = _characters_within(text[:share], share)
    tail = _characters_within(text[len(text) - share :][::-1], share)
    return text[:head] + mark.format(len(text) - head - tail) + text[len(text) - tail :]


def _characters_within(text: str, weight: int) -> int:
    """How many of the first characters weigh no more than `weight` together."""
    if text.isascii():
        return min(len(text), weight)
    for count, character in enumerate(text):
        weight -= _weight(character)
        if weight < 0:
            return count
    return len(text)
