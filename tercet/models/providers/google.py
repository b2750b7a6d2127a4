"""Gemini, through its LangChain integration and over Tercet's HTTP set-up."""

import re
from typing import Any

from tercet.models import http
from tercet.models.providers.langchain import Integration
from tercet.models.request import Request

_INVENTED = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")  # by LangChain, for a call that came with no id


class Google(Integration):
    reports_finish = True
    variables = ("GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL")

    @staticmethod
    def advice(model: str) -> dict[str, str]:
        return Integration.advice(model) | {"key": "Check GOOGLE_API_KEY."}

    def connection(self) -> dict[str, Any]:
        options = http.options()
        client = {key: options[key] for key in ("verify", "mounts", "event_hooks")}
        return super().connection() | {"client_args": client, "max_retries": 1}  # which counts the first attempt

    def amend(self, body: dict[str, Any], request: Request) -> None:
        """Gemini 3 gives each call an id, and wants it on the call and on its result. The client drops it."""
        ids = [
            call["id"] if message.thought and not _INVENTED.fullmatch(call["id"]) else None
            for message in request.messages
            if message.role == "assistant"
            for call in message.calls
        ]
        parts = [part for content in body.get("contents", []) for part in content.get("parts", [])]
        for kind in "functionCall", "functionResponse":
            for written, given in zip((part[kind] for part in parts if kind in part), ids, strict=False):
                written |= {"id": given} if given else {}
