"""The context that a node finds in `runtime.context`: its options, and its way to call models and tools."""

import logging
import time
from asyncio import AbstractEventLoop
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Generic

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config
from langgraph.constants import TAG_NOSTREAM
from typing_extensions import TypeVar

from tercet.checkpoints.packing import pack
from tercet.checkpoints.records import Call
from tercet.errors import BadReply
from tercet.models import plain_tools, usage
from tercet.models.answer import BROKEN, PROMPT_CUT, REFUSED, UNFINISHED, Answer
from tercet.models.faults import EmptyReply, ModelError, Overflow
from tercet.models.messages import Message, Prompt, ToolCall, clip, size, tokens
from tercet.models.profile import Profile
from tercet.models.replies import adds_nothing, is_looping, join, without_reasoning
from tercet.privacy.masks import Mask
from tercet.prompts import prompt as template
from tercet.runtime.invocation import Invocation
from tercet.runtime.journal import NodeJournal
from tercet.runtime.speaker import Speaker, SpeakerModel

__all__ = ["ATTEMPTS", "CURRENT", "CUT_OFF", "Caller", "Reply", "Speaker", "Unusable"]

log = logging.getLogger(__name__)
T = TypeVar("T")
OptionsT = TypeVar("OptionsT", default=Any)
ATTEMPTS = 3
CURRENT: ContextVar["Caller | None"] = ContextVar("tercet_node", default=None)  # of the node whose code is running
CONTINUATIONS = 3
CUT_OFF = "\n[This reply was cut off before its end.]"


@dataclass(frozen=True)
class Reply:
    text: str  # without reasoning; ends in CUT_OFF if it is incomplete
    cut: bool = False
    tool_calls: Sequence[ToolCall] = ()
    broken_calls: Sequence[ToolCall] = ()  # each with the error to tell the model
    thought: str = ""  # for the `Message` that sends this reply back


class Unusable(Exception):
    """No attempt gave a reply that could be used."""

    def __init__(self, reason: str, reply: str) -> None:
        super().__init__(reason)
        self.reply = reply


@dataclass(eq=False)
class Caller(Generic[OptionsT]):
    """Each call that is made through it is held to the budget, recorded, and replayed if the node runs again."""

    options: OptionsT
    run: Invocation
    run_id: str
    journal: NodeJournal
    emit: Callable[[Any], None]  # writes to the `custom` stream
    stored_settings: Mapping[str, Any]
    phase: str
    about: str  # the step or message that its calls are for
    loop: AbstractEventLoop | None  # under `ainvoke`, the loop that the graph runs on
    mask: Mask = field(default_factory=Mask)  # the secrets that no prompt of this node may hold
    last_call: str = ""  # the id of this node's latest call
    _replayed: bool = False  # that call was made before the run was resumed

    @property
    def shared(self) -> dict[str, Any]:
        """What the nodes of this invocation keep for each other, outside state."""
        return self.run.shared

    @property
    def settings(self) -> dict[str, Any]:
        return self.run.settings(self.stored_settings)

    @property
    def is_streamed(self) -> bool:
        """A workflow inside a turn is no part of the conversation. Only the command line's progress shows it."""
        return not self.run.parent or "show_inner_calls" in get_config()["metadata"]

    def model(self, speaker: Speaker) -> SpeakerModel:
        return SpeakerModel(speaker, self.settings, self.run)

    def room(self, speaker: Speaker) -> int:
        """The tokens that the speaker's prompt may take."""
        return self.model(speaker).room

    def profile(self, speaker: Speaker) -> Profile:
        return self.model(speaker).profile

    def once(self, label: str, action: Callable[[], T]) -> T:
        """Run `action`, whose result must be plain JSON. After a resume the result comes from the journal.

        Several threads may use it at once, each with a label of its own.
        """
        return self.journal.once(label, action)

    def delegate(self, workflow: Any, inputs: dict[str, Any]) -> dict[str, Any]:
        """Run another workflow within this node, on this run's models and in its folders. Call it inside `once`."""
        result: dict[str, Any] = workflow.invoke(inputs, context=self)
        return result

    def say(self, speaker: Speaker, prompt: Prompt, schema: dict[str, Any] | None = None) -> Reply:
        """Ask for one reply. One that is cut off is continued, and an empty one is asked for again."""
        call = self._answered(speaker, prompt, schema)
        text = call["reply"]
        if call["finish"] in UNFINISHED and (enough := speaker.enough(without_reasoning(text))):
            return Reply(self.mask.restore(enough))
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
            if more["finish"] == "refusal" or (more["finish"] in UNFINISHED and adds_nothing(text, longer)):
                break
            call, text = more, longer
        text = self.mask.restore(without_reasoning(text))
        thought = call.get("thought", "")
        if _calls_tools(call):
            return Reply(text, False, call.get("tool_calls", ()), call.get("broken_calls", ()), thought)
        if call["finish"] in UNFINISHED | REFUSED:
            return Reply(text + CUT_OFF, cut=True)
        written = plain_tools.read(text, speaker.tools)
        return Reply(text, False, written.calls, written.broken, thought)

    def decide(
        self,
        speaker: Speaker,
        prompt: Prompt,
        read: Callable[[str], T],
        schema: dict[str, Any] | None = None,
        attempts: int = ATTEMPTS,
    ) -> T:
        """Ask for a reply and parse it with `read`. If that raises BadReply, the reason goes back to the model."""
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
                limits = self.model(speaker).endpoint.limits
                speaker = replace(speaker, hurried=limits.reasons)
                limits.reasons = True
            elif call["finish"] not in REFUSED:
                asked = _followed(prompt, "", template("models.empty"))
        raise EmptyReply(f"{call['model']}: {_why_empty(call)}")

    def _fitted(self, speaker: Speaker, prompt: Prompt, schema: dict[str, Any] | None) -> Call:
        """A call whose prompt fits. Token counts are estimates, so one that a provider refuses is fitted tighter."""
        model = self.model(speaker)
        room = most = model.room
        refused: Sequence[Message] | None = None
        said = ""
        while True:
            messages = prompt(room) if callable(prompt) else prompt
            if self.mask.found:
                messages = [message._replace(content=self.mask.hide(message.content)) for message in messages]
            needed = size(messages)
            if messages == refused or needed > most * 1.2:
                break
            try:
                return self._unbroken(speaker, messages, schema)
            except Overflow as overflow:
                said = f" The server said: {' '.join(overflow.said.split())[:300]}"
            if model.room < most:  # the refusal told the true window
                room = most = model.room
            else:
                refused, room = messages, min(room, needed) * 2 // 3
        raise Overflow(
            f"{model.endpoint.name}: the prompt for {speaker.name} (about {needed} tokens) does not fit a window "
            f"of {model.window} with {model.reply_room} kept for the reply. Raise --context-window "
            f"(TERCET_CONTEXT_WINDOW), lower --max-output-tokens, or choose a model with a larger window.{said}"
        )

    def _unbroken(self, speaker: Speaker, messages: Sequence[Message], schema: dict[str, Any] | None) -> Call:
        """A call whose reply did not break off. One that did is counted, but its text is not used."""
        broken = 0
        while broken < ATTEMPTS:
            key = self.journal.key(speaker.name, *[message.content for message in messages])
            replayed = self.journal.replay(key, self.phase, speaker.name, self.about)
            call = replayed or self._call(key, speaker, messages, schema)
            self.last_call, self._replayed = call["id"], bool(replayed)
            if call["finish"] == PROMPT_CUT:
                self.model(speaker).endpoint.limits.learn_cut(call["model"], call["input_tokens"])
                raise Overflow(f"It read only {call['input_tokens']} tokens, and dropped the rest.")
            if call["finish"] not in BROKEN:
                return call
            broken += not replayed
        raise ModelError(
            f"{call['model']}: the reply broke off {ATTEMPTS} times. Resume when the server has recovered."
        )

    def _call(self, key: str, speaker: Speaker, messages: Sequence[Message], schema: dict[str, Any] | None) -> Call:
        model, node = self.model(speaker), get_config()
        who = {"phase": self.phase, "agent": speaker.name}
        config: RunnableConfig = {
            "run_name": f"{self.phase}: {speaker.name}",
            "metadata": {**node["metadata"], **who, "about": self.about, "run": self.run_id, "call": key},
            "callbacks": node.get("callbacks"),
            "tags": [TAG_NOSTREAM] if speaker.hidden or not self.is_streamed else [],
        }
        with self.run.account.reserve(key, lambda: self.settings):  # pauses the run if its budget is spent
            self.emit({"event": "call", "id": key, **who})
            started = time.time()
            answer = model.endpoint.send(model.request(messages, schema, self.phase), config)
            call = self._as_record(key, model.endpoint.name, answer, started)
            self.run.account.book(call)
            self.journal.record(call)
        self.run.last_calls.append(call)
        self.run.last_prompts[speaker.name] = (key, answer.sent.messages)
        total = self.run.account.total
        self.run.report(self.phase, total)
        self.emit({"event": "reply", "id": key, **who, "calls": total["calls"], "tokens": usage.total_tokens(total)})
        return call

    def _as_record(self, key: str, model: str, answer: Answer, started: float) -> Call:
        base, earlier = self.run.last_prompts.get(answer.sent.agent, ("", ()))
        call: Call = {
            "id": key,
            "phase": self.phase,
            "agent": answer.sent.agent,
            "model": model,
            "base": base,
            "reply": answer.text,
            "prompt": pack(answer.sent.messages, earlier, list(self.run.last_calls)),
            "finish": answer.finish,
            "constrained": answer.constrained,
            "input_tokens": answer.counts["input_tokens"],
            "output_tokens": answer.counts["output_tokens"],
            "at": time.time(),
            "seconds": round(time.time() - started, 3),
        }
        if self.about:
            call["about"] = self.about
        if answer.estimated:
            call["estimated"] = True
        for part in "reasoning_tokens", "cached_tokens", "cache_write_tokens":
            if part in answer.counts:
                call[part] = answer.counts[part]
        if answer.tool_calls:
            call["tool_calls"] = answer.tool_calls
        if answer.broken_calls:
            call["broken_calls"] = answer.broken_calls
        if answer.thought:
            call["thought"] = answer.thought
        if price := self.settings.get("prices", {}).get(model):
            call["cost"] = usage.cost(answer.counts, price)
        return call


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
