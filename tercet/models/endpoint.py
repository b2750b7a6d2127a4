"""The one path to a model: `connect` gives its Endpoint, whose `send` makes a call."""

import re
import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib import import_module
from typing import Any, ClassVar

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

from tercet import compat
from tercet.environment import variable
from tercet.models import answer, completions, http, runnables, thoughts
from tercet.models.answer import Answer, Listener
from tercet.models.faults import BadCall, Malformed, OutOfRoom, Overflow, Rejected, Unsendable, with_retries
from tercet.models.limits import ASSUMED_WINDOW, Limits
from tercet.models.profile import Profile, profile_of
from tercet.models.providers import OTHER, PROVIDERS
from tercet.models.request import Request, response_format
from tercet.models.runnables import ChatModel
from tercet.models.settings import number

_REASONERS = re.compile(r"gpt-[5-9]|gpt-oss|\bo\d\b|\br1\b|qwen3(?!.*(?:instruct|coder))|qwq|think|reason|magistral")
_OWN_TEMPERATURE = re.compile(r"gemini-[3-9]")  # Google warns that these loop below their default
_PROFILE_KEYS = {"tools": "tool_calling", "temperature": "temperature", "images": "image_inputs"}
_SHARED_VARIABLES = ("TERCET_TIMEOUT", "TERCET_CA_BUNDLE", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


class Endpoint:
    """Any LangChain chat model, used as its owner configured it. Each provider is a subclass, made from its name."""

    parallel: ClassVar[int | None] = None  # calls at once, over all of the provider's models
    reports_finish: ClassVar[bool] = False  # Tercet sets its client up, so a reply with no finish reason broke off
    variables: ClassVar[tuple[str, ...]] = ()  # those of the environment that a connection is made from
    image_schemes: ClassVar[tuple[str, ...]] = ("data:", "https:", "http:")

    def __init__(self, name: str, chat: ChatModel, window: int | None = None) -> None:
        self.name = name  # provider:model
        self.chat = chat
        models = runnables.models_in(chat)
        profiles: list[Mapping[str, Any]] = [getattr(model, "profile", None) or {} for model in models]
        windows = [getattr(model, "num_ctx", None) for model in models]
        windows += [profile.get("max_input_tokens") for profile in profiles]
        window = window or min(filter(None, windows), default=None)
        self.limits = Limits(
            window=int(window or ASSUMED_WINDOW),
            window_is_known=bool(window),
            output=min(filter(None, (profile.get("max_output_tokens") for profile in profiles)), default=None),
            reasons=profiles[0].get("reasoning_output", bool(_REASONERS.search(name.lower()))),
            lacks={name for name, key in _PROFILE_KEYS.items() if any(each.get(key) is False for each in profiles)},
        )
        if not all(map(runnables.binds_tools, models)):
            self.limits.lacks.add("tools")
        if _OWN_TEMPERATURE.search(name.lower()):
            self.limits.temperature = None
        for client in filter(None, map(compat.openai_http_client, models)):
            http.add_hooks(client)

    @property
    def profile(self) -> Profile:
        model = runnables.models_in(self.chat)[0]
        stated = [getattr(model, key, None) for key in ("model_name", "model", "model_id")]
        names = [self.name, *(name for name in stated if isinstance(name, str))]
        return profile_of(" ".join(names), self.limits.parameters)

    @staticmethod
    def advice(model: str) -> dict[str, str]:
        """Return what an error tells the user to do, by the kind of fault. See `with_retries`."""
        return {
            "key": "Check the model's key.",
            "model": "Check the model's name.",
            "connection": "Check that the server is running.",
            "tls": "For a private CA, set TERCET_CA_BUNDLE to its PEM file.",
        }

    @staticmethod
    def described(spec: str) -> str:
        """What `tercet doctor` says of a model that takes too long to connect to. Empty for the others."""
        return ""

    def model_for(self, request: Request) -> ChatModel:
        """Return the chat model with the settings that it does not take as a call's `arguments`."""
        if request.own_temperature and request.temperature is not None and type(self) is Endpoint:
            return runnables.with_temperature(self.chat, request.temperature)
        return self.chat

    def arguments(self, request: Request) -> dict[str, Any]:
        """Return the request's settings as keyword arguments of the client's `invoke`."""
        models = runnables.models_in(self.chat)
        libraries = {type(model).__module__.partition(".")[0] for model in models}
        if request.schema is None or len(libraries) > 1:
            return {}
        form = response_format(request.schema)
        if getattr(models[0], "use_responses_api", False):
            return {"response_format": form}
        # Given `response_format` itself, OpenAI's client raises an error for a reply that was cut off.
        body = {**(getattr(models[0], "extra_body", None) or {}), "response_format": form}
        by_library: dict[str, dict[str, Any]] = {
            "langchain_ollama": {"format": request.schema},
            "langchain_ibm": {"response_format": form},
            "langchain_openai": {"extra_body": body},
        }
        return by_library.get(libraries.pop(), {})

    def invoke(self, request: Request, config: RunnableConfig, listener: Listener) -> BaseMessage:
        messages = list(map(thoughts.to_langchain, request.messages))
        chat = self.model_for(request)
        if request.tools:
            chat = runnables.with_tools(chat, request.tools)
        if "stream" in self.limits.lacks:
            chat = runnables.unstreamed(chat)
        reply: BaseMessage = runnables.with_first_handler(chat, listener).invoke(
            messages, config, **self.arguments(request)
        )
        return reply

    def amend(self, body: dict[str, Any], request: Request) -> None:
        """Put back into a request's body what the client has dropped."""
        completions.amend(body, request.messages, always="bare_replies" in self.limits.lacks)

    def restore(self, reply: AIMessage, frames: list[dict[str, Any]]) -> None:
        """Put back into a reply what the client has dropped of the server's frames."""
        completions.restore(reply, frames)

    def send(self, request: Request, config: RunnableConfig, attempts: int | None = None) -> Answer:
        """Make one model call, with retries and without what the model refuses. Nothing else in Tercet calls one."""
        advice = self.advice(self.name.partition(":")[2])
        while True:
            lacked = self.limits.lacks
            sent = thoughts.valid_for(self.limits.shape(request, self.image_schemes), self.name, self.limits.refuses)
            try:
                return with_retries(partial(self._attempt, sent, config), self.name, advice, attempts)
            except (BadCall, OutOfRoom) as error:
                return answer.from_refusal(error, sent)
            except Overflow as overflow:
                self.limits.learn_window(self.name, overflow)
                raise
            except Rejected as refusal:
                if not self.limits.learn(self.name, sent, lacked, refusal):
                    raise

    def _attempt(self, request: Request, config: RunnableConfig) -> Answer:
        listener = Listener(request)
        amend = partial(self.amend, request=request)
        with self._slots(), http.calling_for(request.phase, request.agent, amend) as exchange:
            try:
                reply = self.invoke(request, config, listener)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                if "other" not in self.advice(""):
                    raise
                # Once a request is sent, this is how a client meets an empty 200.
                kind = Unsendable if self.reports_finish and not exchange.was_sent else Malformed
                raise kind(f"{type(error).__name__}: {error}") from error
        if isinstance(reply, AIMessage):
            self.restore(reply, exchange.frames())
        given = answer.read(reply, listener, self.name)
        given.finish = given.finish or ("broken" if self.reports_finish else "stop")
        given.constrained = bool(request.schema and self.reports_finish)
        return given

    def _slots(self) -> AbstractContextManager[object]:
        """The provider's limit on calls at once."""
        if self.parallel is None:
            return nullcontext()
        count = max(int(number("TERCET_PARALLEL", self.parallel)), 1)
        return _semaphores.setdefault((type(self), count), threading.BoundedSemaphore(count))


_semaphores: dict[tuple[type, int], threading.BoundedSemaphore] = {}
_connected: dict[tuple[object, ...], Endpoint] = {}
_connecting = threading.Lock()


def endpoint_class(spec: str) -> Any:
    """The provider's subclass of Endpoint. Its library is imported here, on first use."""
    module, _, kind = PROVIDERS.get(spec.partition(":")[0], OTHER).endpoint.partition(".")
    return getattr(import_module(f"tercet.models.providers.{module}"), kind)


def connect(spec: str, attempts: int | None = None) -> Endpoint:
    """Return the endpoint for `provider:model`. It is made once for each value of the provider's variables."""
    model = spec.partition(":")[2]
    with _connecting:
        endpoint = endpoint_class(spec)
        key = (spec, *map(variable, (*endpoint.variables, *_SHARED_VARIABLES)))
        if key not in _connected:
            _connected[key] = with_retries(partial(endpoint, spec), spec, endpoint.advice(model), attempts)
        return _connected[key]
