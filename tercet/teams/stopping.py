"""The rules that end a chat: a termination message, or replies that add nothing."""

import re
from asyncio import AbstractEventLoop
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import regex

from tercet.errors import TercetError
from tercet.retrieval.passages import STOP_WORDS, words
from tercet.teams.messages import ChatMessage, text_of
from tercet.teams.team import Team
from tercet.tools.event_loop import settled
from tercet.tools.external import imported

STOP_WORD = "TERMINATE"
LOOK_BACK = 12  # replies, for repetition
# At the very end or on a line of its own, with its own marks but never the fence of the code before it.
_TERMINATE = re.compile(
    r"(?:(?<!`)`|[*_\[(<\"']{1,4}|(?<![A-Za-z]))TERMINATE(?:(?!```)\W)*+\Z|^[^\w\n]{0,12}TERMINATE[^\w\n]*$",
    re.MULTILINE,
)
_NEGATION = re.compile(
    r"(?:(?<![a-z])(?:not|cannot|never|no longer|non|un|dis|nicht|pas)|n['’]t|[不未]|没有)"
    r"(?:[ *_]+(?:yet|be|been|being|fully|quite|really|currently|say|mark|call|it|this|as|get|to|ready))*"
    r"[ *_\"'`“-]*\Z",
    re.IGNORECASE,
)
_WITHHELD = re.compile(r"""[ *_"'`”]{0,6}(?:[:=?][ *]{0,6}(?i:no|false|not yet)\b(?! \w)|(?:once|when|if|unless)\b)""")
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


def is_termination(team: Team, message: ChatMessage, folder: str = "", loop: AbstractEventLoop | None = None) -> bool:
    """Whether the message ends the chat. An agent's test applies to what the others say, and the team's to all.

    Unless the team has a test of its own, TERMINATE ends it too.
    """
    text = text_of(message)
    if not team.is_termination_msg and STOP_WORD in text and _affirms(_TERMINATE, text):
        return True
    listeners = [agent for agent in team.agents if agent.name != message["name"] or len(team.agents) == 1]
    tests = filter(None, (part.is_termination_msg for part in (team, *listeners)))
    return any(_passes(test, message, folder, loop) for test in tests)


def without_stop_word(text: str) -> str:
    return _TERMINATE.sub("", text).strip() if _affirms(_TERMINATE, text) else text.strip()


def _affirms(word: re.Pattern[str], text: str) -> bool:
    """Whether the text has the word other than as in "NOT APPROVED", "APPROVED: no" or "APPROVED once you ..."."""
    return any(
        not (_NEGATION.search(text, max(found.start() - 60, 0), found.start()) or _WITHHELD.match(text, found.end()))
        for found in word.finditer(text)
    )


def _passes(test: Any, message: ChatMessage, folder: str, loop: AbstractEventLoop | None) -> bool:
    if callable(test) or "function" in test:
        function = test if callable(test) else imported(test["function"], folder)
        return bool(settled(function(dict(message)), loop))
    if "word" in test:
        whole_word = rf"(?<![A-Za-z0-9])(?<!\d[.,]){re.escape(test['word'])}(?![A-Za-z0-9]|[.,]\d)"
        return _affirms(re.compile(whole_word, 0 if test["word"].isupper() else re.IGNORECASE), text_of(message))
    try:
        return bool(regex.search(test["pattern"], text_of(message), timeout=2))
    except TimeoutError:
        raise TercetError(f"is_termination_msg: the pattern {test['pattern']!r} takes too long. Simplify it.") from None


def is_repeating(replies: Sequence[ChatMessage]) -> bool:
    """Whether nobody who is taking part has anything new to say. One stale voice among fresh ones is a game's rule."""
    stale: list[str] = []
    for place in reversed(range(max(len(replies) - LOOK_BACK, 0), len(replies))):
        if not _is_stale(replies[place], replies[max(place - LOOK_BACK, 0) : place]):
            break
        stale.append(replies[place]["name"])
    active = {reply["name"] for reply in replies[-len(stale) - 2 :]}
    enough = 3 if len(set(stale)) >= 3 else 4
    return active <= set(stale) and len(stale) >= enough


def _is_stale(reply: ChatMessage, earlier: Sequence[ChatMessage]) -> bool:
    if reply.get("by_person"):
        return False
    alike = [text_of(other) for other in earlier if other.get("tool_uses") == reply.get("tool_uses")]
    return _adds_nothing(text_of(reply), *alike)


@lru_cache(maxsize=64)  # a reply is judged when it is made, and again before the next
def _adds_nothing(text: str, *earlier: str) -> bool:
    return _is_courtesy(text) or any(_says_the_same(text, other) for other in earlier)


def _is_courtesy(text: str) -> bool:
    if not _COURTESY.search(text):
        return False
    said = words(text)
    substance = [word for word in said if word not in _SMALL_TALK]
    if any(word.isdigit() for word in substance):
        return False
    short_and_foreign = len(text) <= 20 and not text.isascii()
    return short_and_foreign or len(substance) <= max(1, len(said) // 6)


def _says_the_same(text: str, other: str) -> bool:
    if abs(len(other) - len(text)) > len(text) // 4 + 4:
        return False
    ours, theirs = _vocabulary(text), _vocabulary(other)
    shared = len(ours & theirs)
    if shared < 0.9 * (len(ours) + len(theirs) - shared):
        return False
    return not any(re.search(r"\d", word) for word in ours ^ theirs)


@lru_cache(maxsize=64)  # each reply is compared again on the next twelve turns
def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(words(text))
