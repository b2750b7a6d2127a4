"""The part of a table that stands on one page: its header, its rows, and whether to trust it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from tercet.retrieval.readers.pdf import regions
from tercet.retrieval.readers.pdf.geometry import FIGURE, NEAR, Piece, Rules, gap, joined
from tercet.retrieval.readers.pdf.headers import column_names, unruled_columns
from tercet.retrieval.readers.pdf.regions import CAPTION, Region
from tercet.retrieval.readers.pdf.rows import HEADER_LINES, Body
from tercet.retrieval.tables.totals import total_label

NARROWEST = 15  # points, of a column that is empty on one page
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


def unruled_parts(flow: Sequence[Piece], rules: Rules) -> Iterator[Part]:
    """Yield the tables among a column of lines. One is grown from a seed line, then the rest is searched again."""
    tried: set[int] = set()
    for seed in regions.seeds(flow):
        if seed not in tried:
            first, region = regions.grown(flow, seed, regions.spans(flow[seed]), rules)
            region = regions.cut_after_figures(region)
            end = first + len(region.lines)
            tried.update(range(first, end))
            found = [part for part in parts_in(region, rules) if len(part.rows) > 1 or part.is_sure]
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
            yield from unruled_parts(flow[:first], rules)
            yield from unruled_parts(flow[end:], rules)
            return


def parts_in(region: Region, rules: Rules) -> Iterator[Part]:
    """Yield the tables in a region: usually one, and more where a second header stands below or beside the first."""
    if len(region.columns) < 2 or not any(len(line.parts) > 1 for line in region.lines):
        return
    body = Body(region, rules)
    if region.ruled and (split := body.second_header()):
        yield from parts_in(region._replace(lines=region.lines[:split]), rules)
        yield from parts_in(region._replace(lines=region.lines[split:]), rules)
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
        columns = unruled_columns(header, rest)
        header[-1:] = [regions.cut_names(line, columns) for line in header[-1:]]
    if rest and len(columns) > 1 and (region.ruled or len(header) <= HEADER_LINES):
        part = part_of(Body(Region(rest, columns, region.ruled), rules), header, is_sure)
        if seam := next((at for at in range(2, len(columns) - 1) if _starts_another(part, at)), 0):
            x = (columns[seam - 1][1] + columns[seam][0]) / 2
            for is_left, own in ((True, columns[:seam]), (False, columns[seam:])):
                halves = ([each for each in line.parts if (each.centre < x) == is_left] for line in region.lines)
                side = Region([joined(half) for half in halves if half], own, region.ruled)
                yield from (replace(each, is_half=True) for each in parts_in(side, rules))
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
            yield part_of(Body(Region(rest, columns), rules), header, is_sure) if stray else part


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


def part_of(body: Body, header: list[Piece], is_sure: bool = False) -> Part:
    """Return the part that has these header lines, and the body's lines as its rows."""
    groups = body.rows(body.lines)
    rows = body.texts(groups)
    for at, group in enumerate(groups):
        cells = [cell for line in group for cell in line.cells.values()]
        if sum(map(bool, rows[at])) == 1 and _is_remark(
            cells[0], body, groups[at + 1][0].piece if groups[at + 1 :] else None
        ):
            rows[at] = list(filter(None, rows[at]))
    table = Table(column_names(header, body.columns, body.rules, body.region.ruled), [])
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
        return len(line.parts) == 1 and all(column_names([line], columns, rules, ruled=True))
    is_wrapped = len(line.over(columns)) == 1 and gap(line, below) < 0.5
    if len(line.parts) > 1 or (is_wrapped and any(part.style == line.style for part in below.parts)):
        return False
    leaves = [part.text for part in header[-1].parts]
    is_ruled = any(line.top - line.height < rule.at < line.middle and rule.start < line.left for rule in rules.across)
    return line.left < columns[0][1] or not (is_ruled or len(set(leaves)) < len(leaves))


def stands_alone(part: Part) -> bool:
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


def doubt_about(part: Part, below: Sequence[Piece], in_tables: set[Piece]) -> str:
    """Return why the table's cells cannot be trusted, or nothing. `below` are the lines under it."""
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
        if figures and not words_in([line]) & in_tables:
            return "a row under it does not keep to its columns"
    return ""


def words_in(pieces: Sequence[Piece]) -> set[Piece]:
    return {word for piece in pieces for word in piece.words()}
