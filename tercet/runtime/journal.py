"""Finished calls, kept as pending writes on the checkpoint that their node started from.

Any LangGraph saver stores those, so a node that runs again after a crash finds its finished calls, and the same
records are the run's log. `@task` would also keep results, but it saves them in the background, where a crash at the
start of the next call loses them, and it replays them by position rather than by prompt.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, cast, runtime_checkable
from uuid import UUID

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver

from tercet.models.messages import Message
from tercet.runtime.records import CHANNEL, FORMAT, Call, Record

QUOTED = 80  # characters from which a reply is shorter as a reference


@runtime_checkable
class _ListsCalls(Protocol):
    def calls(self, run: str) -> list[Call]: ...


@dataclass
class Page:
    """The records on one checkpoint, which the nodes of one superstep share."""

    checkpoint_id: str
    records: dict[str, Record] = field(default_factory=dict)
    unclaimed: list[Call] = field(default_factory=list)  # calls of an earlier format, oldest first

    def claim(self, key: str, place: tuple[str, str, str]) -> Call | None:
        """The call with this prompt. Failing that, an earlier format's next call by the same phase, agent and subject.

        A release words its prompts differently from the one before, but the reply was paid for and still answers them.
        """
        in_place = (call for call in self.unclaimed if (call["phase"], call["agent"], call.get("about", "")) == place)
        call = cast(Call | None, self.records.get(key)) or next(in_place, None)
        if call in self.unclaimed:
            self.unclaimed.remove(call)
        return call


def read(saver: BaseCheckpointSaver[Any], checkpoint: RunnableConfig) -> Page:
    saved = saver.get_tuple(checkpoint)
    writes = saved.pending_writes if saved else None
    records = {value["id"]: value for _, channel, value in writes or [] if channel == CHANNEL}
    older = [call for call in model_calls(records.values()) if call.get("format", 1) < FORMAT]
    return Page(checkpoint["configurable"]["checkpoint_id"], records, older)


def write(saver: BaseCheckpointSaver[Any], checkpoint: RunnableConfig, record: Record) -> None:
    saver.put_writes(checkpoint, [(CHANNEL, record)], str(UUID(record["id"])))


def calls_of(saver: BaseCheckpointSaver[Any], run: str) -> list[Call]:
    """Every model call of a run and its subgraphs, oldest first, each with its checkpoint and namespace."""
    if isinstance(saver, _ListsCalls):
        return saver.calls(run)
    records = []
    for saved in list(saver.list({"configurable": {"thread_id": run}})):
        place = {"checkpoint": saved.checkpoint["id"], "namespace": saved.config["configurable"]["checkpoint_ns"]}
        records += [value | place for _, channel, value in saved.pending_writes or [] if channel == CHANNEL]
    return model_calls(records)


def model_calls(records: Iterable[Any]) -> list[Call]:
    """The records that are model calls, oldest first."""
    return sorted((record for record in records if "prompt" in record), key=lambda record: record["at"])


def pack(messages: Sequence[Message], earlier: Sequence[Message], quotable: Iterable[Call] = ()) -> list[list[Any]]:
    """A prompt in terms of an earlier one: a run of shared messages becomes `[start, end]`.

    A chat resends its transcript on every turn, so storing prompts whole would grow with its square. In any other
    message, a paragraph that the earlier prompt's last message also has becomes its number there. Failing
    that, the reply of a `quotable` call becomes `[its id]`.
    """
    places = dict(zip(reversed(earlier), range(len(earlier) - 1, -1, -1), strict=True))
    known = {text: number for number, text in enumerate(_paragraphs(earlier))}
    packed: list[list[Any]] = []
    end = len(earlier)
    for message in messages:
        if end < len(earlier) and earlier[end] == message:
            end += 1
            packed[-1][1] = end
        elif (start := places.get(message)) is not None:
            end = start + 1
            packed.append([start, end])
        else:
            end = len(earlier)
            paragraphs = [known.get(text, text) for text in _paragraphs([message])]
            shares = any(isinstance(each, int) for each in paragraphs)
            content = paragraphs if shares else _quoting(message.content, quotable)
            packed.append([message.role, content, *message[2:]])
    return packed


def _quoting(text: str, calls: Iterable[Call]) -> str | dict[str, list[Any]]:
    pieces: list[Any] = []
    for call in calls:
        if len(call["reply"]) > QUOTED and call["reply"] in text:
            before, _, text = text.partition(call["reply"])
            pieces += [before, [call["id"]]]
    return {"pieces": [*pieces, text]} if pieces else text


def prompts(calls: Sequence[Call]) -> dict[str, list[Message]]:
    """The exact prompt of each call, by id. The prompts share their messages, so this is cheap to hold."""
    unpacked: dict[str, list[Message]] = {}
    replies = {call["id"]: call.get("reply", "") for call in calls}
    for call in calls:
        earlier = unpacked.get(call["base"], [])
        messages = unpacked[call["id"]] = []
        for item in call["prompt"]:
            messages += earlier[item[0] : item[1]] if isinstance(item[0], int) else [_unpack(earlier, replies, *item)]
    return unpacked


def _paragraphs(prompt: Sequence[Message]) -> list[str]:
    return prompt[-1].content.split("\n\n") if prompt else []


def _unpack(earlier: Sequence[Message], replies: dict[str, str], role: str, content: Any, *rest: Any) -> Message:
    if isinstance(content, dict):
        content = "".join(each if isinstance(each, str) else replies[each[0]] for each in content["pieces"])
    if isinstance(content, list):
        known = _paragraphs(earlier)
        content = "\n\n".join(known[each] if isinstance(each, int) else each for each in content)
    fields: list[Any] = [tuple(value) if isinstance(value, list) else value for value in rest]
    return Message(role, content, *fields)
