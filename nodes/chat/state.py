"""The chat workflow's input, output and state."""

from typing import Annotated, Any, Literal, NotRequired, cast

from pydantic import Field
from typing_extensions import TypedDict

from tercet.nodes.chat.thread import merge
from tercet.runtime.state import MERGE, REPLACE, RunOutput, RunState, by_changes
from tercet.teams.messages import ChatMessage, ToolUse
from tercet.validation import Strict

MESSAGES = by_changes(merge)
Node = Literal["router", "agent", "subteam", "person", "approve", "tools", "summarize"]


class Turn(TypedDict, total=False):
    """The turn under way. Every checkpoint holds it again, so it stays small."""

    next: Node
    speaker: str
    why: str  # becomes the reply's chosen_by
    stop: str  # why the chat ends, or would
    calls: list[ToolUse]  # of the speaker's latest reply
    uses: list[ToolUse]  # of its earlier replies in this turn


class Answer(TypedDict):
    """What one of several parallel tool calls adds to the turn."""

    index: int
    use: ToolUse


def _update_turn(turn: Turn, update: Turn | Answer) -> Turn:
    if "use" not in update:
        return update
    answer, calls = cast(Answer, update), list(turn["calls"])
    calls[answer["index"]] = answer["use"]
    return {**turn, "calls": calls}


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
    summaries: dict[str, str]  # those that a model wrote, by the last message of their chats


class Outcome(TypedDict):
    """How one chat of a sequence ended."""

    summary: str
    stop_reason: str


class ChatInput(Strict):
    team: str | dict[str, Any] = Field("", description="A bundled team such as email, a team file, or a team as JSON.")
    message: str = Field("", description="The opening message. A bundled team has one of its own.")
    messages: Annotated[list[Any], MESSAGES] = Field([], description="In place of message, as chat mode sends it.")


class ChatOutput(RunOutput):
    messages: Annotated[list[ChatMessage], MESSAGES]
    summary: str
    files: NotRequired[dict[str, str]]  # what an executor made: text, or a data: URL
    chats: NotRequired[list[Outcome]]


class ChatState(ChatOutput, RunState):
    team: Annotated[dict[str, Any], REPLACE]
    progress: Annotated[Progress, MERGE]
    turn: Annotated[Turn, _update_turn]
    workspace: Annotated[dict[str, str], MERGE]  # what the executor has made so far, in Base64
    opening: NotRequired[int]  # in the first release's runs, the place of the opening message
