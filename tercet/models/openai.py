"""OpenAI, and the servers that speak its protocol: vLLM, llama.cpp, LM Studio and others."""

import os
from contextlib import suppress
from typing import Any, cast

import openai
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_openai import ChatOpenAI
from pydantic_core import to_json

from tercet.models.endpoint import Endpoint, Request, name_the_call, response_format, timeout, trust
from tercet.models.faults import ModelError, Rejected


class _Client(openai.OpenAI):
    def post(self, path: str, **kwargs: Any) -> Any:
        """Writes the body several times as fast as the standard library does."""
        body = {**kwargs.pop("body"), **kwargs["options"].pop("extra_json", {})}
        return super().post(path, content=to_json(body), **kwargs)


class _Chat(ChatOpenAI):
    def _get_request_payload(self, input_: LanguageModelInput, **kwargs: Any) -> dict[str, Any]:
        # LangChain and the SDK each inspect every message at length, which in a long chat costs more than all the
        # rest of a turn. So plain messages are written here, and go in `extra_body`, which is sent as it is.
        first, *rest = cast(list[BaseMessage], input_)
        plain = []
        for each in rest:
            if (kind := each.type) == "human" or (kind == "ai" and not cast(AIMessage, each).tool_calls):
                plain.append({"role": "user" if kind == "human" else "assistant", "content": each.content})
            else:
                break
        payload = super()._get_request_payload([first, *rest[len(plain) :]], **kwargs)
        payload["messages"][1:1] = plain
        return {**payload, "messages": [], "extra_body": {**payload["extra_body"], "messages": payload["messages"]}}


class OpenAI(Endpoint):
    parallel = 128
    reports_finish = True
    variables = ("OPENAI_BASE_URL", "OPENAI_API_KEY")

    def __init__(self, name: str) -> None:
        url, key = (os.environ.get(variable) or None for variable in self.variables)
        if not (url or key):
            raise ModelError(f"openai:{name}: set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.")
        reach: dict[str, Any] = {"base_url": url, "api_key": key or "none", "max_retries": 0, "timeout": timeout().read}
        client = _Client(
            **reach, http_client=openai.DefaultHttpxClient(verify=trust(), event_hooks={"request": [name_the_call]})
        )
        chat = _Chat(
            **reach,
            model=name,
            root_client=client,
            client=client.chat.completions,
            stream_usage=True,
            use_responses_api=False,
            require_finish_signal=False,
        )
        super().__init__(f"openai:{name}", chat, _served_window(chat, name) if url else None)
        self.limit_key = "max_tokens" if url else "max_completion_tokens"
        self.takes_temperature = True

    @staticmethod
    def advice(name: str) -> dict[str, str]:
        return Endpoint.advice(name) | {
            "key": "Check OPENAI_API_KEY.",
            "model": "Check the model's name, and that OPENAI_BASE_URL ends in /v1.",
            "connection": "Start the server, or check OPENAI_BASE_URL.",
            "other": "Check that OPENAI_BASE_URL names an OpenAI-compatible server.",
        }

    def arguments(self, request: Request) -> dict[str, Any]:
        body = {
            self.limit_key: request.max_output_tokens,
            "temperature": request.temperature if self.takes_temperature else None,
            "seed": request.seed,
            "response_format": request.schema and response_format(request.schema),
        }
        return {"extra_body": {key: value for key, value in body.items() if value is not None}}

    def adapt(self, request: Request, refusal: Rejected) -> bool:
        if "max_completion_tokens" in str(refusal) and self.limit_key == "max_tokens":
            self.limit_key = "max_completion_tokens"
        elif "temperature" in str(refusal) and self.takes_temperature:
            self.takes_temperature = False
        else:
            return super().adapt(request, refusal)
        return True


def _served_window(chat: ChatOpenAI, name: str) -> int | None:
    """The window that the server lists for the model. The protocol has no field for it, so each has its own."""
    with suppress(openai.APIStatusError, AttributeError):
        models = [model.model_dump() for model in chat.root_client.models.list().data or []]
        for model in models:
            if model["id"] == name or len(models) == 1:
                facts = {**(model.get("meta") or {}), **model}
                keys = ("max_model_len", "n_ctx", "context_length", "context_window", "n_ctx_train")
                return next((int(facts[key]) for key in keys if facts.get(key)), None)
    return None
