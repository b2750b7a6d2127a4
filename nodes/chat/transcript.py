"""One transcript, rendered for each agent so that any server accepts it and any model can follow it."""

import json
import re
from collections.abc import Sequence
from itertools import groupby

from tercet.models.messages import FRAMING, Message, clip, tokens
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
    before = _latest(messages[:opening], "", room - sum(tokens(text) + FRAMING for _, text in later)) if opening else []
    parts = [*before, ("user", pinned), *later]
    if parts[-1][0] == "assistant":
        parts.append(("user", prompt("chat.go_on")))
    merged = (
        Message(role, "\n\n".join([text for _, text in run])) for role, run in groupby(parts, lambda part: part[0])
    )
    return [Message("system", system.strip()), *merged]


def _latest(messages: Sequence[ChatMessage], own: str, room: int) -> list[tuple[str, str]]:
    parts: list[tuple[str, str]] = []
    for each in reversed(messages):
        role, text = ("assistant", each["content"]) if each["name"] == own else ("user", spoken(each))
        if (needed := tokens(text) + FRAMING) > room:
            if not parts and room > 50:
                parts.append((role, clip(text, room - FRAMING)))
            if len(parts) < len(messages):
                parts.append(("user", prompt("chat.left_out", count=len(messages) - len(parts))))
            break
        parts.append((role, text))
        room -= needed
    return parts[::-1]


def spoken(message: ChatMessage) -> str:
    """A message as the others read it. Its speaker is in the text, because some servers drop or refuse `name`."""
    said = f"{message['name']}: {message['content']}"
    if "tool_uses" not in message:
        return said
    uses = (
        prompt(
            "chat.tool_use",
            name=message["name"],
            tool=use["name"],
            arguments=json.dumps(use["args"], ensure_ascii=False),
            content=clip(use["result"], 500),
        )
        for use in message["tool_uses"]
    )
    return "\n".join([*uses, said])


def as_text(messages: Sequence[ChatMessage], room: int) -> str:
    """The task and the latest messages, for someone outside the conversation."""
    task = clip(spoken(messages[0]), room // 2)
    return "\n\n".join([task, *(text for _, text in _latest(messages[1:], "", room - tokens(task)))])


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
