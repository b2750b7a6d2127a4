"""The running summary, which stands for the messages that no longer fit an agent's window."""

from collections.abc import Sequence

from tercet.models.messages import Message, clip, tokens
from tercet.nodes.chat.conversation import Conversation
from tercet.nodes.chat.model_turn import speaker_of
from tercet.nodes.chat.state import Progress
from tercet.nodes.chat.transcript import KEPT, part_of, room_for_messages, spoken
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker
from tercet.teams.messages import ChatMessage

SCRIBE = Speaker("Memory", hidden=True)


def remember(conversation: Conversation, caller: Caller) -> Progress:
    """As a model's turn starts, extend the summary so that its prompt leaves nothing out. Return what changed.

    It frees most of the room at once, so that it costs a call every many turns and not at each.
    """
    if not conversation.team.running_summary or conversation.turn.keys() & {"id", "reply", "migrated"}:
        return {}
    agent = conversation.speaker
    if not agent.has_model:
        return {}
    room = room_for_messages(conversation, agent, caller.room(speaker_of(conversation, agent, caller)))
    opening = conversation.messages[conversation.opening]
    waiting = [each for each in conversation.messages[conversation.remembered :] if each is not opening]
    sizes = [part_of(conversation, each, agent.name, room).tokens for each in waiting]
    total = sum(sizes) + part_of(conversation, opening, agent.name, room).tokens
    if total <= room or len(waiting) < 2:
        return {}
    count = 0
    while total > room * KEPT and count < len(waiting) - 1:
        total -= sizes[count]
        count += 1
    summary = conversation.progress["memory"] if conversation.remembered else ""
    for batch in _batches(waiting[:count], caller.room(SCRIBE) * 2 // 3):
        summary = _extended(summary, batch, caller)
    return {"memory": summary, "until": waiting[count - 1]["id"]}


def _batches(messages: Sequence[ChatMessage], room: int) -> list[str]:
    batches = [""]
    for text in (spoken(each, room) for each in messages):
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
