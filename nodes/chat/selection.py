"""Who speaks next."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from langgraph.types import interrupt

from tercet.errors import BadReply, TercetError
from tercet.models.messages import Message, clip
from tercet.models.replies import choice_schema, read_choice
from tercet.nodes.chat.state import ChatMessage
from tercet.nodes.chat.team import METHODS, Agent, Team
from tercet.nodes.chat.transcript import spoken
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker, Unusable
from tercet.tools.external import imported

SELECTOR = Speaker("Selector")
WINDOW = 6  # the messages that the selector sees
EXCERPT = 120  # tokens of each


@dataclass(frozen=True)
class GroupChat:
    """What a callable selector is given, after the last speaker."""

    agents: list[Agent]
    messages: Sequence[ChatMessage]

    @property
    def agent_names(self) -> list[str]:
        return [agent.name for agent in self.agents]

    def agent_by_name(self, name: str) -> Agent | None:
        return next((agent for agent in self.agents if agent.name == name), None)


def eligible(team: Team, last: str | None) -> list[str]:
    """Who may follow `last`, in list order starting after them."""
    names = [agent.name for agent in team.agents]
    if last not in names:
        return names
    after = names.index(last) + 1
    names = names[after:] + names[:after]
    if team.allowed_transitions is not None:
        names = [name for name in names if name in team.allowed_transitions.get(last, [])]
    repeats = team.allow_repeat_speaker
    if len(team.agents) > 1 and not (repeats if isinstance(repeats, bool) else last in repeats):
        names = [name for name in names if name != last]
    return names


def select(
    team: Team, messages: Sequence[ChatMessage], seed: int, folder: str, caller: Caller
) -> tuple[str | None, str]:
    """The next speaker, or None to stop, and why. `messages` starts with the opening."""
    last = messages[-1]["name"] if len(messages) > 1 else team.sender
    if len(messages) == 1 and team.first_speaker:
        return team.first_speaker, "first_speaker"
    method = team.speaker_selection_method
    if method not in METHODS:
        function = imported(method, folder) if isinstance(method, str) else method
        choice = function(team.agent_by_name(last or ""), GroupChat(team.agents, messages))
        name = choice.name if isinstance(choice, Agent) else choice
        if name is None or (team.agent_by_name(name) and choice not in METHODS):
            return name, "callable"
        if choice not in METHODS:
            raise TercetError(f"The speaker selector returned {name!r}, which is not an agent, a method or None.")
        method = choice
    names = eligible(team, last)
    if len(names) <= 1:
        return next(iter(names), None), "only_eligible"
    if method == "round_robin" or (method == "auto" and len(team.agents) == 2):
        return names[0], "round_robin"
    if method == "random":
        return random.Random(f"{seed} {len(messages)}").choice(names), "random"
    ordered = [agent.name for agent in team.agents if agent.name in names]
    if method == "manual":
        return _ask_person(ordered, names[0]), "manual"
    try:
        return _ask_model(team, ordered, messages, caller), "auto"
    except Unusable:
        return names[0], "fallback"


def _ask_model(team: Team, names: list[str], messages: Sequence[ChatMessage], caller: Caller) -> str:
    def fit(room: int) -> list[Message]:
        agents = [agent for agent in team.agents if agent.name in names]
        roles = (
            f"- {each.name}: {clip(each.description or each.system_message, min(EXCERPT, room // 4 // len(agents)))}"
            for each in agents
        )
        recent = [
            clip(spoken(each), min(EXCERPT, room // 2 // WINDOW)) for each in messages[max(len(messages) - WINDOW, 1) :]
        ]
        if hidden := len(messages) - 1 - len(recent):
            recent.insert(0, prompt("chat.left_out", count=hidden))
        task = clip(messages[0]["content"], min(4 * EXCERPT, room // 8))
        asked = prompt(
            "chat.select", task=task, recent="\n\n".join(recent) or "Nobody has spoken yet.", names=", ".join(names)
        )
        return [Message("system", prompt("chat.selector", candidates="\n".join(roles))), Message("user", asked)]

    def read(reply: str) -> str:
        # Read against the whole team, so that "Senior Writer" is not taken for an eligible "Writer".
        try:
            if (name := read_choice(reply, [agent.name for agent in team.agents])) in names:
                return name
        except BadReply:
            pass
        raise BadReply(f"name exactly one of: {', '.join(names)}.")

    return caller.decide(SELECTOR, fit, read, choice_schema("next", names))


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
