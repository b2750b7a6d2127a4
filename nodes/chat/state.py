"""The chat workflow's input, state and options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from langchain_core.messages import BaseMessage
from pydantic import Field

from tercet.errors import Strict
from tercet.nodes.chat.loading import as_json, check_allowed, load_team
from tercet.nodes.chat.team import Team
from tercet.runtime.ledger import Ledger
from tercet.runtime.state import MERGE, REPLACE, RunOutput, RunState, by_changes

ChatMessage = dict[str, Any]  # id, role, name, content; a reply also has chosen_by, and tool_uses if there were any
USER = "User"


def _extend(messages: list[ChatMessage], writes: Sequence[Sequence[Any]]) -> list[ChatMessage]:
    """LangGraph turns a written list of message dicts into objects, so nodes write tuples. A server may not."""
    added = (each for write in writes for each in write)
    return messages + [each if isinstance(each, dict) else _plain(each) for each in added]


def _plain(given: BaseMessage) -> ChatMessage:
    role, name = ("user", USER) if given.type == "human" else ("assistant", "Assistant")
    return {"id": given.id, "role": role, "name": given.name or name, "content": str(given.text)}


MESSAGES = by_changes(_extend)


class ChatInput(Strict):
    team: str | dict[str, Any] = Field("", description="joke, guess, tutor or email; a team file; or a team as JSON.")
    message: str = Field("", description="The opening message. A bundled team has one of its own.")
    messages: Annotated[list[Any], MESSAGES] = Field([], description="In place of message, as chat mode sends it.")


class ChatOutput(RunOutput):
    messages: Annotated[list[Any], MESSAGES]
    summary: str


class ChatState(ChatOutput, RunState):
    team: Annotated[dict[str, Any], REPLACE]
    opening: int  # where this chat's opening message is; a thread may hold earlier chats
    turn: dict[str, Any]  # the node that runs next, the speaker, and the turn's tool calls so far
    workspace: Annotated[dict[str, str], MERGE]  # the executor's files, in Base64


@dataclass(frozen=True)
class Options:
    team: Team | None  # from the operator, and so trusted
    folder: str  # where its modules are looked for
    sandbox: str
    allow: Sequence[str]
    workflows: Mapping[str, Callable[[], Any]]  # builds those that an agent can use as tools

    def team_of(self, state: ChatState, ledger: Ledger) -> Team:
        """The run's team. One from state is checked again, because a request to a server can edit state."""
        ledger.about = f"m{len(state['messages'])}"
        if "team" not in ledger.run.shared:
            if self.team and _same(as_json(self.team), state["team"]):
                ledger.run.shared["team"] = self.team
            else:
                check_allowed(team := load_team(state["team"]))
                ledger.run.shared["team"] = team
        found: Team = ledger.run.shared["team"]
        return found


def _same(ours: dict[str, Any], stored: dict[str, Any]) -> bool:
    return [agent["name"] for agent in ours["agents"]] == [agent["name"] for agent in stored["agents"]]


def message(index: int | str, name: str, content: str, **more: Any) -> ChatMessage:
    role = "user" if name == USER else "assistant"
    return {"id": f"m{index}", "role": role, "name": name, "content": content, **{k: v for k, v in more.items() if v}}
