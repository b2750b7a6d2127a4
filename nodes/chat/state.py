"""The chat workflow's input, output and state."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NotRequired, cast

from pydantic import Field
from typing_extensions import TypedDict

from tercet.agent.history import Entry
from tercet.nodes.chat.thread import merge
from tercet.runtime.state import MERGE, REPLACE, RunOutput, RunState, by_changes
from tercet.teams.messages import ChatMessage, ToolUse
from tercet.validation import Strict

MESSAGES = by_changes(merge)
Node = Literal["router", "agent", "subteam", "person", "approve", "tools", "parallel", "summarize"]


class Turn(TypedDict, total=False):
    """The turn under way. Every checkpoint holds it again, so it stays small."""

    next: Node
    speaker: str
    why: str  # becomes the reply's chosen_by
    stop: str  # why the chat ends, or would
    calls: list[ToolUse]  # of the speaker's latest reply
    id: str  # of the message to come, once a model has begun it
    news: str  # tells the speaker of context variables that have changed
    migrated: list[Entry]  # the part of its history that an earlier release made
    speakers: dict[str, "Turn"]  # the turns of agents who reply side by side. Each of those has:
    place: int  # its order among them
    reply: ChatMessage  # its message, until all have one


class Answer(TypedDict):
    """What one of several parallel tool calls adds to the turn."""

    speaker: str
    index: int
    use: ToolUse


def _update_turn(turn: Turn, update: Turn | Answer) -> Turn:
    if "speakers" in turn and "speaker" in update:
        name, speakers = update["speaker"], turn["speakers"]
        return {**turn, "speakers": speakers | {name: _update_turn(speakers[name], update)}}
    if "use" not in update:
        return update
    answer, calls = cast(Answer, update), list(turn["calls"])
    calls[answer["index"]] = answer["use"]
    return {**turn, "calls": calls}


def _add_steps(steps: dict[str, list[Entry]], writes: Sequence[dict[str, Any]]) -> dict[str, list[Entry]]:
    """A write keeps the first `start` entries of a message's history, since an id returns if its message is removed."""
    steps = dict(steps)
    for write in writes:
        steps[write["id"]] = steps.get(write["id"], [])[: write["start"]] + write["entries"]
    return steps


def _set_variables(values: dict[str, Any], writes: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {**values, **{name: value for write in writes for name, value in write.items()}}


VARIABLES = by_changes(_set_variables)


class Progress(TypedDict, total=False):
    """Where the thread stands. Messages are named by id, since earlier ones may be removed."""

    opening: str  # the message that opened this chat; a thread may hold earlier chats
    chat: int  # in a sequence, which chat this is
    since: str  # in a sequence, the first message that this chat's agents see
    request: str  # in a sequence, the user's own message
    shape: str  # tells whether a later input brings the same team
    folder: str  # what the executor's work_dir holds
    memory: str  # the running summary
    until: str  # the last message that it covers
    first_values: dict[str, dict[str, Any]]  # by agent, the context variables that its system message is filled with
    outdated: list[str]  # the agents for whom one of those has changed since
    summaries: dict[str, str]  # those that a model wrote, by the last message of their chats


class Outcome(TypedDict):
    """How one chat of a sequence ended."""

    summary: str
    stop_reason: str


class ChatInput(Strict):
    team: str | dict[str, Any] = Field("", description="A bundled team such as email, a team file, or a team as JSON.")
    message: str = Field("", description="The opening message. A bundled team has one of its own.")
    messages: Annotated[list[Any], MESSAGES] = Field([], description="In place of message, as chat mode sends it.")
    context_variables: Annotated[dict[str, Any], VARIABLES] = Field({}, description="Values in place of the team's.")


class ChatOutput(RunOutput):
    messages: Annotated[list[ChatMessage], MESSAGES]
    summary: str
    files: NotRequired[dict[str, str]]  # what an executor made: text, or a data: URL
    chats: NotRequired[list[Outcome]]
    context_variables: Annotated[dict[str, Any], VARIABLES]


class ChatState(ChatOutput, RunState):
    team: Annotated[dict[str, Any], REPLACE]
    progress: Annotated[Progress, MERGE]
    turn: Annotated[Turn, _update_turn]
    steps: Annotated[dict[str, list[Entry]], by_changes(_add_steps)]  # the tool loop's history for each message
    workspace: Annotated[dict[str, str], MERGE]  # what the executor has made so far, in Base64
    opening: NotRequired[int]  # in the first release's runs, the place of the opening message
