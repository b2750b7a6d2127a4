"""One transcript, rendered for each agent so that any server accepts it and any model can follow it."""

import json
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from tercet.models.messages import FRAMING, Message, ToolCall, answering, calling, clip, images_in, size, with_notes
from tercet.nodes.chat.scene import Scene
from tercet.prompts import prompt
from tercet.teams.messages import USER, ChatMessage, ToolUse, text_of
from tercet.teams.team import Agent
from tercet.teams.typed import as_json_schema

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
    return [system, *parts]


def as_text(scene: Scene, room: int) -> str:
    """The conversation for someone outside it."""
    task = Message("user", clip(_task(scene, "").content, room // 2))
    return "\n\n".join(message.content for message in _conversation(scene, "", task, room))


def room_for_messages(scene: Scene, agent: Agent, room: int) -> int:
    return room - size([_system(scene, agent), _task(scene, agent.name), *_memory(scene, room)]) - _MARKS


def _conversation(scene: Scene, reader: str, task: Message, room: int) -> list[Message]:
    memory, remembered = _memory(scene, room), scene.remembered
    room -= size([task, *memory]) + _MARKS
    replies = scene.messages[max(scene.opening + 1, remembered) :]
    whole = _whole(replies, reader, scene.kept)
    later, room = (
        (list(whole.messages), room - whole.tokens) if whole.tokens <= room else _latest(replies, reader, room)
    )
    # What the thread held before this chat gets whatever room is left.
    earlier = [each for each in scene.messages[remembered : scene.opening] if each["role"] != "system"]
    before, _ = _latest(earlier, reader, room)
    return _chained([task], memory, later) if remembered > scene.opening else _chained(memory, before, [task], later)


def _whole(messages: Sequence[ChatMessage], reader: str, kept: dict[str, Any]) -> Part:
    """All the messages, rendered. The reader's last rendering is kept, so that a turn costs only what is new."""
    key = f"transcript {reader}"
    seen, whole = kept.get(key, ([], Part((), 0)))
    if messages[: len(seen)] != seen:
        seen, whole = [], Part((), 0)
    parts = [part_of(each, reader) for each in messages[len(seen) :]]
    added = _alternating([shown for part in parts for shown in part.messages])
    whole = Part(tuple(_chained(whole.messages, added)), whole.tokens + sum(part.tokens for part in parts))
    kept[key] = messages, whole
    return whole


def _system(scene: Scene, agent: Agent) -> Message:
    others = [each.name for each in scene.team.agents if each is not agent]
    if not scene.team.sender:
        others.append(USER)
    named = ", ".join(others) or "yourself"
    paragraphs = [prompt("chat.system", name=agent.name, others=named, system_message=agent.system_message).strip()]
    paragraphs += [text_of(each) for each in scene.messages[: scene.opening] if each["role"] == "system"]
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
            return _alternating(shown[::-1]), 0
        shown += part.messages[::-1]
        room -= part.tokens
    return _alternating(shown[::-1]), room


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


# A full window is rendered anew at each turn. This cache and the next keep that from copying all of its text.
@lru_cache(maxsize=8192)
def _plain_part(name: str, content: str, own: bool) -> Part:
    """The speaker is in the text, because some servers drop or refuse `name`."""
    if not content:
        return Part((), 0)
    shown = (Message("assistant", content) if own else Message("user", f"{name}: {content}"),)
    return Part(shown, size(shown))


@lru_cache(maxsize=8192)
def _joined(*run: Message) -> Message:
    content = "\n\n".join(each.content for each in run if each.content)
    return Message(run[0].role, content, run[-1].tool_call, tuple(url for each in run for url in each.images))


def _alternating(parts: Sequence[Message]) -> list[Message]:
    """Neighbours of one role become one message. Each of a tool's results stays its own."""
    joined: list[Message] = []
    for role, group in groupby(parts, attrgetter("role")):
        run = list(group)
        joined += run if role == "tool" or len(run) == 1 else [_joined(*run)]
    return joined


def _chained(*stretches: Sequence[Message]) -> list[Message]:
    """Stretches that each alternate already, so that only their seams need joining."""
    chained: list[Message] = []
    for stretch in stretches:
        chained[-1:] = _alternating([*chained[-1:], *stretch[:1]])
        chained += stretch[1:]
    return chained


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
    return "\n".join([*lines, f"{name}: {with_notes(message['content'], shown=['image'])}"])
