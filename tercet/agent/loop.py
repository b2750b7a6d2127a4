"""The model's step of the tool loop: it replies, calls tools, or writes a note that replaces a full history."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import Literal, NamedTuple

from tercet.agent.history import Entry, alternating, as_messages, result, rounds, since
from tercet.models import plain_tools
from tercet.models.messages import Message, Prompt, ToolCall, clip, size, tokens
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Reply, Speaker
from tercet.tools.results import storable

FULL = 0.85  # the share of its room at which a history is compacted
MAX_CALLS = 50  # in one reply
SAME_RESULTS = 4  # times that a call may give the same result before the agent is nudged
SAME_ERRORS = 3
LEAST_RESULT = 100  # tokens

Stop = Literal["", "replied", "going_round", "round_limit"]


class Step(NamedTuple):
    entries: list[Entry]  # to append to the history
    stop: Stop = ""  # why the turn is over. If it is not, run the pending calls, if any, and step again


def step(caller: Caller, speaker: Speaker, opening: Prompt, history: Sequence[Entry], max_rounds: int) -> Step:
    """Take the model's next step. `opening` is the system message and the task, and must not change between steps.

    A turn may have `max_rounds` replies with calls. A call that cannot be run gets its error as its result at once.
    """
    turn = since("user", history)
    repetition = _repetition(since("note", turn))
    if repetition == "stop":
        return Step([], "going_round")
    room, own = caller.room(speaker), as_messages(history)
    is_full = size(opening(room) if callable(opening) else opening) + size(own) > room * FULL
    if is_full and size(own) > room // 8 and any(message.role == "assistant" for message in own):
        return Step([_note(caller, speaker, opening, history)])

    nudge: list[Entry] = [{"role": "nudge", "content": prompt("agent.going_round")}] if repetition else []
    reply = caller.say(speaker, prompt_for(opening, [*history, *nudge]))
    said: Entry = {"role": "assistant", "content": reply.text}
    if reply.thought:
        said["thought"] = reply.thought
    if not (reply.tool_calls or reply.broken_calls):
        return Step([*nudge, said], "replied")

    made = sum("calls" in entry for entry in turn)
    said["calls"] = calls = _calls(reply, caller.last_call, max_rounds if made >= max_rounds else None)
    said["content"] = plain_tools.beside_calls(reply.text, [call["name"] for call in calls]).strip()
    said["room"] = max(room // 3 // len(calls), LEAST_RESULT)
    errors = [result([said], call, f"Error: {call['error']}", failed=True) for call in calls if "error" in call]
    return Step([*nudge, said, *errors], "round_limit" if made > max_rounds else "")


def prompt_for(opening: Prompt, history: Sequence[Entry]) -> Callable[[int], list[Message]]:
    """The opening and the history as one prompt. Only if that cannot fit are its longest messages clipped."""

    def fit(room: int) -> list[Message]:
        start, own = opening(room) if callable(opening) else opening, as_messages(history)
        if (own or start)[-1].role == "assistant":
            own.append(Message("user", prompt("agent.go_on")))
        most = max((tokens(message.content) for message in own), default=0)
        while size(messages := alternating([*start, *own])) > room and most > 20:
            most = most * 3 // 4
            own = [message._replace(content=clip(message.content, most)) for message in own]
        return messages

    return fit


def _calls(reply: Reply, seed: str, limit_reached: int | None) -> list[ToolCall]:
    """The reply's calls, each with the provider's id or else a new one, and with an `error` if it is not to be run."""
    calls: list[ToolCall] = []
    for number, given in enumerate([*reply.tool_calls, *reply.broken_calls]):
        call: ToolCall = storable(given, redacted=False)
        if not call.get("id") or any(call["id"] == earlier["id"] for earlier in calls):
            call["id"] = blake2b(f"{seed} {number}".encode()).hexdigest()[:9]  # a form that every server takes
        if limit_reached is not None:
            call["error"] = prompt("agent.too_many_rounds", limit=limit_reached)
        elif number >= MAX_CALLS:
            call["error"] = prompt("agent.too_many_calls", limit=MAX_CALLS)
        calls.append(call)
    return calls


def _repetition(turn: Sequence[Entry]) -> Literal["", "nudge", "stop"]:
    """What to do about the latest rounds, if each only repeated earlier calls and got the same results again."""
    seen: set[tuple[str, ...]] = set()
    stale = errors = 0
    nudged = False
    for entry, results in rounds(turn):
        nudged |= entry["role"] == "nudge"
        if not results:
            continue
        outcomes = {_outcome(call, answer) for call, answer in results}
        if outcomes <= seen:
            stale += 1
            errors = errors + 1 if all("failed" in answer for _, answer in results) else 0
        else:
            stale, errors, nudged = 0, 0, False
        seen |= outcomes
    if nudged:
        return "stop"
    return "nudge" if stale + 1 >= SAME_RESULTS or errors + 1 >= SAME_ERRORS else ""


def _outcome(call: ToolCall, answer: Entry) -> tuple[str, ...]:
    """An error is the same whatever arguments met it."""
    arguments = "" if "failed" in answer else json.dumps(call["args"], sort_keys=True)
    return call["name"], arguments, answer.get("whole", answer["content"])


def _note(caller: Caller, speaker: Speaker, opening: Prompt, history: Sequence[Entry]) -> Entry:
    """Have the model write a hand-off note. The request extends the last one, so most of it is cached."""
    asked = prompt_for(opening, [*history, {"role": "nudge", "content": prompt("agent.write_note")}])
    speaker, room = replace(speaker, message_id="", hidden=True), caller.room(speaker)
    reply = caller.say(speaker, asked)
    if reply.tool_calls or reply.broken_calls:
        reply = caller.say(replace(speaker, tools=()), lambda room: plain_tools.describe(asked(room), ()))
    text = prompt("agent.note", note=clip(reply.text, room // 4))
    if (first := since("user", history)[0])["role"] == "user":
        text += "\n\n" + prompt("agent.last_message", text=clip(first["content"], room // 4))
    return {"role": "note", "content": text}
