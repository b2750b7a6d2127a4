"""Who speaks next."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from langgraph.types import interrupt

from tercet.errors import BadReply, TercetError
from tercet.models.messages import Message, clip
from tercet.models.replies import choice_schema, read_choice
from tercet.nodes.chat.conversation import Conversation
from tercet.nodes.chat.transcript import spoken
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker, Unusable
from tercet.teams.messages import ChatMessage, text_of
from tercet.teams.speakers import GroupChat, eligible, read_speaker
from tercet.teams.team import METHODS, Agent
from tercet.teams.variables import filled, named_in
from tercet.tools.event_loop import settled
from tercet.tools.external import imported

SELECTOR = Speaker("Selector", hidden=True)
WINDOW = 6  # the messages that the selector sees
EXCERPT = 120  # tokens of each


class Choice(NamedTuple):
    name: str | None  # None stops the chat, or under `parallel` means all
    why: str


def select(conversation: Conversation, caller: Caller) -> Choice:
    team, chat = conversation.team, conversation.chat
    replied = len(chat) > 1
    last = chat[-1]["name"] if replied else team.sender
    if replied and team.agent_by_name(chat[-1].get("handoff", "")):
        return Choice(chat[-1]["handoff"], "handoff")
    method = team.speaker_selection_method
    if method == "handoff":
        return _in_charge(conversation)
    if team.first_speaker and not replied:
        return Choice(team.first_speaker, "first_speaker")
    if method not in METHODS:
        function = imported(method, conversation.folder) if isinstance(method, str) else method
        choice = settled(function(team.agent_by_name(last or ""), GroupChat(team.agents, chat)), caller.loop)
        name = choice.name if isinstance(choice, Agent) else choice
        if name is None or (team.agent_by_name(name) and choice not in METHODS):
            return Choice(name, "callable")
        if choice not in METHODS:
            raise TercetError(f"The speaker selector returned {name!r}, which is not an agent, a method or None.")
        method = choice
    if method == "parallel":
        return _in_parallel(conversation)
    if method == "handoff":
        return _in_charge(conversation)
    return _by_method(str(method), eligible(team, last), conversation, caller)


def _by_method(method: str, names: list[str], conversation: Conversation, caller: Caller) -> Choice:
    if len(names) <= 1:
        return Choice(next(iter(names), None), "only_eligible")
    if method == "round_robin" or (method == "auto" and len(conversation.team.agents) == 2):
        return Choice(names[0], "round_robin")
    if method == "random":
        return Choice(random.Random(f"{conversation.seed} {len(conversation.chat)}").choice(names), "random")
    ordered = [agent.name for agent in conversation.team.agents if agent.name in names]
    if method == "manual":
        return Choice(_ask_person(ordered, names[0]), "manual")
    try:
        return Choice(_ask_model(conversation, ordered, caller), "auto")
    except Unusable:
        return Choice(names[0], "fallback")


def replies_side_by_side(agent: Agent) -> bool:
    return not agent.code_execution_config and agent.human_input_mode != "ALWAYS"


def _in_parallel(conversation: Conversation) -> Choice:
    """All at once. Executors and people answer what those said, so each follows in a turn of its own."""
    agents, last = conversation.team.agents, conversation.chat[-1]
    later = [agent.name for agent in agents if not replies_side_by_side(agent)]
    following = list(later) if "reply_to" in last else []
    if last["name"] in later:
        following = later[later.index(last["name"]) + 1 :]
    if len(later) == len(agents):
        following += later
    return Choice(next(iter(following), None), "parallel")


def _in_charge(conversation: Conversation) -> Choice:
    """Under `handoff`, the model that spoke last keeps the conversation, also across a follow-up."""
    team = conversation.team
    for message in reversed(conversation.messages):
        agent = team.agent_by_name(message["name"])
        if agent and _can_take_charge(agent, message):
            return Choice(agent.name, "in_charge")
    return Choice(team.first_speaker or next(iter(eligible(team, team.sender)), None), "first_speaker")


def is_answered(conversation: Conversation) -> bool:
    """Under `handoff`, whether the agent in charge has replied without passing the conversation on."""
    last = conversation.chat[-1]
    agent = conversation.team.agent_by_name(last["name"])
    if conversation.team.speaker_selection_method != "handoff" or "handoff" in last or agent is None:
        return False
    return _can_take_charge(agent, last) or last.get("chosen_by") != "handoff"


def _can_take_charge(agent: Agent, message: ChatMessage) -> bool:
    """A person or an executor only answers the agent who turned to them."""
    return message["role"] == "assistant" and not (message.get("by_person") or agent.code_execution_config)


def _ask_model(conversation: Conversation, names: list[str], caller: Caller) -> str:
    candidates = [agent for agent in conversation.team.agents if agent.name in names]
    everyone = [agent.name for agent in conversation.team.agents]
    replies, values = conversation.chat[1:], conversation.variables
    latest = replies[-WINDOW:]
    earlier = conversation.messages[max(conversation.opening - WINDOW + len(latest), 0) : conversation.opening]

    def fit(room: int) -> list[Message]:
        def excerpts(messages: Sequence[ChatMessage]) -> list[str]:
            return [clip(spoken(each, EXCERPT), min(EXCERPT, room // 2 // WINDOW)) for each in messages]

        share = min(EXCERPT, room // 4 // len(candidates))
        roles = [
            f"- {each.name}: {clip(filled(each.description or each.system_message, values), share)}"
            for each in candidates
        ]
        recent = excerpts(latest) or [prompt("chat.nobody")]
        if len(latest) < len(replies):
            recent.insert(0, prompt("chat.left_out", count=len(replies) - len(latest)))
        task = clip(text_of(conversation.chat[0]), min(4 * EXCERPT, room // 8))
        asked = prompt("chat.select", task=task, recent="\n\n".join(recent), names=", ".join(names))
        system = prompt("chat.selector", candidates="\n".join(roles))
        if own := conversation.team.selector_prompt:  # its fields are AutoGen's
            history = "\n\n".join([*excerpts(earlier), f"{conversation.chat[0]['name']}: {task}", *recent])
            fields = {"roles": "\n".join(roles), "participants": ", ".join(names), "history": history}
            if named_in(own, {"history": history}):
                return [Message("user", filled(own, {**values, **fields}))]
            system += "\n\n" + filled(own, {**values, **fields})
        return [Message("system", system), Message("user", "\n\n".join([*excerpts(earlier), asked]))]

    return caller.decide(
        SELECTOR, fit, lambda reply: read_speaker(reply, everyone, names), choice_schema("next", names)
    )


def _ask_person(names: list[str], default: str) -> str | None:
    listed = ", ".join(f"{number} {name}" for number, name in enumerate(names, 1))
    question = f"Who speaks next? {listed}. Empty picks {default}, and exit stops."
    while True:
        answer = str(interrupt({"kind": "speaker", "question": question, "options": names})).strip()
        if answer not in names and answer.lower() in ("", "exit"):
            return None if answer else default
        if answer not in names and answer.isdecimal() and 1 <= int(answer) <= len(names):
            return names[int(answer) - 1]
        try:
            return read_choice(answer, names)
        except BadReply:
            question = f"{answer!r} is not one of them. Who speaks next? {listed}."
