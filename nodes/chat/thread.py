"""The messages of a thread: their ids, and the reducer that keeps them as `add_messages` would."""

import json
import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from operator import itemgetter
from typing import Any, cast

from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from pydantic_core import to_json

from tercet.teams.messages import USER, ChatMessage

_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "remove": "remove"}
_NUMBER = re.compile(r"m(\d{1,9})(?:-|\Z)")


def next_id(messages: Sequence[ChatMessage], scope: str = "", place: int = 0) -> str:
    """Return the id of the next message, or of the one `place` further on. Streamed tokens need it before it exists.

    Its number grows along the thread. The rest keeps it apart from those of other chats, and of other `scope`s in
    one parent graph.
    """
    previous = f"{messages[-1]['id']} {messages[-1]['content']}" if messages else ""
    numbered = next(filter(None, (_NUMBER.match(each["id"]) for each in reversed(messages))), None)
    number = max(len(messages), int(numbered[1]) + 1 if numbered else 0)
    mark = blake2b(f"{scope} {previous}".encode(errors="replace"), digest_size=5).hexdigest()
    return f"m{number + place}-{mark}"


def number_of(message_id: str) -> str:
    """Return the part of an id by which the log names the calls that went into the message."""
    numbered = _NUMBER.match(message_id)
    return f"m{numbered[1]}" if numbered else message_id


def from_langchain(given: BaseMessage) -> ChatMessage:
    """Convert a message without loss, because a parent graph replaces its own message with this one."""
    role = _ROLES.get(given.type) or _ROLES.get(given.type.removesuffix("MessageChunk").lower(), "assistant")
    kept = {key: getattr(given, key, None) for key in ("tool_calls", "tool_call_id", "artifact", "response_metadata")}
    if getattr(given, "status", None) == "error":
        kept["status"] = "error"
    extras = given.additional_kwargs | {key: value for key, value in kept.items() if value}
    plain = json.loads(to_json(extras, serialize_unknown=True, bytes_mode="base64")) if extras else {}
    message = plain | {"id": given.id or "", "role": role, "name": given.name or "", "content": given.content}
    return cast(ChatMessage, message)


def merge(messages: list[ChatMessage], writes: Sequence[Any]) -> list[ChatMessage]:
    """The reducer. A known id replaces its message, a RemoveMessage deletes one, and the rest is appended."""
    merged = dict(zip(map(itemgetter("id"), messages), messages, strict=True))
    for write in writes:
        for message in _unsent(merged.values(), _as_dicts(write)):
            if message["role"] == "remove" and message["id"] == REMOVE_ALL_MESSAGES:
                merged.clear()
            elif message["role"] == "remove":
                merged.pop(message["id"], None)
            else:
                _put(merged, message)
    return list(merged.values())


def _put(merged: dict[str, ChatMessage], message: ChatMessage) -> None:
    known = merged.get(message["id"])
    if known and known["content"] == message["content"]:
        message = known | message  # a client sends it back without its details
    if not message["name"]:
        default = USER if message["role"] == "user" else message["role"].title()
        message = message | {"name": known["name"] if known else default}
    if not message["id"]:
        message = message | {"id": next_id(list(merged.values()), str(message["content"]))}
    merged[message["id"]] = message


def _as_dicts(write: Any) -> list[ChatMessage]:
    """LangGraph turns a written list of message dicts into objects, so nodes write tuples. Users write anything."""
    is_pair = isinstance(write, tuple) and len(write) == 2 and isinstance(write[0], str)
    items = write if isinstance(write, list | tuple) and not is_pair else [write]
    return [each if _is_ours(each) else from_langchain(convert_to_messages([each])[0]) for each in items]


def _is_ours(item: Any) -> bool:
    if not isinstance(item, dict) or "content" not in item or item.get("role") not in _ROLES.values():
        return False
    return isinstance(item.get("id"), str) and isinstance(item.get("name"), str)


def _unsent(stored: Iterable[ChatMessage], given: list[ChatMessage]) -> list[ChatMessage]:
    """Return the new messages. History that a client resends with no ids is known by its text and its order."""
    if not any(each["role"] == "assistant" for each in given[:-1]) or any(each["role"] == "remove" for each in given):
        return given
    contents = [each["content"] for each in stored]
    unsent, place = [], 0
    for message in given[:-1]:
        if not message["id"] and message["content"] in contents[place:]:
            place = contents.index(message["content"], place) + 1
        else:
            unsent.append(message)
    return [*unsent, given[-1]]
