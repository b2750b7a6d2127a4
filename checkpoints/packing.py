"""Storing each call's prompt as its difference from an earlier one, and restoring it."""

from collections.abc import Iterable, Sequence
from typing import Any

from tercet.checkpoints.records import Call
from tercet.models.messages import Message

QUOTED = 80  # characters from which a reply is shorter as a reference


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
            packed.append([message.role, content, *message[2 : None if message.thought else 4]])
    return packed


def _quoting(text: str, calls: Iterable[Call]) -> str | dict[str, list[Any]]:
    pieces: list[Any] = []
    for call in calls:
        if len(call["reply"]) > QUOTED and call["reply"] in text:
            before, _, text = text.partition(call["reply"])
            pieces += [before, [call["id"]]]
    return {"pieces": [*pieces, text]} if pieces else text


def unpack(calls: Sequence[Call]) -> dict[str, list[Message]]:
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
