"""Rows that are not data: totals, which a query would count twice, group headings and closing remarks."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from tercet.retrieval.blocks import Row
from tercet.retrieval.tables.values import FORMS

LONGEST_LABEL = 60
SUMMED_ROWS = 2000  # the most that a total is checked against
ROUNDING = 0.005  # printed figures are rounded, each by itself
_WORDS = (
    r"totals?|sum|summe|gesamt|insgesamt|ergebnis|totale|totaal|totalt|summa|suma|razem|итого|всего|合計|合计|总计|합계"
)
_TOTAL = re.compile(rf"\W*(?:{_WORDS}|average|mean|median|avg)\W*(?:\(.*\))?", re.I)
_MAY_BE_TOTAL = re.compile(rf"\b(?:{_WORDS})\b", re.I)
_SURELY_TOTAL = re.compile(r"\b(?:(?:sub|grand|sous)[- ]?totals?|zwischensumme|gesamtsumme|小計|小计)\b", re.I)


class _Line:
    """A row, with what a total would show by."""

    def __init__(self, row: Row) -> None:
        self.row = row
        self.is_labelled = has_total_label(row.cells)
        self.stands_out = False  # it is bold, or lacks a label that the other rows have
        self.is_total = False

    @cached_property
    def numbers(self) -> dict[tuple[int, str], float]:
        """By column, and by the way of reading them."""
        forms = ("decimal point", "decimal comma")
        cells = [(at, cell) for at, cell in enumerate(self.row.cells) if cell]
        parsed = {(at, form): FORMS[form].parse(cell) for at, cell in cells for form in forms}
        return {key: value for key, value in parsed.items() if isinstance(value, int | float)}

    @cached_property
    def words(self) -> set[int]:
        """The columns in which it has text."""
        return {at for at, cell in enumerate(self.row.cells) if any(map(str.isalpha, cell))} - {
            at for at, _ in self.numbers
        }


def has_total_label(cells: Sequence[str]) -> bool:
    labels = " | ".join(cell for cell in islice(filter(None, cells), 3) if len(cell) <= LONGEST_LABEL)
    return bool(_MAY_BE_TOTAL.search(labels) or _SURELY_TOTAL.search(labels))


def data_marks(rows: Iterable[Row], columns: int) -> Iterator[tuple[Row, bool]]:
    """Each row, and whether it is data. In a long table, only the rows with a total's label are checked."""
    lines = map(_Line, rows)
    below = deque(islice(lines, SUMMED_ROWS))
    above: deque[_Line] = deque(maxlen=SUMMED_ROWS)
    is_short = len(below) < SUMMED_ROWS
    if is_short:
        _mark_outstanding(list(below))
    is_footer = False
    while below:
        line = below.popleft()
        below.extend(islice(lines, 1))
        is_at_end = len(below) < 10 and len(above) > 1
        if line.is_labelled or line.stands_out or (is_short and line.words and not (above and below)):
            line.is_total = _is_total(line, above, below)
        is_footer = is_footer or (is_at_end and _are_footers([line, *below], columns))
        is_heading = line.row.bold and line.stands_out and columns > 1 and sum(map(bool, line.row.cells)) == 1
        yield line.row, not (line.is_total or is_footer or (is_heading and not line.numbers))
        above.appendleft(line)


def _mark_outstanding(lines: Sequence[_Line]) -> None:
    width = max((len(line.row.cells) for line in lines), default=0)
    labels = [at for at in range(width) if sum(at in line.words for line in lines) > 0.6 * len(lines)]
    is_bold_rare = 2 * sum(line.row.bold for line in lines) < len(lines)
    unlabelled = {at for at, line in enumerate(lines) if labels and not any(line.row.cells[labels[-1] :][:1])}
    for at, line in enumerate(lines):
        line.stands_out = at in unlabelled or (line.row.bold and is_bold_rare)
    # Where most rows without that label are no totals, it is only optional.
    tried = [at for at in sorted(unlabelled) if lines[at].numbers and lines[at].words][:10]
    if 2 * sum(_is_total(lines[at], lines[:at][::-1], lines[at + 1 :]) for at in tried) <= len(tried):
        for line in (lines[at] for at in unlabelled):
            line.stands_out = not (line.numbers and line.words) or (line.row.bold and is_bold_rare)


def _are_footers(lines: Sequence[_Line], columns: int) -> bool:
    """Whether a table's last rows are totals and remarks. A name with no values is neither."""
    rows = [list(filter(None, line.row.cells)) for line in lines]
    rest = [
        (line, cells)
        for line, cells in zip(lines, rows, strict=True)
        if not (_TOTAL.fullmatch(cells[0]) or _SURELY_TOTAL.search(cells[0]))
    ]
    if any(line.numbers or len(cells) > max(columns // 3, 1) for line, cells in rest):
        return False
    first = rows[0][0]
    is_remark = (
        not first[0].isalnum() or first.endswith(",") or ": " in first or (first.count(" ") >= 3 and columns > 2)
    )
    return not rest or rest[0][0] is not lines[0] or (is_remark and columns > 1)


def _is_total(line: _Line, above: Sequence[_Line], below: Sequence[_Line]) -> bool:
    """Total is also a firm's name, so the rows above or below must add up to it.

    That can happen by chance. The less a row looks like a total, the more of its digits must agree.
    """
    if line.is_labelled and _SURELY_TOTAL.search(" | ".join(line.row.cells)):
        return bool(line.numbers)
    stated = {key: value for key, value in line.numbers.items() if value}
    for others in (above, below) if stated else ():
        for count, sums in _group_sums(others):
            errors = {key: abs(sums.get(key, 0) / value - 1) for key, value in stated.items()}
            exact = {at: stated[at, form] for (at, form), error in errors.items() if error < 1e-9}
            near = {at: stated[at, form] for (at, form), error in errors.items() if error < ROUNDING}
            equal = near if count > 1 and (line.is_labelled or len(near) > 2) else exact
            digits = sum(len(f"{abs(value):.10g}".replace(".", "").strip("0")) for value in equal.values())
            is_most = 2 * len(equal) >= len({at for at, _ in stated})  # shares and prices do not add up
            is_emptier = sum(map(bool, line.row.cells)) < sum(map(bool, others[0].row.cells))
            if line.is_labelled or (line.stands_out and line.row.bold) or (is_most and not line.words):
                is_sure = bool(equal) and (count > 1 or is_emptier)
            elif line.stands_out:
                is_sure = count > 1 and digits > (2 if is_most else 3)
            else:
                is_sure = count > 2 and digits > (3 if is_most else 4)
            if is_sure:
                return True
    return False


def _group_sums(lines: Iterable[_Line]) -> Iterator[tuple[int, dict[tuple[int, str], float]]]:
    """The number and the sums of the nearest rows, at each place where a group may end."""
    count, sums = 0, dict[tuple[int, str], float]()
    for line in lines:
        if count and (line.is_labelled or line.stands_out or not line.numbers):
            yield count, sums
        if line.numbers and not (line.is_total or (line.stands_out and (line.is_labelled or line.row.bold))):
            count += 1
            for key, value in line.numbers.items():
                sums[key] = sums.get(key, 0) + value
    if count:
        yield count, sums
