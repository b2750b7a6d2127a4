"""A run's turns as the page's cards: each with the calls that made it, and what the run had spent by then."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, TypedDict, cast

from tercet.checkpoints.records import Call
from tercet.viewer.markup import inline, markdown

_NODES = {"Task": "Start", "summary": "summarize", "chat": "agent"}
_ASK_PHASES = {"plan": "plan", "worker": "worker", "solve": "solve", "verify": "solve"}


class Piece(TypedDict):
    """A sentence of an answer, or what stands between two."""

    html: str
    support: int | None  # its place in the answer's `support`


class Card(TypedDict, total=False):
    """The keys that the server reads or adds. The rest of a turn passes through to the page."""

    phase: str
    agent: str
    text: str
    id: str
    call: str
    at: float
    tool: str
    status: str
    plain: bool
    by_person: bool
    candidate: int
    fresh: bool
    report: dict[str, Any]
    sources: list[dict[str, Any]]
    support: list[dict[str, Any]]
    inner: list["Card"]  # a nested team's turns
    files: Any  # a build's changes, which become Versions; or the names that a chat's executor wrote
    number: int  # from 1, as `tercet show` orders them
    node: str
    calls: list[str]
    spent: list[int]  # calls and tokens, up to and including this turn
    request: bool  # a person asks for a change
    causes: list[int]  # the turns that asked for its change
    checked: int  # the turn whose report is about the files as they now stand, or else the latest report
    unchecked: list[str]  # the files that have changed since that report
    html: str
    value: Any  # the text, where it is JSON
    pieces: list[Piece]
    rows: list[list[str]]  # of a query's result, after its header


def cards_of(workflow: str, turns: Sequence[Mapping[str, Any]], calls: Sequence[Call], done: bool) -> list[Card]:
    cards = [cast(Card, {**turn, "number": number, "calls": []}) for number, turn in enumerate(turns, 1)]
    for card in cards:
        card["node"] = "person" if card.get("by_person") else _NODES.get(card["phase"], card["phase"])
        if "inner" in card:
            card["node"] = "subteam"
    if workflow == "chat" and cards:
        cards[0]["node"] = "start"
    owners = {"build": _build_owners, "ask": _ask_owners, "chat": _chat_owners}[workflow](cards, calls)
    tokens = [0] * (len(cards) + 1)
    for call, owner in zip(calls, owners, strict=True):
        card_of_call = owner or (cards[-1] if done and cards else None)
        if card_of_call:
            card_of_call["calls"].append(call["id"])
            tokens[card_of_call["number"]] += call["input_tokens"] + call["output_tokens"]
    spent = [0, 0]
    for card in cards:
        spent = card["spent"] = [spent[0] + len(card["calls"]), spent[1] + tokens[card["number"]]]
    return cards


def _build_owners(cards: list[Card], calls: Sequence[Call]) -> list[Card | None]:
    """A turn names its last call. Those before it, such as a reply that was continued, are in the same branch."""
    named = {card["call"]: card for card in cards if "call" in card}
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
    """With its text as HTML. That is the slow part, so it is left until a card is asked for."""
    shown = card.copy()
    text = card["text"]
    sources = tuple(source["id"] for source in card.get("sources", []) if "id" in source)
    shown["html"] = f'<pre class="plain">{escape(text)}</pre>' if card.get("plain") else markdown(text, sources)
    if card.get("support") and card.get("sources"):
        shown["pieces"] = _pieces(text, [entry["sentence"] for entry in card["support"]], sources)
    if card.get("tool") == "SQL" and card.get("status") == "ok":
        shown["rows"] = [line.split(" | ") for line in text.split("\n")]
    if "inner" in card:
        shown["inner"] = [rendered(each) for each in card["inner"]]
    if text.lstrip().startswith("{"):
        shown["value"] = _as_json(text)
    return shown


def _pieces(answer: str, sentences: Sequence[str], sources: Sequence[int]) -> list[Piece]:
    pieces: list[Piece] = []
    rest = answer
    for index, sentence in enumerate(sentences):
        before, found, after = rest.partition(sentence) if sentence else (rest, "", "")
        if found:
            pieces.append({"html": inline(before, sources), "support": None})
            pieces.append({"html": inline(found, sources), "support": index})
            rest = after
    pieces.append({"html": inline(rest, sources), "support": None})
    return [piece for piece in pieces if piece["html"]]


def _as_json(text: str) -> Any:
    """Numbers stay text, because a browser would round a long one."""
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        return None
