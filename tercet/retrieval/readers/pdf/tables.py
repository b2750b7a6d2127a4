"""The tables of a PDF, which marks none: their captions, their parts on further pages, and whether to trust them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile

from tercet.retrieval.readers.pdf import regions
from tercet.retrieval.readers.pdf.geometry import FIGURE, NEAR, Piece, Rules, gap, joined, lines
from tercet.retrieval.readers.pdf.page import Page
from tercet.retrieval.readers.pdf.regions import CAPTION, Region
from tercet.retrieval.readers.pdf.rows import HEADER_LINES, Body, names, settled_columns
from tercet.retrieval.tables.totals import total_label

MARGIN = 0.09  # of a page's height, in which its running header or footer stands
MARGIN_LINES = 5  # of other text, between two parts of a table on either side of a page break
CAPTION_GAP = 2.5  # in heights of a line
LONGEST_TITLE = 120
NARROWEST = 15  # points, of a column that is empty on one page
_CONTINUED = re.compile(r"\b(?:continu(?:ed|ación|ação|a)|cont[’'.]d?|suite|fortsetzung|vervolg)\b|[续続]", re.I)
_TWO_NUMBERS = re.compile(r"[-−$€£]?\d[\d,]*\.\d+%?( [-−$€£]?\d[\d,]*\.\d+%?)+")


@dataclass(eq=False)
class Table:
    header: list[str]
    pages: list[int]
    caption: str = ""
    doubt: str = ""  # why it cannot be trusted


@dataclass(eq=False)
class Part:
    """A stretch of a table on one page."""

    table: Table
    body: Body
    lines: list[Piece]
    rows: list[list[str]]  # one of a single cell is a heading or a remark
    has_header: bool
    is_sure: bool  # that its first lines are a header
    is_half: bool = False  # of what passed for one wide table
    caption: list[Piece] = field(default_factory=list)


class Finder:
    """It is given the pages in turn, since a table may run on from one to the next."""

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
        kept = self._parts(number, pieces, page.rules(), page.width, page.height) if self._may_find(pieces) else []
        after = lines(p for p in pieces if kept and kept[-1].lines[-1].bottom < p.middle < (1 - MARGIN) * page.height)
        self._open = kept[-1] if kept and kept[-1].rows and len(after) <= MARGIN_LINES else None
        self._before = {piece.text for piece in pieces}
        self._loose = "".join(piece.text for piece in _without(pieces, kept)).replace(" ", "")
        return kept

    def _parts(self, number: int, pieces: list[Piece], rules: Rules, width: float, height: float) -> list[Part]:
        found: list[Part] = []
        rest = pieces
        for region in regions.ruled(pieces, rules):
            if _words(region.lines) <= _words(rest) and (len(region.lines) > 1 or self._open):
                parts = list(_parts(region, rules))
                # The end of a broken row passes for a header, and the columns that it leaves empty for none.
                known = len(self._open.body.columns) if self._open and not found else 0
                if len(region.columns) == known and not any(len(part.body.columns) == known for part in parts):
                    parts = [_part(Body(region, rules), [])]
                found += parts
                rest = _without(pieces, found)
        page = lines(rest)
        running = takewhile(lambda line: len(line.parts) < 3 and _text(line.parts[0]) in self._loose, page)
        margins = _words([*_margins(page, height), *(line for line in running if line.bottom < MARGIN * height)])
        for flow in regions.flows([piece for piece in rest if piece.parts[0] not in margins], rules, width):
            if self._open and not self._open.body.region.ruled and not any(not p.body.region.ruled for p in found):
                found += self._carried_on(flow, rules)
            found += _unruled([line for line in flow if not _words([line]) & _words(_lines(found))], rules)
        found.sort(key=lambda part: round(part.lines[0].top))
        kept: list[Part] = []
        for part in found:
            left, right = part.body.columns[0][0], part.body.columns[-1][1]
            others = lines(piece for piece in _without(pieces, [*kept, part]) if piece.over([(left, right)]))
            above = [line for line in others if line.middle < part.lines[0].top]
            below = [line for line in others if line.middle > part.lines[-1].bottom]
            earlier = kept[-1] if kept else self._open
            if kept:
                above = [
                    line for line in above if line.middle > kept[-1].lines[-1].bottom or _is_beside(kept[-1], part)
                ]
            part.caption = _caption(part, above, below, height)
            part.table.caption = " ".join(line.text for line in part.caption)
            between = [line for line in above if kept or not self._is_running(line, number, height)]
            if not (earlier and _goes_on(earlier, part, between, same_page=bool(kept))) and not _stands_alone(part):
                continue
            if not (kept or part.table.pages or between) and part.has_header and _text(part.lines[0]) in self._loose:
                part.table.doubt = "it starts on the page before, where its rows could not be told apart"
            part.table.pages += [] if number in part.table.pages else [number]
            part.table.doubt = part.table.doubt or _doubt(part, below, _words(_lines(found)))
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
                    yield _part(body, [])
                return


def _margins(page: Sequence[Piece], height: float) -> list[Piece]:
    """The running header and footer, which may stand as close to a table as its rows stand to each other."""
    found = []
    for line, *near in (page[:4], page[:-5:-1]) if len(page) > 2 else ():
        is_aligned = all(
            any(min(abs(a.left - b.left), abs(a.right - b.right), abs(a.centre - b.centre)) < 1.5 for b in parts)
            for parts in [[part for other in near for part in other.parts]]
            for a in line.parts
        )
        is_apart = line.height < 0.9 * near[0].height or gap(line, near[0]) > 1.5 or line is page[-1]
        if is_apart and not is_aligned and len(line.parts) <= 3 and not MARGIN < line.middle / height < 1 - MARGIN:
            found.append(line)
    return found


def _unruled(flow: Sequence[Piece], rules: Rules) -> Iterator[Part]:
    tried: set[int] = set()
    for seed in regions.seeds(flow):
        if seed not in tried:
            first, region = regions.grown(flow, seed, regions.spans(flow[seed]), rules)
            region = regions.cut_after_figures(region)
            end = first + len(region.lines)
            tried.update(range(first, end))
            found = [part for part in _parts(region, rules) if len(part.rows) > 1 or part.is_sure]
            if len(found) < 2 and (split := Body(region, rules).second_header()):
                while split > 1 and len((line := flow[first + split - 1]).parts) == 1:
                    if line.left <= region.columns[0][1] and gap(flow[first + split - 2], line) < 0.3:
                        break  # it is the end of a label, and no title
                    split -= 1
                first = end = first + max(split, 1)
            elif found:
                yield from found
            else:
                continue
            yield from _unruled(flow[:first], rules)
            yield from _unruled(flow[end:], rules)
            return


def _parts(region: Region, rules: Rules) -> Iterator[Part]:
    if len(region.columns) < 2 or not any(len(line.parts) > 1 for line in region.lines):
        return
    body = Body(region, rules)
    if region.ruled and (split := body.second_header()):
        yield from _parts(region._replace(lines=region.lines[:split]), rules)
        yield from _parts(region._replace(lines=region.lines[split:]), rules)
        return
    length, is_sure = body.header_length()
    header, rest = region.lines[:length], region.lines[length:]
    while len(header) > 1 and _is_title(header, region, rules):
        header = header[1:]
    if region.ruled:
        # A strip between two rules that holds nothing is no column.
        used = {at for line in body.lines[length:] for at in line.cells}
        used |= {place[0] for line in header for part in line.parts if len(place := part.over(region.columns)) == 1}
        lefts = [a for at, (a, b) in enumerate(region.columns) if at in used or (not header and b - a > NARROWEST)]
        columns = list(pairwise([*lefts, region.columns[-1][1]]))
    else:
        columns = settled_columns(header, rest)
        header[-1:] = [regions.cut_names(line, columns) for line in header[-1:]]
    if rest and len(columns) > 1 and (region.ruled or len(header) <= HEADER_LINES):
        part = _part(Body(Region(rest, columns, region.ruled), rules), header, is_sure)
        if seam := next((at for at in range(2, len(columns) - 1) if _starts_another(part, at)), 0):
            x = (columns[seam - 1][1] + columns[seam][0]) / 2
            for is_left, own in ((True, columns[:seam]), (False, columns[seam:])):
                halves = ([each for each in line.parts if (each.centre < x) == is_left] for line in region.lines)
                side = Region([joined(half) for half in halves if half], own, region.ruled)
                yield from (replace(each, is_half=True) for each in _parts(side, rules))
            return
        # The wide spaces of justified text can make a column of a few words that has no name.
        stray = [
            at
            for at, name in enumerate(part.table.header if header and not region.ruled else [])
            if at and not name and at not in part.body.figures
            if 3 * sum(at in line.cells for line in part.body.lines) < len(part.rows)
        ]
        for at in reversed(stray):
            columns = [*columns[: at - 1], (columns[at - 1][0], columns[at][1]), *columns[at + 1 :]]
        if len(columns) > 1:
            yield _part(Body(Region(rest, columns), rules), header, is_sure) if stray else part


def _starts_another(part: Part, at: int) -> bool:
    """Whether a column opens a table beside the first: the header repeats, the rules break, or the rows do not pair."""
    body, header, columns = part.body, part.table.header, part.body.columns
    if all(header[1:at]) and header[:at] == header[at : 2 * at] and len(set(header[:at])) > 1:
        return True
    if body.region.ruled or at in body.figures - body.periods:
        return False
    top, bottom = part.lines[0].top - part.lines[0].height, part.lines[-1].bottom + part.lines[-1].height
    spanned = {
        tuple(each for each, (left, right) in enumerate(columns) if rule.start < left + NEAR < right < rule.end + NEAR)
        for rule in body.rules.across
        if top < rule.at < bottom
    }
    if spanned - {()} == {tuple(range(at)), tuple(range(at, len(columns)))}:
        return True
    rows = [line.cells for line in body.lines if len(line.cells) > 1]
    has_labels = all(0 in cells for cells in rows if min(cells) < at) and not any(
        FIGURE.fullmatch(cells[at].text) for cells in rows if at in cells and at not in body.periods
    )
    if not has_labels or at - 1 not in body.figures or max(body.figures) <= at:
        return False
    # Which sides each line fills: left, right or both. A small letter marks a total.
    sides = ""
    for cells in rows:
        side = "L" if max(cells) < at else "R" if min(cells) >= at else "B"
        sides += side.lower() if side != "B" and total_label([cell.text for cell in cells.values()]) else side
    gutters = [right[0] - left[1] for left, right in pairwise(columns)]
    # One table may lack its last values too, or give each record two lines. Its columns then stand closer.
    is_unpaired = re.fullmatch("[LR]*B{2,}(L+l?|R+r?)", sides) or sides.count("B") < min(map(sides.count, "LR"))
    return bool(re.fullmatch("[LR]*B{2,}R+", sides) or (is_unpaired and gutters[at - 1] == max(gutters)))


def _part(body: Body, header: list[Piece], is_sure: bool = False) -> Part:
    groups = body.rows(body.lines)
    rows = body.texts(groups)
    for at, group in enumerate(groups):
        cells = [cell for line in group for cell in line.cells.values()]
        if sum(map(bool, rows[at])) == 1 and _is_remark(
            cells[0], body, groups[at + 1][0].piece if groups[at + 1 :] else None
        ):
            rows[at] = list(filter(None, rows[at]))
    table = Table(names(header, body.columns, body.rules, body.region.ruled), [])
    return Part(table, body, [*header, *body.region.lines], rows, bool(header), is_sure)


def _is_remark(cell: Piece, body: Body, below: Piece | None) -> bool:
    """Whether the only cell of a row heads a group or is a note, and is not the label of a row with no values."""
    place = cell.over(body.columns)
    if len(place) != 1 or cell.text.endswith(":") or not cell.text[0].isalnum():
        return not FIGURE.fullmatch(cell.text)
    is_outdented = below is not None and place == [0] and below.left > cell.left + 2 and not body.region.ruled
    return is_outdented or cell.style != body.styles[place[0]]


def _is_title(header: Sequence[Piece], region: Region, rules: Rules) -> bool:
    """Whether the first line of a header is rather a title. A group's name is ruled, or parts names that repeat."""
    line, below, columns = header[0], header[1], region.columns
    if region.ruled:
        return len(line.parts) == 1 and all(names([line], columns, rules, ruled=True))
    is_wrapped = len(line.over(columns)) == 1 and gap(line, below) < 0.5
    if len(line.parts) > 1 or (is_wrapped and any(part.style == line.style for part in below.parts)):
        return False
    leaves = [part.text for part in header[-1].parts]
    is_ruled = any(line.top - line.height < rule.at < line.middle and rule.start < line.left for rule in rules.across)
    return line.left < columns[0][1] or not (is_ruled or len(set(leaves)) < len(leaves))


def _stands_alone(part: Part) -> bool:
    """Whether it is a table, and not a form, a list or a formula. One of figures that has no header is in doubt."""
    body, header = part.body, part.table.header
    rows = [row for row in part.rows if len(row) > 1]
    full = sum(sum(map(bool, row)) > 1 for row in rows)
    labels = [name for name in [header[0], *(row[0] for row in rows)] if name]
    if (
        not full
        or 2 * sum(name.endswith(":") for name in labels) > len(labels)
        or not re.search(r"\w", "".join(labels) or "x")
    ):
        return False
    filled = sum(map(bool, (cell for row in rows for cell in row))) / len(rows) / sum(map(any, zip(*rows, strict=True)))
    named = sum(bool(re.search(r"\w|[%#]", name)) for name in header)
    if part.has_header and named >= max(len(header) - 1 - len(header) // 4, 1):
        if body.region.ruled:
            return filled > 0.2 and 2 * full >= len(rows)
        is_marked = (
            len(header) > 2
            or part.is_half
            or full > 3
            or part.lines[0].style != part.lines[-1].style
            or bool(part.caption and CAPTION.match(part.table.caption))
        )
        return filled > 0.35 and (full > 1 or len(body.figures) > 1) and 2 * full >= len(rows) and is_marked
    if full < 3 or filled < 0.6 or len(body.figures - {0}) < (1 if body.region.ruled else 2):
        return False
    part.table.doubt = "its columns could not be matched with a header"
    return True


def _goes_on(earlier: Part, part: Part, between: Sequence[Piece], same_page: bool) -> bool:
    """Join the part to the table before it, if it has that table's columns, and its header or none."""
    table, own = earlier.table, part.table
    label, own_label = CAPTION.match(table.caption), CAPTION.match(own.caption)
    if own_label and not table.caption and not same_page and part.caption[0].top > part.lines[-1].top:
        own_label = None  # it stands under the last part of the table
    if label and own_label and label[0] == own_label[0]:
        between = []
    elif same_page and _is_beside(earlier, part):  # a narrow table may run on in the page's next column
        if own.caption not in ("", table.caption) or not part.has_header or own.header != table.header:
            return False
        between, same_page = [], False
    elif own_label or (same_page and gap(earlier.lines[-1], part.lines[0]) > 6):
        return False
    between = [
        line
        for line in between
        if not (table.caption and line.text.startswith(table.caption)) and not _CONTINUED.search(line.text)
    ]
    if part.has_header and _has_names_of(table, own):
        if between or same_page:
            return False
    elif (part.has_header and part.is_sure) or len(between) > (2 if same_page else MARGIN_LINES):
        return False
    elif not _has_columns_of(earlier, part):
        if not part.has_header and not between and len(part.rows) > 2 and part.body.figures and earlier.body.figures:
            table.doubt = "rows follow it that do not keep to its columns"
        return False
    elif part.has_header:
        if between:
            return False
        whole = Body(part.body.region._replace(lines=part.lines), part.body.rules)
        part.rows, part.has_header = _part(whole, []).rows, False
    elif any(len(line.parts) > 1 and FIGURE.fullmatch(line.parts[-1].text) for line in between) and same_page:
        table.doubt = "one of its rows does not keep to its columns"
    if len(part.rows) > 1 and _letters(part.rows[0]) == _letters(table.header):
        del part.rows[0]
    first, last = part.rows[0], earlier.rows[-1]
    if not same_page and len(first) == len(last) > 1 and _is_rest_of_row(first, earlier):
        last[:] = [f"{one} {other}".strip() for one, other in zip(last, first, strict=True)]
        del part.rows[0]
    table.caption = table.caption or (own.caption if CAPTION.match(own.caption) else "")
    part.table = table
    part.body.figures = part.body.figures | earlier.body.figures
    return True


def _has_names_of(table: Table, other: Table) -> bool:
    """A title may stand so close that it passes for the start of the first column's name."""
    (one, *ours), (two, *theirs) = _letters(table.header), _letters(other.header)
    is_titled = bool(one and two) and (one.endswith(two) or two.endswith(one))
    return ours == theirs and (one == two or is_titled)


def _is_rest_of_row(cells: Sequence[str], earlier: Part) -> bool:
    """Whether the page broke inside a row. Its figures are then on one side of the break, and its label may be."""
    figures = earlier.body.figures
    *others, last = (row for row in earlier.rows if len(row) > 1)
    here, there = (any(row[at] for at in figures) for row in (cells, last))
    # Only the cells that reach the foot of the page can go on.
    has_new_label = not here and cells[0] and 0 not in earlier.body.lines[-1].cells and not cells[0][0].islower()
    if (here and there) or has_new_label:
        return False
    always = bool(figures) and all(any(row[at] for at in figures) for row in others)
    return always or not cells[0] or (cells[0][0].islower() and not last[0][:1].islower())


def _has_columns_of(earlier: Part, part: Part) -> bool:
    """Facing pages may be shifted against each other."""
    ours, theirs = earlier.body.columns, part.body.columns
    if len(ours) != len(theirs):
        return False
    shift = theirs[0][0] - ours[0][0]
    return any(
        all(
            a[0] + by < sum(b) / 2 < a[1] + by or b[0] < sum(a) / 2 + by < b[1]
            for a, b in zip(ours, theirs, strict=True)
        )
        for by in (0, shift)
    )


def _doubt(part: Part, below: Sequence[Piece], in_tables: set[Piece]) -> str:
    body = part.body
    is_crowded = any(
        sum(bool(FIGURE.fullmatch(p.text)) for p in line.piece.parts) > len(line.cells) for line in body.lines
    )
    if is_crowded or any(_TWO_NUMBERS.fullmatch(cell) for row in part.rows for cell in row):
        return "some of its cells hold several numbers"
    header = part.table.header
    if not body.region.ruled and any(
        header[at] and header[at] == header[at + 1]
        for at in body.figures
        if at + 1 in body.figures and at + 1 < len(header)
    ):
        return "its columns could not be matched with a header"
    overprinted = [line for line in part.lines if any(b.left < a.right - 2 for a, b in pairwise(line.parts))]
    if len(overprinted) > len(part.lines) / 3:
        return "its text is printed over itself"
    gaps = [gap(*pair) for pair in pairwise(part.lines)]
    for above, line in pairwise([part.lines[-1], *below[:5]] if not body.region.ruled else []):
        if gap(above, line) > max(gaps, default=0) + 0.3 or len(line.parts) == 1 < len(line.over(body.columns)):
            break
        figures = [p for p in line.parts[1:] if FIGURE.fullmatch(p.text) and body.figures & set(p.over(body.columns))]
        if figures and not _words([line]) & in_tables:
            return "a row under it does not keep to its columns"
    return ""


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


def _is_beside(one: Part, other: Part) -> bool:
    return other.lines[0].middle < one.lines[-1].middle


def _text(line: Piece) -> str:
    return line.text.replace(" ", "")


def _letters(header: Sequence[str]) -> list[str]:
    return ["".join(name.split()) for name in header]


def _lines(parts: Sequence[Part]) -> list[Piece]:
    return [line for part in parts for line in [*part.lines, *part.caption]]


def _words(pieces: Sequence[Piece]) -> set[Piece]:
    return {word for piece in pieces for word in piece.words()}


def _without(pieces: Sequence[Piece], parts: Sequence[Part]) -> list[Piece]:
    taken = _words(_lines(parts))
    return [piece for piece in pieces if piece.parts[0] not in taken]
