"""An agent's history: a list of plain entries that only grows, and the messages that a model is sent for it."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from tercet.models.messages import Message, ToolCall, answering, calling, clip
from tercet.prompts import prompt

RESULT_TOKENS = 3000  # about 10,000 characters


class Entry(TypedDict):
    """A `user` entry starts a turn. A `nudge` is the loop's own remark, and a `note` replaces all before it."""

    role: Literal["user", "assistant", "tool", "nudge", "note"]
    content: str
    calls: NotRequired[list[ToolCall]]  # that an assistant makes, each with an id
    thought: NotRequired[str]  # the provider's own, which goes back to it unread
    room: NotRequired[int]  # the tokens that the window can spare for each result of these calls
    id: NotRequired[str]  # of the call that a tool's entry answers
    failed: NotRequired[bool]
    whole: NotRequired[str]  # a result before it was clipped, for the user
    details: NotRequired[dict[str, Any]]  # the workflow's own, which no model sees


class Round(NamedTuple):
    """An entry, and the results that its calls have got so far, in the order of the calls."""

    entry: Entry
    results: list[tuple[ToolCall, Entry]]


def told(text: str) -> Entry:
    """The entry that starts a new turn, such as a review's comments."""
    return {"role": "user", "content": text}


def result(
    history: Sequence[Entry], call: ToolCall, text: str, failed: bool = False, tokens: int = RESULT_TOKENS
) -> Entry:
    """The entry that answers one of the last reply's calls. A long text is clipped here, once, and never again."""
    reply = next(entry for entry in reversed(history) if entry["role"] == "assistant")
    entry: Entry = {"role": "tool", "id": call["id"], "content": clip(text, min(tokens, reply.get("room", tokens)))}
    if entry["content"] != text:
        entry["whole"] = text
    if failed:
        entry["failed"] = True
    return entry


def pending(history: Sequence[Entry]) -> list[ToolCall]:
    """The last reply's calls that have no result yet, in order."""
    answered = set()
    for entry in reversed(history):
        if entry["role"] != "tool":
            return [call for call in entry.get("calls", []) if call["id"] not in answered]
        answered.add(entry["id"])
    return []


def since(role: str, history: Sequence[Entry]) -> Sequence[Entry]:
    """The history from its last entry of this role on, or all of it."""
    return history[max((place for place, entry in enumerate(history) if entry["role"] == role), default=0) :]


def rounds(history: Sequence[Entry]) -> Iterator[Round]:
    starts = [place for place, entry in enumerate(history) if entry["role"] != "tool"]
    for start, end in zip(starts, [*starts[1:], len(history)], strict=False):
        answers = {entry["id"]: entry for entry in history[start + 1 : end]}
        calls = history[start].get("calls", [])
        yield Round(history[start], [(call, answers[call["id"]]) for call in calls if call["id"] in answers])


def as_messages(history: Sequence[Entry]) -> list[Message]:
    messages = []
    for entry, results in rounds(since("note", history)):
        if entry["role"] != "assistant":
            messages.append(Message("user", entry["content"]))
            continue
        said = calling(entry["calls"], entry["content"]) if "calls" in entry else Message("assistant", entry["content"])
        messages.append(said._replace(thought=entry.get("thought", "")))
        messages += [answering(call, answer["content"] or prompt("agent.nothing")) for call, answer in results]
    return messages


def alternating(messages: Sequence[Message]) -> list[Message]:
    """The messages in an order of roles that every server takes. Adding one never changes a reply's prompt."""
    joined: list[Message] = []
    for message in messages:
        before = joined[-1].role if joined else "system"
        if message.role == before == "user":
            last = joined.pop()
            message = Message("user", f"{last.content}\n\n{message.content}", images=last.images + message.images)
        elif message.role == "user" and before == "tool":
            joined.append(Message("assistant", prompt("agent.results_read")))
        elif message.role == "assistant" and before in ("system", "assistant"):
            joined.append(Message("user", prompt("agent.go_on")))
        joined.append(message)
    return joined
