"""Embeddings from the servers that `--model` can name, with the same variables."""

from abc import ABC, abstractmethod
from typing import Any

from tercet.environment import variable
from tercet.errors import TercetError
from tercet.models import http
from tercet.models.faults import raise_for_status, with_retries


class Served(ABC):
    provider: str
    advice: dict[str, str]

    def __init__(self, name: str) -> None:
        self.name = name
        self.label = f"{self.provider}:{name}"

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        advice = {"tls": "For a private CA, set TERCET_CA_BUNDLE to its PEM file.", **self.advice}
        return with_retries(lambda: self.send(texts), self.label, advice)

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]

    @abstractmethod
    def send(self, texts: list[str]) -> list[list[float]]: ...

    def post(self, url: str, texts: list[str], key: str | None = None) -> Any:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        with http.client(headers=headers, event_hooks={"response": [raise_for_status]}) as client:
            return client.post(url, json={"model": self.name, "input": texts}).json()


class Ollama(Served):
    provider = "ollama"
    advice = {
        "key": "Check OLLAMA_HOST.",
        "model": "Download it with `ollama pull`.",
        "connection": "Start Ollama with `ollama serve`, or set OLLAMA_HOST.",
    }

    def send(self, texts: list[str]) -> list[list[float]]:
        from tercet.models.providers.ollama import address

        return list(self.post(f"{address().rstrip('/')}/api/embed", texts, variable("OLLAMA_API_KEY"))["embeddings"])


class OpenAI(Served):
    provider = "openai"
    advice = {
        "key": "Check OPENAI_API_KEY.",
        "model": "Check the model's name, and that OPENAI_BASE_URL ends in /v1.",
        "connection": "Start the server, or check OPENAI_BASE_URL.",
    }

    def send(self, texts: list[str]) -> list[list[float]]:
        url, key = variable("OPENAI_BASE_URL"), variable("OPENAI_API_KEY")
        if not (url or key):
            raise TercetError("set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own")
        reply = self.post(f"{(url or 'https://api.openai.com/v1').rstrip('/')}/embeddings", texts, key)
        return [each["embedding"] for each in sorted(reply["data"], key=lambda each: each.get("index", 0))]


class Watsonx(Served):
    provider = "watsonx"
    advice = {
        "key": "Check WATSONX_API_KEY and WATSONX_PROJECT_ID.",
        "model": "Check the model's id.",
        "connection": "Check WATSONX_URL.",
        "other": "Check the model's id and the WATSONX variables.",
    }

    def __init__(self, name: str) -> None:
        from ibm_watsonx_ai.foundation_models import Embeddings

        from tercet.models.providers.watsonx import sign_in

        super().__init__(name)
        client = with_retries(lambda: sign_in(self.label), self.label, self.advice)
        # Without the parameter, one long passage has its whole batch refused.
        parameters = {"truncate_input_tokens": 500}
        self.model = Embeddings(model_id=name, api_client=client, params=parameters, max_retries=0)

    def send(self, texts: list[str]) -> list[list[float]]:
        return list(self.model.embed_documents(texts))
