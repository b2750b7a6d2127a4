"""What a step works on: the operator's options, and the chat under way as state and the team give it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langgraph.config import get_config

from tercet.errors import InputError
from tercet.nodes.chat.sequence import first_instruction
from tercet.nodes.chat.state import ChatState, Progress, Turn
from tercet.nodes.chat.thread import next_id, number_of
from tercet.runtime.caller import Caller
from tercet.runtime.workflow import Workflow
from tercet.teams.loading import load_team
from tercet.teams.messages import ChatMessage
from tercet.teams.powers import check_allowed
from tercet.teams.stored import as_json, shape_of
from tercet.teams.team import Agent, Team


@dataclass(frozen=True)
class Options:
    team: Team | None  # from the operator, and so trusted
    folder: str  # where its modules are looked for
    sandbox: str
    allow: Sequence[str]
    workflows: Mapping[str, Callable[..., Workflow]]  # builds those that can run inside a turn

    def team_in(self, stored: dict[str, Any], caller: Caller) -> Team:
        """The run's team. One from state is checked again, because a request to a server can edit state."""
        if "team" not in caller.shared:
            if self.team and shape_of(as_json(self.team)) == shape_of(stored):
                caller.shared["team"] = self.team
            else:
                loaded = load_team(stored, caller.run.allow)
                check_allowed(loaded)
                caller.shared["team"] = loaded
        team: Team = caller.shared["team"]
        return team

    def scene(self, state: ChatState, caller: Caller) -> "Scene":
        progress, messages = state["progress"], state["messages"]
        if not messages:
            raise InputError("Every message of this chat was removed. Give it a new one as input.")
        scope = get_config()["configurable"]["checkpoint_ns"].rpartition("|")[0]
        reply_id = next_id(messages, scope)
        caller.about = caller.about or number_of(reply_id)  # an inner team's calls are for the outer message
        if "since" in progress:
            messages = messages[place_of(progress["since"], messages) or 0 :]
        opening = place_of(progress["opening"], messages) if "opening" in progress else state.get("opening")
        whole = self.team_in(state["team"], caller)
        team = whole.of_chat(progress.get("chat", 0))
        seed = state["team"].get("seed", 0) if team.seed is None else team.seed
        instruction = first_instruction(whole, progress)
        place = (messages, opening or 0, progress, state["turn"], reply_id)
        return Scene(team, *place, seed, self.folder, instruction, caller.shared)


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


def place_of(message_id: str, messages: Sequence[ChatMessage]) -> int | None:
    return next((place for place, each in enumerate(messages) if each["id"] == message_id), None)
