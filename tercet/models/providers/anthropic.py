"""Anthropic, through its LangChain integration and over Tercet's HTTP set-up."""

from functools import cached_property
from typing import Any

from tercet.models import http
from tercet.models.providers.langchain import THINKING_TOKENS, Integration
from tercet.models.settings import Reasoning

LEAST_THINKING_TOKENS = 1024


class Anthropic(Integration):
    reports_finish = True
    variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL")

    @staticmethod
    def advice(model: str) -> dict[str, str]:
        return Integration.advice(model) | {"key": "Check ANTHROPIC_API_KEY."}

    def connection(self) -> dict[str, Any]:
        return super().connection() | {"http_client": self._client, "require_finish_signal": False}

    def thinking(self, level: Reasoning, max_tokens: int) -> dict[str, Any]:
        """Later models take an effort, and earlier ones a budget. While a model thinks it takes no temperature."""
        budget = min(THINKING_TOKENS[level], max_tokens * 3 // 4)
        if level != "off" and "max" in self.facts.get("reasoning_effort_levels", ()):
            return {"thinking": {"type": "adaptive"}, "reasoning_effort": level, "temperature": None}
        if budget < LEAST_THINKING_TOKENS:
            return {"thinking": {"type": "disabled"}}
        return {"thinking": {"type": "enabled", "budget_tokens": budget}, "temperature": None}

    @cached_property
    def _client(self) -> Any:
        import httpx2  # Anthropic's client is built on this fork

        return httpx2.Client(**http.options(library=httpx2))
