"""Anthropic, through its LangChain integration and over Tercet's HTTP set-up."""

from typing import Any

from langchain_core.messages import AIMessage

from tercet.models.providers.langchain import THINKING_TOKENS, Integration
from tercet.models.request import Request
from tercet.models.settings import Reasoning

LEAST_THINKING_TOKENS = 1024


class Anthropic(Integration):
    reports_finish = True
    variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL")

    @staticmethod
    def advice(model: str) -> dict[str, str]:
        return Integration.advice(model) | {"key": "Check ANTHROPIC_API_KEY."}

    def connection(self) -> dict[str, Any]:
        """The client refuses a reply that may take ten minutes, unless it is streamed."""
        return super().connection() | {"http_client": self.client, "require_finish_signal": False, "streaming": True}

    def thinking(self, level: Reasoning, max_tokens: int) -> dict[str, Any]:
        """Later models take an effort, and earlier ones a budget. While a model thinks it takes no temperature."""
        budget = min(THINKING_TOKENS[level], max_tokens * 3 // 4)
        is_later = "max" in self.facts.get("reasoning_effort_levels", ()) or "budget" in self.limits.lacks
        if level != "off" and is_later:
            return {"thinking": {"type": "adaptive"}, "reasoning_effort": level, "temperature": None}
        if budget < LEAST_THINKING_TOKENS:
            return {"thinking": {"type": "disabled"}}
        return {"thinking": {"type": "enabled", "budget_tokens": budget}, "temperature": None}

    def arguments(self, request: Request) -> dict[str, Any]:
        """Storing a prompt costs extra, so only one that the next call will extend is marked for the cache."""
        goes_on = request.tools or request.message_id or any(each.role == "assistant" for each in request.messages)
        mark = {"cache_control": {"type": "ephemeral"}} if goes_on and "cache" not in self.limits.lacks else {}
        return super().arguments(request) | mark

    def restore(self, reply: AIMessage, frames: list[dict[str, Any]]) -> None:
        """A stream's last event need not repeat the prompt's tokens, and the client reads no other."""
        usage = frames[0].get("message", {}).get("usage") if frames else None
        if usage and reply.usage_metadata and not reply.usage_metadata["input_tokens"]:
            read, written = (usage.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
            reply.usage_metadata["input_tokens"] = usage["input_tokens"] + read + written
            reply.usage_metadata["input_token_details"] = {"cache_read": read, "cache_creation": written}
