"""What came back from one call, in the same form for every provider."""

import json
from dataclasses import dataclass, field
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult

from tercet.files import storable
from tercet.models import thoughts
from tercet.models.faults import BadCall, OutOfRoom
from tercet.models.messages import ToolCall, clip, size, tokens
from tercet.models.plain_tools import broken_call, name_in
from tercet.models.request import Request
from tercet.models.usage import Counts
from tercet.prompts import prompt

UNFINISHED = {"length", "max_tokens", "model_length", "time_limit", "token_limit", "model_context_window_exceeded"}
BROKEN = {"broken", "error", "cancelled", "malformed_function_call"}
REFUSED = {"refusal", "content_filter", "content_filtered", "safety", "prohibited_content", "guardrail_intervened"}
PROMPT_CUT = "prompt_cut"  # the server answered after dropping part of the prompt
_FINISH_KEYS = ("finish_reason", "done_reason", "stop_reason", "stopReason")


@dataclass
class Answer:
    sent: Request
    text: str
    finish: str  # in lower case; empty if the provider gave no reason
    counts: Counts
    estimated: bool
    tool_calls: list[ToolCall]
    broken_calls: list[ToolCall]
    thought: str = ""
    constrained: bool = False  # the server was asked to hold it to the schema
    facts: dict[str, Any] = field(default_factory=dict)  # whatever else the provider said of it


class Listener(BaseCallbackHandler):
    """Puts the speaker's name and the message's id on a call's chunks, and keeps its tool calls' raw arguments."""

    run_inline = True

    def __init__(self, request: Request) -> None:
        self.request, self._has_streamed = request, False
        self.calls: list[dict[str, Any]] = []  # each with its id, the index that the server gave it, and its args

    def on_chat_model_start(self, *arguments: Any, **keywords: Any) -> None:
        self.calls.clear()  # a fallback starts afresh

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **keywords: Any) -> None:
        if not isinstance(chunk, ChatGeneration):
            return
        self._has_streamed = True
        self._name(chunk.message)
        for part in getattr(chunk.message, "tool_call_chunks", ()):
            if part["index"] is not None:
                self._add(part)

    def _add(self, part: dict[str, Any]) -> None:
        """Some servers give every call the index 0, so a call that follows another gets an index of its own."""
        call = next((each for each in reversed(self.calls) if each["index"] == part["index"]), None)
        is_next = call and part["name"] and (part["id"] not in (None, "", call["id"]) or _follows(call, part))
        if call is None or is_next:
            moved = 1_000_000 + len(self.calls) if call else part["index"]
            self.calls.append(call := {"id": part["id"], "index": part["index"], "moved": moved, "args": ""})
        call["args"] += part["args"] or ""
        part["index"] = call["moved"]

    def on_llm_end(self, response: LLMResult, **keywords: Any) -> None:
        for generation in response.generations[0]:
            if isinstance(generation, ChatGeneration):
                # A stream shows one whole message for an id, and that must be the reply which follows the calls.
                self._name(generation.message, self._has_streamed or not getattr(generation.message, "tool_calls", ()))

    def unparsed_arguments(self, call_id: str | None) -> str:
        """A streamed call's arguments, if they are not JSON. LangChain would guess at their missing end."""
        return next(
            (call["args"] for call in self.calls if call["id"] == call_id and not _is_json(call["args"] or "{}")), ""
        )

    def _name(self, message: BaseMessage, with_id: bool = True) -> None:
        message.name = self.request.agent or message.name
        if with_id and self.request.message_id:
            message.id = self.request.message_id


def _follows(call: dict[str, Any], part: dict[str, Any]) -> bool:
    """Whether a part that has a name, and no id of its own, starts another call."""
    return _is_json(call["args"]) and (not part["id"] or bool(part["args"]))


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False)
    except ValueError:
        return False
    return True


def read(reply: BaseMessage | str, listener: Listener, model: str) -> Answer:
    """Return the Answer in what a LangChain model gave."""
    if not isinstance(reply, AIMessage):  # a runnable may end in a parser
        reply = AIMessage(reply if isinstance(reply, str) else reply.content)
    sent, facts = listener.request, reply.response_metadata
    text = str(reply.text)
    finish = str(next((facts[key] for key in _FINISH_KEYS if facts.get(key)), "")).lower()
    if facts.get("normalized_finish_reason") in ("length", "refusal", "content_filter", "error"):
        finish = facts["normalized_finish_reason"]  # LangChain's word for it, in the integrations that have one
    blocks = [block for block in reply.content if isinstance(block, dict) and block.get("type") == "refusal"]
    refusal = reply.additional_kwargs.get("refusal") or "".join(block["refusal"] for block in blocks)
    if refusal:
        text, finish = str(refusal), "refusal"
    calls: list[ToolCall] = []
    broken = [_with_id(broken_call(call["name"], call["args"]), call["id"]) for call in reply.invalid_tool_calls]
    for call in reply.tool_calls:
        if unparsed := listener.unparsed_arguments(call["id"]):
            broken.append(_with_id(broken_call(call["name"], unparsed), call["id"]))
        else:
            calls.append(_with_id({"name": call["name"], "args": call["args"]}, call["id"]))
    text = storable(text)
    counts = _counts(reply, sent)
    thought = thoughts.serialized(reply, sent, model, counts.get("reasoning_tokens", 0))
    return Answer(sent, text, finish, counts, not reply.usage_metadata, calls, broken, thought, facts=facts)


def from_refusal(error: BadCall | OutOfRoom, sent: Request) -> Answer:
    """A reply that the server turned into an error. The model did write it, so it is counted, and the model is told."""
    is_cut = isinstance(error, OutOfRoom)
    counts: Counts = {"input_tokens": size(sent.messages)}
    counts["output_tokens"] = sent.max_output_tokens if is_cut else tokens(error.said)
    told = broken_call(name_in(error.said), "") | {"error": prompt("models.bad_call", error=clip(error.said, 200))}
    return Answer(
        sent, "", "length" if is_cut else "stop", counts, True, [], [told] if sent.tools and not is_cut else []
    )


def _with_id(call: ToolCall, given: str | None) -> ToolCall:
    return call | {"id": given} if given else call


def _counts(reply: AIMessage, sent: Request) -> Counts:
    counted: Any = reply.usage_metadata or {}
    thought = thoughts.text_of(reply)
    read_in = counted.get("input_tokens") or size(sent.messages)
    written = counted.get("output_tokens") or tokens(thought + reply.text)
    # Some servers count hidden thought in the total alone.
    uncounted = max(counted.get("total_tokens", 0) - read_in - written, 0)
    counts: Counts = {"input_tokens": read_in, "output_tokens": written + uncounted}
    hidden = sum(_details(counted, "output", "reasoning")) or uncounted
    if thought and not hidden:
        hidden = written * len(thought) // len(thought + reply.text)
    if hidden:
        counts["reasoning_tokens"] = hidden
    if cached := _details(counted, "input", "cache_read"):
        counts["cached_tokens"] = sum(cached)
    if stored := sum(_details(counted, "input", "cache_creation") + _details(counted, "input", "ephemeral_")):
        counts["cache_write_tokens"] = stored
    return counts


def _details(counted: Any, side: str, name: str) -> list[int]:
    """LangChain adds a service tier, or a cache's lifetime, to the name of a count."""
    return [count for key, count in counted.get(f"{side}_token_details", {}).items() if name in key]
