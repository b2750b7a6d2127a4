"""Words, lines and rules on a page. Places are in points from the top left corner of the upright page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

CELL_GAP = 0.6  # in heights of a line: words that are further apart are in different cells
WIDE_SPACE = 0.4  # the same for two figures
INTERLEAVED = -0.2  # a line that overlaps another so is in its row, where cells are centred from top to bottom
NEAR = 3  # points: rules that are closer are one, or touch
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
FIGURE = re.compile(
    r"[-−–△+(<>~±]? ?(?:[A-Z]{0,2}[$€£¥₹] ?)?[-−(]?[.,]?\d[\d.,:/'’ -]*(?:e[-+]\d+)?[kMB]? ?[%$€£]?\)?(?:\^\w+|\*+)?"
)
_WHOLE_NUMBER = re.compile(r"[-−]?[$€£]?\d+([.,]\d+)+%?")  # and not one of the groups in 1 500
_LEADER = re.compile(r"(?: ?[.…·]){4,}$")

Span = tuple[float, float]  # a left and a right edge


@dataclass(slots=True, eq=False)
class Piece:
    """A word, a phrase of words that stand close together, or a line of phrases."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    style: str = ""  # tells fonts and colours apart
    after: str = " "  # what parts it from the next word drawn
    parts: Sequence["Piece"] = ()

    @property
    def height(self) -> float:
        return max(self.bottom - self.top, 1)

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    def words(self) -> list["Piece"]:
        return [word for part in self.parts for word in part.words()] if self.parts else [self]

    def over(self, columns: Sequence[Span]) -> list[int]:
        """Return the indexes of the columns that it overlaps."""
        return [at for at, (left, right) in enumerate(columns) if self.left < right and left < self.right]


class Rule(NamedTuple):
    """A drawn line, or the edge of a shaded area."""

    at: float
    start: float
    end: float


class Rules(NamedTuple):
    across: Sequence[Rule] = ()
    down: Sequence[Rule] = ()

    def between(self, above: Piece, below: Piece, start: float, end: float) -> bool:
        """Whether the rules between two lines cover nearly all of a stretch."""
        found = [(rule.start, rule.end) for rule in self.across if above.middle < rule.at < below.middle]
        return sum(max(min(right, end) - max(left, start), 0) for left, right in merged(found)) > 0.85 * (end - start)

    def crosses(self, x: float, y: float) -> bool:
        return any(abs(rule.at - x) <= NEAR and rule.start <= y <= rule.end for rule in self.down)


def joined(parts: Sequence[Piece]) -> Piece:
    """Return words as one phrase, or phrases as one line. A leader of dots at the end is left out of the text."""
    text, shown = " ".join([part.text for part in parts]), parts
    if text.endswith((".", "…", "·")) and (leader := _LEADER.search(text)):
        text, shown = text[: leader.start()], [part for part in parts if part.text.strip(".…·")] or parts
    left, right = min(part.left for part in shown), max(part.right for part in shown)
    # A formula's signs may be very tall, so the longest part gives the height.
    main = max(parts, key=lambda part: len(part.text))
    return Piece(text, left, main.top, right, main.bottom, main.style, parts=parts)


def phrases(words: Iterable[Piece]) -> list[Piece]:
    """Join neighbouring words, but only if drawn in turn. So text that runs into the next cell stays apart from it."""
    groups: list[list[Piece]] = []
    for word in words:
        if groups and _adjoins(groups[-1][-1], word):
            groups[-1].append(word)
        else:
            groups.append([word])
    return list(_justified([phrase for phrase in map(joined, groups) if phrase.text]))


def _justified(found: Sequence[Piece]) -> Iterator[Piece]:
    """Join a justified line's phrases. Its spaces may be wide, but they are equal, and it is as long as others."""
    measures = {(round(each.left + by), round(each.right + by)) for each in found if each.parts[1:] for by in (0, 0.5)}
    at = 0
    while at < len(found):
        end = at + 1
        for last in range(at + 1, min(at + 8, len(found))):
            one, other = found[last - 1 : last + 1]
            if abs(one.top - other.top) > 1 or FIGURE.fullmatch(one.text) or FIGURE.fullmatch(other.text):
                break
            if (round(found[at].left), round(other.right)) in measures:
                spaces = [b.left - a.right for a, b in pairwise(w for each in found[at : last + 1] for w in each.parts)]
                end = last + 1 if 0 < max(spaces) < min(1.5 * min(spaces), 8 * one.height) else end
        yield found[at] if end == at + 1 else joined([word for each in found[at:end] for word in each.parts])
        at = end


def lines(pieces: Iterable[Piece]) -> list[Piece]:
    """Phrases as lines from the top down, whatever order they were drawn in."""
    groups: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.middle):
        if groups and piece.middle - groups[-1][0].middle < 0.4 * min(piece.height, groups[-1][0].height * 1.5):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    found = []
    for group in groups:
        row: list[Piece] = []
        for piece in sorted(group, key=lambda piece: piece.left):
            # Accounts set a currency's sign at the far left of its number's cell.
            if row and (
                _adjoins(row[-1].parts[-1], piece.parts[0]) or (row[-1].text in "$€£¥" and FIGURE.fullmatch(piece.text))
            ):
                piece = joined([*row.pop().parts, *piece.parts])
            row.append(piece)
        found.append(joined(row))
    return found


def cut(phrase: Piece, places: Sequence[Span]) -> list[Piece]:
    """The phrase in parts, wherever one of its spaces meets one of the places."""
    parts = [[phrase.parts[0]]]
    for before, word in pairwise(phrase.parts):
        start, end = min(before.right, word.right), max(before.left, word.left)
        if any(start <= right and left <= end for left, right in places):
            parts.append([])
        parts[-1].append(word)
    return [phrase] if len(parts) == 1 else [part for part in map(joined, parts) if part.text]


def merged(spans: Iterable[Span], within: float = 0) -> list[Span]:
    found: list[Span] = []
    for left, right in sorted(spans):
        if found and left <= found[-1][1] + within:
            found[-1] = (found[-1][0], max(right, found[-1][1]))
        else:
            found.append((left, right))
    return found


def gap(above: Piece, below: Piece) -> float:
    """Return the space between two lines, in heights of a line."""
    return (below.top - above.bottom) / min(above.height, below.height)


def _adjoins(one: Piece, other: Piece) -> bool:
    height = max(one.bottom - one.top, other.bottom - other.top, 1)
    if abs(one.top + one.bottom - other.top - other.bottom) > 0.9 * height:
        return False
    space = (other.left - one.right) / height
    if space < -0.3 and RIGHT_TO_LEFT.search(one.text + other.text):
        space = (one.left - other.right) / height
    if one.text[-1] in "0123456789%":
        figure = FIGURE if space > WIDE_SPACE else _WHOLE_NUMBER
        if figure.fullmatch(one.text) and figure.fullmatch(other.text):
            return False
    return -0.3 <= space < CELL_GAP
