"""Who a call is made for, and what the run's settings make of that: its model, its room and its request."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tercet.files import permit
from tercet.models.endpoint import Endpoint, connect
from tercet.models.faults import ModelError
from tercet.models.messages import Message, size, tokens
from tercet.models.profile import PROFILES, Profile
from tercet.models.request import Request
from tercet.models.settings import OBJECT
from tercet.runtime.invocation import Invocation

REPLY_TOKENS = 4096
THINKING_TOKENS = 32_768  # OpenAI advises at least 25,000, and Qwen 32,768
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
    hidden: bool = False  # the reply is no part of a conversation, so `stream_mode="messages"` leaves it out
    hurried: bool = False  # it has run out of room to think, so it is asked not to
    enough: Callable[[str], str] = lambda text: ""  # the start of a cut-off reply, if that has all that was asked for


class SpeakerModel:
    """The model that answers for a speaker."""

    def __init__(self, speaker: Speaker, settings: Mapping[str, Any], run: Invocation) -> None:
        self._speaker, self._settings = speaker, settings
        by_name = {name.casefold(): spec for name, spec in settings.get("models", {}).items()}
        spec = by_name.get(speaker.name.casefold()) or speaker.model or settings["model"]
        self.endpoint = run.endpoints.get(spec) or run.endpoints.setdefault(spec, _connect(spec, run))

    @property
    def profile(self) -> Profile:
        chosen, own = self._settings.get("profile"), self.endpoint.profile
        return replace(PROFILES[chosen], parameters=own.parameters) if chosen else own

    @property
    def window(self) -> int:
        return self.endpoint.limits.window_for(self._settings.get("context_window"))

    @property
    def reply_room(self) -> int:
        """The part of the window that is kept for the reply."""
        return int(self._settings.get("max_output_tokens") or min(self.window // 4, REPLY_TOKENS))

    @property
    def room(self) -> int:
        """The tokens that a prompt may take."""
        return self.window - self.reply_room - self._size_of_tools()

    def request(self, messages: Sequence[Message], schema: dict[str, Any] | None, phase: str) -> Request:
        speaker, settings = self._speaker, self._settings
        temperature, seed = speaker.temperature, settings.get("seed")
        if temperature is None:
            temperature = settings.get("temperature", self.endpoint.limits.temperature)
        if speaker.variation:
            temperature = None if temperature is None else max(temperature, VARIED_TEMPERATURE)
            seed = None if seed is None else seed + speaker.variation
        window, output = self.window, self.reply_room
        reasoning = settings.get("reasoning")
        if speaker.hurried and not reasoning:
            reasoning = "off"
        thinks = self.endpoint.limits.reasons or reasoning not in (None, "off")
        # Thought gets what the prompt leaves free. The prompt's own room stays as it is, so that a resumed run, which
        # has forgotten that the model thinks, still finds its recorded calls.
        if thinks and not settings.get("max_output_tokens"):
            free = window - size(messages) * 6 // 5 - self._size_of_tools()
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
            phase=phase,
            agent=speaker.name,
            message_id=speaker.message_id,
            own_temperature=speaker.temperature is not None,
        )

    def _size_of_tools(self) -> int:
        return tokens(json.dumps(self._speaker.tools)) + 60 if self._speaker.tools else 0


def _connect(spec: str, run: Invocation) -> Endpoint:
    if spec in run.objects:
        return Endpoint(spec, run.objects[spec])
    if spec.startswith(OBJECT):
        raise ModelError(
            f"This run uses a model object from a Python program ({spec.removeprefix(OBJECT)}). "
            "Resume it from that program, or name a model with --model."
        )
    if spec.startswith("hf:/"):
        permit(spec.partition(":")[2], run.allow)
    return connect(spec)
