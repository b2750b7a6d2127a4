"""What came back from one call, in the same form for every provider."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult

from tercet.models import thoughts
from tercet.models.messages import ToolCall, size, tokens
from tercet.models.plain_tools import broken_call
from tercet.models.request import Request
from tercet.models.usage import Counts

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


class Listener(BaseCallbackHandler):
    """Names a call's chunks before any stream shows them, and keeps its tool calls as they were written."""

    run_inline = True

    def __init__(self, request: Request) -> None:
        self.request = request
        self.arguments: defaultdict[int, str] = defaultdict(str)
        self.ids: dict[str, int] = {}

    def ahead_of(self, callbacks: BaseCallbackManager) -> BaseCallbackManager:
        callbacks = callbacks.copy()
        callbacks.handlers = [self, *callbacks.handlers]
        callbacks.inheritable_handlers = [self, *callbacks.inheritable_handlers]
        return callbacks

    def on_chat_model_start(self, *arguments: Any, **keywords: Any) -> None:
        self.arguments.clear()  # a fallback starts afresh

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **keywords: Any) -> None:
        if not isinstance(chunk, ChatGeneration):
            return
        self._name(chunk.message)
        for part in getattr(chunk.message, "tool_call_chunks", ()):
            if part["index"] is not None:
                self.arguments[part["index"]] += part["args"] or ""
                if part["id"]:
                    self.ids[part["id"]] = part["index"]

    def on_llm_end(self, response: LLMResult, **keywords: Any) -> None:
        for generation in response.generations[0]:
            if isinstance(generation, ChatGeneration):
                self._name(generation.message)

    def torn(self, call_id: str | None) -> str:
        """A streamed call's arguments, if they are not JSON. LangChain would guess at their missing end."""
        written = self.arguments[self.ids[call_id]] if call_id in self.ids else ""
        try:
            json.loads(written or "{}", strict=False)
        except ValueError:
            return written
        return ""

    def _name(self, message: BaseMessage) -> None:
        message.name = self.request.agent or message.name
        message.id = self.request.message_id or message.id


def read(reply: BaseMessage | str, listener: Listener, model: str) -> Answer:
    if not isinstance(reply, AIMessage):  # a runnable may end in a parser
        reply = AIMessage(reply if isinstance(reply, str) else reply.content)
    sent, facts = listener.request, reply.response_metadata
    text = str(reply.text)
    finish = str(next((facts[key] for key in _FINISH_KEYS if facts.get(key)), "")).lower()
    if facts.get("normalized_finish_reason") in ("length", "refusal", "content_filter", "error"):
        finish = facts["normalized_finish_reason"]  # LangChain's word for it, in the integrations that have one
    refusal = reply.additional_kwargs.get("refusal")
    if refusal:
        text, finish = str(refusal), "refusal"
    calls: list[ToolCall] = []
    broken = [_with_id(broken_call(call["name"], call["args"]), call["id"]) for call in reply.invalid_tool_calls]
    for call in reply.tool_calls:
        torn = listener.torn(call["id"])
        if torn:
            broken.append(_with_id(broken_call(call["name"], torn), call["id"]))
        else:
            calls.append(_with_id({"name": call["name"], "args": call["args"]}, call["id"]))
    text = text.replace("\0", "").encode(errors="replace").decode()  # what every store can hold
    counts = _counts(reply, sent)
    thought = thoughts.kept(reply, sent, model, counts.get("reasoning_tokens", 0))
    return Answer(sent, text, finish, counts, not reply.usage_metadata, calls, broken, thought)


def _with_id(call: ToolCall, given: str | None) -> ToolCall:
    return call | {"id": given} if given else call


def _counts(reply: AIMessage, sent: Request) -> Counts:
    counted: Any = reply.usage_metadata or {}
    thought = str(reply.additional_kwargs.get("reasoning_content") or "")
    read_in = counted.get("input_tokens") or size(sent.messages)
    written = counted.get("output_tokens") or tokens(thought + reply.text)
    # Some servers count hidden thought in the total alone.
    uncounted = max(counted.get("total_tokens", 0) - read_in - written, 0)
    counts: Counts = {"input_tokens": read_in, "output_tokens": written + uncounted}
    hidden = counted.get("output_token_details", {}).get("reasoning") or uncounted
    if thought and not hidden:
        hidden = written * len(thought) // len(thought + reply.text)
    if hidden:
        counts["reasoning_tokens"] = hidden
    return counts
