"""What a model takes: as its provider says at first, and as its refusals teach later."""

import json
import logging
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tercet.models import plain_tools
from tercet.models.faults import Overflow, Rejected
from tercet.models.messages import Message
from tercet.models.request import Request
from tercet.prompts import prompt

log = logging.getLogger(__name__)
ASSUMED_WINDOW = 32_768
LEAST_WINDOW = 256
TEMPERATURE = 0.2
# How a refusal names each feature that a call can do without.
_FEATURES = {
    "max_tokens": r"use \W?max_completion_tokens",
    "completions": r"v1/responses|Responses API|not a chat model",
    "budget": r"type\W+enabled.{0,120}adaptive",
    "bare_replies": r"reasoning_content.{0,60}(?:must be passed|missing)|missing.{0,20}reasoning_content",
    "thought": r"reasoning_(?:content|details)|extra_content|signature|encrypted|thinking.{0,20} block|'reasoning' is",
    "cache": r"cache_control",
    "output": r"max[_ ]?(?:completion|output|new)?[_ ]?tokens|num_predict|output tokens",
    "temperature": r"temperature",
    "seed": r"\bseed\b",
    "stream_options": r"stream_options|include_usage",
    "stream": r"\bstream(?:ing)?\b",
    "template_switch": r"chat_template_kwargs",
    "reasoning": r"reasoning|\bthink|effort",
    "schema": r"format\b|schema|grammar|guided|structured output",
    "tools": r"\btools?\b|tool[_ ]choice|tool[- ]call|function[- ]call",
    "system": r"system(?:'| role| message| prompt| instruction)|role\W+system|developer instruction|must alternate",
    "images": r"image|vision|multimodal",
}
# A refusal that names one of these means it, whatever else it names first.
_DECISIVE = ("max_tokens", "completions", "budget", "bare_replies", "thought", "cache", "stream")
_ECHO = re.compile(r"""['"]input['"]: .*""", re.DOTALL)  # a validation error goes on to quote the request
_NUMBER = re.compile(r"(?<![\w.-])(\d{2,7})(?![\w-])( \(exclusive\))?")
_WINDOW = re.compile(
    r"(?:maximum context length(?: is| of)?|context (?:size|window|length)(?: of| is)?(?: only)?|n_ctx\W*"
    r"|total tokens limit|tokens allowed|Limit|tokens >) ?\(?(\d{3,8})"
)


@dataclass
class Limits:
    """A model's window, its limit on output, and the features that it lacks. All calls to the model share one."""

    window: int = ASSUMED_WINDOW  # what is used unless the user sets another
    window_is_known: bool = False
    proven_window: int | None = None  # what the server has refused to exceed, whatever the user sets
    output: int | None = None  # the most tokens in one reply
    parameters: float | None = None
    temperature: float | None = TEMPERATURE  # unless the user sets one
    reasons: bool = False  # it thinks before it answers, and needs room for that
    lacks: set[str] = field(default_factory=set)  # keys of _FEATURES, or one of them with the value that was refused
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def shape(self, request: Request, image_schemes: tuple[str, ...]) -> Request:
        """Return the request without the features that the model lacks, or with plain text in their place."""
        lacks = self.lacks
        messages, tools, schema, reasoning = request.messages, request.tools, request.schema, request.reasoning
        if "tools" in lacks or _with_value("tools", tools) in lacks:
            if tools or any(message.tool_call for message in messages):
                messages = plain_tools.describe(messages, tools)
            tools = ()
        # A schema would forbid the calls.
        if request.tools or "schema" in lacks or _with_value("schema", schema) in lacks:
            schema = None
        if "system" in lacks:
            messages = _without_system(messages)
        schemes = () if "images" in lacks else image_schemes
        messages = [_keeping_images(message, schemes) for message in messages]
        if reasoning == "off" and _with_value("reasoning", "off") in lacks:
            reasoning = "low"
        return replace(
            request,
            messages=messages,
            max_output_tokens=min(request.max_output_tokens, self.output or request.max_output_tokens),
            temperature=None if "temperature" in lacks else request.temperature,
            seed=None if "seed" in lacks else request.seed,
            schema=schema,
            tools=tools,
            reasoning=None if "reasoning" in lacks else reasoning,
        )

    def learn(self, model: str, sent: Request, lacked: set[str], refusal: Rejected) -> bool:
        """Give up the feature that a refusal blames. Return whether the request is worth sending again.

        `lacked` is what was known when the request was made: another call may have learnt the same since.
        """
        said = _ECHO.sub("", refusal.said)
        named = {name: re.search(_FEATURES[name], said, re.IGNORECASE) for name in _used(sent) - lacked}
        places = {name: found.start() for name, found in named.items() if found}
        if not places:
            return False
        name = next((each for each in _DECISIVE if each in places), min(places, key=places.__getitem__))
        if name == "output":
            return self._lower_output(model, sent.max_output_tokens, said)
        is_faulty = re.search("invalid|verif|modified", said.lower()) and "support" not in said.lower()
        if name == "thought" and is_faulty:  # as when the key has changed. New thoughts will be taken
            with self._lock:
                self.lacks = self.lacks | {_with_value("thought", hash(each.thought)) for each in sent.messages}
            return True
        if name == "schema" and (is_faulty or "Invalid schema" in said):
            name = _with_value("schema", sent.schema)
        elif name == "tools" and is_faulty:
            name = _with_value("tools", sent.tools)
        elif name == "images" and is_faulty:  # this image is bad, and the user should hear of it
            return False
        elif name == "reasoning" and sent.reasoning == "off":
            name = _with_value("reasoning", "off")
        with self._lock:
            if name not in self.lacks:
                log.info("%s refused %.60s, so calls go without it: %s", model, name, refusal)
                self.lacks = self.lacks | {name}  # a new set, so that a call can tell what it knew
        return name not in lacked

    def refuses(self, thought: str) -> bool:
        return "thought" in self.lacks or _with_value("thought", hash(thought)) in self.lacks

    def learn_window(self, model: str, overflow: Overflow) -> None:
        stated = _WINDOW.search(overflow.said)
        if stated and int(stated[1]) >= LEAST_WINDOW:
            self._lower_window(model, int(stated[1]))

    def learn_cut(self, model: str, tokens_read: int) -> None:
        """A server that cut a prompt to this has a window of at least as much, which is usually a power of two.

        If it cuts again, the window is taken to be what it read.
        """
        guess = max(1 << (tokens_read - 1).bit_length(), 2048)
        self._lower_window(model, max(tokens_read, 2048) if guess == self.proven_window else guess)

    def window_for(self, chosen: int | None) -> int:
        """The window in force, given the user's setting."""
        window = chosen or self.window
        return min(window, self.proven_window or window)

    def _lower_window(self, model: str, window: int) -> None:
        with self._lock:
            if window < (self.proven_window or float("inf")):
                log.info("%s has a window of %d tokens.", model, window)
                self.proven_window = window

    def _lower_output(self, model: str, asked: int, said: str) -> bool:
        numbers = [int(digits) - bool(exclusive) for digits, exclusive in _NUMBER.findall(said)]
        most = max((number for number in numbers if number < asked), default=asked // 2)
        if most < LEAST_WINDOW:
            return False
        with self._lock:
            if most < (self.output or float("inf")):
                log.info("%s writes at most %d tokens in one reply.", model, most)
                self.output = most
        return True


def _without_system(messages: Sequence[Message]) -> Sequence[Message]:
    """The system message as the start of the first user message."""
    if messages[0].role != "system":
        return messages
    system, *rest = messages
    if rest and rest[0].role == "user":
        return [rest[0]._replace(content=f"{system.content}\n\n{rest[0].content}"), *rest[1:]]
    return [Message("user", system.content), *rest]


def _keeping_images(message: Message, schemes: tuple[str, ...]) -> Message:
    """The message with a note in place of each image whose URL starts with none of `schemes`."""
    kept = tuple(url for url in message.images if url.startswith(schemes))
    notes = [prompt("models.image_left_out") for _ in range(len(message.images) - len(kept))]
    return message._replace(content="\n".join([message.content, *notes]), images=kept)


def _used(request: Request) -> set[str]:
    """The features that a request may have used. Those that it does not decide itself always count."""
    features = {
        "temperature": request.temperature is not None,
        "seed": request.seed is not None,
        "template_switch": request.reasoning,
        "reasoning": request.reasoning,
        "budget": request.reasoning,
        "bare_replies": any(message.role == "assistant" for message in request.messages),
        "thought": any(message.thought for message in request.messages),
        "schema": request.schema,
        "tools": request.tools,
        "system": request.messages[0].role == "system",
        "images": any(message.images for message in request.messages),
    }
    return {name for name in _FEATURES if features.get(name, True)}


def _with_value(feature: str, value: object) -> str:
    """The entry in `lacks` for one refused value of a feature that otherwise works."""
    return f"{feature} {json.dumps(value)}"
