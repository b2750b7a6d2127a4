"""A build's files through time: each change, its cause, who wrote each line, and which report is about it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import TypedDict

from tercet.files import digest, is_test
from tercet.nodes.chatchain.company import Company
from tercet.nodes.chatchain.delivery import MANUAL
from tercet.nodes.chatchain.state import REQUIREMENTS
from tercet.project.lines import Difference, differences, split
from tercet.viewer.cards import Card
from tercet.viewer.markup import code_lines

Texts = dict[str, list[str]]  # the lines of each version of each file, as HTML
Files = dict[str, str | None]  # None: removed


class Version(TypedDict):
    """A file after a turn. Texts are named by their key in `Texts`, and None is an absent file."""

    text: str | None
    before: str | None
    original: str | None
    edits: list[Difference]  # from `before`
    patch: list[Difference]  # from `original`
    authors: list[int]  # for each line, the turn that wrote it


class History:
    def __init__(self, original: Mapping[str, str]) -> None:
        self.original: Files = dict(original)
        self.start: Files = dict(original)  # as the latest request found them, which is where a new solution starts
        self.texts: Texts = {}
        self._authors: dict[tuple[str, str | None], list[int]] = {}

    def version(self, name: str, before: str | None, text: str | None, card: Card) -> Version:
        original = self.original.get(name)
        # A version that Tercet brings back keeps the authors that it had.
        if "call" in card or (name, text) not in self._authors:
            start = self.start.get(name) if card.get("fresh") else before
            authors = list(self._authors.get((name, start), []))
            for edit in reversed(_differences(start, text)):
                authors[edit.start : edit.end] = [card["number"]] * (edit.new_end - edit.new_start)
            self._authors[name, text] = authors
        return {
            "text": self._key(name, text),
            "before": self._key(name, before),
            "original": self._key(name, original),
            "edits": _differences(before, text),
            "patch": _differences(original, text),
            "authors": self._authors[name, text],
        }

    def rebase(self, card: Card, files: Files) -> dict[str, Version]:
        """Take in the user's own edits as the new original. Return the files whose original has changed."""
        old, self.original = self.original, self.original | files | card["original"]
        self.original |= {name: old.get(name) for name in files if name.endswith(MANUAL) and name not in card["kept"]}
        moved = [name for name in files if old.get(name) != self.original[name]]
        return {name: self.version(name, files[name], files[name], card) for name in moved}

    def _key(self, name: str, text: str | None) -> str | None:
        if text is None:
            return None
        key = digest(name, text)
        self.texts[key] = code_lines(text, name)
        return key


@lru_cache(maxsize=512)
def _differences(old: str | None, new: str | None) -> list[Difference]:
    return list(differences(split(old or ""), split(new or "")))


def follow_files(cards: list[Card], company: Company) -> Texts:
    """Turn each card's `files` into Versions, and add its `request`, `causes`, `checked` and `earlier`."""
    history = History(dict(cards[0].get("files", {})) if cards else {})
    reports: list[tuple[int, Files]] = []  # with the files that each was about
    codes: list[tuple[int, Files]] = []  # the same for the trunk's, with only the change to the code
    branches: dict[int, Files] = {}
    trunk: Files = {}
    is_unanswered = False
    for card in cards:
        number = card["number"]
        changes: Files = card.get("files", {})
        card["request"] = _is_request(card, cards)
        is_unanswered = is_unanswered or card["request"]
        if is_unanswered and "call" in card:
            history.start, is_unanswered = dict(trunk), False
        files = branches.setdefault(card["candidate"], dict(history.start)) if "candidate" in card else trunk
        card["files"] = {name: history.version(name, files.get(name), text, card) for name, text in changes.items()}
        files.update(changes)
        if "original" in card:
            card["rebased"] = history.rebase(card, files)
        if changes and number > 1:
            card["causes"] = _causes(card, cards[: number - 1], company)
        if "report" in card:
            reports.append((number, dict(files)))
        if "report" in card and "candidate" not in card:
            code = {name: text for name, text in files.items() if text != history.original.get(name) and _is_code(name)}
            if others := [at for at, then in codes if then and then != code]:
                card["earlier"] = others[-1]
            codes.append((number, code))
        if "candidate" not in card:
            branches.clear()
        _note_report(card, cards, reports, trunk)
    return history.texts


def texts_for(cards: Sequence[Card], texts: Texts, after: float) -> Texts:
    """Return the texts of the turns since the time `after`, and of the first turn, which gains files as a run goes."""
    new = [card for card in cards if card["at"] > after or card["number"] == 1]
    versions = [each for card in new for each in (card["files"] | card.get("rebased", {})).values()]
    return {key: texts[key] for each in versions for key in (each["text"], each["before"], each["original"]) if key}


def _is_code(name: str) -> bool:
    """More tests, or a manual, make no new version."""
    return not (is_test(name) or name.endswith((MANUAL, REQUIREMENTS)))


def _is_request(card: Card, cards: Sequence[Card]) -> bool:
    """Whether the card is the task, a follow-up, or a person's review that is not just an approval."""
    following = cards[card["number"] : card["number"] + 1]
    is_answered = any(each["phase"] == card["phase"] for each in following)
    return card["agent"] == "You" and (card["phase"] == "Task" or is_answered)


def _note_report(card: Card, cards: list[Card], reports: list[tuple[int, Files]], files: Files) -> None:
    """Set the card's `checked` and `unchecked`."""
    changed_since = {}
    for number, then in reports:
        changed_since[number] = [name for name in then | files if then.get(name) != files.get(name)]
    exact = [number for number, changed in changed_since.items() if not changed]
    on_trunk = [number for number in changed_since if "candidate" not in cards[number - 1]]
    if exact or on_trunk:
        card["checked"] = (exact or on_trunk)[-1]
        card["unchecked"] = changed_since[card["checked"]]


def _causes(card: Card, earlier: Sequence[Card], company: Company) -> list[int]:
    """Return the turns that asked for the card's change. Tercet's own changes state their reason themselves."""
    trunk = [each for each in earlier if "candidate" not in each]
    if "call" not in card:
        manuals = [each for each in trunk if _kind(each, company) == "manual"]
        adds_manual = manuals and any(name.endswith(MANUAL) for name in card["files"])
        return [manuals[-1]["number"] if adds_manual else card["number"]]
    asked = [each for each in trunk if each["request"]]
    kind = _kind(card, company)
    if kind == "modification":
        reviews = [each for each in trunk if _kind(each, company) == "review" and _is_assistant(each, company)]
        causes = reviews[-1:]
    elif kind == "fix":
        failures = [each for each in trunk if "report" in each][-1:]
        since = failures[0]["number"] if failures else 0
        causes = failures + [each for each in trunk[since:] if _kind(each, company) == "diagnosis"][-1:]
    else:
        causes = []
    # A programmer with tools hears what the checks found within its turn.
    own = takewhile(lambda each: each["phase"] == card["phase"] and each["round"] == card["round"], reversed(trunk))
    findings = [each for each in own if "report" in each][:1] if "args" in card else []
    causes = findings or causes or asked[-1:]
    last = earlier[-1]
    is_answer = last["phase"] == card["phase"] and last["agent"] != card["agent"] and "call" in last
    if is_answer and last not in causes:  # the instructor's reply, in a dialogue of several turns
        causes.append(last)
    return [each["number"] for each in causes]


def _kind(card: Card, company: Company) -> str:
    name = card["phase"].rstrip("'")
    return company.kind(name) if name in company.phases else ""


def _is_assistant(card: Card, company: Company) -> bool:
    return card["agent"] == company.phases[card["phase"].rstrip("'")].assistant_role_name
