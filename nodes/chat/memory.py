"""The running summary, which stands for the messages that no longer fit an agent's window."""

from collections.abc import Sequence

from tercet.models.messages import Message, clip, tokens
from tercet.nodes.chat.scene import Scene
from tercet.nodes.chat.state import Progress
from tercet.nodes.chat.transcript import part_of, room_for_messages, spoken
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker
from tercet.teams.messages import ChatMessage
from tercet.teams.team import Agent

SCRIBE = Speaker("Memory")


def remember(scene: Scene, agent: Agent, room: int, caller: Caller) -> Progress:
    """The change to the summary that lets the agent's prompt leave nothing out.

    It frees half of the room at once, so that it costs a call every many turns and not at each.
    """
    room = room_for_messages(scene, agent, room)
    opening = scene.messages[scene.opening]
    waiting = [each for each in scene.messages[scene.remembered :] if each is not opening]
    sizes = [part_of(each, agent.name).tokens for each in waiting]
    total = sum(sizes)
    if total <= room or len(waiting) < 2:
        return {}
    count = 0
    while total > room // 2 and count < len(waiting) - 1:
        total -= sizes[count]
        count += 1
    summary = scene.progress["memory"] if scene.remembered else ""
    for batch in _batches(waiting[:count], caller.room(SCRIBE) * 2 // 3):
        summary = _extended(summary, batch, caller)
    return {"memory": summary, "until": waiting[count - 1]["id"]}


def _batches(messages: Sequence[ChatMessage], room: int) -> list[str]:
    batches = [""]
    for text in map(spoken, messages):
        if batches[-1] and tokens(batches[-1]) + tokens(text) > room:
            batches.append("")
        batches[-1] += f"{text}\n\n"
    return batches


def _extended(summary: str, batch: str, caller: Caller) -> str:
    def fit(room: int) -> list[Message]:
        so_far = prompt("chat.remembered", summary=clip(summary, room // 4)) if summary else ""
        shown = clip(batch.strip(), room - tokens(so_far) - 80)
        return [Message("user", prompt("chat.remember", summary=so_far, messages=shown).strip())]

    return caller.say(SCRIBE, fit).text
