"""Grouping a region's lines: where the header ends, and which lines make one row."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from tercet.retrieval.readers.pdf.geometry import FIGURE, INTERLEAVED, Piece, Rules, gap, joined
from tercet.retrieval.readers.pdf.regions import MOST_WRAPPED, Region

HEADER_LINES = 9
_NOTHING = re.compile(r"[-–—−.…*x]+|n\.?/?a\.?", re.I)
_PERIOD = re.compile(r"\(?(19|20)\d\d([-/–]\d+)*\)?(\^\w+|\*)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d/\d\d")


@dataclass(eq=False)
class Line:
    piece: Piece
    cells: dict[int, Piece]  # by column


class Body:
    """A region's lines in their columns, and what each column usually holds."""

    def __init__(self, region: Region, rules: Rules) -> None:
        self.region, self.rules, self.columns = region, rules, region.columns
        self.lines = [Line(line, self._placed(line)) for line in region.lines]
        self.figures: set[int] = set()  # the columns of numbers or dates
        self.periods: set[int] = set()
        self.styles: dict[int, str] = {}
        for at in range(len(self.columns)):
            cells = [line.cells[at] for line in self.lines if at in line.cells]
            marks = [_is_value(cell.text) for cell in cells]
            first = marks.index(True) if any(FIGURE.fullmatch(cell.text) for cell in cells) else len(marks)
            if 0 < 0.6 * (len(marks) - first) <= sum(marks) and first <= sum(marks) + 4:
                if sum(marks) > 1 or len(cells) <= 2 or region.ruled:
                    self.figures.add(at)
                if 2 * sum(bool(_PERIOD.fullmatch(cell.text)) for cell in cells) > sum(marks):
                    self.periods.add(at)
            lower = [line.cells[at].style for line in self.lines[: len(self.lines) // 3 : -1] if at in line.cells]
            self.styles[at] = max(lower, key=Counter(lower).__getitem__, default="")

    @cached_property
    def _cased(self) -> set[int]:
        """The columns whose cells start with a capital, so that a small letter shows a wrapped line."""
        starts = [
            [line.cells[at].text[:1] for line in self.lines if at in line.cells] for at in range(len(self.columns))
        ]
        return {at for at, each in enumerate(starts) if 6 * sum(map(str.isupper, each)) > sum(map(str.islower, each))}

    @cached_property
    def _outdented(self) -> set[Line]:
        """Labels alone on their lines, over rows that are indented. A wrapped label's indent starts no other row."""
        pairs = [(above, line) for above, line in pairwise(self.lines) if 0 in line.cells and self.is_record(line)]
        starts = {round(line.piece.left) for above, line in pairs if self.is_record(above)}
        return {
            above
            for above, line in pairs
            if set(above.cells) == {0} and above.piece.left < line.piece.left - 2 and not self.region.ruled
            if round(line.piece.left) in starts and not _runs_on(line.piece)
        }

    def is_record(self, line: Line) -> bool:
        """Whether a line has figures where its columns do. Years and dates also serve as the names of columns."""
        cells = {at: cell.text for at, cell in line.cells.items() if at in self.figures}
        values = sum(
            _is_value(text) and (at in self.periods or not _PERIOD.fullmatch(text)) for at, text in cells.items()
        )
        return values > 0 and 2 * values >= len(cells)

    def stands_out(self, line: Line) -> bool:
        """Whether a line is in another font than its columns. The first column often has the header's."""
        others = [cell.style != self.styles[at] for at, cell in line.cells.items() if at and self.styles[at]]
        return bool(others) and sum(others) > 0.7 * len(others)

    def is_ruled_off(self, above: Line, below: Line) -> bool:
        return self.rules.between(above.piece, below.piece, self.columns[0][0], self.columns[-1][1])

    def second_header(self) -> int:
        """The line at which another table starts in the same columns, or 0."""
        first = next((at for at, line in enumerate(self.lines) if not self.stands_out(line) and len(line.cells) > 1), 0)
        first = next((at for at, line in enumerate(self.lines) if self.is_record(line)), first)
        for at, (above, line) in enumerate(pairwise(self.lines[first:-1]), first + 1):
            names = [c for c, cell in line.cells.items() if not _is_value(cell.text) or _PERIOD.fullmatch(cell.text)]
            if self.is_record(line) or len(line.cells) < 2:
                continue
            covered = self.figures or set(range(len(self.columns)))
            span = line.piece.left, line.piece.right
            is_framed = all(
                self.rules.between(a.piece, b.piece, *span) for a, b in pairwise(self.lines[at - 1 : at + 2])
            )
            least = (
                min(2, len(covered)) if is_framed and self.figures and not self.region.ruled else 2 * len(covered) / 3
            )
            if len(covered & set(names)) < least:
                continue
            is_apart = (
                self.figures and not self.region.ruled and (gap(above.piece, line.piece) > 1 or len(above.cells) == 1)
            )
            is_alike = self.stands_out(line) and line.piece.style == self.lines[0].piece.style
            if is_apart or is_alike or line.piece.text == self.lines[0].piece.text:
                return at
        return 0

    def header_length(self) -> tuple[int, bool]:
        """How many lines the header has, and whether more than their place shows it."""
        lines = self.lines
        styled = next((at for at, line in enumerate(lines) if set(line.cells) != {0} and not self.stands_out(line)), 0)
        ruled = [at for at in range(1, min(len(lines), 3 * HEADER_LINES)) if self.is_ruled_off(*lines[at - 1 : at + 1])]
        while styled and set(lines[styled - 1].cells) == {0} and styled not in ruled:
            styled -= 1
        record = next((at for at, line in enumerate(lines) if self.is_record(line)), None)
        # Columns may be named by numbers. A rule under them, in a table that has few, shows it.
        if record is not None and ruled[:1] == [record + 1] and record + 2 not in ruled and len(lines) > record + 3:
            is_whole = not any(re.search(r"\d[.,]\d", cell.text) for cell in lines[record].cells.values())
            if is_whole and not (self.region.ruled and record):
                return record + 1, True
        if record:
            end = self._first_row(record, sorted({*ruled, styled} - {0}))
            return end + self._numbering(end, ruled), True
        if styled and len({cell.style for line in lines[:styled] for cell in line.cells.values()}) == 1:
            return styled, record is None or styled == 1
        if record == 0:
            has_corner = 0 not in lines[0].cells and all(0 in line.cells for line in lines[1:3])
            return int(has_corner or (ruled[:1] == [1] and 2 not in ruled and len(lines) > 3)), False
        return ruled[0] if ruled and (self.region.ruled or ruled[0] <= 2) else 0, False

    def rows(self, lines: Sequence[Line]) -> list[list[Line]]:
        """Group the lines into rows: by the rules between them, else by wider spacing, else by what they hold."""
        breaks = {line for line in lines if self._is_subheading(line) or line in self._outdented}
        if breaks and len(lines) > 1:
            groups = _grouped(lines, lambda above, below: above in breaks or below in breaks)
            return [row for group in groups for row in self.rows(group)]
        tight = min((each for a, b in pairwise(lines) if (each := gap(a.piece, b.piece)) > -0.25), default=0) + 0.15
        for parts in (self._has_rule, lambda above, below: gap(above.piece, below.piece) > tight):
            groups = _grouped(lines, parts)
            if len(groups) > 1:
                many = [group for group in groups if self._holds_rows(group)]
                many = groups if 2 * sum(map(len, many)) > len(lines) else many
                return [row for group in groups for row in (self.rows(group) if group in many else [group])]
        return self._by_content(lines)

    def texts(self, rows: Sequence[Sequence[Line]]) -> list[list[str]]:
        """Return each row's cells. A label that spans rows is repeated. An amount is not, or sums would be too high."""
        table = [[_text(row, at) for at in range(len(self.columns))] for row in rows]
        for at, (left, right) in enumerate(self.columns if self.region.ruled else []):
            start = 0
            for end in range(1, len(rows) + 1):
                if (
                    end < len(rows)
                    and self._has_rule(rows[end - 1][-1], rows[end][0])
                    and not self.rules.between(rows[end - 1][-1].piece, rows[end][0].piece, left + 3, right - 3)
                ):
                    continue
                cells = [line.cells[at] for row in rows[start:end] for line in row if at in line.cells]
                is_amount = at > 0 and at in self.figures - self.periods
                is_prose = len(cells) > end - start and end - start < len(rows)
                is_one = (is_prose or all(gap(*pair) < 0.5 for pair in pairwise(cells))) and not (
                    is_amount or (len(cells) > 1 and at in self.figures)
                )
                if is_one and (end - start < len(rows) or not all(row[at] for row in table[start:end])):
                    for row in table[start:end]:
                        row[at] = " ".join(cell.text for cell in cells)
                start = end
        return table

    def _placed(self, line: Piece) -> dict[int, Piece]:
        cells: dict[int, Piece] = {}
        for part in line.parts:
            x = part.centre if FIGURE.fullmatch(part.text) else min(part.left + part.height / 2, part.centre)
            at = min(
                part.over(self.columns) or range(len(self.columns)),
                key=lambda at: max(self.columns[at][0] - x, x - self.columns[at][1]),
            )
            cells[at] = joined([*cells[at].parts, *part.parts]) if at in cells else part
        return cells

    def _is_subheading(self, line: Line) -> bool:
        """Words alone on a line: where figures belong, or as a label in a font of its own."""
        place = line.piece.over(self.columns)
        if len(line.cells) > 1 or len(line.piece.text) <= 3 or _is_value(line.piece.text) or self.region.ruled:
            return False
        return not place or bool(self.figures.intersection(place)) or line.piece.style != self.styles[place[0]]

    def _has_rule(self, above: Line, below: Line) -> bool:
        if not self.region.ruled:
            return self.rules.between(above.piece, below.piece, self.columns[1][0], self.columns[-1][1])
        return any(self.rules.between(above.piece, below.piece, left, right) for left, right in self.columns)

    def _first_row(self, record: int, marks: Sequence[int]) -> int:
        """The rows may start above the first figures: with a group's heading, a wrapped cell, or a row of words."""
        lines = self.lines
        for end in marks:
            is_named = self.figures <= {at for line in lines[:end] for at in line.cells}
            units = [line for line in lines[end:record] if min(line.cells) and line.cells.keys() & self.figures]
            is_clear = gap(lines[end - 1].piece, lines[end].piece) > INTERLEAVED
            if end <= record and is_named and is_clear and not units and not self.stands_out(lines[end]):
                return end
        end = record
        while end and not lines[end - 1].cells.keys() & self.figures - {0}:
            end -= 1
        # Up to the first gap, lines may still be the header's own, wrapped.
        while 0 < end < record and gap(lines[end - 1].piece, lines[end].piece) < INTERLEAVED:
            end += 1
        return end

    def _numbering(self, at: int, ruled: Sequence[int]) -> int:
        """The length of a row that only numbers the columns, which belongs to the header."""
        found = [re.match(r"\(?(\d+)\b(?![.,]\d)", cell.text) for cell in self.lines[at].cells.values()]
        if len(found) < 4 or [each and int(each[1]) for each in found] != list(range(1, len(found) + 1)):
            return 0
        return next((end - at for end in ruled if at < end <= at + 3), 1)

    def _holds_rows(self, group: Sequence[Line]) -> bool:
        """Whether lines that nothing parts are several rows all the same."""
        full = [line for line in group if len(line.cells) > 1]
        if self.figures:
            counts = Counter(
                at for line in full for at in self.figures & line.cells.keys() if _is_value(line.cells[at].text)
            )
            return 2 * sum(count > 1 for count in counts.values()) > len(counts)
        starts = sum(0 in line.cells and not (0 in self._cased and _runs_on(line.cells[0])) for line in full)
        if self.region.ruled:
            return starts > 3 and 2 * len(group) > len(self.lines)
        return starts > 1

    def _by_content(self, lines: Sequence[Line]) -> list[list[Line]]:
        """A line with figures or a new label is a row. Any other is more of the row above or of the one below."""
        cased = self._cased

        def is_row(line: Line) -> bool:
            if any(_is_value(line.cells[at].text) for at in self.figures & line.cells.keys()):
                return True
            is_full = 0 in line.cells or 3 * len(line.cells) > 2 * len(self.columns)
            return (
                len(line.cells) > 1 and is_full and not any(_runs_on(line.cells[c]) for c in cased & line.cells.keys())
            )

        def opens_next(at: int) -> bool:
            """Cells may be set at the bottom of their row. The row's own line then goes on from this one."""
            line, ahead = lines[at], next(filter(is_row, lines[at + 1 : at + MOST_WRAPPED]), None)
            if not ahead or any(map(_runs_on, line.cells.values())):
                return False
            if 0 in line.cells and 0 not in ahead.cells:
                return ahead is lines[at + 1]
            is_cut = any(_runs_on(ahead.cells[c]) for c in cased & line.cells.keys() & ahead.cells.keys())
            return is_cut or (0 not in line.cells and at > 0 and not line.cells.keys() & lines[at - 1].cells.keys())

        gaps = [9, *(gap(above.piece, below.piece) for above, below in pairwise(lines)), 9]
        rows: list[list[Line]] = []
        waiting: list[Line] = []  # lines that open the next row
        for at, line in enumerate(lines):
            up, down, is_label = gaps[at], gaps[at + 1], set(line.cells) == {0}
            if (
                rows
                and up < INTERLEAVED
                and not waiting
                and not (self.is_record(line) and any(map(self.is_record, rows[-1])))
            ):
                rows[-1].append(line)
            elif is_row(line) or (waiting and up < INTERLEAVED):
                rows.append([*waiting, line])
                waiting = []
            elif down < INTERLEAVED or (
                down < 0.8 and (waiting or opens_next(at) or (not is_label and down < up - 0.15))
            ):
                waiting.append(line)
            elif rows and up < 0.8 and (not is_label or self._wraps(lines[at - 1], line)):
                rows[-1] += [*waiting, line]
                waiting = []
            else:
                rows.append([*waiting, line])
                waiting = []
        return rows

    def _wraps(self, above: Line, line: Line) -> bool:
        """Whether a label is the rest of the one above, on whose line its first word had no room."""
        first, rest = above.cells.get(0), line.cells[0]
        if not first or first.style != rest.style or rest.text.endswith(":") or len(rest.over(self.columns)) > 1:
            return False
        is_full = first.right + rest.parts[0].right - rest.left + rest.height / 4 > self.columns[0][1]
        return (0 in self._cased and _runs_on(rest)) or (
            is_full and len(first.parts) > 1 and rest.left > first.left - 1
        )


def _grouped(lines: Sequence[Line], parts: Callable[[Line, Line], bool]) -> list[list[Line]]:
    groups = [[lines[0]]]
    for above, line in pairwise(lines):
        if parts(above, line):
            groups.append([])
        groups[-1].append(line)
    return groups


def _text(row: Sequence[Line], at: int) -> str:
    return " ".join(line.cells[at].text for line in row if at in line.cells)


def _is_value(text: str) -> bool:
    return bool(FIGURE.fullmatch(text) or _NOTHING.fullmatch(text))


def _runs_on(cell: Piece) -> bool:
    return cell.text[:1].islower() or cell.text.startswith(("(", "&"))
