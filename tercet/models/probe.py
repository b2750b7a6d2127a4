"""Trying a model for `tercet doctor`, with two calls of a few tokens."""

import time
from dataclasses import replace
from typing import Any

from tercet.models import plain_tools
from tercet.models.answer import UNFINISHED, Answer
from tercet.models.endpoint import Endpoint, connect, endpoint_class
from tercet.models.messages import Message
from tercet.models.replies import choice_schema, find_json
from tercet.models.request import Request
from tercet.models.settings import Reasoning
from tercet.prompts import prompt

_SCHEMA = choice_schema("colour", ["red", "blue"])
_TOOL = {
    "type": "function",
    "function": {
        "name": "weather",
        "description": "The weather in a city now.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    },
}


def probe(settings: dict[str, Any]) -> tuple[bool, str]:
    spec = settings["model"]
    described = endpoint_class(spec).described(spec)
    if described:
        return True, described
    endpoint = connect(spec, attempts=1)
    window = endpoint.limits.window_for(settings.get("context_window"))
    # Thought would use up a trial's few tokens.
    reasoning: Reasoning | None = settings.get("reasoning") or ("off" if endpoint.limits.reasons else None)
    request = Request((), window, 256, temperature=0, reasoning=reasoning, phase="doctor")
    schemas = _schemas(endpoint, request)  # a local model loads during this call, so the next one is timed
    started = time.monotonic()
    answer = _ask(endpoint, replace(request, tools=[_TOOL], agent="Tools"), prompt("models.probe_tool"))
    known = endpoint.limits.window_is_known or settings.get("context_window")
    facts = [
        f"{spec} answers",
        f"window {window:,}" if known else f"window assumed to be {window:,} (set --context-window)",
        f"profile {settings.get('profile') or endpoint.profile.name}",
        schemas,
        _tools(answer),
        _speed(answer, time.monotonic() - started),
    ]
    return True, "; ".join(facts)


def _schemas(endpoint: Endpoint, request: Request) -> str:
    answer = _ask(endpoint, replace(request, schema=_SCHEMA, agent="Schemas"), prompt("models.probe_schema"))
    if answer.sent.schema is None:
        return "no schemas, so decisions are read from plain text"
    if find_json(answer.text) in ({"colour": "red"}, {"colour": "blue"}):
        return "schemas hold"
    if answer.finish in UNFINISHED:
        return "schemas are accepted"
    return "schemas are ignored, so decisions are read from plain text"


def _speed(answer: Answer, seconds: float) -> str:
    read, written = answer.counts["input_tokens"], answer.counts["output_tokens"]
    reading, writing = answer.facts.get("prompt_eval_duration"), answer.facts.get("eval_duration")  # Ollama's, in ns
    if reading and writing:
        return f"reads {read / reading * 1e9:,.1f} tokens a second and writes {written / writing * 1e9:,.1f}"
    return f"took {seconds:.1f} s to read {read} tokens and write {written}"


def _tools(answer: Answer) -> str:
    way = "natively" if answer.sent.tools else "as text"
    if answer.tool_calls or plain_tools.read(answer.text, [_TOOL]).calls:
        return f"calls tools {way}"
    return f"is offered tools {way}, but called none in a trial"


def _ask(endpoint: Endpoint, request: Request, text: str) -> Answer:
    return endpoint.send(replace(request, messages=[Message("user", text)]), {}, attempts=1)
