"""How a node talks to a model: fitted to the window, continued when cut off, counted and recorded."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config

from tercet.errors import BadReply
from tercet.files import permit
from tercet.models import plain_tools, usage
from tercet.models.endpoint import Endpoint, Request, connect
from tercet.models.faults import ModelError, Overflow, Rejected
from tercet.models.messages import Message, Prompt, clip, size, tokens
from tercet.models.profile import PROFILES, Profile, profile_of
from tercet.models.replies import is_looping, join, without_reasoning
from tercet.models.settings import OBJECT
from tercet.prompts import prompt as template
from tercet.runtime import journal
from tercet.runtime.ledger import Ledger
from tercet.runtime.records import Call, ToolRequest

T = TypeVar("T")
ATTEMPTS = 3
CONTINUATIONS = 3
CUT_OFF = "\n[This reply was cut off before its end.]"
_UNFINISHED = {"length", "max_tokens", "model_length", "time_limit", "token_limit"}
_BROKEN = {"broken", "error", "cancelled"}


@dataclass(frozen=True)
class Reply:
    text: str  # without reasoning; ends in CUT_OFF if it is incomplete
    cut: bool = False
    tool_calls: Sequence[ToolRequest | dict[str, Any]] = ()


@dataclass(frozen=True)
class Speaker:
    """Who a call is made for."""

    name: str
    model: str | None = None  # the agent's own model, if it has one
    tools: Sequence[dict[str, Any]] = ()
    variation: int = 0  # above 0, asks for a different answer than the same prompt gave before


class Unusable(Exception):
    """No attempt gave a reply that could be used."""

    def __init__(self, reason: str, reply: str) -> None:
        super().__init__(reason)
        self.reply = reply


class Caller(Ledger):
    last_call = ""  # the id of this node's latest call

    def room(self, speaker: Speaker) -> int:
        """The tokens that a prompt may take."""
        window, output = self._limits(self._endpoint(speaker))
        return window - output - (tokens(json.dumps(speaker.tools)) + 60 if speaker.tools else 0)

    def profile(self, speaker: Speaker) -> Profile:
        chosen = self.settings.get("profile")
        return PROFILES[chosen] if chosen else profile_of(self._endpoint(speaker).name)

    def say(self, speaker: Speaker, prompt: Prompt, schema: dict[str, Any] | None = None) -> Reply:
        """One whole reply."""
        call = self._fitted(speaker, prompt, schema)
        text = call["reply"]
        for _ in range(CONTINUATIONS):
            # A schema would restart the continuation at its opening brace, and a decision is asked again anyway.
            if call["finish"] not in _UNFINISHED or is_looping(text) or (schema and call["constrained"]):
                break
            try:
                call = self._fitted(speaker, _followed(prompt, text, template("models.carry_on")), None)
            except Overflow:
                break
            if (longer := join(text, call["reply"])) == text and call["finish"] in _UNFINISHED:
                break
            text = longer
        text = without_reasoning(text)
        if call["finish"] in _UNFINISHED or call["finish"] == "content_filter":
            return Reply(text + CUT_OFF, cut=True)
        return Reply(text, tool_calls=call.get("tool_calls") or plain_tools.read(text, speaker.tools))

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

    def _fitted(self, speaker: Speaker, prompt: Prompt, schema: dict[str, Any] | None) -> Call:
        room = self.room(speaker)
        refused: Sequence[Message] = ()
        # Token counts are estimates, so a provider may refuse a prompt that seemed to fit. Then it is fitted tighter.
        while (messages := prompt(room) if callable(prompt) else prompt) != refused:
            if (needed := size(messages)) > self.room(speaker) * 1.2:
                break
            try:
                return self._unbroken(speaker, messages, schema)
            except Overflow:
                refused, room = messages, min(room, needed) * 2 // 3
        endpoint = self._endpoint(speaker)
        window, output = self._limits(endpoint)
        raise Overflow(
            f"{endpoint.name}: the prompt for {speaker.name} (about {size(messages)} tokens) does not fit a window of "
            f"{window} with {output} kept for the reply. Raise --context-window (TERCET_CONTEXT_WINDOW), "
            "lower --max-output-tokens, or choose a model with a larger window."
        )

    def _unbroken(self, speaker: Speaker, messages: Sequence[Message], schema: dict[str, Any] | None) -> Call:
        """A call whose reply did not break off. One that did is counted, but its text is not used."""
        broken = 0
        while broken < ATTEMPTS:
            key = self.key(speaker.name, *(message.content for message in messages))
            replayed = self.recall(key, speaker.name)
            call = replayed or self._call(key, speaker, messages, schema)
            self.last_call = call["id"]
            if call["finish"] not in _BROKEN:
                return call
            broken += not replayed
        raise ModelError(
            f"{call['model']}: the reply broke off {ATTEMPTS} times. Resume when the server has recovered."
        )

    def _call(self, key: str, speaker: Speaker, messages: Sequence[Message], schema: dict[str, Any] | None) -> Call:
        endpoint = self._endpoint(speaker)
        who = {"phase": self.phase, "agent": speaker.name}
        config: RunnableConfig = {
            "run_name": f"{self.phase}: {speaker.name}",
            "metadata": {**get_config()["metadata"], **who, "run": self.run_id, "call": key},
        }
        with self.within_budget():
            self.emit({"event": "call", "id": key, **who})
            started = time.time()
            while True:
                request = self._request(endpoint, speaker, messages, schema)
                try:
                    reply = endpoint.send(request, config)
                    break
                except Rejected as refusal:
                    if not endpoint.adapt(request, refusal):
                        raise
            facts, counted = reply.response_metadata, getattr(reply, "usage_metadata", None) or {}
            finish = facts.get("finish_reason") or facts.get("done_reason") or facts.get("stop_reason")
            text = str(reply.text).replace("\0", "").encode(errors="replace").decode()  # what every store can hold
            base, earlier = self.run.last_prompts.get(speaker.name, ("", ()))
            call: Call = {
                "id": key,
                "phase": self.phase,
                "agent": speaker.name,
                "model": endpoint.name,
                "base": base,
                "reply": text,
                "prompt": journal.pack(request.messages, earlier),
                "finish": str(finish or ("broken" if endpoint.reports_finish else "stop")).lower(),
                "constrained": bool(request.schema and endpoint.reports_finish),
                "input_tokens": counted.get("input_tokens") or size(request.messages),
                "output_tokens": counted.get("output_tokens") or tokens(text),
                "at": time.time(),
                "seconds": round(time.time() - started, 3),
            }
            if self.about:
                call["about"] = self.about
            if not counted:
                call["estimated"] = True
            if calls := getattr(reply, "tool_calls", None):
                call["tool_calls"] = [{"name": each["name"], "args": each["args"]} for each in calls]
            if price := self.settings.get("prices", {}).get(endpoint.name):
                call["cost"] = (call["input_tokens"] * price[0] + call["output_tokens"] * price[1]) / 1e6
            self.pay(call)
        self.run.last_prompts[speaker.name] = (key, request.messages)
        total = self.total()
        self.run.report(self.phase, total)
        self.emit({"event": "reply", "id": key, **who, "calls": total["calls"], "tokens": usage.total_tokens(total)})
        return call

    def _request(
        self, endpoint: Endpoint, speaker: Speaker, messages: Sequence[Message], schema: dict[str, Any] | None
    ) -> Request:
        settings = self.settings
        temperature, seed = settings.get("temperature", 0.2), settings.get("seed")
        if speaker.variation:
            temperature, seed = max(temperature, 0.7), None if seed is None else seed + speaker.variation
        tools = speaker.tools
        if tools and not endpoint.takes_tools:
            messages, tools = plain_tools.describe(messages, tools), ()
        schema = schema if endpoint.takes_schema else None
        return Request(messages, *self._limits(endpoint), temperature, seed, schema, tools)

    def _limits(self, endpoint: Endpoint) -> tuple[int, int]:
        settings = self.settings
        window = settings.get("context_window") or endpoint.window
        return window, settings.get("max_output_tokens") or min(window // 4, 4096)

    def _endpoint(self, speaker: Speaker) -> Endpoint:
        settings = self.settings
        by_name = {name.casefold(): spec for name, spec in settings.get("models", {}).items()}
        spec = by_name.get(speaker.name.casefold()) or speaker.model or settings["model"]
        if spec not in self.run.endpoints:
            if spec in self.run.objects:
                self.run.endpoints[spec] = Endpoint(spec, self.run.objects[spec])
            elif spec.startswith(OBJECT):
                raise ModelError(
                    f"This run uses a model object from a Python program ({spec.removeprefix(OBJECT)}). "
                    "Resume it from that program, or name a model with --model."
                )
            else:
                if spec.startswith("hf:/"):
                    permit(spec.removeprefix("hf:"), self.run.allow)
                self.run.endpoints[spec] = connect(spec)
        return self.run.endpoints[spec]


def _followed(prompt: Prompt, reply: str, request: str) -> Prompt:
    """`prompt`, the model's reply to it, and a further request."""

    def fit(room: int) -> Sequence[Message]:
        share = min(tokens(reply), room // 3) + tokens(request) + 12
        start = prompt(room - share) if callable(prompt) else prompt
        said = clip(reply, max(room - size(start) - tokens(request) - 12, 60))
        return [*start, Message("assistant", said if said.strip() else "(no reply)"), Message("user", request)]

    return fit
