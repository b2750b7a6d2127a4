"""Any provider that LangChain's `init_chat_model` knows, set up from its own variables in the environment."""

import json
import logging
from functools import cached_property, lru_cache
from typing import Any

from langchain.chat_models import init_chat_model

from tercet.environment import exported
from tercet.errors import redact
from tercet.models import http
from tercet.models.endpoint import Endpoint
from tercet.models.faults import ModelError
from tercet.models.request import Request, is_strict, response_format, responses_settings
from tercet.models.runnables import ChatModel
from tercet.models.settings import Reasoning

log = logging.getLogger(__name__)
THINKING_TOKENS = {"off": 0, "low": 2048, "medium": 8192, "high": 24_576}


class Integration(Endpoint):
    parallel = 16

    def __init__(self, spec: str) -> None:
        try:
            with exported():  # each integration reads variables of its own as it is made
                plain = init_chat_model(spec)
        except ImportError as error:  # it names the package
            raise ModelError(f"{spec}: {error}.") from None
        except ValueError as error:
            # Pydantic goes on to quote its input, shortened in a way that `redact` cannot see through.
            cause = " ".join(redact(str(error)).partition("[type=")[0].split())[:600]
            raise ModelError(f"{spec}: cannot set the provider up ({cause}). Check its variables.") from None
        super().__init__(spec, plain)
        fields = type(plain).model_fields
        self.fields = {*fields, *(field.alias for field in fields.values())}
        self.facts = plain.profile or {}
        self._made = lru_cache(maxsize=32)(self._make)

    @staticmethod
    def advice(model: str) -> dict[str, str]:
        return Endpoint.advice(model) | {
            "key": "Check the provider's key in the environment or in .env.",
            "connection": "Check the network, and the provider's address if you have set one.",
            "other": "Check the model's name and the provider's variables.",
        }

    def connection(self) -> dict[str, Any]:
        """The constructor's arguments for reaching the server. Those that it does not have are left out."""
        client = {"http_client": self.client} if "root_client" in self.fields else {}  # built on OpenAI's client
        return {"timeout": http.silent_seconds(), "max_retries": 0, **client}

    @cached_property
    def client(self) -> Any:
        import httpx2  # the fork that OpenAI's and Anthropic's clients are built on

        return httpx2.Client(**http.options(library=httpx2))

    def thinking(self, level: Reasoning, max_tokens: int) -> dict[str, Any]:
        """The constructor's arguments for a level of reasoning."""
        levels = self.facts.get("reasoning_effort_levels", ())
        if "thinking_budget" in self.fields and not levels:
            return {"thinking_budget": min(THINKING_TOKENS[level], max_tokens * 3 // 4)}
        if "reasoning_effort" not in self.fields:
            log.warning("%s has no setting for reasoning that Tercet knows, so --reasoning is not sent.", self.name)
        least = "none" if "none" in levels else "low"
        return {"reasoning_effort": least if level == "off" else level}

    def model_for(self, request: Request) -> ChatModel:
        settings: dict[str, Any] = {"max_tokens": request.max_output_tokens, "temperature": request.temperature}
        settings |= self.thinking(request.reasoning, request.max_output_tokens) if request.reasoning else {}
        settings |= responses_settings(self.limits.reasons) if self._uses_responses else {"seed": request.seed}
        return self._made(json.dumps(settings))

    def arguments(self, request: Request) -> dict[str, Any]:
        if request.schema and self._uses_responses:
            return {"response_format": response_format(request.schema)}
        arguments = super().arguments(request)
        # LangChain's agents pass a schema in this form to any model with such a profile.
        if not arguments and request.schema and self.facts.get("structured_output") and is_strict(request.schema):
            return {"response_format": response_format(request.schema)}
        return arguments

    @property
    def _uses_responses(self) -> bool:
        """Azure serves OpenAI's models, and refuses the same things under Chat Completions."""
        wanted = "completions" in self.limits.lacks or getattr(self.chat, "use_responses_api", None)
        return bool(wanted) and "use_responses_api" in self.fields

    def _make(self, chosen: str) -> ChatModel:
        """Make a client with the `chosen` JSON settings. Integrations name them alike only in their constructors."""
        settings = json.loads(chosen) | self.connection()
        known = {key: value for key, value in settings.items() if key in self.fields and value is not None}
        with exported():
            chat: ChatModel = init_chat_model(self.name, **known)
        return chat
