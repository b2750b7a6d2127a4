"""OpenAI, and the servers that speak its protocol: vLLM, llama.cpp, LM Studio and others."""

import re
import warnings
from contextlib import suppress
from functools import lru_cache, reduce
from operator import getitem
from typing import Any, cast
from urllib.parse import quote

import httpx2  # the fork that OpenAI's client is built on
import openai
from langchain_core.messages import BaseMessage, convert_to_openai_messages
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from pydantic_core import to_json

from tercet.environment import variable
from tercet.models import answer, compat, http
from tercet.models.answer import Answer
from tercet.models.endpoint import Endpoint
from tercet.models.faults import ModelError
from tercet.models.messages import Message
from tercet.models.providers import ollama
from tercet.models.request import Request, response_format, template_switches
from tercet.models.thoughts import to_langchain
from tercet.models.truncation import CutDetector

_OPENAIS_OWN = re.compile(r"(?:ft:)?(?:gpt-(?!oss)|chatgpt|o\d)")
_WINDOW_KEYS = ("max_model_len", "n_ctx", "context_length", "context_window", "max_context_length", "n_ctx_train")
_WINDOW_PLACES = {
    "/props": ("default_generation_settings", "n_ctx"),  # llama.cpp
    "/api/v0/models/{}": ("loaded_context_length",),  # LM Studio
}
OWN_WINDOW = 128_000  # for a model of OpenAI's that LangChain has no profile of. A refusal corrects it
OLLAMA_WINDOW = 4096  # what Ollama gives a model on most machines


class _Client(openai.OpenAI):
    def post(self, path: str, **arguments: Any) -> Any:
        """Writes a long prompt several times as fast as the standard library does."""
        return super().post(path, content=to_json(compat.take_openai_body(arguments)), **arguments)

    def platform_headers(self) -> dict[str, str]:
        """No server needs to know this machine, and each header costs time in every call."""
        return {}


@lru_cache(maxsize=8192)  # a long chat sends the same messages turn after turn
def _turn(message: Message) -> dict[str, Any]:
    return convert_to_openai_messages(to_langchain(message))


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
        root = _Client(**reach, http_client=client, timeout=client.timeout)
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
        self._root, self._cuts = root, CutDetector(self._count)
        self.limits.parameters = listed.get("n_params")
        if not url:
            self.limits.lacks.add("max_tokens")
        if not url or _OPENAIS_OWN.match(name):
            self.limits.lacks.add("template_switch")
            if not self.limits.window_is_known:
                self.limits.window = OWN_WINDOW
        elif listed.get("owned_by") == "library" and not window:
            self._ask_ollama(client, url.rstrip("/").removesuffix("/v1"), name)
        elif not window and (asked := _asked_window(client, url.rstrip("/").removesuffix("/v1"), name)):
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
        lacks = self.limits.lacks
        body: dict[str, Any] = {
            "max_completion_tokens" if "max_tokens" in lacks else "max_tokens": request.max_output_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "response_format": request.schema and response_format(request.schema),
            "reasoning_effort": "none" if request.reasoning == "off" else request.reasoning,
        }
        if request.reasoning and "template_switch" not in lacks:
            body["chat_template_kwargs"] = template_switches(request.reasoning)
        return {"extra_body": {key: value for key, value in body.items() if value is not None}}

    def invoke(self, request: Request, config: RunnableConfig) -> BaseMessage:
        if "stream_options" in self.limits.lacks:
            self.chat = cast(ChatOpenAI, self.chat).model_copy(update={"stream_usage": False})
        if _is_traced(config):
            return super().invoke(request, config)
        # LangChain and OpenAI's client each inspect every message at length, which in a long chat costs more than all
        # the rest of a turn. They pass `extra_body` on as it is, and its keys replace theirs.
        body = {**self.arguments(request)["extra_body"], "messages": list(map(_turn, request.messages))}
        reply: BaseMessage = self.model_for(request).invoke("", config, extra_body=body)
        return reply

    def send(self, request: Request, config: RunnableConfig, attempts: int | None = None) -> Answer:
        given = super().send(request, config, attempts)
        # A server that lists its window also enforces it. Ollama does neither under this protocol.
        if self._may_cut and self._cuts.was_cut(given):
            given.finish = answer.PROMPT_CUT
        return given

    def _count(self, request: Request) -> int:
        """The tokens that the server reads of a request with one message, or 0."""
        body: dict[str, Any] = {"max_completion_tokens" if "max_tokens" in self.limits.lacks else "max_tokens": 1}
        body |= {"tools": list(request.tools)} if request.tools else {}
        with suppress(openai.OpenAIError, httpx2.HTTPError, AttributeError), http.calling_for("window", request.agent):
            messages: Any = list(map(_turn, request.messages))
            reply = self._root.chat.completions.create(
                model=self.name.partition(":")[2], messages=messages, extra_body=body
            )
            return reply.usage.prompt_tokens if reply.usage else 0
        return 0

    def _ask_ollama(self, client: httpx2.Client, root: str, name: str) -> None:
        """Under this protocol Ollama takes no window, and cuts a prompt to the one that it loads the model with."""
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


def _is_traced(config: RunnableConfig) -> bool:
    """Whether a callback may read the prompt. Tercet's own and LangGraph's do not."""
    callbacks = config.get("callbacks") or []
    handlers = callbacks if isinstance(callbacks, list) else callbacks.handlers
    return any(not type(handler).__module__.startswith(("tercet.", "langgraph.")) for handler in handlers)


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
