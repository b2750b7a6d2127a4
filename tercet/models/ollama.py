"""Ollama, with its silent truncation turned off."""

import json
import os
from typing import Any

import httpx
from langchain_ollama import ChatOllama

from tercet.models.endpoint import Endpoint, Request, name_the_call, timeout, trust
from tercet.models.faults import raise_for_status

# Ollama reserves memory for the whole window, so a model's full 128K is not a safe default.
DEFAULT_WINDOW = 16_384


class _NoTruncation(httpx.HTTPTransport):
    """Adds the two switches for which the client has no option."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if request.url.path.endswith("/api/chat"):
            body = {**json.loads(request.content), "truncate": False, "shift": False}
            headers = {key: value for key, value in request.headers.items() if key != "content-length"}
            request = httpx.Request("POST", request.url, headers=headers, json=body, extensions=request.extensions)
        return super().handle_request(request)


class Ollama(Endpoint):
    parallel = 4
    reports_finish = True
    variables = ("OLLAMA_HOST",)

    def __init__(self, name: str) -> None:
        chat = ChatOllama(
            model=name,
            client_kwargs={"timeout": timeout()},
            sync_client_kwargs={
                "transport": _NoTruncation(verify=trust()),
                "event_hooks": {"request": [name_the_call], "response": [raise_for_status]},
            },
        )
        facts = chat._client._client.post("/api/show", json={"model": name}).json().get("model_info") or {}
        trained = next((value for key, value in facts.items() if key.endswith(".context_length")), DEFAULT_WINDOW)
        super().__init__(f"ollama:{name}", chat, min(trained, DEFAULT_WINDOW))

    @staticmethod
    def advice(name: str) -> dict[str, str]:
        host = os.environ.get("OLLAMA_HOST", "127.0.0.1:11434")
        return Endpoint.advice(name) | {
            "model": f"Download it with `ollama pull {name}`.",
            "connection": f"Start Ollama at {host} with `ollama serve`, or set OLLAMA_HOST.",
            "other": "Check that OLLAMA_HOST names an Ollama server.",
        }

    def arguments(self, request: Request) -> dict[str, Any]:
        # A change of num_ctx reloads the model, so it is the same in every call.
        options = {"num_ctx": request.window, "num_predict": request.max_output_tokens}
        seed = {} if request.seed is None else {"seed": request.seed}
        return {"options": {**options, "temperature": request.temperature, **seed}, "format": request.schema}
