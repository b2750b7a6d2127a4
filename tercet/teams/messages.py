"""A chat's messages: plain dicts that LangChain can convert."""

from collections.abc import Sequence
from typing import Any, NotRequired

from langchain_core.messages import HumanMessage
from typing_extensions import TypedDict

from tercet.tools.results import Excerpt

USER = "User"
NO_REPLY = "(no reply)"


class ToolUse(TypedDict):
    """A call that an agent made. It has no result until it is run or refused."""

    name: str
    args: dict[str, Any]
    id: NotRequired[str]  # the provider's, while the call is under way
    result: NotRequired[str]
    failed: NotRequired[bool]
    round: NotRequired[int]  # which of the turn's replies made it
    said: NotRequired[str]  # the text of that reply, on its first call
    proposed: NotRequired[dict[str, Any]]  # the arguments before a person edited them
    artifact: NotRequired[Any]
    variables: NotRequired[dict[str, Any]]  # the context variables that it changed
    sources: NotRequired[list[Excerpt]]
    handoff: NotRequired[str]


class Details(TypedDict, total=False):
    """What a reply may carry beside its text."""

    chosen_by: str
    by_person: bool
    reply_to: str  # for replies that were made side by side, the last message that they saw
    stopped: str  # why the tool loop ended the turn: going_round or round_limit
    tool_uses: list[ToolUse]
    sources: list[Excerpt]  # of all its tool uses
    handoff: str  # the agent who is to speak next
    data: Any  # the value that meets the agent's output_schema
    cut: str  # what the model went on to write in the others' names
    files: list[str]  # those that an executor wrote in this turn
    deliberation: list[dict[str, Any]]  # the messages of the team that this agent is


class ChatMessage(Details):
    id: str
    role: str
    name: str
    content: str | list[Any]  # blocks only where the input had them, as for an image


def last_replies(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    """The last message, with those that were made side by side with it."""
    answered = messages[-1].get("reply_to")
    return [each for each in messages if each.get("reply_to") == answered] if answered else [messages[-1]]


def text_of(message: ChatMessage) -> str:
    content = message["content"]
    return content if isinstance(content, str) else str(HumanMessage(content).text)
