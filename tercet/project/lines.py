"""Lines as git counts them, and what differs between two texts."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

BOM = "\ufeff"


class Difference(NamedTuple):
    """The old lines from `start` up to `end` became the new lines from `new_start` up to `new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int


def split(text: str) -> list[str]:
    """Lines with their ends. A form feed or U+2028 does not end one, as it would for str.splitlines."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def lines_of(text: str) -> list[str]:
    """Lines without their ends, as a model sees and writes them."""
    return [line.removesuffix("\n").removesuffix("\r") for line in split(text.removeprefix(BOM))]


def differences(old: Sequence[str], new: Sequence[str]) -> list[Difference]:
    # The matcher is slow on long texts, so it gets only the part between the first change and the last.
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - head) if old[-1 - at] != new[-1 - at]), shortest - head)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    return [
        Difference(head + start, head + end, head + new_start, head + new_end)
        for tag, start, end, new_start, new_end in matcher.get_opcodes()
        if tag != "equal"
    ]


def patient_differences(old: Sequence[str], new: Sequence[str]) -> list[Difference]:
    """A patience diff: lines that stand once in each text are paired first.

    The longest match, which `differences` starts from, may pair the body of one function with that of its like.
    """
    counts, new_counts = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if new_counts[line] == counts[line] == 1}
    pairs = [(at, places[line]) for at, line in enumerate(old) if line in places]
    found: list[Difference] = []
    at = new_at = 0
    for end, new_end in [*_longest_rising(pairs), (len(old), len(new))]:
        if old[at:end] != new[new_at:new_end]:
            between = (patient_differences if pairs else differences)(old[at:end], new[new_at:new_end])
            found += [Difference(at + a, at + b, new_at + c, new_at + d) for a, b, c, d in between]
        at, new_at = end + 1, new_end + 1
    return found


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs whose second numbers rise too."""
    tops: list[tuple[int, int]] = []
    below: dict[tuple[int, int], tuple[int, int]] = {}
    for pair in pairs:
        pile = bisect_left(tops, pair[1], key=lambda top: top[1])
        tops[pile : pile + 1] = [pair]
        if pile:
            below[pair] = tops[pile - 1]
    chain = tops[-1:]
    while chain and chain[-1] in below:
        chain.append(below[chain[-1]])
    return chain[::-1]


def in_style_of(old: str, lines: Sequence[str]) -> str:
    """A text of bare `lines` with the byte-order mark, line ends and final newline of `old`.

    In a file that mixes line ends, each line that stays keeps its own.
    """
    crlf, total = old.count("\r\n"), old.count("\n")
    ends = ["\r\n" if crlf * 2 > total else "\n"] * len(lines)
    if 0 < crlf < total:
        old_lines = split(old)
        at = new_at = 0
        last = Difference(len(old_lines), 0, len(lines), 0)
        for difference in [*differences(lines_of(old), lines), last]:
            for offset, line in enumerate(old_lines[at : difference.start]):
                ends[new_at + offset] = "\r\n" if line.endswith("\r\n") else "\n"
            at, new_at = difference.end, difference.new_end
    if ends and old.removeprefix(BOM) and not old.endswith("\n"):
        ends[-1] = ""
    mark = BOM if old.startswith(BOM) else ""
    return mark + "".join(line + end for line, end in zip(lines, ends, strict=True))


def with_final_newline(text: str) -> str:
    return text if text.endswith("\n") else text + ("\r\n" if "\r\n" in text else "\n")


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def fence_for(text: str) -> str:
    """A fence that nothing in the text can close."""
    return "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", text))])


def filled(lines: Sequence[str]) -> list[str]:
    """The lines that are not blank, without the space around them."""
    return [line.strip() for line in lines if line.strip()]


def worded(lines: Sequence[str]) -> list[str]:
    """The lines that have a letter or a digit. A blank one or a lone bracket is in any text."""
    return [line for line in lines if re.search(r"\w", line)]


def same_code(old: str | None, new: str | None) -> bool:
    """Whether two texts differ at most in trailing white space."""
    return trimmed_lines(old) == trimmed_lines(new)


def trimmed_lines(text: str | None) -> list[str] | None:
    """Return a file's lines without trailing white space, or None if there is no file."""
    return None if text is None else list(map(str.rstrip, text.rstrip().splitlines()))
