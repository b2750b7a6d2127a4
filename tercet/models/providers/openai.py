"""OpenAI by its Responses API, and the servers that speak Chat Completions: vLLM, llama.cpp, DeepSeek and others."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import getitem
from typing import Any, cast
from urllib.parse import quote, urlsplit

import httpx2  # the fork that OpenAI's client is built on
import openai
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI

from tercet.environment import variable
from tercet.models import answer, http
from tercet.models.answer import Answer, Listener
from tercet.models.endpoint import Endpoint
from tercet.models.faults import ModelError
from tercet.models.providers import ollama
from tercet.models.request import Request, response_format, responses_settings, template_switches
from tercet.models.runnables import ChatModel
from tercet.models.truncation import CutDetector

_OPENAIS_OWN = re.compile(r"(?:ft:)?(?:gpt-(?!oss)|chatgpt|o\d)")
_WINDOW_KEYS = ("max_model_len", "n_ctx", "context_length", "context_window", "max_context_length", "n_ctx_train")
_WINDOW_PLACES = {
    "/props": ("default_generation_settings", "n_ctx"),  # llama.cpp
    "/api/v0/models/{}": ("loaded_context_length",),  # LM Studio
}
OWN_WINDOW = 128_000  # for a model of OpenAI's that LangChain has no profile of. A refusal corrects it
OLLAMA_WINDOW = 4096  # what Ollama gives a model on most machines


class OpenAI(Endpoint):
    parallel = 128
    reports_finish = True
    variables = ("OPENAI_BASE_URL", "OPENAI_API_KEY")

    def __init__(self, spec: str) -> None:
        name = spec.partition(":")[2]
        url, key = (variable(each).strip() for each in self.variables)
        if not (url or key):
            raise ModelError(f"{spec}: set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.")
        headers = {"Authorization": f"Bearer {key or 'none'}"}
        client = httpx2.Client(**http.options(library=httpx2, follow_redirects=True, headers=headers))
        listed = _listed(client, url, name) if url else {}
        reach: dict[str, Any] = {"base_url": url or None, "api_key": key or "none", "max_retries": 0}
        root = openai.OpenAI(**reach, http_client=client, timeout=client.timeout)
        # The call goes on without a refused schema, so LangChain's advice for that is beside the point.
        warnings.filterwarnings("ignore", ".*OpenAI's structured output feature")
        chat = ChatOpenAI(
            **reach,
            model=name,
            root_client=root,
            client=root.chat.completions,
            async_client=root.chat.completions,  # never used, and given so that none is made
            stream_usage=True,
            use_responses_api=False,
            require_finish_signal=False,
        )
        window = next((int(listed[key]) for key in _WINDOW_KEYS if listed.get(key)), None)
        super().__init__(spec, chat, window)
        self._cuts = CutDetector(self._count)
        self.limits.parameters = listed.get("n_params")
        if not url or f".{urlsplit(url).hostname}".endswith(".api.openai.com"):
            self.limits.lacks.add("completions")  # which drops a model's thought, and refuses some models
        # A gateway to OpenAI's reasoning models may offer the Responses API too.
        self._tries_responses = bool(_OPENAIS_OWN.match(name)) and self.limits.reasons
        host = url.rstrip("/").removesuffix("/v1")
        if not url or _OPENAIS_OWN.match(name):
            self.limits.lacks.add("template_switch")
            if not self.limits.window_is_known:
                self.limits.window = OWN_WINDOW
        elif listed.get("owned_by") == "library" and not window:
            self._ask_ollama(client, host, name)
        elif not window and (asked := _asked_window(client, host, name)):
            self.limits.window, self.limits.window_is_known = asked, False  # such a server may cut all the same
        self._may_cut = bool(url) and not self.limits.window_is_known

    @staticmethod
    def advice(model: str) -> dict[str, str]:
        return Endpoint.advice(model) | {
            "key": "Check OPENAI_API_KEY.",
            "model": "Check the model's name, and that OPENAI_BASE_URL ends in /v1.",
            "connection": "Start the server, or check OPENAI_BASE_URL.",
            "other": "Check that OPENAI_BASE_URL names an OpenAI-compatible server.",
        }

    def arguments(self, request: Request) -> dict[str, Any]:
        lacks, effort = self.limits.lacks, "none" if request.reasoning == "off" else request.reasoning
        form = request.schema and response_format(request.schema)
        if self._uses_responses:
            values = {"max_output_tokens": max(request.max_output_tokens, 16), "temperature": request.temperature}
            given = {**values, "response_format": form, "reasoning_effort": effort}
            return {key: value for key, value in given.items() if value is not None}
        body: dict[str, Any] = {
            "max_completion_tokens" if "max_tokens" in lacks else "max_tokens": request.max_output_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "response_format": form,
            "reasoning_effort": effort,
        }
        if request.reasoning and "template_switch" not in lacks:
            body["chat_template_kwargs"] = template_switches(request.reasoning)
        return {"extra_body": {key: value for key, value in body.items() if value is not None}}

    def model_for(self, request: Request) -> ChatModel:
        settings = responses_settings(self.limits.reasons) if self._uses_responses else {}
        settings["stream_usage"] = "stream_options" not in self.limits.lacks
        return cast(ChatOpenAI, self.chat).model_copy(update=settings)

    def invoke(self, request: Request, config: RunnableConfig, listener: Listener) -> BaseMessage:
        is_trial = self._tries_responses and "completions" not in self.limits.lacks
        try:
            return super().invoke(request, config, listener)
        except openai.APIStatusError as error:
            if not is_trial or error.status_code not in (404, 405, 501):
                raise
        self._tries_responses = False
        return super().invoke(request, config, listener)

    @property
    def _uses_responses(self) -> bool:
        return self._tries_responses or "completions" in self.limits.lacks

    def send(self, request: Request, config: RunnableConfig, attempts: int | None = None) -> Answer:
        given = super().send(request, config, attempts)
        # A server that lists its window also enforces it. Ollama does neither under this protocol.
        if self._may_cut and self._cuts.was_cut(given):
            given.finish = answer.PROMPT_CUT
        return given

    def _count(self, request: Request) -> int:
        """The tokens that the server reads of a request with one message, or 0."""
        counted = replace(request, max_output_tokens=1, schema=None, reasoning=None)
        with suppress(openai.OpenAIError, httpx2.HTTPError, AttributeError), http.calling_for("window", request.agent):
            reply: Any = self.invoke(counted, {"callbacks": []}, Listener(counted))
            return int((reply.usage_metadata or {}).get("input_tokens", 0))
        return 0

    def _ask_ollama(self, client: httpx2.Client, root: str, name: str) -> None:
        """Learn the window that Ollama loads the model with. Under this protocol it takes no other, and cuts to it."""
        with suppress(httpx2.HTTPStatusError, ValueError):
            response = client.post(f"{root}/api/show", json={"model": name})
            response.raise_for_status()
            ollama.note_facts(self.limits, response.json())
            configured = re.search(r"^num_ctx +(\d+)", response.json().get("parameters") or "", re.MULTILINE)
            self.limits.window = int(configured[1]) if configured else OLLAMA_WINDOW
            self._cuts.least_count = 1  # it counts truly, and drops whole messages
        with suppress(ValueError, LookupError, TypeError):
            for loaded in client.get(f"{root}/api/ps").json()["models"]:
                if loaded["name"] in (name, f"{name}:latest"):  # a larger window may be another client's choice
                    self.limits.window = min(self.limits.window, int(loaded["context_length"]))


def _asked_window(client: httpx2.Client, root: str, name: str) -> int | None:
    """The window that the model was loaded with, from the servers that tell it outside the protocol."""
    for path, keys in _WINDOW_PLACES.items():
        with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):
            facts = client.get(root + path.format(quote(name)), timeout=5).json()
            return int(reduce(getitem, keys, facts))
    return None


def _listed(client: httpx2.Client, url: str, name: str) -> dict[str, Any]:
    """What the server lists about the model. The protocol has no field for a window, so each server has its own."""
    with suppress(ValueError, LookupError, TypeError):
        models = client.get(f"{url.rstrip('/')}/models").json()["data"]
        for model in models:
            if model["id"] in (name, f"{name}:latest") or len(models) == 1:
                return {**(model.get("meta") or {}), **model}
    return {}
