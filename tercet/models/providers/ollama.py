"""Ollama, with its silent truncation turned off."""

from typing import Any

import httpx
from langchain_core.messages import AIMessage

from tercet.environment import variable
from tercet.models import http, thoughts
from tercet.models.endpoint import Endpoint
from tercet.models.faults import raise_for_status
from tercet.models.limits import Limits
from tercet.models.request import Request

# Ollama reserves memory for the whole window, so a model's full 128K is not a safe default.
DEFAULT_WINDOW = 16_384
_CAPABILITIES = {"tools": "tools", "images": "vision", "reasoning": "thinking"}


def address() -> str:
    """OLLAMA_HOST as a URL. Without a scheme, its port is 11434 unless it names another."""
    host = variable("OLLAMA_HOST").strip().rstrip("/")
    if "://" in host:
        return host
    if not host or host.startswith(":"):
        host = f"127.0.0.1{host}"
    has_port = ":" in host.rpartition("]")[2]
    return str(httpx.URL(f"http://{host}") if has_port else httpx.URL(f"http://{host}", port=11434))


def note_facts(limits: Limits, shown: dict[str, Any]) -> None:
    """Take a model's size and abilities from the reply of /api/show."""
    limits.parameters = (shown.get("model_info") or {}).get("general.parameter_count")
    if "capabilities" in shown:
        limits.reasons = "thinking" in shown["capabilities"]
        limits.lacks |= {name for name, word in _CAPABILITIES.items() if word not in shown["capabilities"]}


class Ollama(Endpoint):
    parallel = 4
    reports_finish = True
    variables = ("OLLAMA_HOST", "OLLAMA_API_KEY")
    image_schemes = ("data:",)

    def __init__(self, spec: str) -> None:
        from langchain_ollama import ChatOllama

        name = spec.partition(":")[2]
        options = http.options(event_hooks={"response": [raise_for_status]})
        key = variable("OLLAMA_API_KEY")
        options["headers"] = {"Authorization": f"Bearer {key}"} if key else {}
        with httpx.Client(**options) as client:
            shown = client.post(f"{address()}/api/show", json={"model": name}).json()
        facts = shown.get("model_info") or {}
        trained = next((value for key, value in facts.items() if key.endswith(".context_length")), DEFAULT_WINDOW)
        unused = {"verify": options["verify"]}  # or the asynchronous client loads certificates of its own
        chat = ChatOllama(model=name, base_url=address(), sync_client_kwargs=options, async_client_kwargs=unused)
        super().__init__(spec, chat, min(trained, DEFAULT_WINDOW))
        note_facts(self.limits, shown)
        self.takes_levels = facts.get("general.architecture") == "gptoss" or "gpt-oss" in name

    @staticmethod
    def advice(model: str) -> dict[str, str]:
        host = variable("OLLAMA_HOST", "127.0.0.1:11434")
        return Endpoint.advice(model) | {
            "model": f"Download it with `ollama pull {model}`.",
            "connection": f"Start Ollama at {host} with `ollama serve`, or set OLLAMA_HOST.",
            "other": "Check that OLLAMA_HOST names an Ollama server.",
        }

    def arguments(self, request: Request) -> dict[str, Any]:
        # A change of num_ctx reloads the model, so it is the same in every call.
        options = {
            "num_ctx": request.window,
            "num_predict": request.max_output_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
        }
        return {
            "options": {key: value for key, value in options.items() if value is not None},
            "format": request.schema,
            "reasoning": self._think(request),
        }

    def amend(self, body: dict[str, Any], request: Request) -> None:
        """The client has no switch against truncation, and drops nested schemas, ids and a result's name."""
        body |= {"truncate": False, "shift": False, "tools": list(request.tools)}
        for written, message in zip(body["messages"], request.messages, strict=True):
            written |= thoughts.attached(message)
            if message.role == "tool":
                written |= {"tool_name": message.calls[0]["name"], "tool_call_id": message.calls[0]["id"]}
            elif message.calls:
                written["tool_calls"] = [
                    {"id": call["id"], "function": {"name": call["name"], "arguments": call["args"]}}
                    for call in message.calls
                ]

    def restore(self, reply: AIMessage, frames: list[dict[str, Any]]) -> None:
        """The client parses any argument that looks like JSON, invents ids, and keeps thought only if it asked."""
        said = [frame.get("message") or {} for frame in frames]
        calls = [call for each in said for call in each.get("tool_calls") or []]
        for call, sent in zip(reply.tool_calls, calls, strict=False):
            call["id"], call["args"] = sent.get("id"), sent["function"]["arguments"]
        if thinking := "".join(each.get("thinking") or "" for each in said):
            thoughts.attach(reply, {"thinking": thinking})

    def _think(self, request: Request) -> bool | str | None:
        """gpt-oss takes a level and cannot stop thinking. The other models take on or off."""
        if request.reasoning is None:
            return None
        if self.takes_levels:
            return "low" if request.reasoning == "off" else request.reasoning
        return request.reasoning != "off"
