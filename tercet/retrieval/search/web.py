"""Web search by Serper, Tavily or Wikipedia. A refusal is an error, never an empty result."""

import threading
import time
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple

import httpx

from tercet.environment import variable
from tercet.errors import InputError, TercetError
from tercet.files import storable
from tercet.models import http
from tercet.retrieval.passages import Passage

URLS = {
    "serper": "https://google.serper.dev/search",
    "tavily": "https://api.tavily.com/search",
    "wikipedia": "https://en.wikipedia.org/w/api.php",
}
ATTEMPTS = 3
TIMEOUT = 20
MAX_WAIT = 60
MAX_BYTES = 5_000_000
_wikipedia_slots = threading.Semaphore(3)  # the most requests at once that it allows


class Unavailable(TercetError):
    """A passing fault. It fails one step, whereas a bad key or spent credit stops the run."""


class _Hit(NamedTuple):
    title: str
    link: str
    text: str


def keyed_service() -> str | None:
    return next((name for name in ("serper", "tavily") if variable(f"{name.upper()}_API_KEY")), None)


def key_for(service: str) -> str:
    key_name = f"{service.upper()}_API_KEY"
    key = variable(key_name).strip()
    if service != "wikipedia" and not key:
        raise InputError(f"{service} needs {key_name}. Set it, or use --search wikipedia, which needs none.")
    return key


def search_web(service: str, query: str, count: int, urls: Mapping[str, str]) -> list[Passage]:
    url = urls.get(service) or variable(f"TERCET_{service.upper()}_URL") or URLS[service]
    search = {"serper": _serper, "tavily": _tavily, "wikipedia": _wikipedia}[service]
    try:
        found = [hit for hit in search(url, " ".join(storable(query).split()), count) if hit.text][:count]
        return [
            Passage(title=storable(hit.title or hit.link), location=storable(hit.link), text=storable(hit.text))
            for hit in found
        ]
    except InputError:
        raise
    except (ValueError, AttributeError, TypeError):
        raise Unavailable(f"{service} gave a reply that cannot be read.") from None


def _serper(url: str, query: str, count: int) -> list[_Hit]:
    reply = _request(
        "serper", "POST", url, headers={"X-API-KEY": key_for("serper")}, json={"q": query[:2000], "num": count}
    )
    box, panel = reply.get("answerBox") or {}, reply.get("knowledgeGraph") or {}
    facts = [panel.get("description"), *(f"{key}: {value}." for key, value in (panel.get("attributes") or {}).items())]
    answer = str(box.get("answer") or box.get("snippet") or "")
    panel_link = panel.get("descriptionLink") or "Google's knowledge panel"
    hits = [
        _Hit(box.get("title", ""), box.get("link") or "Google's answer box", answer),
        _Hit(panel.get("title", ""), panel_link, " ".join(filter(None, facts))),
    ]
    for hit in reply.get("organic") or []:
        hits.append(_Hit(hit.get("title", ""), hit.get("link") or "", hit.get("snippet") or hit.get("title", "")))
    return hits


def _tavily(url: str, query: str, count: int) -> list[_Hit]:
    headers = {"Authorization": f"Bearer {key_for('tavily')}"}
    reply = _request("tavily", "POST", url, headers=headers, json={"query": query[:400], "max_results": count})
    results = reply.get("results") or []
    return [_Hit(hit.get("title", ""), hit.get("url") or "", hit.get("content", "")) for hit in results]


def _wikipedia(url: str, query: str, count: int) -> list[_Hit]:
    contact = variable("TERCET_CONTACT")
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
    return [_Hit(page.get("title", ""), page.get("fullurl", ""), page.get("extract", "")) for page in ranked]


def _request(service: str, method: str, url: str, **arguments: Any) -> Any:
    for attempt in range(ATTEMPTS):
        wait = 0.5 * 2**attempt
        try:
            slot = _wikipedia_slots if service == "wikipedia" else nullcontext()
            with slot, http.client(seconds=TIMEOUT, max_bytes=MAX_BYTES) as client:
                response = client.request(method, url, **arguments)
        except (http.TooLarge, httpx.DecodingError, httpx.InvalidURL) as error:
            raise Unavailable(f"{service} cannot be searched ({error}).") from None
        except httpx.TransportError as error:
            problem = f"cannot reach {service} ({str(error) or type(error).__name__})"
        else:
            if response.is_success:
                return response.json()
            status = response.status_code
            problem = f"{service} answered {status} ({' '.join(response.text.split())[:200]})"
            if status in (401, 402, 403, 432, 433) or (status == 400 and "credit" in response.text.lower()):
                if service == "wikipedia":
                    raise TercetError(f"{problem}. Set TERCET_CONTACT, then resume.")
                raise TercetError(f"{problem}. Check {service.upper()}_API_KEY and its credit, then resume.")
            if status != 429 and status < 500:
                break
            with suppress(ValueError):
                wait = max(wait, float(response.headers.get("retry-after", "")))
        if wait > MAX_WAIT or attempt == ATTEMPTS - 1:
            break
        time.sleep(wait)
    raise Unavailable(problem)
