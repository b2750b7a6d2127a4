"""Splitting a sheet or a CSV file into its tables, and the titles and notes that stand around them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, pairwise

from tercet.retrieval.blocks import Block, Grid, Row
from tercet.retrieval.tables.grids import LONGEST_NAME, PERIOD, SAMPLE, VALUE, plain_row
from tercet.retrieval.tables.totals import total_label

ROWS_IN_MEMORY = 5000  # a longer table is passed on as a stream
MOST_NOTES = 4  # more lines of one cell each may be a list


@dataclass(eq=False)
class _Box:
    """A rectangle of cells. Its rows are whole rows of the sheet, and each has a filled cell within the columns."""

    rows: list[Row]
    columns: range
    title: str = ""

    def cells(self, row: Row) -> dict[int, str]:
        start = self.columns.start
        return {at: cell for at, cell in enumerate(row.cells[start : self.columns.stop], start) if cell}

    @cached_property
    def is_note(self) -> bool:
        """Words alone on their lines: a title, the heading of a group, or remarks."""
        lines = [list(self.cells(row).values()) for row in self.rows[:SAMPLE]]
        if any(len(cells) > 1 or VALUE.fullmatch(cells[0]) for cells in lines):
            return False
        return len(lines) <= MOST_NOTES or sum(cells[0].count(" ") for cells in lines) > 5 * len(lines)

    def head(self) -> int:
        """The place of the first row that is more than a title."""
        return next((at for at, row in enumerate(self.rows[:SAMPLE]) if len(self.cells(row)) > 1), 0)

    def figures(self, start: int = 0) -> set[int]:
        """The columns that mostly hold numbers or dates, below the first row."""
        rows = [self.cells(row) for row in self.rows[start + 1 : start + SAMPLE]]
        marks = {at: [bool(VALUE.fullmatch(cells[at])) for cells in rows if at in cells] for at in self.columns}
        return {at for at, found in marks.items() if 2 * sum(found) > len(found)}

    def records(self) -> list[int]:
        """The numbers of the rows that hold figures."""
        return [row.number for row in self.rows if any(map(_is_figure, self.cells(row).values()))]


def split(grid: Grid) -> Iterator[Block | Grid]:
    """A grid for each table, and blocks for the text outside them."""
    rows: Iterator[Row] = (row for row in grid.rows if any(row.cells))
    waiting: deque[Row] = deque()
    count = 0
    while sample := [*waiting, *islice(rows, ROWS_IN_MEMORY)]:
        waiting = deque(islice(rows, SAMPLE))
        if len(waiting) < SAMPLE:
            sample += waiting
            waiting.clear()
        whole = _Box(sample, range(max(len(row.cells) for row in sample)))
        boxes = _assembled(sorted(_boxes(whole), key=lambda box: (box.rows[0].number, box.columns.start)))
        unfinished = [box for box in boxes if waiting and box.rows[-1].number > sample[-SAMPLE].number]
        if len(unfinished) > 1 or all(box.is_note for box in boxes):
            boxes, unfinished = [whole], [whole] if waiting else []
        for box in sorted(boxes, key=unfinished.__contains__):
            if box.is_note and box not in unfinished and (box is not whole or _is_prose(box, grid)):
                yield from (
                    Block(plain_row(box.cells(row).values()), grid.unit, row.number, grid.part) for row in box.rows
                )
                continue
            count += 1
            own: Iterable[Row] = (_cropped(row, box, whole) for row in box.rows)
            if box in unfinished:
                own = chain(own, _until_next_table(box, waiting, rows))
            if count == 1:
                yield grid._replace(rows=own, heading=box.title)
            else:
                part, name = f"{grid.part}, table {count}".lstrip(", "), f"{grid.name}_table{count}".lstrip("_")
                yield grid._replace(rows=own, part=part, name=name, heading=box.title)


def _is_prose(box: _Box, grid: Grid) -> bool:
    """Whether a sheet holds only notes, and not a list under its name."""
    return grid.unit == "row" and plain_row(box.rows[0].cells).count(" ") >= 2


def _cropped(row: Row, box: _Box, whole: _Box) -> Row:
    if box.columns == whole.columns:
        return row
    return row._replace(
        cells=[cell if at in box.columns else "" for at, cell in enumerate(row.cells[: box.columns.stop])]
    )


def _until_next_table(table: _Box, waiting: deque[Row], rows: Iterator[Row]) -> Iterator[Row]:
    """The rest of a long table. Rows that belong to the next stay in `waiting`."""
    last = table.rows[-1]
    while waiting:
        if waiting[0].number > last.number + 1 and _starts_table(_Box(list(waiting), table.columns), table):
            return
        last = waiting.popleft()
        waiting.extend(islice(rows, 1))
        yield last


def _boxes(box: _Box) -> Iterator[_Box]:
    """Cut at empty rows and empty columns until there are none, and where a new header follows without a gap."""
    rows = [row for row in box.rows if any(row.cells[box.columns.start : box.columns.stop])]
    gaps = [at for at in range(1, len(rows)) if rows[at].number > rows[at - 1].number + 1]
    if gaps:
        for start, end in pairwise([0, *gaps, len(rows)]):
            yield from _boxes(_Box(rows[start:end], box.columns))
        return
    used = {at for row in rows for at in box.cells(row)}
    starts, ends = sorted(used - {at + 1 for at in used}), sorted(used - {at - 1 for at in used})
    if len(starts) > 1:
        for start, end in zip(starts, ends, strict=True):
            yield from _boxes(_Box(rows, range(start, end + 1)))
        return
    box = _Box(rows, range(starts[0], ends[0] + 1))
    for start, end in pairwise([0, *_inner_headers(box), len(rows)]):
        yield _Box(rows[start:end], box.columns)


def _inner_headers(box: _Box) -> Iterator[int]:
    """Where a row of names stands among figures: in bold, or after a title or a total."""
    has_figures = False
    for at, (above, row) in enumerate(pairwise(box.rows[:-1]), 1):
        before = list(box.cells(above).values())
        has_figures = has_figures or (len(before) > 1 and any(map(_is_figure, before)))
        is_titled = len(before) == 1 and not VALUE.fullmatch(before[0])
        if has_figures and (row.bold or is_titled or total_label(before)) and _is_header(box, at):
            has_figures = False
            yield at - is_titled


def _is_header(box: _Box, at: int) -> bool:
    """Whether a row has no figures, and has names over the columns of figures under it."""
    cells = box.cells(box.rows[at])
    if any(map(_is_figure, cells.values())) or (len(cells) < 2 and len(box.columns) > 1):
        return False
    under = box.cells(box.rows[min(at + 1, len(box.rows) - 1)])
    names = [cells[each] for each in box.figures(at) & cells.keys() if not PERIOD.fullmatch(under.get(each, ""))]
    if all(name.isdigit() for name in names):  # amounts may look like years, which come in runs
        years = sorted(map(int, names))
        is_run = len(years) > 1 and all(0 < b - a <= 10 for a, b in pairwise(years))
        return is_run or (bool(years) and at == box.head() and (box.rows[at].bold or at > 0))
    return any(name[0].isalnum() and name.casefold() not in ("n/a", "na") for name in names)


def _assembled(boxes: Sequence[_Box]) -> list[_Box]:
    """Join the boxes that are parts of one table, which people space out with empty rows and columns."""
    found: list[_Box] = []
    for box in _joined_sideways(boxes):
        table, notes = _table_above(box, found)
        titles = [*(notes[0].rows[-1:] if notes else []), *box.rows[: box.head()]]
        box.title = plain_row(box.cells(titles[-1]).values())[:LONGEST_NAME] if titles else ""
        is_last_row = box.is_note and table and len(table.columns) == 1 and len(box.rows) > 1
        if table is None or (box.is_note and not is_last_row) or _starts_table(box, table):
            found.append(box)
            continue
        for each in [*reversed(notes), box]:
            _extend(table, each)
        found = [each for each in found if each not in notes] if notes else found
    return found


def _table_above(box: _Box, found: Sequence[_Box]) -> tuple[_Box | None, list[_Box]]:
    """Return the nearest table in the box's columns, and the notes between the two, from the bottom up."""
    notes: list[_Box] = []
    for each in reversed(found):
        if _overlap(each.columns, box.columns):
            if not each.is_note:
                return each, notes
            notes.append(each)
    return None, notes


def _joined_sideways(boxes: Sequence[_Box]) -> list[_Box]:
    found: list[_Box] = []
    for box in sorted(boxes, key=lambda box: (box.columns.start, box.rows[0].number)):
        span = _row_span(box)
        beside = [each for each in found if _overlap(_row_span(each), span)]
        left = max(beside, key=lambda each: each.columns.stop, default=None)
        if left and _continues_sideways(left, box):
            _extend(left, box)
        else:
            found.append(box)
    return sorted(found, key=lambda box: (box.rows[0].number, box.columns.start))


def _continues_sideways(left: _Box, right: _Box) -> bool:
    """Whether an empty column only spaces one table out."""
    ours, theirs = _row_span(left), _row_span(right)
    if len(ours) == 1 or len(theirs) == 1 or len(left.columns) == 1 or len(right.columns) == 1:
        return theirs.stop <= ours.stop and (theirs.start >= ours.start - 2) and not (len(theirs) > 3 * len(ours))
    first, second = left.figures(left.head()), right.figures(right.head())
    names = [list(box.cells(box.rows[box.head()]).values()) for box in (left, right)]
    has_labels = right.columns.start not in second or names[0][0] == names[1][0]
    if first and second:
        return not has_labels and left.records()[:1] == right.records()[:1] and abs(ours.stop - theirs.stop) <= 1
    return ours.stop == theirs.stop and abs(ours.start - theirs.start) <= 2 and names[0] != names[1]


def _starts_table(box: _Box, above: _Box) -> bool:
    """Whether a box opens with a header of its own. If not, it is more of the table above."""
    at = box.head()
    first, header = box.rows[at], above.cells(above.rows[above.head()])
    cells = box.cells(first)
    if cells == header:
        return bool(box.title) and box.title != above.title  # a printed report repeats both on each page
    is_shifted = box.columns.start < above.columns.start or box.columns.stop > above.columns.stop
    if any(map(_is_figure, cells.values())) or at + 1 == len(box.rows):
        # A row of names may stand apart from its rows. A pair of a name and a value is a fact about the sheet.
        is_names = len(cells) > 1 and not any(map(VALUE.fullmatch, cells.values()))
        is_wider = len(box.columns) > len(above.columns) and len(above.columns) <= 2
        return is_wider or (is_names and len(cells.keys() & above.figures(above.head())) > 0 and first.bold)
    if _is_header(box, at):
        return len(above.rows) - above.head() > 1 or is_shifted  # or it is the second line of a header
    is_misplaced = any(cells[each][0].isalpha() for each in above.figures(above.head()) & cells.keys())
    is_words = is_misplaced and not any(each in box.figures(at) for each in above.figures(above.head()))
    # Where all is words, a title starts a table, unless such lines head groups in the one above too.
    is_titled = at > 0 and not above.figures(above.head()) and all(len(above.cells(row)) > 1 for row in above.rows[1:])
    return is_words or is_shifted or is_titled or (first.bold and not box.rows[-1].bold)


def _extend(table: _Box, other: _Box) -> None:
    if other.rows[0].number > table.rows[-1].number:
        table.rows += other.rows
    else:
        table.rows = sorted({row.number: row for row in [*table.rows, *other.rows]}.values())
    table.columns = range(min(table.columns.start, other.columns.start), max(table.columns.stop, other.columns.stop))
    vars(table).pop("is_note", None)  # it is cached, and the rows have changed


def _is_figure(cell: str) -> bool:
    """Years and dates also serve as the names of columns."""
    return bool(VALUE.fullmatch(cell)) and not PERIOD.fullmatch(cell)


def _row_span(box: _Box) -> range:
    return range(box.rows[0].number, box.rows[-1].number + 1)


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop
