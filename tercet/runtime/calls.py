"""One model call of a node: sized for its model, held to the budget, recorded, and replayed after a resume."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config

from tercet.files import permit
from tercet.models import usage
from tercet.models.answer import BROKEN, PROMPT_CUT, Answer
from tercet.models.endpoint import Endpoint, connect
from tercet.models.faults import ModelError, Overflow
from tercet.models.messages import Message, Prompt, size, tokens
from tercet.models.profile import PROFILES, Profile
from tercet.models.request import Request
from tercet.models.settings import OBJECT
from tercet.privacy.masks import Mask
from tercet.runtime import journal
from tercet.runtime.ledger import Ledger
from tercet.runtime.records import Call

ATTEMPTS = 3
REPLY_TOKENS = 4096
THINKING_TOKENS = 32_768  # OpenAI advises at least 25,000, and Qwen 32,768
TEMPERATURE = 0.2
VARIED_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Speaker:
    """Who a call is made for."""

    name: str
    model: str | None = None  # the agent's own model, if it has one
    tools: Sequence[dict[str, Any]] = ()
    variation: int = 0  # above 0, asks for a different answer than the same prompt gave before
    temperature: float | None = None  # the agent's own
    message_id: str = ""  # which its streamed chunks carry, with its name
    hurried: bool = False  # it has run out of room to think, so it is asked not to


class Calls(Ledger):
    last_call = ""  # the id of this node's latest call
    mask = Mask()  # the secrets that no prompt of this node may hold
    _replayed = False  # that call was made before the run was resumed

    def room(self, speaker: Speaker) -> int:
        """The tokens that a prompt may take."""
        window, kept = self._limits(self._endpoint(speaker))
        return window - kept - _size_of_tools(speaker)

    def profile(self, speaker: Speaker) -> Profile:
        chosen = self.settings.get("profile")
        return PROFILES[chosen] if chosen else self._endpoint(speaker).profile

    def _fitted(self, speaker: Speaker, prompt: Prompt, schema: dict[str, Any] | None) -> Call:
        """Token counts are estimates, so a provider may refuse a prompt that seemed to fit. It is fitted tighter."""
        endpoint = self._endpoint(speaker)
        room = most = self.room(speaker)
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
            if self.room(speaker) < most:  # the refusal told the true window
                room = most = self.room(speaker)
            else:
                refused, room = messages, min(room, needed) * 2 // 3
        window, kept = self._limits(endpoint)
        raise Overflow(
            f"{endpoint.name}: the prompt for {speaker.name} (about {needed} tokens) does not fit a window of "
            f"{window} with {kept} kept for the reply. Raise --context-window (TERCET_CONTEXT_WINDOW), "
            f"lower --max-output-tokens, or choose a model with a larger window.{said}"
        )

    def _unbroken(self, speaker: Speaker, messages: Sequence[Message], schema: dict[str, Any] | None) -> Call:
        """A call whose reply did not break off. One that did is counted, but its text is not used."""
        broken = 0
        while broken < ATTEMPTS:
            key = self.key(speaker.name, *[message.content for message in messages])
            replayed = self.recall(key, speaker.name)
            call = replayed or self._call(key, speaker, messages, schema)
            self.last_call, self._replayed = call["id"], bool(replayed)
            if call["finish"] == PROMPT_CUT:
                self._endpoint(speaker).limits.learn_cut(call["model"], call["input_tokens"])
                raise Overflow(f"It read only {call['input_tokens']} tokens, and dropped the rest.")
            if call["finish"] not in BROKEN:
                return call
            broken += not replayed
        raise ModelError(
            f"{call['model']}: the reply broke off {ATTEMPTS} times. Resume when the server has recovered."
        )

    def _call(self, key: str, speaker: Speaker, messages: Sequence[Message], schema: dict[str, Any] | None) -> Call:
        endpoint, node = self._endpoint(speaker), get_config()
        who = {"phase": self.phase, "agent": speaker.name}
        config: RunnableConfig = {
            "run_name": f"{self.phase}: {speaker.name}",
            "metadata": {**node["metadata"], **who, "about": self.about, "run": self.run_id, "call": key},
            "callbacks": node.get("callbacks"),
        }
        with self.within_budget(key):
            self.emit({"event": "call", "id": key, **who})
            started = time.time()
            answer = endpoint.send(self._request(endpoint, speaker, messages, schema), config)
            call = self._record(key, endpoint.name, answer, started)
            self.pay(call)
        self.run.last_calls.append(call)
        self.run.last_prompts[speaker.name] = (key, answer.sent.messages)
        total = self.total()
        self.run.report(self.phase, total)
        self.emit({"event": "reply", "id": key, **who, "calls": total["calls"], "tokens": usage.total_tokens(total)})
        return call

    def _record(self, key: str, model: str, answer: Answer, started: float) -> Call:
        base, earlier = self.run.last_prompts.get(answer.sent.agent, ("", ()))
        call: Call = {
            "id": key,
            "phase": self.phase,
            "agent": answer.sent.agent,
            "model": model,
            "base": base,
            "reply": answer.text,
            "prompt": journal.pack(answer.sent.messages, earlier, list(self.run.last_calls)),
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
        if "reasoning_tokens" in answer.counts:
            call["reasoning_tokens"] = answer.counts["reasoning_tokens"]
        if answer.tool_calls:
            call["tool_calls"] = answer.tool_calls
        if answer.broken_calls:
            call["broken_calls"] = answer.broken_calls
        if price := self.settings.get("prices", {}).get(model):
            call["cost"] = (call["input_tokens"] * price[0] + call["output_tokens"] * price[1]) / 1e6
        return call

    def _request(
        self, endpoint: Endpoint, speaker: Speaker, messages: Sequence[Message], schema: dict[str, Any] | None
    ) -> Request:
        settings = self.settings
        temperature, seed = speaker.temperature, settings.get("seed")
        if temperature is None:
            temperature = settings.get("temperature", TEMPERATURE)
        if speaker.variation:
            temperature = max(temperature, VARIED_TEMPERATURE)
            seed = None if seed is None else seed + speaker.variation
        window, output = self._limits(endpoint)
        reasoning = settings.get("reasoning")
        if speaker.hurried and not reasoning:
            reasoning = "off"
        thinks = endpoint.limits.reasons or reasoning not in (None, "off")
        # Thought gets what the prompt leaves free. The prompt's own room stays as it is, so that a resumed run, which
        # has forgotten that the model thinks, still finds its recorded calls.
        if thinks and not settings.get("max_output_tokens"):
            free = window - size(messages) * 6 // 5 - _size_of_tools(speaker)
            output = max(output, min(free // 1024 * 1024, THINKING_TOKENS))
        return Request(
            messages,
            window,
            output,
            temperature=temperature,
            seed=seed,
            schema=schema,
            tools=speaker.tools,
            reasoning=reasoning,
            phase=self.phase,
            agent=speaker.name,
            message_id=speaker.message_id,
        )

    def _limits(self, endpoint: Endpoint) -> tuple[int, int]:
        """The window, and the part of it that is kept for the reply."""
        settings = self.settings
        window = endpoint.limits.window_for(settings.get("context_window"))
        return window, settings.get("max_output_tokens") or min(window // 4, REPLY_TOKENS)

    def _endpoint(self, speaker: Speaker) -> Endpoint:
        settings = self.settings
        by_name = {name.casefold(): spec for name, spec in settings.get("models", {}).items()}
        spec = by_name.get(speaker.name.casefold()) or speaker.model or settings["model"]
        if spec not in self.run.endpoints:
            self.run.endpoints.setdefault(spec, self._connect(spec))
        endpoint: Endpoint = self.run.endpoints[spec]
        return endpoint

    def _connect(self, spec: str) -> Endpoint:
        if spec in self.run.objects:
            return Endpoint(spec, self.run.objects[spec])
        if spec.startswith(OBJECT):
            raise ModelError(
                f"This run uses a model object from a Python program ({spec.removeprefix(OBJECT)}). "
                "Resume it from that program, or name a model with --model."
            )
        if spec.startswith("hf:/"):
            permit(spec.partition(":")[2], self.run.allow)
        return connect(spec)


def _size_of_tools(speaker: Speaker) -> int:
    return tokens(json.dumps(speaker.tools)) + 60 if speaker.tools else 0
