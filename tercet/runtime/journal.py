"""Finished calls, kept as pending writes on the checkpoint that their node started from.

Any LangGraph saver stores those, so a node that runs again after a crash finds its finished calls, and the same
records are the run's log. `@task` would also keep results, but it saves them in the background, where a crash at the
start of the next call loses them, and it replays them by position rather than by prompt.
"""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver

from tercet.models.messages import Message

CHANNEL = "__tercet_call__"
Record = dict[str, Any]


def read(saver: BaseCheckpointSaver[Any], checkpoint: RunnableConfig) -> dict[str, Record]:
    saved = saver.get_tuple(checkpoint)
    writes = saved.pending_writes if saved else None
    return {value["id"]: value for _, channel, value in writes or [] if channel == CHANNEL}


def write(saver: BaseCheckpointSaver[Any], checkpoint: RunnableConfig, record: Record) -> None:
    saver.put_writes(checkpoint, [(CHANNEL, record)], str(UUID(record["id"])))


def pack(messages: Sequence[Message], earlier: Sequence[Message]) -> list[list[Any]]:
    """A prompt in terms of an earlier one: a run of shared messages becomes `[start, end]`.

    A chat resends its transcript on every turn, so storing prompts whole would grow with its square. In any other
    message, a paragraph that the earlier prompt's last message also has becomes its number there.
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
            packed.append([message.role, paragraphs if shares else message.content, message.tool_call])
    return packed


def model_calls(records: Iterable[Record]) -> list[Record]:
    """The records that are model calls, oldest first."""
    return sorted((record for record in records if "prompt" in record), key=lambda record: record["at"])


def prompts(calls: Sequence[Record]) -> dict[str, list[Message]]:
    """The exact prompt of each call, by id. The prompts share their messages, so this is cheap to hold."""
    unpacked: dict[str, list[Message]] = {}
    for call in calls:
        earlier = unpacked.get(call["base"], [])
        unpacked[call["id"]] = [
            message
            for item in call["prompt"]
            for message in (earlier[item[0] : item[1]] if isinstance(item[0], int) else [_unpack(earlier, *item)])
        ]
    return unpacked


def _paragraphs(prompt: Sequence[Message]) -> list[str]:
    return prompt[-1].content.split("\n\n") if prompt else []


def _unpack(earlier: Sequence[Message], role: str, content: str | list[str | int], tool_call: str) -> Message:
    if isinstance(content, list):
        known = _paragraphs(earlier)
        content = "\n\n".join(known[each] if isinstance(each, int) else each for each in content)
    return Message(role, content, tool_call)
