"""One transcript, rendered for each agent so that any server accepts it and any model can follow it."""

import json
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import groupby
from typing import NamedTuple

from tercet.models.messages import FRAMING, Message, ToolCall, answering, calling, clip, images_in, size
from tercet.nodes.chat.messages import USER, ChatMessage, ToolUse, text_of
from tercet.nodes.chat.scene import Scene
from tercet.nodes.chat.team import Agent
from tercet.nodes.chat.typed import as_json_schema
from tercet.prompts import prompt

OTHERS_RESULT = 500  # tokens of a tool's result that the other agents see
_MARKS = 40  # tokens kept for the notes that something is left out, and for "go on"


class Part(NamedTuple):
    """One message of the chat as an agent is shown it."""

    messages: tuple[Message, ...]
    tokens: int


def render(scene: Scene, agent: Agent, room: int) -> list[Message]:
    """The system message, the task, and as many of the latest messages as fit, in alternating roles."""
    system = _system(scene, agent)
    parts = _conversation(scene, agent.name, _task(scene, agent.name), room - size([system]))
    if parts[0].role == "assistant":
        parts.insert(0, Message("user", prompt("chat.go_on")))
    if parts[-1].role == "assistant":
        parts.append(Message("user", prompt("chat.go_on")))
    return [system, *_alternating(parts)]


def as_text(scene: Scene, room: int) -> str:
    """The conversation for someone outside it."""
    task = Message("user", clip(_task(scene, "").content, room // 2))
    return "\n\n".join(message.content for message in _conversation(scene, "", task, room))


def room_for_messages(scene: Scene, agent: Agent, room: int) -> int:
    return room - size([_system(scene, agent), _task(scene, agent.name), *_memory(scene, room)]) - _MARKS


def _conversation(scene: Scene, reader: str, task: Message, room: int) -> list[Message]:
    memory, remembered = _memory(scene, room), scene.remembered
    room -= size([task, *memory]) + _MARKS
    later, room = _latest(scene.messages[max(scene.opening + 1, remembered) :], reader, room)
    # What the thread held before this chat gets whatever room is left.
    before, _ = _latest(scene.messages[remembered : scene.opening], reader, room)
    return [task, *memory, *later] if remembered > scene.opening else [*memory, *before, task, *later]


def _system(scene: Scene, agent: Agent) -> Message:
    others = [each.name for each in scene.team.agents if each is not agent]
    if not scene.team.sender:
        others.append(USER)
    named = ", ".join(others) or "yourself"
    paragraphs = [prompt("chat.system", name=agent.name, others=named, system_message=agent.system_message).strip()]
    if "folder" in scene.progress:
        paragraphs.append(prompt("chat.folder", files=scene.progress["folder"]))
    if agent.output_schema is not None:
        schema = json.dumps(as_json_schema(agent.output_schema), ensure_ascii=False)
        paragraphs.append(prompt("chat.typed", schema=schema))
    return Message("system", "\n\n".join(paragraphs))


def _task(scene: Scene, reader: str) -> Message:
    task = scene.messages[scene.opening]
    text = prompt("chat.opened", content=text_of(task)) if task["name"] == reader else spoken(task)
    if scene.instruction:
        text = f"{text}\n\n{scene.instruction}"
    return Message("user", text, images=images_in(task["content"]))


def _memory(scene: Scene, room: int) -> list[Message]:
    if not scene.remembered:
        return []
    return [Message("user", prompt("chat.remembered", summary=clip(scene.progress["memory"], room // 4)))]


def _latest(messages: Sequence[ChatMessage], reader: str, room: int) -> tuple[list[Message], int]:
    """As many of the last messages as fit, and the room that is left."""
    shown: list[Message] = []
    for count, message in enumerate(reversed(messages)):
        part = part_of(message, reader)
        if part.tokens > room and not count and room > 50:
            part = _shortened(message, reader, room)
        if part.tokens > room:
            shown.append(Message("user", prompt("chat.left_out", count=len(messages) - count)))
            return shown[::-1], 0
        shown += part.messages[::-1]
        room -= part.tokens
    return shown[::-1], room


def part_of(message: ChatMessage, reader: str) -> Part:
    content = message["content"]
    own = message["name"] == reader and message["role"] == "assistant"
    if isinstance(content, str) and "tool_uses" not in message:
        return _plain_part(message["name"], content, own)
    if own:
        # An agent keeps its own results whole, so that it need not call for them again.
        calls = exchange(message.get("tool_uses", []), message["id"])
        shown = (*calls, Message("assistant", text_of(message)))
    else:
        shown = (Message("user", spoken(message), images=images_in(content)),)
    return Part(shown, size(shown))


# Every turn renders the whole transcript again. This cache and the next keep it from copying all of its text.
@lru_cache(maxsize=8192)
def _plain_part(name: str, content: str, own: bool) -> Part:
    """The speaker is in the text, because some servers drop or refuse `name`."""
    if not content:
        return Part((), 0)
    shown = (Message("assistant", content) if own else Message("user", f"{name}: {content}"),)
    return Part(shown, size(shown))


@lru_cache(maxsize=8192)
def _joined(first: Message, second: Message) -> Message:
    content = "\n\n".join(filter(None, [first.content, second.content]))
    return Message(first.role, content, second.tool_call, first.images + second.images)


def _alternating(parts: Sequence[Message]) -> list[Message]:
    joined: list[Message] = []
    for part in parts:
        if joined and part.role == joined[-1].role != "tool":
            joined[-1] = _joined(joined[-1], part)
        else:
            joined.append(part)
    return joined


def _shortened(message: ChatMessage, reader: str, room: int) -> Part:
    whole = part_of(message, reader).messages[-1]
    if whole.role == "assistant" and "tool_uses" in message:
        whole = Message("user", spoken(message))
    shown = (Message(whole.role, clip(whole.content, room - FRAMING)),)
    return Part(shown, size(shown))


def exchange(uses: Sequence[ToolUse], message_id: str, share: int | None = None) -> list[Message]:
    """An agent's own calls and their results, reply by reply. A result gets at most `share` tokens."""
    shown = []
    for _, group in groupby(enumerate(uses), lambda numbered: numbered[1].get("round", -numbered[0])):
        numbered = list(group)
        calls: list[ToolCall] = [
            {"id": call_id(message_id, number), "name": use["name"], "args": use["args"]} for number, use in numbered
        ]
        shown.append(calling(calls, numbered[0][1].get("said", "")))
        for call, (_, use) in zip(calls, numbered, strict=True):
            result = use["result"] or "(nothing)"
            shown.append(answering(call, result if share is None else clip(result, share)))
    return shown


def call_id(message_id: str, number: int) -> str:
    """Nine letters and digits, which every server takes."""
    return blake2b(f"{message_id} {number}".encode(errors="replace"), digest_size=5).hexdigest()[:9]


def spoken(message: ChatMessage) -> str:
    """A message as the others read it."""
    name, lines = message["name"], []
    for use in message.get("tool_uses", []):
        if "said" in use:
            lines.append(f"{name}: {use['said']}")
        if "handoff" not in use:
            arguments, result = json.dumps(use["args"], ensure_ascii=False), clip(use["result"], OTHERS_RESULT)
            lines.append(prompt("chat.tool_use", name=name, tool=use["name"], arguments=arguments, content=result))
    return "\n".join([*lines, f"{name}: {text_of(message)}"])
