"""What a node works on: the chat under way as state and the team give it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langgraph.config import get_config

from tercet.errors import InputError
from tercet.nodes.chat.options import Options, team_in
from tercet.nodes.chat.sequence import first_instruction
from tercet.nodes.chat.state import ChatState, Progress, Turn
from tercet.nodes.chat.thread import next_id, number_of
from tercet.runtime.caller import Caller
from tercet.teams.messages import ChatMessage
from tercet.teams.team import Agent, Team


@dataclass(frozen=True)
class Scene:
    team: Team
    messages: Sequence[ChatMessage]  # all that its agents may see, with the thread's earlier chats
    opening: int
    progress: Progress
    turn: Turn
    reply_id: str = ""
    seed: int = 0
    folder: str = ""
    instruction: str = ""  # goes with the opening message
    kept: dict[str, Any] = field(default_factory=dict)  # from one step of an invocation to the next

    @cached_property
    def chat(self) -> Sequence[ChatMessage]:
        """The opening message and the replies to it."""
        return self.messages[self.opening :]

    @property
    def speaker(self) -> Agent:
        return next(agent for agent in self.team.agents if agent.name == self.turn["speaker"])

    @property
    def remembered(self) -> int:
        """How many of the messages the running summary stands for."""
        last = place_of(self.progress["until"], self.messages) if "until" in self.progress else None
        return 0 if last is None else last + 1


def scene_of(state: ChatState, caller: Caller[Options]) -> Scene:
    progress, messages = state["progress"], state["messages"]
    if not messages:
        raise InputError("Every message of this chat was removed. Give it a new one as input.")
    scope = get_config()["configurable"]["checkpoint_ns"].rpartition("|")[0]
    reply_id = next_id(messages, scope)
    caller.about = caller.about or number_of(reply_id)  # an inner team's calls are for the outer message
    if "since" in progress:
        messages = messages[place_of(progress["since"], messages) or 0 :]
    opening = place_of(progress.get("opening", ""), messages)
    whole = team_in(state["team"], caller)
    team = whole.of_chat(progress.get("chat", 0))
    seed = state["team"].get("seed", 0) if team.seed is None else team.seed
    instruction = first_instruction(whole, progress)
    place = (messages, opening or 0, progress, state["turn"], reply_id)
    return Scene(team, *place, seed, caller.options.folder, instruction, caller.shared)


def place_of(message_id: str, messages: Sequence[ChatMessage]) -> int | None:
    return next((place for place, each in enumerate(messages) if each["id"] == message_id), None)
