"""A reasoning model's thought: kept with its reply as opaque JSON, and sent back in the form that it came in.

LangChain's integrations hold it in a reply's content blocks (Anthropic, OpenAI's Responses API) or beside them
(Gemini's signatures). Where they drop it, an endpoint attaches the server's own fields. All are kept as they are.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from hashlib import blake2b
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from pydantic_core import to_jsonable_python

from tercet.models.messages import Message
from tercet.models.request import Request

_NOT_THOUGHT = {"function_call", "tool_calls", "refusal", "parsed", "audio"}
_SAID = {"text", "tool_use", "tool_call", "function_call"}  # the blocks that a Message holds in its own fields
_FIELDS = "tercet_fields"
_BOUND = {"anthropic", "bedrock", "bedrock_converse"}  # they refuse a thought once anything before it has changed


def attach(reply: AIMessage, fields: dict[str, Any]) -> None:
    """Keep the fields in which the server sent its thought, in place of the client's own copy."""
    for key in "reasoning_content", "reasoning":
        reply.additional_kwargs.pop(key, None)
    reply.additional_kwargs[_FIELDS] = fields


def attached(message: Message) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads(message.thought or "{}").get("beside", {}).get(_FIELDS, {})
    return fields


def text_of(reply: AIMessage) -> str:
    """As much of the thought as can be read, to estimate its tokens."""
    texts = [each for each in reply.additional_kwargs.get(_FIELDS, {}).values() if isinstance(each, str)]
    blocks = [block.get("reasoning", "") for block in reply.content_blocks if block["type"] == "reasoning"]
    return max([*texts, "".join(blocks)], key=len)


def serialized(reply: AIMessage, sent: Request, model: str, tokens: int) -> str:
    """Return, as JSON, what must go back with this reply besides its text and calls. Empty outside a tool loop."""
    if not sent.tools:
        return ""
    blocks = [] if isinstance(reply.content, str) else [_as_block(each) for each in reply.content]
    if all(block.get("type") in _SAID and not block.keys() & {"extras", "phase"} for block in blocks):
        blocks = []
    beside = {key: value for key, value in reply.additional_kwargs.items() if key not in _NOT_THOUGHT}
    if not (blocks or beside):
        return ""
    facts = {
        key: value for key, value in reply.response_metadata.items() if key in ("model_provider", "output_version")
    }
    thought = {"model": model, "tokens": tokens, "blocks": blocks, "beside": beside, "facts": facts}
    if facts.get("model_provider") in _BOUND:
        digest = _digest_of_tools(sent)
        for message in sent.messages:
            digest.update(json.dumps(message).encode())
        thought["after"] = digest.hexdigest()
    return json.dumps(to_jsonable_python(thought, serialize_unknown=True, bytes_mode="base64"))


def valid_for(request: Request, model: str, is_refused: Callable[[str], bool]) -> Request:
    """The request without the thoughts that would be refused: another model's, and those of an edited history."""
    if not any(message.thought for message in request.messages):
        return request
    digest, messages = _digest_of_tools(request), []
    for message in request.messages:
        if message.thought:
            thought, before = json.loads(message.thought), digest.hexdigest()
            if thought["model"] != model or thought.get("after", before) != before or is_refused(message.thought):
                message = message._replace(thought="")
        digest.update(json.dumps(message).encode())
        messages.append(message)
    return replace(request, messages=messages)


def to_langchain(message: Message) -> BaseMessage:
    if message.role == "system":
        return SystemMessage(message.content)
    if message.role == "assistant":
        return _reply(message)
    if message.role == "tool":
        return ToolMessage(message.content, tool_call_id=message.calls[0]["id"], name=message.calls[0]["name"])
    if not message.images:
        return HumanMessage(message.content)
    images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
    return HumanMessage([{"type": "text", "text": message.content}, *images])


def _reply(message: Message) -> AIMessage:
    thought = json.loads(message.thought or "{}")
    blocks = thought.get("blocks")
    if blocks and AIMessage(blocks).text.strip() != message.content.strip():  # its text was tidied or edited
        text = [_as_block(message.content)] if message.content else []
        blocks = [block for block in blocks if block.get("type") not in _SAID] + text
    return AIMessage(
        blocks or message.content,
        tool_calls=[dict(call) for call in message.calls],
        additional_kwargs=thought.get("beside", {}),
        response_metadata=thought.get("facts", {}),
    )


def _as_block(content: str | dict[str, Any]) -> dict[str, Any]:
    return {"type": "text", "text": content} if isinstance(content, str) else content


def _digest_of_tools(request: Request) -> blake2b:
    return blake2b(json.dumps(list(request.tools)).encode(), digest_size=12)
