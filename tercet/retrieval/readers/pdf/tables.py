"""Finding the tables of a PDF, which marks none, page by page and with their captions.

`regions` finds where lines keep to columns. `rows` groups those lines into rows, and `headers` names the columns.
`parts` makes a page's share of a table from both, and `joining` links it to the share before.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from tercet.retrieval.readers.pdf import regions
from tercet.retrieval.readers.pdf.geometry import FIGURE, Piece, Rules, gap, lines
from tercet.retrieval.readers.pdf.joining import MARGIN_LINES, is_beside, join_if_continued
from tercet.retrieval.readers.pdf.page import Page
from tercet.retrieval.readers.pdf.parts import (
    Part,
    doubt_about,
    part_of,
    parts_in,
    stands_alone,
    unruled_parts,
    words_in,
)
from tercet.retrieval.readers.pdf.regions import CAPTION, Region
from tercet.retrieval.readers.pdf.rows import Body

MARGIN = 0.09  # of a page's height, in which its running header or footer stands
CAPTION_GAP = 2.5  # in heights of a line
LONGEST_TITLE = 120


class TableFinder:
    """Finds the tables of one PDF. Give it the pages in turn, since a table may run on from one to the next."""

    def __init__(self) -> None:
        self._open: Part | None = None  # the last on the page before, if little follows it there
        self._before: set[str] = set()  # the phrases of that page
        self._loose = ""  # the letters of its lines outside tables

    def _may_find(self, pieces: Sequence[Piece]) -> bool:
        """Whether the page is worth a closer look: short phrases with others to their left stand in line."""
        later = [
            other
            for line in lines(pieces)
            for one, other in pairwise(line.parts)
            if min(len(one.parts), len(other.parts)) < regions.PROSE_WORDS
        ]
        return self._open is not None or any(
            one.left < other.right and other.left < one.right and gap(one, other) < regions.MOST_WRAPPED
            for at, one in enumerate(later)
            for other in later[at + 1 : at + 40]
        )

    def parts(self, number: int, page: Page, pieces: list[Piece]) -> list[Part]:
        """Return the parts of tables on a page, from the top down. `pieces` are its phrases."""
        found = self._candidates(pieces, page.rules(), page.width, page.height) if self._may_find(pieces) else []
        kept = self._accepted(found, number, pieces, page.height)
        after = lines(p for p in pieces if kept and kept[-1].lines[-1].bottom < p.middle < (1 - MARGIN) * page.height)
        self._open = kept[-1] if kept and kept[-1].rows and len(after) <= MARGIN_LINES else None
        self._before = {piece.text for piece in pieces}
        self._loose = "".join(piece.text for piece in _without(pieces, kept)).replace(" ", "")
        return kept

    def _candidates(self, pieces: list[Piece], rules: Rules, width: float, height: float) -> list[Part]:
        """Return whatever may be a table: the grids of rules, and among the other lines those that keep to columns."""
        found: list[Part] = []
        rest = pieces
        for region in regions.ruled(pieces, rules):
            if words_in(region.lines) <= words_in(rest) and (len(region.lines) > 1 or self._open):
                parts = list(parts_in(region, rules))
                # The end of a broken row passes for a header, and the columns that it leaves empty for none.
                known = len(self._open.body.columns) if self._open and not found else 0
                if len(region.columns) == known and not any(len(part.body.columns) == known for part in parts):
                    parts = [part_of(Body(region, rules), [])]
                found += parts
                rest = _without(pieces, found)
        page = lines(rest)
        running = takewhile(lambda line: len(line.parts) < 3 and _text(line.parts[0]) in self._loose, page)
        margins = words_in([*_margins(page, height), *(line for line in running if line.bottom < MARGIN * height)])
        for flow in regions.flows([piece for piece in rest if piece.parts[0] not in margins], rules, width):
            if self._open and not self._open.body.region.ruled and not any(not p.body.region.ruled for p in found):
                found += self._carried_on(flow, rules)
            found += unruled_parts([line for line in flow if not words_in([line]) & words_in(_lines(found))], rules)
        return sorted(found, key=lambda part: round(part.lines[0].top))

    def _accepted(self, found: list[Part], number: int, pieces: list[Piece], height: float) -> list[Part]:
        """Return the candidates that are tables or go on with one, each with its caption and any doubt about it."""
        kept: list[Part] = []
        for part in found:
            left, right = part.body.columns[0][0], part.body.columns[-1][1]
            others = lines(piece for piece in _without(pieces, [*kept, part]) if piece.over([(left, right)]))
            above = [line for line in others if line.middle < part.lines[0].top]
            below = [line for line in others if line.middle > part.lines[-1].bottom]
            earlier = kept[-1] if kept else self._open
            if kept:
                above = [line for line in above if line.middle > kept[-1].lines[-1].bottom or is_beside(kept[-1], part)]
            part.caption = _caption(part, above, below, height)
            part.table.caption = " ".join(line.text for line in part.caption)
            between = [line for line in above if kept or not self._is_running(line, number, height)]
            is_joined = earlier and join_if_continued(earlier, part, between, same_page=bool(kept))
            if not is_joined and not stands_alone(part):
                continue
            if not (kept or part.table.pages or between) and part.has_header and _text(part.lines[0]) in self._loose:
                part.table.doubt = "it starts on the page before, where its rows could not be told apart"
            part.table.pages += [] if number in part.table.pages else [number]
            part.table.doubt = part.table.doubt or doubt_about(part, below, words_in(_lines(found)))
            kept.append(part)
        return kept

    def _is_running(self, line: Piece, number: int, height: float) -> bool:
        """Whether a line belongs to the page's running header."""
        is_known = all(
            p.text in self._before or p.text.replace(str(number), str(number - 1), 1) in self._before
            for p in line.parts
        )
        return is_known or (line.bottom < MARGIN * height and not CAPTION.match(line.text))

    def _carried_on(self, flow: Sequence[Piece], rules: Rules) -> Iterator[Part]:
        """Rows at the top of a page, in the columns of the page before. Alone they might not pass for a table."""
        assert self._open
        known = self._open.body
        for at, line in enumerate(flow[: MARGIN_LINES + regions.MOST_WRAPPED]):
            fit = regions.fitted(line, known.columns)
            if not fit or len(fit.parts) < 2 or any(len(part.over(known.columns)) != 1 for part in fit.parts):
                continue
            if len(fit.parts) == 2 and fit.height > regions.LARGER * known.lines[-1].piece.height:
                return  # a section's heading
            body = Body(Region([fit], known.columns), rules)
            if known.is_record(body.lines[0]) if known.figures else not known.stands_out(body.lines[0]):
                first, region = regions.grown(flow, at, known.columns, rules)
                body = Body(Region(region.lines, known.columns), rules)
                body.figures, body.styles = known.figures, known.styles | body.styles
                length, is_sure = body.header_length()
                strays = [p for each in region.lines for p in each.parts if not p.over(known.columns)]
                is_alike = not any(FIGURE.fullmatch(part.text) for part in strays) and not body.second_header()
                if first <= MARGIN_LINES and is_alike and not (length and is_sure):
                    yield part_of(body, [])
                return


def _margins(page: Sequence[Piece], height: float) -> list[Piece]:
    """The running header and footer, which may stand as close to a table as its rows stand to each other."""
    found = []
    for line, *near in (page[:4], page[:-5:-1]) if len(page) > 2 else ():
        parts = [part for other in near for part in other.parts]
        is_aligned = all(
            any(min(abs(a.left - b.left), abs(a.right - b.right), abs(a.centre - b.centre)) < 1.5 for b in parts)
            for a in line.parts
        )
        is_apart = line.height < 0.9 * near[0].height or gap(line, near[0]) > 1.5 or line is page[-1]
        if is_apart and not is_aligned and len(line.parts) <= 3 and not MARGIN < line.middle / height < 1 - MARGIN:
            found.append(line)
    return found


def _caption(part: Part, above: Sequence[Piece], below: Sequence[Piece], height: float) -> list[Piece]:
    """A numbered caption above or under the table, or else a title above it."""
    over: list[Piece] = []
    for line in reversed(above[-4:]):
        if gap(line, (over or part.lines)[0]) > CAPTION_GAP or (over and CAPTION.match(over[0].text)):
            break
        over.insert(0, line)
    is_numbered = (
        bool(over)
        and bool(CAPTION.match(over[0].text))
        and (len(over) == 1 or over[-1].text[-1] != "." or ":" in over[0].text)
    )
    under = gap(part.lines[-1], below[0]) if below and CAPTION.match(below[0].text) else CAPTION_GAP
    if under < CAPTION_GAP and (not is_numbered or 2 * under < gap(over[-1], part.lines[0])):
        return list(below[:1])
    if is_numbered:
        return over
    is_alone = len(over) == 1 or (len(over) > 1 and (gap(*over[-2:]) > 0.5 or over[-2].style != over[-1].style))
    is_title = is_alone and len(over[-1].parts) == 1 and len(over[-1].text) < LONGEST_TITLE
    return over[-1:] if is_title and not over[-1].text[0].islower() else []


def _text(line: Piece) -> str:
    return line.text.replace(" ", "")


def _lines(parts: Sequence[Part]) -> list[Piece]:
    return [line for part in parts for line in [*part.lines, *part.caption]]


def _without(pieces: Sequence[Piece], parts: Sequence[Part]) -> list[Piece]:
    taken = words_in(_lines(parts))
    return [piece for piece in pieces if piece.parts[0] not in taken]
