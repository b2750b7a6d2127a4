"""The journal's records: what a run keeps of the work that it has paid for."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

if TYPE_CHECKING:  # listing runs needs this module, and should not load LangChain
    from tercet.models.messages import ToolCall
    from tercet.models.usage import Usage

# Raised by every release that changes a prompt or a workflow's state.
FORMAT = 3
CHANNEL = "__tercet_call__"  # the name that records are saved under


class Call(TypedDict):
    """One finished model call."""

    id: str
    phase: str
    agent: str
    model: str
    base: str  # the call whose prompt this one is packed against
    prompt: list[list[Any]]
    reply: str
    finish: str
    constrained: bool  # the server held the reply to a schema
    input_tokens: int
    output_tokens: int
    at: float
    seconds: float
    format: NotRequired[int]  # absent in format 1
    about: NotRequired[str]  # the step, message or candidate that it was for
    estimated: NotRequired[bool]  # the provider counted no tokens
    reasoning_tokens: NotRequired[int]
    cached_tokens: NotRequired[int]
    cache_write_tokens: NotRequired[int]
    tool_calls: NotRequired[list["ToolCall"]]
    broken_calls: NotRequired[list["ToolCall"]]  # tool calls that could not be read
    thought: NotRequired[str]  # what the provider wants back with this reply
    cost: NotRequired[float]
    checkpoint: NotRequired[str]  # where it is stored; added when it is read back
    namespace: NotRequired[str]


class Action(TypedDict):
    """One finished tool call, search or sandbox run."""

    id: str
    result: Any
    usage: "Usage"  # of the model calls that it made itself
    format: NotRequired[int]  # absent before format 3


class LiveCall(TypedDict):
    """A call that has not finished."""

    id: str
    phase: str
    agent: str
    about: str
    started: float
    text: str  # what has streamed so far


Record = Call | Action


def model_calls(records: Iterable[Any]) -> list[Call]:
    """The records that are model calls, oldest first."""
    return sorted((record for record in records if "prompt" in record), key=lambda record: record["at"])
