"""How a node talks to a model: it gets a whole reply that says something, or an error that says why not."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from tercet.errors import BadReply
from tercet.models import plain_tools
from tercet.models.answer import REFUSED, UNFINISHED
from tercet.models.faults import EmptyReply, Overflow
from tercet.models.messages import Message, Prompt, ToolCall, clip, size, tokens
from tercet.models.replies import is_looping, join, without_reasoning
from tercet.prompts import prompt as template
from tercet.runtime.calls import ATTEMPTS, Calls, Speaker
from tercet.runtime.records import Call

__all__ = ["ATTEMPTS", "CUT_OFF", "Caller", "Reply", "Speaker", "Unusable"]

log = logging.getLogger(__name__)
T = TypeVar("T")
CONTINUATIONS = 3
CUT_OFF = "\n[This reply was cut off before its end.]"


@dataclass(frozen=True)
class Reply:
    text: str  # without reasoning; ends in CUT_OFF if it is incomplete
    cut: bool = False
    tool_calls: Sequence[ToolCall] = ()
    broken_calls: Sequence[ToolCall] = ()  # each with the error to tell the model


class Unusable(Exception):
    """No attempt gave a reply that could be used."""

    def __init__(self, reason: str, reply: str) -> None:
        super().__init__(reason)
        self.reply = reply


class Caller(Calls):
    def say(self, speaker: Speaker, prompt: Prompt, schema: dict[str, Any] | None = None) -> Reply:
        """One whole reply."""
        call = self._answered(speaker, prompt, schema)
        text = call["reply"]
        for _ in range(CONTINUATIONS):
            if call["finish"] not in UNFINISHED or _calls_tools(call) or is_looping(text):
                break
            # A schema would restart the continuation at its opening brace, and a decision is asked again anyway.
            if schema and call["constrained"]:
                break
            text = _answer_in(text)
            try:
                more = self._fitted(speaker, _followed(prompt, text, template("models.carry_on")), None)
            except Overflow:
                break
            longer = join(text, _answer_in(more["reply"]))
            if more["finish"] == "refusal" or (longer == text and more["finish"] in UNFINISHED):
                break
            call, text = more, longer
        text = self.mask.restore(without_reasoning(text))
        if _calls_tools(call):
            return Reply(text, tool_calls=call.get("tool_calls", ()), broken_calls=call.get("broken_calls", ()))
        if call["finish"] in UNFINISHED | REFUSED:
            return Reply(text + CUT_OFF, cut=True)
        written = plain_tools.read(text, speaker.tools)
        return Reply(text, tool_calls=written.calls, broken_calls=written.broken)

    def decide(
        self,
        speaker: Speaker,
        prompt: Prompt,
        read: Callable[[str], T],
        schema: dict[str, Any] | None = None,
        attempts: int = ATTEMPTS,
    ) -> T:
        """What `read` makes of a reply. If it raises BadReply, the reason goes back to the model."""
        asked = prompt
        for _ in range(attempts):
            reply = self.say(speaker, asked, schema)
            try:
                if reply.cut:
                    raise BadReply("the reply is cut off. Write a shorter one.")
                return read(reply.text)
            except BadReply as error:
                reason = str(error)
            if is_looping(reply.text.removesuffix(CUT_OFF)):  # shown its loop, or asked the same way, it loops again
                speaker = replace(speaker, variation=speaker.variation + 1000)
            else:
                asked = _followed(prompt, reply.text, template("models.again", reason=reason))
        raise Unusable(reason, reply.text)

    def _answered(self, speaker: Speaker, prompt: Prompt, schema: dict[str, Any] | None) -> Call:
        """A call whose reply has text or calls a tool. Attempts from before a resume do not count."""
        asked = prompt
        failures = 0
        while failures < ATTEMPTS:
            call = self._fitted(speaker, asked, schema)
            if call["finish"] != "refusal" and (_calls_tools(call) or without_reasoning(call["reply"])):
                return call
            log.info("%s gave %s no answer (%s).", call["model"], speaker.name, call["finish"])
            failures += not self._replayed
            speaker = replace(speaker, variation=speaker.variation + 1)
            if call["finish"] in UNFINISHED:  # thought took all of the room
                limits = self._endpoint(speaker).limits
                speaker = replace(speaker, hurried=limits.reasons)
                limits.reasons = True
            elif call["finish"] not in REFUSED:
                asked = _followed(prompt, "", template("models.empty"))
        raise EmptyReply(f"{call['model']}: {_why_empty(call)}")


def _calls_tools(call: Call) -> bool:
    return "tool_calls" in call or "broken_calls" in call


def _answer_in(text: str) -> str:
    """The part of a reply that is continued: not its thought, but the white space at which it was cut."""
    if "</think" not in text.lower():
        return text
    return without_reasoning(text) + text[len(text.rstrip()) :]


def _why_empty(call: Call) -> str:
    if call["finish"] in UNFINISHED:
        return (
            f"the model spent all {call['output_tokens']} tokens of its reply on thought, {ATTEMPTS} times. "
            "Resume with --reasoning low or off, or with a higher --max-output-tokens or --context-window."
        )
    if call["finish"] in REFUSED:
        words = " ".join(call["reply"].split())[:300] or call["finish"]
        return f"the model refused {ATTEMPTS} times ({words}). Reword the request, or resume with another --model."
    return f"the model's reply was empty {ATTEMPTS} times. Resume to ask again, perhaps with another --model."


def _followed(prompt: Prompt, reply: str, request: str) -> Prompt:
    """`prompt`, the model's reply to it, and a further request."""

    def fit(room: int) -> Sequence[Message]:
        share = min(tokens(reply), room // 3) + tokens(request) + 12
        start = prompt(room - share) if callable(prompt) else prompt
        said = clip(reply, max(room - size(start) - tokens(request) - 12, 60))
        return [*start, Message("assistant", said if said.strip() else "(no reply)"), Message("user", request)]

    return fit
