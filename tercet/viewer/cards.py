"""A run's turns as the page's cards: each with the calls that made it, and what the run had spent by then."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape
from operator import add
from typing import Any, TypedDict, cast

from tercet.checkpoints.records import Call
from tercet.nodes.chat.memory import SCRIBE
from tercet.viewer.markup import answer_html, markdown

_COUNTS = ("input_tokens", "output_tokens", "cached_tokens")
_FREE = ("args", "tool_uses", "data")  # these hold any JSON
_NODES = {"Task": "Start", "summary": "summarize", "chat": "agent"}
_ASK_PHASES = {"plan": "plan", "worker": "worker", "solve": "solve", "verify": "solve"}


class Card(TypedDict, total=False):
    """The keys that the server reads or adds. The rest of a turn passes through to the page."""

    phase: str
    agent: str
    text: str
    id: str
    call: str
    at: float
    tool: str
    args: dict[str, Any]  # of a programmer's call
    tool_uses: list[dict[str, Any]]
    data: Any
    compactions: list[str]  # the notes that took the place of a full history
    status: str
    plain: bool
    by_person: bool
    candidate: int
    fresh: bool
    round: int
    kept: dict[str, str | None]
    original: dict[str, str | None]
    report: dict[str, Any]
    sources: list[dict[str, Any]]
    support: list[dict[str, Any]]
    inner: list["Card"]  # a nested team's turns
    files: Any  # a build's changes, which become Versions; or the names that a chat's executor wrote
    number: int  # from 1, as `tercet show` orders them
    node: str
    calls: list[str]
    spent: list[int]  # calls, and tokens in, out and cached, up to and including this turn
    request: bool  # a person asks for a change
    causes: list[int]  # the turns that asked for its change
    checked: int  # the turn whose report is about the files as they now stand, or else the latest report
    unchecked: list[str]  # the files that have changed since that report
    earlier: int  # for a report: the latest one about another version of the change
    rebased: Any  # the files whose original has changed, as Versions
    html: str
    value: Any  # the text, where it is JSON
    rows: list[list[str]]  # of a query's result, after its header


def cards_of(workflow: str, turns: Sequence[Mapping[str, Any]], calls: Sequence[Call], done: bool) -> list[Card]:
    cards = [cast(Card, {**turn, "number": number, "calls": []}) for number, turn in enumerate(turns, 1)]
    for card in cards:
        card["node"] = "person" if card.get("by_person") else _NODES.get(card["phase"], card["phase"])
        if "inner" in card:
            card["node"] = "subteam"
        if "args" in card:
            card["node"] = "Tools"
    if workflow == "chat" and cards:
        cards[0]["node"] = "start"
    owners = {"build": _build_owners, "ask": _ask_owners, "chat": _chat_owners}[workflow](cards, calls)
    owned: defaultdict[int, list[Any]] = defaultdict(list)
    for call, owner in zip(calls, owners, strict=True):
        if card_of_call := owner or (cards[-1] if done and cards else None):
            owned[card_of_call["number"]].append(call)
    spent = [0] * (1 + len(_COUNTS))
    for card in cards:
        for call in owned[card["number"]]:
            card["calls"].append(call["id"])
            spent = list(map(add, spent, [1, *(call.get(key, 0) for key in _COUNTS)]))
            if workflow == "chat" and call["agent"] == SCRIBE.name != card["agent"] and not call.get("namespace"):
                card["compactions"] = [*card.get("compactions", []), call["reply"]]
        card["spent"] = spent
    return cards


def _build_owners(cards: list[Card], calls: Sequence[Call]) -> list[Card | None]:
    """Return the card that each call went into.

    A turn names its last call. Those before it, such as a reply that was continued, are in the same branch.
    A reply that calls several tools belongs to the first of its turns.
    """
    named = {card["call"]: card for card in reversed(cards) if "call" in card}
    following: dict[tuple[str, str, str], Card] = {}
    owners = []
    for call in reversed(calls):
        place = (call.get("checkpoint", ""), call["phase"], call.get("about", ""))
        if call["id"] in named:
            following[place] = named[call["id"]]
        later = (card for card in cards if card.get("at", 0) >= call["at"])
        owners.append(following.get(place) or next(later, None))
    return owners[::-1]


def _ask_owners(cards: list[Card], calls: Sequence[Call]) -> list[Card | None]:
    """Each question numbers its steps afresh, so a call is first placed in a question by its time."""
    questions: list[list[Card]] = []
    for card in cards:
        if card["phase"] == "start":
            questions.append([])
        questions[-1].append(card)
    ends = [question[-1].get("at", 0.0) for question in questions[:-1]]
    plannings: defaultdict[int, list[str]] = defaultdict(list)
    owners = []
    for call in calls:
        index = bisect_left(ends, call["at"])
        phase = _ASK_PHASES.get(call["phase"], "worker")
        found = [card for card in questions[index] if card["phase"] == phase] if questions else []
        if phase == "worker":
            found = [card for card in found if card["id"] == call.get("about")]
        elif phase == "plan":
            if call.get("checkpoint", "") not in plannings[index]:
                plannings[index].append(call.get("checkpoint", ""))
            found = found[: len(plannings[index])]
        owners.append(found[-1] if found else None)
    return owners


def _chat_owners(cards: list[Card], calls: Sequence[Call]) -> list[Card | None]:
    """A call is about the message that was to come next. A summary's belongs to the summary just before that."""
    messages = {card["id"]: card for card in cards if "id" in card and card["phase"] != "summary"}
    summaries: dict[str, Card] = {}
    count = 0
    for card in cards:
        if card["phase"] == "summary":
            summaries[f"m{count}"] = card
        else:
            count += 1
    owners = []
    inside: dict[str, str] = {}  # the message that each graph within a node works for
    for call in calls:
        about = call.get("about", "")
        if call.get("namespace"):
            about = inside.setdefault(call["namespace"].partition("|")[0], about)
        is_summary = call["phase"] == "summary" and not call.get("namespace") and about in summaries
        owners.append(summaries[about] if is_summary else messages.get(about))
    return owners


def rendered(card: Card) -> Card:
    """Return the card with its text as HTML. That is the slow part, so it is left until a card is asked for."""
    shown = cast(Card, {key: exact(value) if key in _FREE else value for key, value in card.items()})
    text = card["text"]
    if "args" in card:  # a tool's result is shown as it is
        return shown
    sources = tuple(source["id"] for source in card.get("sources", []) if "id" in source)
    if card["phase"] == "solve" and "support" in card:
        shown["html"] = answer_html(text, sources, card["support"] if sources else [])
    else:
        shown["html"] = f'<pre class="plain">{escape(text)}</pre>' if card.get("plain") else markdown(text, sources)
    if card.get("tool") == "SQL" and card.get("status") == "ok":
        shown["rows"] = [line.split(" | ") for line in text.split("\n")]
    if "inner" in card:
        shown["inner"] = [rendered(each) for each in card["inner"]]
    if text.lstrip().startswith("{"):
        shown["value"] = _as_json(text)
    return shown


def exact(value: Any) -> Any:
    """Return plain JSON with its numbers as text, because a browser would round a long one."""
    if isinstance(value, Mapping):
        return {key: exact(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [exact(each) for each in value]
    return str(value) if type(value) in (int, float) else value


def _as_json(text: str) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        return None
