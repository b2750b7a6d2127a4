"""What LangChain's clients drop from the Chat Completions protocol: a model's thought, and its cached tokens.

OpenAI's own service sends no thought there, so each other server has a field of its own. It goes back in that field.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.messages import AIMessage

from tercet.models import thoughts
from tercet.models.messages import Message

# DeepSeek's and llama.cpp's; vLLM's and Groq's; OpenRouter's; and Gemini's, which is also on each call.
_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")


def restore(reply: AIMessage, frames: Iterable[dict[str, Any]]) -> None:
    """Add to a reply what the server's own frames held."""
    fields: dict[str, Any] = {}
    for frame in (each for each in frames if "choices" in each):
        usage = frame.get("usage") or {}
        cached = (usage.get("prompt_tokens_details") or usage).get(
            "cached_tokens", usage.get("prompt_cache_hit_tokens")
        )
        if reply.usage_metadata and cached and not reply.usage_metadata.get("input_token_details"):
            reply.usage_metadata["input_token_details"] = {"cache_read": cached}
        for choice in frame["choices"] or []:
            said = choice.get("delta") or choice.get("message") or {}
            for key in (each for each in _FIELDS if said.get(each) is not None):
                is_piece = key in fields and not isinstance(said[key], dict)
                fields[key] = fields[key] + said[key] if is_piece else said[key]
            for call in (each for each in said.get("tool_calls") or [] if each.get("extra_content")):
                fields.setdefault("tool_calls", []).append([call.get("id"), call["extra_content"]])
    if fields:
        thoughts.attach(reply, fields)


def amend(body: dict[str, Any], messages: Sequence[Message], always: bool = False) -> None:
    """Put each reply's thought into a request's body. Some servers `always` want the field, even if it is empty."""
    replies = [each for each in body.get("messages", []) if each["role"] == "assistant"]
    for written, message in zip(replies, (each for each in messages if each.role == "assistant"), strict=False):
        fields = thoughts.attached(message)
        extras = fields.pop("tool_calls", [])
        for place, call in enumerate(written.get("tool_calls", [])):
            for number, (given_id, extra) in enumerate(extras):
                if given_id == call["id"] or (not given_id and number == place):
                    call["extra_content"] = extra
        written |= ({"reasoning_content": ""} if always else {}) | fields
