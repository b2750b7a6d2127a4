"""What a run keeps of the work that it has paid for."""

from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

if TYPE_CHECKING:  # listing runs needs this module, and should not load LangChain
    from tercet.models.messages import ToolCall
    from tercet.models.usage import Usage

# Raised by every release that changes a prompt or a workflow's state.
FORMAT = 2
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
    tool_calls: NotRequired[list["ToolCall"]]
    broken_calls: NotRequired[list["ToolCall"]]  # tool calls that could not be read
    cost: NotRequired[float]
    checkpoint: NotRequired[str]  # where it is stored; added when it is read back
    namespace: NotRequired[str]


class Work(TypedDict):
    """The result of a tool, a search or a sandbox run."""

    id: str
    result: Any
    usage: "Usage"  # of the model calls that it made itself


class Flight(TypedDict):
    """A call that has not finished."""

    id: str
    phase: str
    agent: str
    about: str
    started: float
    text: str  # what has streamed so far


Record = Call | Work
