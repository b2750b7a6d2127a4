"""The chat under way, as a node reads it from the state and the team."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

from langgraph.config import get_config

from tercet import compat
from tercet.agent.history import Entry
from tercet.errors import InputError
from tercet.nodes.chat.options import Options, team_in
from tercet.nodes.chat.state import ChatState, Progress, Turn
from tercet.nodes.chat.thread import next_id, number_of
from tercet.runtime.caller import Caller
from tercet.teams.messages import USER, ChatMessage
from tercet.teams.team import Agent, Team


@dataclass(frozen=True)
class Conversation:
    team: Team
    messages: Sequence[ChatMessage]  # all that its agents may see, with the thread's earlier chats
    opening: int
    progress: Progress
    turn: Turn
    reply_id: str = ""
    seed: int = 0
    folder: str = ""
    instruction: str = ""  # goes with the opening message
    steps: Mapping[str, list[Entry]] = field(default_factory=dict)
    variables: Mapping[str, Any] = field(default_factory=dict)
    shares_variables: bool = False  # even if there are none yet

    @cached_property
    def chat(self) -> Sequence[ChatMessage]:
        """The opening message and the replies to it."""
        return self.messages[self.opening :]

    @property
    def speaker(self) -> Agent:
        return next(agent for agent in self.team.agents if agent.name == self.turn["speaker"])

    @property
    def history(self) -> list[Entry]:
        """The tool loop's history in the turn under way."""
        return [*self.turn.get("migrated", []), *self.steps.get(self.turn.get("id", ""), [])]

    @cached_property
    def remembered(self) -> int:
        """How many of the messages the running summary stands for."""
        last = _place_of(self.progress["until"], self.messages) if "until" in self.progress else None
        return 0 if last is None else last + 1


def conversation_of(state: ChatState, caller: Caller[Options]) -> Conversation:
    if "progress" not in state:  # one of several speakers is sent only its turn, since a checkpoint holds each Send
        state = cast(ChatState, compat.read_state(ChatState.__annotations__) | state)
    progress, messages, turn = state["progress"], state["messages"], state["turn"]
    if not messages:
        raise InputError("Every message of this chat was removed. Give it a new one as input.")
    scope = get_config()["configurable"]["checkpoint_ns"].rpartition("|")[0]
    reply_id = turn.get("id") or next_id(messages, scope, turn.get("place", 0))
    caller.about = caller.about or number_of(reply_id)  # an inner team's calls are for the outer message
    if "since" in progress:
        messages = messages[_place_of(progress["since"], messages) or 0 :]
    whole = team_in(state["team"], caller)
    team = whole.of_chat(progress.get("chat", 0))
    return Conversation(
        team,
        messages,
        _place_of(progress.get("opening", ""), messages) or 0,
        progress,
        turn,
        reply_id,
        seed=state["team"].get("seed", 0) if team.seed is None else team.seed,
        folder=caller.options.folder,
        instruction=_first_instruction(whole, progress),
        steps=state["steps"],
        variables=state["context_variables"],
        shares_variables=shares_variables(state),
    )


def shares_variables(state: ChatState) -> bool:
    """Whether the chat has context variables. A team may declare them empty, for its tools to fill."""
    teams = [state["team"], *(chat["team"] for chat in state["team"].get("chats", []))]
    return bool(state["context_variables"]) or any("context_variables" in team for team in teams)


def opening_for(team: Team, text: str, message_id: str = "") -> ChatMessage:
    """Make the message that opens the team's chat. Without an id, it gets one as it is added to the thread."""
    return {"id": message_id, "role": "user", "name": team.sender or USER, "content": text}


def _first_instruction(whole: Team, progress: Progress) -> str:
    """Where the user's message opened a sequence, the first chat's own message goes with it."""
    if not whole.chats or progress.get("chat"):
        return ""
    own = whole.chats[0].message.strip()
    return "" if own == progress.get("request") else own


def _place_of(message_id: str, messages: Sequence[ChatMessage]) -> int | None:
    return next((place for place, each in enumerate(messages) if each["id"] == message_id), None)
