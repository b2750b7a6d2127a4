"""IBM watsonx.ai, over a connection that is always verified and never retried by the SDK."""

import logging
import os
from typing import Any

import httpx
from ibm_watsonx_ai import APIClient, Credentials
from ibm_watsonx_ai.foundation_models import ModelInference
from langchain_core.rate_limiters import InMemoryRateLimiter
from langchain_ibm import ChatWatsonx

from tercet.models.endpoint import Endpoint, Request, name_the_call, response_format, timeout, trust
from tercet.models.faults import ModelError, raise_for_status
from tercet.models.settings import number

_limiters: dict[float, InMemoryRateLimiter] = {}  # shared by all models, as the plan's limit is


def _check(response: httpx.Response) -> None:
    # The SDK expects some of its set-up requests to be refused.
    if "/text/chat" in response.url.path or response.status_code in (401, 429) or response.is_server_error:
        raise_for_status(response)


class Watsonx(Endpoint):
    parallel = 2
    reports_finish = True
    variables = tuple(f"WATSONX_{name}" for name in ("URL", "API_KEY", "APIKEY", "TOKEN", "PROJECT_ID", "SPACE_ID"))

    def __init__(self, name: str) -> None:
        url, key, older_key, token, project, space = (os.environ.get(variable) or None for variable in self.variables)
        key = key or older_key
        needs = {"URL": url, "API_KEY": key or token, "PROJECT_ID (or WATSONX_SPACE_ID)": project or space}
        if missing := [f"WATSONX_{variable}" for variable, value in needs.items() if not value]:
            raise ModelError(f"watsonx:{name}: set {', '.join(missing)} in the environment or in .env.")
        logging.getLogger("ibm_watsonx_ai").addHandler(logging.NullHandler())  # it logs each error that it raises
        # The SDK's own client retries by itself, and after a certificate error sends the key unverified.
        client = APIClient(
            Credentials(url=url, api_key=key, token=token, username=os.environ.get("WATSONX_USERNAME"), verify=True),
            project_id=project,
            space_id=None if project else space,
            httpx_client=httpx.Client(
                verify=trust(), timeout=timeout(), event_hooks={"request": [name_the_call], "response": [_check]}
            ),
        )
        models = {spec["model_id"]: spec for spec in client.foundation_models.get_model_specs()["resources"]}
        if name not in models:
            raise ModelError(f"watsonx:{name}: the model is not offered. Valid ids: {', '.join(models)}.")
        rate = number("TERCET_WATSONX_RATE", 2)  # the Lite plan's requests a second
        chat = ChatWatsonx(
            watsonx_model=ModelInference(model_id=name, api_client=client, validate=False, max_retries=0),
            rate_limiter=_limiters.setdefault(rate, InMemoryRateLimiter(requests_per_second=rate * 0.95)),
            require_finish_signal=False,
        )
        super().__init__(f"watsonx:{name}", chat, models[name].get("model_limits", {}).get("max_sequence_length"))

    @staticmethod
    def advice(name: str) -> dict[str, str]:
        return Endpoint.advice(name) | {
            "key": "Check WATSONX_API_KEY and WATSONX_PROJECT_ID.",
            "model": "Check the model's id and WATSONX_PROJECT_ID.",
            "connection": "Check WATSONX_URL.",
            "other": "Check WATSONX_URL, WATSONX_API_KEY and WATSONX_PROJECT_ID.",
        }

    def arguments(self, request: Request) -> dict[str, Any]:
        values = {
            "max_tokens": request.max_output_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "response_format": request.schema and response_format(request.schema),
        }
        return {key: value for key, value in values.items() if value is not None}
