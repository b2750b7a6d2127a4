"""Finding the tables in a PDF, which only places words on a page.

The words are taken in the order in which they are drawn, which keeps a page's own columns apart. A table is a run of
rows whose cells line up, under a row that looks like a header. Anything less certain stays the text that it was.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

# These five are in heights of a line.
CELL_GAP = 0.7  # words that are further apart are in different cells
TIGHT_GAP = 0.5  # more than a space
WRAP_GAP = 0.45  # a line that follows more closely may be the rest of a cell
ROW_GAP = 3
FURTHER = 1.25  # than a table's rows are from each other, and a row is not one of them
MOST_WRAPPED = 8  # lines in a cell
MARGIN_ROWS = 4  # of the page footer and header between the two parts of a table
_NUMBER = re.compile(r"[-−+(]?[$€£¥]? ?\d[\d.,:/ -]*[%)$€£]?")
_YEAR = re.compile(r"(19|20)\d\d")


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


@dataclass(frozen=True)
class Piece:
    """A word, or the words of a cell."""

    text: str
    start: int  # in the page's text
    end: int
    box: Box
    height: float  # of one line
    font: str
    words: tuple["Piece", ...] = ()  # if it has several


@dataclass
class Table:
    rows: list[list[Piece]] = field(default_factory=list)
    columns: list[tuple[float, float]] = field(default_factory=list)  # their left and right edges
    header: list[str] = field(default_factory=list)
    continues: bool = False  # the table of the page before

    def cells(self, row: Sequence[Piece]) -> list[str]:
        texts = [""] * len(self.columns)
        for piece in row:
            at = _columns_of(piece, self.columns)[0]
            texts[at] = f"{texts[at]} {piece.text}".strip()
        return texts


class Finder:
    """It is given the pages in turn, since a table may run on from one to the next."""

    def __init__(self) -> None:
        self._open: Table | None = None  # a table near the end of the page before

    def tables(self, words: Sequence[Piece]) -> list[Table]:
        rows = _rows(_phrases(words))
        earlier, self._open = self._open, None
        tables: list[Table] = []
        for first, table in _runs(rows):
            after = len(rows) - first - len(table.rows)
            if first > MARGIN_ROWS or tables:
                earlier = None
            if _has_header(table):
                _join_strays(table)
                table.header = table.cells(table.rows[0])
                table.continues = earlier is not None and earlier.header == table.header
            elif earlier and len(table.rows) > 1 and all(_fits(row, earlier.columns, whole=True) for row in table.rows):
                table = replace(earlier, rows=table.rows, continues=True)
            else:
                continue
            tables.append(table)
            self._open = table if after <= MARGIN_ROWS else None
        return tables


def _phrases(words: Sequence[Piece]) -> list[Piece]:
    phrases: list[Piece] = []
    for word in words:
        last = phrases[-1] if phrases else None
        if last and _is_level(word, last.box) and -1 < (word.box.left - last.box.right) / last.height < CELL_GAP:
            phrases[-1] = _joined(last, word)
        else:
            phrases.append(word)
    return phrases


def _rows(phrases: Sequence[Piece]) -> list[list[Piece]]:
    rows: list[list[Piece]] = []
    for phrase in phrases:
        row = rows[-1] if rows else []
        if len(row) > 1 and phrase.box.left > row[-2].box.right and _wraps(row[-1], phrase):
            row[-1] = _joined(row[-1], phrase)
        elif row and phrase.box.left > row[-1].box.right and _join_first_cell(rows, phrase):
            rows[-1].append(phrase)
        else:
            rows.append([phrase])
    return rows


def _join_first_cell(rows: list[list[Piece]], phrase: Piece) -> bool:
    """Whether the phrase is the last row's next cell. It may show that the lines before were one wrapped cell."""
    if len(rows[-1]) > 1:
        return any(_is_level(phrase, cell.box) for cell in rows[-1])
    cell, count = rows[-1][0], 1
    while count < min(len(rows), MOST_WRAPPED) and len(rows[-count - 1]) == 1:
        above = rows[-count - 1][0]
        is_beside = above.box.right < phrase.box.left and above.box.bottom < phrase.box.top - phrase.height / 4
        if not (is_beside and _wraps(above, cell)):
            break
        cell, count = _joined(above, cell), count + 1
    if not _is_level(phrase, cell.box):
        return False
    rows[-count:] = [[cell]]
    return True


def _runs(rows: Sequence[list[Piece]]) -> Iterator[tuple[int, Table]]:
    """Rows whose cells line up, with the place of the first. A row of one cell may stand between them."""
    first = 0
    while first < len(rows):
        table = Table()
        for at in range(first, len(rows) if len(rows[first]) > 1 else 0):
            row = rows[at]
            if at == first and at + 1 < len(rows):
                row = [part for cell in row for part in _parted(cell, rows[at + 1])]
            if table.rows and not (_follows(table.rows, row) and _fits(row, table.columns)):
                break
            if len(row) == 1 and len(table.rows[-1]) == 1:
                break
            table.rows.append(row)
            if len(row) > 1:
                table.columns = _merged([*table.columns, *((cell.box.left, cell.box.right) for cell in row)])
        while table.rows and len(table.rows[-1]) == 1:
            table.rows.pop()
        gaps = [_gap(*pair) for pair in pairwise(table.rows[:4])]
        if len(gaps) > 1 and gaps[0] > max(gaps[1:]) + FURTHER:
            table.rows.clear()
        if table.rows:
            yield first, table
        first += max(len(table.rows), 1)


def _has_header(table: Table) -> bool:
    """A first row in a font of its own, or with words where numbers follow. A form's labels and values have neither."""
    first, *body = [row for row in table.rows if len(row) > 1]
    names = [cell.text for cell in first]
    years = sum(bool(_YEAR.fullmatch(name)) for name in names)
    numbers = sum(bool(_NUMBER.fullmatch(name)) for name in names)
    if not body or numbers > (years if years > 1 else 0) or any(name.endswith(":") for name in names):
        return False
    # Names that are missing or repeated belong to a header of several levels, whose last alone would mislead.
    if 2 * len(first) <= max(map(len, body)) or len(set(names)) < len(names):
        return False
    fonts = {cell.font for cell in first}
    if len(fonts) > 1:
        return False
    if all(row[-1].font not in fonts for row in body[:2]) and len(body) + len(first) > 3:
        return True
    columns = zip(*(table.cells(row) for row in body), strict=True)
    figures = [[bool(_NUMBER.fullmatch(cell)) for cell in column if cell] for column in columns]
    least = 2 if len(first) > 2 else 4
    return any(len(column) >= least and sum(column) > 0.8 * len(column) for column in figures[1:])


def _join_strays(table: Table) -> None:
    """A name at the left of its column and numbers at the right do not overlap, and are one column all the same."""
    for named in ([True, False], [False, True]):
        for at in reversed(range(len(table.columns) - 1)):
            header, *body = (table.cells(row)[at : at + 2] for row in table.rows)
            has_values = [any(cells[side] for cells in body) for side in range(len(header))]
            if list(map(bool, header)) == named and has_values == named[::-1]:
                table.columns[at : at + 2] = [(table.columns[at][0], table.columns[at + 1][1])]


def _fits(row: Sequence[Piece], columns: Sequence[tuple[float, float]], whole: bool = False) -> bool:
    """No cell lies across two columns, and no two cells in one. Unless `whole`, a cell may open another column."""
    places = [_columns_of(cell, columns) for cell in row]
    taken = [at for each in places for at in each]
    if any(len(each) > 1 for each in places) or len(set(taken)) < len(taken):
        return False
    return len(taken) == len(row) or not (whole or len(row) == 1)


def _columns_of(cell: Piece, columns: Sequence[tuple[float, float]]) -> list[int]:
    return [at for at, (left, right) in enumerate(columns) if cell.box.left <= right and left <= cell.box.right]


def _merged(edges: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    columns: list[tuple[float, float]] = []
    for left, right in sorted(edges):
        if columns and left <= columns[-1][1]:
            columns[-1] = (columns[-1][0], max(right, columns[-1][1]))
        else:
            columns.append((left, right))
    return columns


def _follows(rows: Sequence[Sequence[Piece]], row: Sequence[Piece]) -> bool:
    """Whether the row stands under these, and not much further than they stand from each other."""
    usual = max((_gap(*pair) for pair in pairwise(rows[-4:])), default=ROW_GAP)
    return -0.5 < _gap(rows[-1], row) < min(usual + FURTHER, ROW_GAP)


def _gap(above: Sequence[Piece], row: Sequence[Piece]) -> float:
    return (min(cell.box.bottom for cell in above) - max(cell.box.top for cell in row)) / row[0].height


def _parted(name: Piece, below: Sequence[Piece]) -> list[Piece]:
    """Two names in a tight header can pass for one. If it lies over two cells, it is cut at its widest space."""
    covered = _columns_of(name, [(cell.box.left, cell.box.right) for cell in below])
    gaps = [second.box.left - first.box.right for first, second in pairwise(name.words)]
    if len(covered) != 2 or max(gaps, default=0) < TIGHT_GAP * name.height:
        return [name]
    cut = gaps.index(max(gaps)) + 1
    return [reduce(_joined, name.words[:cut]), reduce(_joined, name.words[cut:])]


def _wraps(cell: Piece, line: Piece) -> bool:
    is_under = line.box.left < cell.box.right and cell.box.left < line.box.right
    are_numbers = _NUMBER.fullmatch(cell.text) and _NUMBER.fullmatch(line.text)
    return is_under and -0.5 < (cell.box.bottom - line.box.top) / cell.height < WRAP_GAP and not are_numbers


def _is_level(piece: Piece, box: Box) -> bool:
    return min(piece.box.top, box.top) - max(piece.box.bottom, box.bottom) > piece.height / 3


def _joined(first: Piece, second: Piece) -> Piece:
    one, other = first.box, second.box
    box = Box(
        min(one.left, other.left), min(one.bottom, other.bottom), max(one.right, other.right), max(one.top, other.top)
    )
    gap = " " if second.start > first.end else ""
    words = (*(first.words or [first]), *(second.words or [second]))
    return Piece(f"{first.text}{gap}{second.text}", first.start, second.end, box, first.height, first.font, words)
