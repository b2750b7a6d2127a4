"""A model as the layer sees it, and the cache that connects to each one once."""

import os
import ssl
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, ClassVar
from urllib.parse import urlencode

import httpx
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig

from tercet.errors import InputError
from tercet.models.faults import Rejected, with_retries
from tercet.models.messages import Message, to_langchain
from tercet.models.settings import number

_call: ContextVar[str] = ContextVar("tercet_call", default="")
ASSUMED_WINDOW = 32_768
PROVIDERS = {"watsonx": "watsonx.Watsonx", "ollama": "ollama.Ollama", "openai": "openai.OpenAI", "hf": "hf.Embedded"}


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    window: int
    max_output_tokens: int
    temperature: float
    seed: int | None
    schema: dict[str, Any] | None
    tools: Sequence[dict[str, Any]]


class Endpoint:
    """Any LangChain chat model, used as its owner configured it. Each provider is a subclass."""

    parallel: ClassVar[int | None] = None  # calls at once, over all of the provider's models
    reports_finish: ClassVar[bool] = False  # if so, a reply with no finish reason broke off

    def __init__(self, name: str, chat: BaseChatModel, window: int | None = None) -> None:
        self.name = name
        self.chat = chat
        known = window or getattr(chat, "num_ctx", None) or (chat.profile or {}).get("max_input_tokens")
        self.window = int(known or ASSUMED_WINDOW)
        self.takes_schema = True
        self.takes_tools = type(chat).bind_tools is not BaseChatModel.bind_tools

    @staticmethod
    def advice(name: str) -> dict[str, str]:
        return {
            "key": "Check the model's key.",
            "model": "Check the model's name.",
            "connection": "Check that the server is running.",
            "tls": "For a private CA, set TERCET_CA_BUNDLE to its PEM file.",
        }

    def arguments(self, request: Request) -> dict[str, Any]:
        """The request's settings in the client's own words."""
        if request.schema is None:
            return {}
        form = response_format(request.schema)
        by_library: dict[str, dict[str, Any]] = {
            "langchain_ollama": {"format": request.schema},
            "langchain_ibm": {"response_format": form},
            "langchain_openai": {
                "extra_body": {**(getattr(self.chat, "extra_body", None) or {}), "response_format": form}
            },
        }
        return by_library.get(type(self.chat).__module__.partition(".")[0], {})

    def send(self, request: Request, config: RunnableConfig) -> BaseMessage:
        """Make one model call, with retries. This is the only place in Tercet that does."""
        chat: Runnable[Any, Any] = self.chat.bind_tools(request.tools) if request.tools else self.chat
        messages = [to_langchain(message) for message in request.messages]

        def call() -> BaseMessage:
            with _slots(type(self).__name__, self.parallel):
                token = _call.set(urlencode({key: config["metadata"][key] for key in ("phase", "agent")}))
                try:
                    reply: BaseMessage = chat.invoke(messages, config, **self.arguments(request))
                finally:
                    _call.reset(token)
                return reply

        return with_retries(call, self.name, self.advice(self.name.partition(":")[2]))

    def adapt(self, request: Request, refusal: Rejected) -> bool:
        """Give up the feature that a refusal is probably about. False if there is none left."""
        if request.tools:
            self.takes_tools = False
        elif request.schema:
            self.takes_schema = False
        return bool(request.tools or request.schema)


def response_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "decision", "schema": schema, "strict": True}}


def name_the_call(request: Any) -> None:
    """A request hook that tells a proxy's or a server's log which phase and agent a request is for."""
    if call := _call.get():
        request.headers["X-Tercet-Call"] = call


def timeout() -> httpx.Timeout:
    return httpx.Timeout(seconds := number("TERCET_TIMEOUT", 600), connect=min(seconds, 10))


def trust() -> ssl.SSLContext:
    """The system's certificate authorities, and the user's private one."""
    context = httpx.create_ssl_context()
    if bundle := os.environ.get("TERCET_CA_BUNDLE"):
        try:
            context.load_verify_locations(bundle)
        except OSError as error:
            raise InputError(f"TERCET_CA_BUNDLE: cannot load {bundle}: {error}.") from None
    return context


_connected: dict[tuple[object, ...], Endpoint] = {}
_connecting = threading.Lock()


def connect(spec: str) -> Endpoint:
    """The endpoint for `provider:name`. Its library is imported here, on first use."""
    provider, _, name = spec.partition(":")
    module, _, kind = PROVIDERS[provider].partition(".")
    with _connecting:
        endpoint = getattr(import_module(f"tercet.models.{module}"), kind)
        key = (spec, *map(os.environ.get, (*endpoint.variables, "TERCET_TIMEOUT", "TERCET_CA_BUNDLE")))
        if key not in _connected:
            _connected[key] = with_retries(lambda: endpoint(name), spec, endpoint.advice(name))
        return _connected[key]


@cache
def _slots(provider: str, default: int | None) -> AbstractContextManager[object]:
    if default is None:
        return nullcontext()
    return threading.BoundedSemaphore(max(int(number("TERCET_PARALLEL", default)), 1))
