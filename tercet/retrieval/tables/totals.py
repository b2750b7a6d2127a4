"""Rows that are not data: totals, which a query would count twice, group headings and closing remarks."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count, islice, product
from typing import Literal

from tercet.retrieval.blocks import Row
from tercet.retrieval.tables.values import FORMS

# A derived row is data that may be a result of other rows. An excess is a total that the rows do not reach.
Kind = Literal["data", "derived", "other", "excess"]
Votes = dict[str, list[bool]]  # whether the first rows were totals: for each label, and under "" for all
VOTES = 10
NEAR_ROWS = 100  # against which a row is checked that only lacks a label
LONGEST_LABEL = 60
SUMMED_ROWS = 2000  # the most that a total is checked against
CLOSING_ROWS = 10  # the most that are taken for remarks, or for figures derived from the total
TERMS = 30  # the most rows from which another is derived
CERTAIN = 3  # digits: so many do not agree with a sum by chance
_WORDS = (
    r"totals?|sum|summe|gesamt|insgesamt|ergebnis|totale|totaal|totalt|summa|suma|razem|итого|всего|合計|合计|总计|합계"
)
_TOTAL = re.compile(rf"\W*(?:{_WORDS}|average|mean|median|avg)\W*(?:\(.*\))?", re.I)
_RULE = re.compile(r"[-=_ +|]{8,}")
_SURELY_TOTAL = re.compile(r"\b(?:(?:sub|grand|sous)[- ]?totals?|zwischensumme|gesamtsumme|小計|小计)\b", re.I)
_ANY_TOTAL = re.compile(rf"\b(?:{_WORDS})\b|{_SURELY_TOTAL.pattern}", re.I)
_RESULT = re.compile(
    r"\b(?:gross|net|profit|loss|margin|result|ebit\w*|surplus|deficit|difference|(?:operating|taxable) income"
    r"|(?:income|earnings) (?:before|after|from operations))\b",
    re.I,
)


class _Line:
    """A row, with the signs by which a total is recognised."""

    def __init__(self, row: Row) -> None:
        self.row = row
        self.name = total_label(row.cells)
        self.stands_out = False  # it is bold, or lacks a label that the other rows have
        self.agreement = 0  # the digits in which it equals a sum of its neighbours
        self.is_total = False
        self.is_derived = False

    @cached_property
    def numbers(self) -> dict[tuple[int, str], float]:
        """By column, and by the way of reading them."""
        forms = ("decimal point", "decimal comma")
        cells = [(at, cell.strip("*")) for at, cell in enumerate(self.row.cells) if cell]  # without Markdown's bold
        parsed = {(at, form): FORMS[form].parse(cell) for at, cell in cells for form in forms}
        return {key: value for key, value in parsed.items() if isinstance(value, int | float)}

    @cached_property
    def filled(self) -> frozenset[int]:
        return frozenset(at for at, cell in enumerate(self.row.cells) if cell)

    @cached_property
    def words(self) -> frozenset[int]:
        """The columns in which it has text."""
        figures = {at for at, _ in self.numbers}
        return frozenset(at for at in self.filled - figures if any(map(str.isalpha, self.row.cells[at])))

    @property
    def label(self) -> str:
        return self.row.cells[min(self.filled)]


def total_label(cells: Sequence[str]) -> str:
    """The cell that calls a row a total, without its digits, or nothing."""
    labels = (cell for cell in islice(filter(None, cells), 3) if len(cell) <= LONGEST_LABEL)
    found = next((cell for cell in labels if _ANY_TOTAL.search(cell)), "")
    return found and re.sub(r"\d+", "", found)


def row_kinds(rows: Iterable[Row], columns: int) -> Iterator[tuple[Row, Kind]]:
    """Each row, and its kind. In a long table, the first rows show what its totals look like."""
    lines = map(_Line, rows)
    below = deque(islice(lines, SUMMED_ROWS))
    above: deque[_Line] = deque(maxlen=SUMMED_ROWS)
    votes = _mark_totals(list(below))
    looks = {(line.filled, line.row.bold) for line in below if line.is_total and line.stands_out}
    if len(below) <= 2 * NEAR_ROWS:
        _mark_derived(below)
    has_ended = False
    for at in count():
        if not below:
            return
        line = below.popleft()
        below.extend(islice(lines, 1))
        if at >= SUMMED_ROWS and line.name:
            line.is_total = _voted(line, above, below, votes)
        elif at >= SUMMED_ROWS and looks and (line.filled, line.row.bold) in looks:
            line.stands_out = True
            line.is_total = bool(_agreement(line, above, 1) or _agreement(line, below, 2))
        is_at_end = len(below) < CLOSING_ROWS and len(above) > 1
        has_ended = has_ended or (is_at_end and _ends_table(line, above, below, columns))
        if not (
            line.is_total or has_ended or _is_heading(line, below, columns) or _RULE.fullmatch("".join(line.row.cells))
        ):
            yield line.row, "derived" if line.is_derived else "data"
        else:
            yield line.row, "excess" if not below and at < SUMMED_ROWS and _is_excess(line, above) else "other"
        above.appendleft(line)


def _is_heading(line: _Line, below: Sequence[_Line], columns: int) -> bool:
    """Whether a cell that is alone in its row is bold, or stands to the left of the next row's labels."""
    if columns < 2 or len(line.filled) > 1:
        return False
    if line.row.bold and line.stands_out:
        return not line.numbers or len(line.row.cells) == 1
    return bool(line.words and below and below[0].numbers and min(below[0].words, default=0) > min(line.filled))


def _mark_derived(lines: Sequence[_Line]) -> None:
    """Mark each row that is a sum or difference of rows above. It is a total only with a label such as "profit"."""
    terms: list[_Line] = []
    for line in (line for line in lines if line.numbers):
        is_result = line.is_total or bool(_RESULT.search(line.label))
        stated = {key: value for key, value in line.numbers.items() if not line.row.cells[key[0]].endswith("%")}
        digits = sum({at: len(f"{abs(value):.10g}".replace(".", "")) for (at, _), value in stated.items()}.values())
        if any(stated.values()) and (is_result or line.name or (line.words and len(lines) < 10 ** (digits - 1))):
            for size in range(2, min(len(terms), TERMS) + 1):
                if _follows(stated, terms[-size:], any_signs=is_result and size <= 4):
                    line.is_total, line.is_derived = is_result or bool(line.name), True
                    del terms[-size:]
                    break
        terms.append(line)


def _follows(stated: dict[tuple[int, str], float], terms: Sequence[_Line], any_signs: bool) -> bool:
    """Whether every column is the first term plus or minus the others."""
    first, *rest = terms
    for signs in product((1, -1), repeat=len(rest)) if any_signs else ([1] * len(rest), [-1] * len(rest)):
        sums = {
            key: first.numbers.get(key, 0)
            + sum(sign * each.numbers.get(key, 0) for sign, each in zip(signs, rest, strict=True))
            for key in stated
        }
        if {key[0] for key in stated if abs(sums[key] - stated[key]) < 1e-6} == {at for at, _ in stated}:
            return True
    return False


def _mark_totals(lines: Sequence[_Line]) -> Votes:
    """Mark the totals. A row can equal a sum by chance, so unlabelled rows of one look count only if most do."""
    width = max((len(line.row.cells) for line in lines), default=0)
    labels = [at for at in range(width) if 2 * sum(at in line.words for line in lines) > len(lines)]
    is_bold_rare = 3 * sum(line.row.bold for line in lines) < 2 * len(lines)
    looks: dict[object, list[_Line]] = {}
    for line in lines:
        line.stands_out = not line.filled.issuperset(labels[-1:]) or (line.row.bold and is_bold_rare)
        if line.stands_out and line.numbers and not (line.name or line.row.bold):
            looks.setdefault(line.words, []).append(line)
    votes = _check_sums(lines)
    for alike in looks.values():
        digits = sum(line.agreement for line in alike)
        if 2 * sum(line.is_total for line in alike) <= len(alike) or (alike[0].words and digits < CERTAIN):
            for line in alike:
                line.stands_out = line.agreement > CERTAIN
    return _check_sums(lines) if looks else votes


def _check_sums(lines: Sequence[_Line]) -> Votes:
    """Set `is_total` on each line, by holding it against the sums of the lines above and below."""
    votes: Votes = {}
    running: dict[tuple[int, str], tuple[float, float]] = {}  # the sums of all rows so far, and of those since a total
    for line in lines:
        line.is_total = False
    for at, line in enumerate(lines):
        sums = ((each, value) for key, value in line.numbers.items() if value for each in running.get(key, ()))
        is_likely = at == 0 or any(abs(each - value) < 1e-6 for each, value in sums)
        reach = len(lines) if is_likely or line.name or line.row.bold else NEAR_ROWS
        above, below = (lines[max(at - reach, 0) : at][::-1], lines[at + 1 : at + reach])
        if line.name:
            line.is_total = _voted(line, above, below, votes)
        elif line.numbers and (line.stands_out or is_likely):
            least = 3 if not line.stands_out else 1 if line.filled < lines[at - 1].filled else 2
            line.agreement = _agreement(line, above, least) or _agreement(line, below, max(least, 2))
            line.is_total = line.agreement > (0 if line.stands_out else max(CERTAIN, len(line.filled - line.words)))
        for key, value in line.numbers.items():
            whole, recent = running.get(key, (0, 0))
            running[key] = (whole, 0) if line.is_total else (whole + value, recent + value)
    for line in lines:
        if line.name and (len(votes[line.name]) > 3 or _is_mere_word(line, votes)):
            line.is_total = _is_usually_total(line, votes)
    return votes


def _voted(line: _Line, above: Sequence[_Line], below: Sequence[_Line], votes: Votes) -> bool:
    """Whether a labelled row is a total. A label that recurs, as "Population, total" does, marks all or none."""
    own = votes.setdefault(line.name, [])
    if len(own) == VOTES or _is_mere_word(line, votes):
        return _is_usually_total(line, votes)
    own.append(_is_named_total(line, above, below))
    votes.setdefault("", []).append(own[-1])
    return own[-1]


def _is_usually_total(line: _Line, votes: Votes) -> bool:
    own = votes[line.name]
    return 2 * sum(own) > len(own) and bool(line.numbers) and not _is_mere_word(line, votes)


def _is_mere_word(line: _Line, votes: Votes) -> bool:
    """Whether the word is part of a longer label, in a table where such rows are seldom sums."""
    every = votes.get("", [])
    is_rare = len(every) >= 2 * VOTES and 4 * sum(every) < len(every)
    return is_rare and not (_TOTAL.fullmatch(line.name) or _SURELY_TOTAL.search(line.name))


def _is_named_total(line: _Line, above: Sequence[_Line], below: Sequence[_Line]) -> bool:
    """Whether a labelled row is set apart, or its neighbours add up to it. Total is also a firm's name."""
    if _SURELY_TOTAL.search(" | ".join(line.row.cells)):
        return bool(line.numbers)
    is_apart = line.label.endswith(":") or (line.row.bold and line.stands_out)
    if is_apart and line.numbers and (_TOTAL.fullmatch(line.label) or not below):
        return True
    return any(
        _agreement(line, others, 1 if len(line.filled) < len(others[0].filled) else 2)
        for others in (above, below)
        if others
    )


def _ends_table(line: _Line, above: Sequence[_Line], below: Sequence[_Line], columns: int) -> bool:
    """Whether only remarks are left, or the table's one total and what is derived from it, such as a tax or a share."""
    if all(_is_footer(each, columns) for each in [line, *below]):
        return True
    if above[0].is_total and all(each.row.bold and each.stands_out for each in [line, *below]):
        return True
    if not line.is_total or any(each.is_total for each in above):
        return False
    usual = frozenset.intersection(*(each.filled for each in above if each.numbers or each is above[0]))
    has_records = any(each.filled >= usual and not each.label.endswith(":") for each in below)
    is_whole = bool(_TOTAL.fullmatch(line.label)) and len(below) <= len(above)
    return not has_records or (is_whole and not any(each.name or each.is_total for each in below))


def _is_excess(line: _Line, above: Sequence[_Line]) -> bool:
    """Whether a closing total is more than its rows add up to, as it is when some are missing."""
    if not line.name or _agreement(line, above, 1):
        return False
    sums = {key: sum(each.numbers.get(key, 0) for each in above if not each.is_total) for key in line.numbers}
    return any(0 < sums[key] < value for key, value in line.numbers.items())


def _is_footer(line: _Line, columns: int) -> bool:
    text = line.label
    is_remark = (not text[0].isalnum() and text[0] != "#") or (columns > 2 and (text.count(" ") >= 3 or ": " in text))
    is_alone = len(line.filled) == 1 and not line.numbers
    return (is_remark and is_alone) or bool(_TOTAL.fullmatch(text) or _SURELY_TOTAL.search(text))


def _agreement(line: _Line, others: Iterable[_Line], least: int) -> int:
    """Return the digits in which a row equals the sums of `least` or more of the nearest rows, or 0."""
    stated = {key: value for key, value in line.numbers.items() if value}
    for rows, sums in _group_sums(others) if stated else ():
        margin = 0.005 if line.name and rows > 1 else 1e-9  # printed figures are rounded, each by itself
        equal = {key[0]: value for key, value in stated.items() if abs(sums.get(key, 0) - value) <= margin * abs(value)}
        if rows >= least and equal and (line.name or 2 * len(equal) >= len({at for at, _ in stated})):
            return sum(len(f"{abs(value):.10g}".replace(".", "").strip("0")) for value in equal.values())
    return 0


def _group_sums(lines: Iterable[_Line]) -> Iterator[tuple[int, dict[tuple[int, str], float]]]:
    """The number and the sums of the nearest rows, at each place where a group may end."""
    rows, sums = 0, dict[tuple[int, str], float]()
    for line in lines:
        if rows and (line.is_total or line.name or line.stands_out or not line.numbers):
            yield rows, sums
        if line.numbers and not (line.is_total or (line.stands_out and (line.name or line.row.bold))):
            rows += 1
            for key, value in line.numbers.items():
                sums[key] = sums.get(key, 0) + value
    if rows:
        yield rows, sums
