"""IBM watsonx.ai, over a connection that is always verified and never retried by the SDK."""

import logging
from typing import Any

import httpx
from ibm_watsonx_ai import APIClient, Credentials
from ibm_watsonx_ai.foundation_models import ModelInference
from langchain_core.rate_limiters import InMemoryRateLimiter
from langchain_ibm import ChatWatsonx

from tercet.environment import variable
from tercet.models import http
from tercet.models.endpoint import Endpoint
from tercet.models.faults import ModelError, raise_for_status
from tercet.models.request import Request, response_format, template_switches
from tercet.models.settings import number

VARIABLES = tuple(f"WATSONX_{name}" for name in ("URL", "API_KEY", "APIKEY", "TOKEN", "PROJECT_ID", "SPACE_ID"))
_limiters: dict[float, InMemoryRateLimiter] = {}  # shared by all models, as the plan's limit is


def _check(response: httpx.Response) -> None:
    # The SDK expects some of its set-up requests to be refused.
    if "/text/" in response.url.path or response.status_code in (401, 429) or response.is_server_error:
        raise_for_status(response)


def sign_in(label: str) -> Any:
    """An APIClient for the account in the environment. `label` starts the message if a variable is missing."""
    url, key, older_key, token, project, space = (variable(each) or None for each in VARIABLES)
    key = key or older_key
    needs = {"URL": url, "API_KEY": key or token, "PROJECT_ID (or WATSONX_SPACE_ID)": project or space}
    if missing := [f"WATSONX_{name}" for name, value in needs.items() if not value]:
        raise ModelError(f"{label}: set {', '.join(missing)} in the environment or in .env.")
    logging.getLogger("ibm_watsonx_ai").addHandler(logging.NullHandler())  # it logs each error that it raises
    # The SDK's own client retries by itself, and after a certificate error sends the key unverified.
    return APIClient(
        Credentials(url=url, api_key=key, token=token, username=variable("WATSONX_USERNAME") or None, verify=True),
        project_id=project,
        space_id=None if project else space,
        httpx_client=http.client(event_hooks={"response": [_check]}),
    )


class Watsonx(Endpoint):
    parallel = 2
    reports_finish = True
    variables = VARIABLES

    def __init__(self, spec: str) -> None:
        name = spec.partition(":")[2]
        client = sign_in(spec)
        models = {each["model_id"]: each for each in client.foundation_models.get_model_specs()["resources"]}
        if name not in models:
            raise ModelError(f"{spec}: the model is not offered. Valid ids: {', '.join(models)}.")
        rate = number("TERCET_WATSONX_RATE", 2)  # the Lite plan's requests a second
        chat = ChatWatsonx(
            watsonx_model=ModelInference(model_id=name, api_client=client, validate=False, max_retries=0),
            rate_limiter=_limiters.setdefault(rate, InMemoryRateLimiter(requests_per_second=rate * 0.95)),
            require_finish_signal=False,
        )
        limits = models[name].get("model_limits", {})
        super().__init__(spec, chat, limits.get("max_sequence_length"))
        self.limits.output = limits.get("max_output_tokens")

    @staticmethod
    def advice(model: str) -> dict[str, str]:
        return Endpoint.advice(model) | {
            "key": "Check WATSONX_API_KEY and WATSONX_PROJECT_ID.",
            "model": "Check the model's id and WATSONX_PROJECT_ID.",
            "connection": "Check WATSONX_URL.",
            "other": "Check WATSONX_URL, WATSONX_API_KEY and WATSONX_PROJECT_ID.",
        }

    def arguments(self, request: Request) -> dict[str, Any]:
        values: dict[str, Any] = {
            "max_tokens": request.max_output_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "response_format": request.schema and response_format(request.schema),
            "reasoning_effort": "low" if request.reasoning == "off" else request.reasoning,  # it has no lower level
        }
        if request.reasoning and "template_switch" not in self.limits.lacks:
            values["chat_template_kwargs"] = template_switches(request.reasoning)
        return {key: value for key, value in values.items() if value is not None}
