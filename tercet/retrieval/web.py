"""Web search by Serper, Tavily or Wikipedia. A refusal is an error, never an empty result."""

import os
import threading
import time
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from typing import Any

import httpx

from tercet.errors import InputError, TercetError
from tercet.retrieval.passages import Passage

URLS = {
    "serper": "https://google.serper.dev/search",
    "tavily": "https://api.tavily.com/search",
    "wikipedia": "https://en.wikipedia.org/w/api.php",
}
ATTEMPTS = 3
TIMEOUT = 20
MAX_WAIT = 60
_wikipedia_slots = threading.Semaphore(3)  # the most requests at once that it allows


class Unavailable(TercetError):
    """A passing fault. It fails one step, whereas a bad key or spent credit stops the run."""


def keyed_service() -> str | None:
    return next((name for name in ("serper", "tavily") if os.environ.get(f"{name.upper()}_API_KEY")), None)


def key_for(service: str) -> str:
    if service != "wikipedia" and not os.environ.get(f"{service.upper()}_API_KEY"):
        raise InputError(
            f"{service} needs {service.upper()}_API_KEY. Set it, or use --search wikipedia, which needs none."
        )
    return os.environ.get(f"{service.upper()}_API_KEY", "")


def search_web(service: str, query: str, count: int, urls: Mapping[str, str]) -> list[Passage]:
    url = urls.get(service) or os.environ.get(f"TERCET_{service.upper()}_URL") or URLS[service]
    search = {"serper": _serper, "tavily": _tavily, "wikipedia": _wikipedia}[service]
    try:
        found = search(url, " ".join(query.split()), count)
    except (ValueError, AttributeError, TypeError) as error:
        if isinstance(error, InputError):
            raise
        raise Unavailable(f"{service} gave a reply that cannot be read.") from None
    return [Passage(title=title or link, location=link, text=text) for title, link, text in found if text][:count]


def _serper(url: str, query: str, count: int) -> list[tuple[str, str, str]]:
    reply = _request(
        "serper", "POST", url, headers={"X-API-KEY": key_for("serper")}, json={"q": query[:2000], "num": count}
    )
    box, panel = reply.get("answerBox") or {}, reply.get("knowledgeGraph") or {}
    facts = [panel.get("description"), *(f"{key}: {value}." for key, value in (panel.get("attributes") or {}).items())]
    return [
        (box.get("title", ""), box.get("link") or "Google's answer box", box.get("answer") or box.get("snippet", "")),
        (
            panel.get("title", ""),
            panel.get("descriptionLink") or "Google's knowledge panel",
            " ".join(filter(None, facts)),
        ),
        *(
            (hit.get("title", ""), hit.get("link", ""), hit.get("snippet") or hit.get("title", ""))
            for hit in reply.get("organic") or []
        ),
    ]


def _tavily(url: str, query: str, count: int) -> list[tuple[str, str, str]]:
    headers = {"Authorization": f"Bearer {key_for('tavily')}"}
    reply = _request("tavily", "POST", url, headers=headers, json={"query": query[:400], "max_results": count})
    return [(hit.get("title", ""), hit.get("url", ""), hit.get("content", "")) for hit in reply.get("results") or []]


def _wikipedia(url: str, query: str, count: int) -> list[tuple[str, str, str]]:
    contact = os.environ.get("TERCET_CONTACT")
    parameters = {
        "action": "query",
        "generator": "search",
        "gsrsearch": query[:300],
        "gsrlimit": count,
        "format": "json",
    }
    parameters |= {"prop": "extracts|info", "exintro": 1, "explaintext": 1, "exlimit": count, "inprop": "url"}
    headers = {"User-Agent": f"Tercet/0.1 ({contact})" if contact else "Tercet/0.1"}
    reply = _request("wikipedia", "GET", url, headers=headers, params=parameters)
    if "error" in reply:
        raise Unavailable(f"wikipedia refused the search: {reply['error'].get('info')}")
    pages = reply.get("query", {}).get("pages", [])
    ranked = sorted(pages.values() if isinstance(pages, dict) else pages, key=lambda page: page.get("index", 0))
    return [(page.get("title", ""), page.get("fullurl", ""), page.get("extract", "")) for page in ranked]


def _request(service: str, method: str, url: str, **arguments: Any) -> Any:
    for attempt in range(ATTEMPTS):
        wait = 0.5 * 2**attempt
        try:
            with _wikipedia_slots if service == "wikipedia" else nullcontext():
                response = httpx.request(method, url, timeout=TIMEOUT, **arguments)
        except httpx.TransportError as error:
            problem = f"cannot reach {service} ({error or type(error).__name__})"
        else:
            if response.is_success:
                return response.json()
            status = response.status_code
            problem = f"{service} answered {status} ({' '.join(response.text.split())[:200]})"
            if status in (401, 402, 403, 432, 433) or (status == 400 and "credit" in response.text.lower()):
                fix = (
                    "Set TERCET_CONTACT"
                    if service == "wikipedia"
                    else f"Check {service.upper()}_API_KEY and its credit"
                )
                raise TercetError(f"{problem}. {fix}, then resume.")
            if status != 429 and status < 500:
                break
            with suppress(ValueError):
                wait = max(wait, float(response.headers.get("retry-after", "")))
        if wait > MAX_WAIT or attempt == ATTEMPTS - 1:
            break
        time.sleep(wait)
    raise Unavailable(problem)
