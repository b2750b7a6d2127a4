"""The SEARCH and REPLACE markers around an edit, which models write with other signs and lengths too."""

import re
from collections.abc import Sequence

from tercet.errors import BadReply

SEARCH = re.compile(r"\s*<{3,}+ *+(SEARCH|ORIGINAL)\b.{0,200}", re.I)
REPLACE = re.compile(r"\s*(?:>{4,}+ *+(?:REPLACE|UPDATED)|>>> *+(?-i:REPLACE))\b[\s`>]*", re.I)
DIVIDER = re.compile(r"\s*={3,}\s*")
INCOMPLETE = (
    "an edit is not complete. Write <<<<<<< SEARCH, the old lines, =======, the new lines, then >>>>>>> REPLACE."
)

# A comment's or a heading's sign is among them only where it is repeated more often than a heading's can be.
_SIGNS = r"(?:[-+=<>*~:\[\]|!@%^_]++|#{7,}+|/{4,}+)"
_OPENING = re.compile(rf"(\s*+)({_SIGNS}) *+(SEARCH|ORIGINAL|FIND|OLD)(?: *+{_SIGNS})?\s*", re.I)
_CLOSING = re.compile(rf"(\s*+)({_SIGNS}) *+(REPLACE|UPDATED|NEW)(?: *+{_SIGNS})?\s*", re.I)
_ANY_DIVIDER = re.compile(r"\s*+([-+=*~])\1{2,}+\s*")


def standardised(reply: str) -> str:
    """The reply with the usual markers around each edit. Refuses one whose other markers make no whole edit."""
    lines = reply.split("\n")
    start, is_usual, has_divider, has_rule = None, False, False, False
    for at, line in enumerate(lines):
        if SEARCH.fullmatch(line) or (not is_usual and _is_marker(_OPENING, line)):
            if start is not None and not is_usual and has_divider:
                raise BadReply(INCOMPLETE)
            start, is_usual, has_divider, has_rule = at, bool(SEARCH.fullmatch(line)), False, False
        elif start is None:
            continue
        elif REPLACE.fullmatch(line) or (_is_marker(_CLOSING, line) and not _closes_later(lines, at, is_usual)):
            if has_divider:
                lines[start] = lines[start] if is_usual else _respelled(lines[start], "<", "SEARCH")
                lines[at] = line if REPLACE.fullmatch(line) else _respelled(line, ">", "REPLACE")
            elif has_rule or (lines[start] + line).isupper():
                raise BadReply(INCOMPLETE)
            start, is_usual = None, False
        else:
            has_divider = has_divider or bool(DIVIDER.fullmatch(line))
            has_rule = has_rule or bool(_ANY_DIVIDER.fullmatch(line))
    if start is not None and has_divider and "SEARCH" in lines[start]:
        raise BadReply(INCOMPLETE)
    return "\n".join(lines)


def refuse_as_content(old: Sequence[str], new: Sequence[str]) -> None:
    """Refuse a whole file that gains markers, of an edit or of a merge conflict."""
    known = set(old)
    added = [line.strip() for line in new if line.strip() and line not in known]
    signs, words = [line[:4] for line in added], [re.sub(r"\W", "", line) for line in added]
    if old and words[:1] == ["SEARCH"] and "REPLACE" in words:
        raise BadReply(INCOMPLETE)
    if "<<<<" in signs and ">>>>" in signs and (old or signs[0] == "<<<<"):
        raise BadReply(INCOMPLETE)


def _is_marker(pattern: re.Pattern[str], line: str) -> bool:
    """`[search]`, `- SEARCH`, `=== OLD ===` and a diff's `+<<<<<<< SEARCH` are ordinary lines."""
    found = pattern.fullmatch(line)
    if not found:
        return False
    signs, word = found[2], found[3]
    if word.upper() not in ("SEARCH", "REPLACE"):
        return signs.startswith(("<<<", ">>>>"))
    is_bracketed = word.isupper() and not line.rstrip().endswith(word)
    return signs.startswith(signs[0] * 3) or (is_bracketed and signs[0] not in "+-")


def _closes_later(lines: list[str], at: int, is_usual: bool) -> bool:
    """Whether the usual closing marker is yet to come, so that this line is part of the edit."""
    later = (lines[number] for number in range(at + 1, len(lines)) if is_usual)
    marker = next((line for line in later if SEARCH.fullmatch(line) or REPLACE.fullmatch(line)), "")
    return bool(REPLACE.fullmatch(marker))


def _respelled(line: str, sign: str, word: str) -> str:
    found = (_OPENING if word == "SEARCH" else _CLOSING).fullmatch(line)
    assert found
    return f"{found[1]}{sign * max(len(found[2]), 3)} {word}"
