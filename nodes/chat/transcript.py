"""One transcript, rendered for each agent so that any server accepts it and any model can follow it."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from tercet.models.messages import FRAMING, Message, clip, size, tokens
from tercet.nodes.chat.state import USER, ChatMessage
from tercet.nodes.chat.team import Agent, Team
from tercet.prompts import prompt


def render(team: Team, agent: Agent, messages: Sequence[ChatMessage], opening: int, room: int) -> list[Message]:
    """The system message, the task, and as many of the latest messages as fit, in alternating roles."""
    others = [each.name for each in team.agents if each is not agent] + [USER] * (not team.sender)
    system = prompt(
        "chat.system", name=agent.name, others=", ".join(others) or "yourself", system_message=agent.system_message
    )
    task = messages[opening]
    pinned = prompt("chat.opened", content=task["content"]) if task["name"] == agent.name else spoken(task)
    room -= tokens(system) + tokens(pinned) + 40
    later = _latest(messages[opening + 1 :], agent.name, room)
    # What the thread held before this chat gets whatever room is left.
    before = _latest(messages[:opening], "", room - size(later)) if opening else []
    parts = [*before, Message("user", pinned), *later]
    if parts[-1].role == "assistant":
        parts.append(Message("user", prompt("chat.go_on")))
    return [Message("system", system.strip()), *[_merged(*run) for _, run in groupby(parts, attrgetter("role"))]]


def _latest(messages: Sequence[ChatMessage], own: str, room: int) -> list[Message]:
    parts: list[Message] = []
    for each in reversed(messages):
        used = _tool_uses(each) if "tool_uses" in each else ""
        part, needed = _part(each["name"], each["content"], used, each["name"] == own)
        if needed > room:
            if not parts and room > 50:
                parts.append(Message(part.role, clip(part.content, room - FRAMING)))
            if len(parts) < len(messages):
                parts.append(Message("user", prompt("chat.left_out", count=len(messages) - len(parts))))
            break
        parts.append(part)
        room -= needed
    return parts[::-1]


# Every turn renders the whole transcript again. These two caches keep it from copying and hashing all of its text.
@lru_cache(maxsize=8192)
def _part(name: str, content: str, used: str, own: bool) -> tuple[Message, int]:
    """The speaker is in the text, because some servers drop or refuse `name`."""
    part = Message("assistant", content) if own else Message("user", f"{used}{name}: {content}")
    return part, size([part])


@lru_cache(maxsize=8192)
def _merged(*parts: Message) -> Message:
    return Message(parts[0].role, "\n\n".join(part.content for part in parts))


def spoken(message: ChatMessage) -> str:
    """A message as the others read it."""
    return _part(message["name"], message["content"], _tool_uses(message), False)[0].content


def _tool_uses(message: ChatMessage) -> str:
    uses = (
        prompt(
            "chat.tool_use",
            name=message["name"],
            tool=use["name"],
            arguments=json.dumps(use["args"], ensure_ascii=False),
            content=clip(use["result"], 500),
        )
        for use in message.get("tool_uses", [])
    )
    return "".join(f"{use}\n" for use in uses)


def as_text(messages: Sequence[ChatMessage], room: int) -> str:
    """The task and the latest messages, for someone outside the conversation."""
    task = clip(spoken(messages[0]), room // 2)
    return "\n\n".join([task, *(part.content for part in _latest(messages[1:], "", room - tokens(task)))])


def own_words(reply: str, name: str, names: Sequence[str]) -> str:
    """The reply without the speaker's own label, up to where the model goes on to speak for someone else."""

    def label(options: Sequence[str]) -> str:
        return rf"^[ \t#*]*\[?(?:{'|'.join(map(re.escape, options))})\]?[ *]*[:：]\**[ \t]*"

    if ":" not in reply and "：" not in reply:
        return reply
    if own := re.search(label([name]), reply, re.I | re.M):
        # A model that starts by repeating the others gets to its own part later.
        reply = reply[own.end() :] if re.match(label([*names, USER]), reply, re.I) else reply
    others = label([other for other in (*names, USER) if other != name])
    for other in re.finditer(others, reply, re.I | re.M):
        if other.start() and reply.count("```", 0, other.start()) % 2 == 0:
            reply = reply[: other.start()]
            break
    # A reply that opens with another's name may address them, so only the label goes.
    return re.sub(others, "", reply, count=1, flags=re.I).strip()
