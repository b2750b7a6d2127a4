"""An agent's view of the chat. Each of its prompts extends the last, until the window is full and old messages go."""

import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from tercet.agent.history import Entry, alternating, as_messages
from tercet.models.messages import FRAMING, Message, clip, images_in, size, with_notes
from tercet.nodes.chat.conversation import Conversation
from tercet.prompts import prompt
from tercet.teams.messages import USER, ChatMessage, text_of
from tercet.teams.team import Agent
from tercet.teams.typed import as_json_schema
from tercet.teams.variables import filled

RESULT_TOKENS = 8000  # the most of one tool's result that any agent sees
KEPT = 1 / 4  # the share of a full view that stays. The less it is, the longer a provider's cache holds
BESIDE_TOOLS = 0.7  # the share of its room that the view may take if the agent has tools, whose results need the rest
_MARKS = 40  # tokens kept for the note that something is left out, and for "go on"


class Part(NamedTuple):
    """One message of the chat as an agent is shown it."""

    messages: Sequence[Message]
    tokens: int


def render(conversation: Conversation, agent: Agent, room: int, history: Sequence[Entry] = ()) -> list[Message]:
    """Return the system message and the messages so far. `history` is that of the turn under way, which follows."""
    system = _system(conversation, agent)
    shown = _view(conversation, agent.name, room_for_messages(conversation, agent, room), room, history)
    return alternating([system, *shown])


def as_text(conversation: Conversation, room: int) -> str:
    """Return the conversation as one text, for someone outside it."""
    limit = room - size(_memory(conversation, room)) - _MARKS
    return "\n\n".join(message.content for message in _view(conversation, "", limit, room))


def room_for_messages(conversation: Conversation, agent: Agent, room: int) -> int:
    free = room - size([_system(conversation, agent), *_memory(conversation, room)]) - _MARKS
    return int(free * BESIDE_TOOLS) if agent.tools or agent.mcp_servers else free


def _view(
    conversation: Conversation, reader: str, limit: int, room: int, under_way: Sequence[Entry] = ()
) -> list[Message]:
    """Return the task, and the messages since the last cut, within `limit` tokens.

    The cuts are worked out anew for each of the reader's turns so far, and so fall where they fell at that turn.
    """
    task = conversation.messages[conversation.opening]
    messages = _in_order(conversation, reader)
    task_at = next((place for place, each in enumerate(messages) if each is task), -1)
    parts = [part_of(conversation, each, reader, limit) for each in messages]
    pinned = parts[task_at] if task_at >= 0 else part_of(conversation, task, reader, limit)
    own = [place for place, each in enumerate(messages) if _is_own(each, reader)]
    start = counted = total = 0

    def used() -> int:
        return total + (pinned.tokens if task_at < start else 0)

    for previous, turn in zip([0, *own], [*own, len(messages)], strict=True):
        total += sum(part.tokens for part in parts[counted:turn])
        counted = turn
        history = conversation.steps.get(messages[turn]["id"], ()) if turn < len(messages) else under_way
        if used() <= limit and not any(entry["role"] == "note" for entry in history):
            continue
        # The reader's earlier calls now become plain text, since a provider may refuse them after a changed start.
        parts[start:turn] = [part_of(conversation, each, reader, limit, brief=True) for each in messages[start:turn]]
        total = sum(part.tokens for part in parts[start:turn])
        while (used() > limit * KEPT and start < previous) or (used() > limit and start < turn - 1):
            total -= parts[start].tokens
            start += 1
        if used() > limit and start < turn and start != task_at:
            parts[start] = _clipped(parts[start], limit - (used() - total))
            total = parts[start].tokens

    left_out = start - (0 <= task_at < start)
    marks = [Message("user", prompt("chat.left_out", count=left_out))] if left_out else []
    first = pinned.messages if task_at < start else ()
    return [*first, *_memory(conversation, room), *marks, *(each for part in parts[start:] for each in part.messages)]


def _in_order(conversation: Conversation, reader: str) -> list[ChatMessage]:
    """Return the messages that no summary covers. Of replies made side by side, the reader's own comes first."""
    said = [
        each for each in conversation.messages[conversation.remembered :] if not _is_instruction(each, conversation)
    ]
    together = groupby(said, lambda each: each.get("reply_to") or id(each))
    return [each for _, group in together for each in sorted(group, key=lambda each: each["name"] != reader)]


def _is_instruction(message: ChatMessage, conversation: Conversation) -> bool:
    return message["role"] == "system" and message in conversation.messages[: conversation.opening]


def _is_own(message: ChatMessage, reader: str) -> bool:
    return message["name"] == reader and message["role"] == "assistant"


def part_of(conversation: Conversation, message: ChatMessage, reader: str, limit: int, brief: bool = False) -> Part:
    """Return a message as `reader` is shown it. Unless `brief`, its own come with their calls and thought."""
    history = [] if brief else conversation.steps.get(message["id"], [])
    if message is conversation.messages[conversation.opening]:
        return _task(conversation, reader, limit)
    if not history and "tool_uses" not in message and isinstance(message["content"], str):
        return _plain_part(message["name"], message["content"], reader, message["role"])
    if not (message["content"] or "tool_uses" in message):
        shown = []
    elif not _is_own(message, reader):
        shown = [Message("user", _heard(message, reader, limit), images=images_in(message["content"]))]
    elif history:
        last, text = history[-1], text_of(message)
        is_reply = last["role"] == "assistant" and "calls" not in last
        thought = last.get("thought", "") if is_reply and last["content"] == text else ""
        shown = [*as_messages(history[:-1] if is_reply else history), Message("assistant", text, thought=thought)]
    else:
        calls = _tool_lines(message, limit)
        shown = [*([Message("user", calls)] if calls else []), Message("assistant", text_of(message))]
    return Part(shown, size(shown) + (_MARKS // 4 if _is_own(message, reader) else 0))  # it may need a "go on"


@lru_cache(maxsize=16_384)  # a long chat shows the same messages turn after turn
def _plain_part(name: str, content: str, reader: str, role: str) -> Part:
    if not content:
        return Part((), 0)
    if name == reader and role == "assistant":
        return Part([said := Message("assistant", content)], size([said]) + _MARKS // 4)
    heard = Message("user", prompt("chat.opened", content=content) if name == reader else f"{name}: {content}")
    return Part([heard], size([heard]))


def _task(conversation: Conversation, reader: str, limit: int) -> Part:
    """A task is never shortened for an agent: a prompt that cannot hold it is an error."""
    task = conversation.messages[conversation.opening]
    text = "\n\n".join(filter(None, [_heard(task, reader, limit), conversation.instruction]))
    shown = [Message("user", text if reader else clip(text, limit // 2), images=images_in(task["content"]))]
    return Part(shown, size(shown))


def _heard(message: ChatMessage, reader: str, limit: int) -> str:
    return prompt("chat.opened", content=text_of(message)) if message["name"] == reader else spoken(message, limit)


def _clipped(part: Part, room: int) -> Part:
    shown = [Message(last.role, clip(last.content, room - FRAMING)) for last in part.messages[-1:]]
    return Part(shown, size(shown))


def _system(conversation: Conversation, agent: Agent) -> Message:
    others = [each.name for each in conversation.team.agents if each is not agent]
    if not conversation.team.sender:
        others.append(USER)
    own = filled(agent.system_message, conversation.progress.get("first_values", {}).get(agent.name, {}))
    paragraphs = [prompt("chat.system", name=agent.name, others=", ".join(others) or "yourself", system_message=own)]
    paragraphs += [text_of(each) for each in conversation.messages[: conversation.opening] if each["role"] == "system"]
    if "folder" in conversation.progress:
        paragraphs.append(prompt("chat.folder", files=conversation.progress["folder"]))
    if agent.output_schema is not None:
        schema = json.dumps(as_json_schema(agent.output_schema), ensure_ascii=False)
        paragraphs.append(prompt("chat.typed", schema=schema))
    return Message("system", "\n\n".join(each.strip() for each in paragraphs))


def _memory(conversation: Conversation, room: int) -> list[Message]:
    if not conversation.remembered:
        return []
    return [Message("user", prompt("chat.remembered", summary=clip(conversation.progress["memory"], room // 4)))]


def spoken(message: ChatMessage, room: int) -> str:
    """Return a message as the others read it. The speaker is in the text, as some servers drop or refuse `name`."""
    words = f"{message['name']}: {with_notes(message['content'], shown=['image'])}"
    return f"{_tool_lines(message, room)}\n{words}" if "tool_uses" in message else words


def _tool_lines(message: ChatMessage, room: int) -> str:
    """Return a message's calls and their results, which share half of the reader's `room`."""
    name, uses, lines = message["name"], message.get("tool_uses", []), []
    for use in uses:
        if "said" in use:
            lines.append(f"{name}: {use['said']}")
        if "handoff" not in use:
            share = min(max(room // 2 // len(uses) - 30, 30), RESULT_TOKENS)
            arguments, result = json.dumps(use["args"], ensure_ascii=False), clip(use["result"], share)
            lines.append(prompt("chat.tool_use", name=name, tool=use["name"], arguments=arguments, content=result))
    return clip("\n".join(lines), room // 2) if lines else ""
