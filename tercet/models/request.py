"""One request to a model, and the parts of it that several providers spell alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tercet.models.messages import Message
from tercet.models.settings import Reasoning

_NOT_STRICT = {"allOf", "oneOf", "not", "if", "patternProperties", "default", "prefixItems", "uniqueItems"}


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    window: int
    max_output_tokens: int
    temperature: float | None = None
    seed: int | None = None
    schema: dict[str, Any] | None = None
    tools: Sequence[dict[str, Any]] = ()
    reasoning: Reasoning | None = None
    phase: str = ""
    agent: str = ""
    message_id: str = ""  # for its streamed chunks
    own_temperature: bool = False  # the agent set it, so it holds for a model that its owner configured too


def template_switches(reasoning: Reasoning) -> dict[str, bool]:
    """The variables by which chat templates turn thinking on or off: Qwen's, and Granite's and DeepSeek's."""
    return dict.fromkeys(("enable_thinking", "thinking"), reasoning != "off")


def responses_settings(reasons: bool) -> dict[str, Any]:
    """For OpenAI's Responses API. The service is to keep nothing, so a model's thought comes back encrypted."""
    return {"use_responses_api": True, "store": False, "include": ["reasoning.encrypted_content"] if reasons else None}


def response_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "decision", "schema": schema, "strict": is_strict(schema)}}


def is_strict(schema: dict[str, Any]) -> bool:
    """Whether OpenAI's strict mode takes the schema: an object in which every object is closed and has all its keys."""
    for part in _parts(schema):
        closed = part.get("additionalProperties") is False
        whole = set(part.get("required", ())) == set(part.get("properties", ()))
        typed = any(key in part for key in ("type", "anyOf", "$ref"))
        is_object = "object" in part.get("type", "")
        if not typed or _NOT_STRICT & part.keys() or (is_object and not (closed and whole)):
            return False
    return schema.get("type") == "object"


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    if not isinstance(schema, dict):  # `true` stands for any value
        yield {}
        return
    yield schema
    children = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    if "items" in schema:
        children.append(schema["items"])
    for child in children:
        yield from _parts(child)
