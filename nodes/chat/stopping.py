"""The rules that end a chat. They are pure functions of the team and its replies."""

import re
from collections.abc import Sequence
from typing import Any

import regex

from tercet.errors import TercetError
from tercet.nodes.chat.state import ChatMessage
from tercet.nodes.chat.team import Team
from tercet.retrieval.passages import STOP_WORDS, words
from tercet.tools.external import imported

_TERMINATE = re.compile(r"(?<![A-Za-z])TERMINATE\W*\Z|^\W*TERMINATE\W*$", re.M)
_COURTESY = re.compile(
    r"\b(thanks?|you'?re (very |most )?welcome|you are (very |most )?welcome|my pleasure|(good)?bye|take care"
    r"|appreciate|have an? \w+ (day|one)|glad (to|I)|happy to|no problem|any ?time|you too|likewise|cheers"
    r"|merci|gracias|danke)\b|谢谢|謝謝|感谢|客气|客氣|再见|再見|ありがとう",
    re.I,
)
_SMALL_TALK = STOP_WORDS | frozenset(
    """again all always am anything anytime appreciate appreciated ask assist assistance best bye care chat
    chatting cheers conversation could day else enjoy ever everything feel free future glad good
    goodbye great happy hear help helpful helping here hesitate hope indeed just kind kindness know
    let likewise lot lovely luck m many more most much my need next no not one other our out
    pleasure problem questions re reach really see should soon support sure t take talk thank thanks
    time together too truly us very ve ll welcome well wonderful words working wish your""".split()  # noqa: SIM905
)


def is_termination(team: Team, message: ChatMessage, folder: str = "") -> bool:
    """An agent's test applies to what the others say, and the team's to every reply. Without any, TERMINATE ends."""
    tests = [
        team.is_termination_msg,
        *(agent.is_termination_msg for agent in team.agents if agent.name != message["name"] or len(team.agents) == 1),
    ]
    if not team.is_termination_msg and _TERMINATE.search(message["content"]):
        return True
    return any(_passes(test, message, folder) for test in tests if test)


def without_stop_word(text: str) -> str:
    return _TERMINATE.sub("", text).strip()


def is_repeating(replies: Sequence[ChatMessage]) -> bool:
    """Whether nobody who is taking part has anything new to say. One stale voice among fresh ones is a game's rule."""
    stale: list[str] = []
    for at in range(len(replies) - 1, max(len(replies) - 13, -1), -1):
        if not _is_stale(replies[at], replies[max(at - 12, 0) : at]):
            break
        stale.append(replies[at]["name"])
    active = {reply["name"] for reply in replies[-len(stale) - 2 :]}
    return active <= set(stale) and len(stale) >= (3 if len(set(stale)) >= 3 else 4)


def _is_stale(reply: ChatMessage, earlier: Sequence[ChatMessage]) -> bool:
    if reply.get("by_person"):
        return False
    said = words(reply["content"])
    if _COURTESY.search(reply["content"]) and not any(word.isdigit() for word in said):
        substance = [word for word in said if word not in _SMALL_TALK]
        if len(substance) <= max(1, len(said) // 6) or (len(reply["content"]) <= 20 and not reply["content"].isascii()):
            return True
    own = set(said)
    for other in earlier:
        if abs(len(other["content"]) - len(reply["content"])) <= len(reply["content"]) // 4 + 4 and other.get(
            "tool_uses"
        ) == reply.get("tool_uses"):
            theirs = set(words(other["content"]))
            if len(own & theirs) >= 0.9 * len(own | theirs) and not any(
                re.search(r"\d", word) for word in own ^ theirs
            ):
                return True
    return False


def _passes(test: Any, message: ChatMessage, folder: str) -> bool:
    if callable(test) or "function" in test:
        return bool((test if callable(test) else imported(test["function"], folder))(dict(message)))
    pattern = test.get("pattern") or rf"(?<![A-Za-z0-9]|\d[.,]){regex.escape(test['word'])}(?![A-Za-z0-9]|[.,]\d)"
    flags = 0 if "pattern" in test or test["word"].isupper() else regex.I
    try:
        return bool(regex.search(pattern, message["content"], flags, timeout=2))
    except TimeoutError:
        raise TercetError(f"is_termination_msg: the pattern {pattern!r} takes too long. Simplify it.") from None
