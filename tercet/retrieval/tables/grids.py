"""The layout of a table: its header, its merged cells, and its rows as text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from tercet.retrieval.blocks import Block, Entry, Grid, Row
from tercet.retrieval.tables.values import CURRENCY, UNIT

SAMPLE = 30  # the rows in which the header is looked for
LONGEST_NAME = 100
HEADER_ROWS = 3
EMBEDDED_ROWS = 1000  # past these, only rows with prose are embedded: figures are found by keyword and by SQL
PROSE_WORDS = 8
VALUE = re.compile(rf"[-−+(]?(?:{CURRENCY})? ?\d[\d.,:/ T-]*(?: ?(?:%|{UNIT.pattern}))?\)?|[^\s@]+@[^\s@]+\.\w+")
PERIOD = re.compile(r"(19|20)\d\d(-\d\d){0,2}")
_CODE = re.compile(r"(\D+)\d{2,}")
MAX_COLUMNS = 100  # that one cell spans, and in which a cell can span rows: either costs work for every row


class Layout(NamedTuple):
    above: list[Row]  # titles, and the header as it was written
    header: list[str]  # empty if there is none
    body: Iterator[Row]


def layout(grid: Grid) -> Layout:
    """Find the header among the first rows, unless the grid has one."""
    rows = (row for row in grid.rows if any(row.cells))
    if grid.header is not None:
        return Layout([], grid.header, rows)
    sample = list(islice(rows, SAMPLE))
    at = _first_full(sample)
    if not sample or _is_data(sample[at].cells, sample[at + 1 :]):
        return Layout(sample[:at], [], chain(sample[at:], rows))
    header, end = sample[at].cells, at + 1
    while end < min(len(sample), at + HEADER_ROWS) and _continues(header, sample[end].cells, sample[end + 1 :]):
        header, end = _stacked(header, sample[end].cells), end + 1
    header = [" ".join(name.split())[:LONGEST_NAME] for name in header]
    repeated = [row.cells for row in sample[at:end]]
    # Files that were joined, and reports that were cut into pages, repeat their header.
    body = (row for row in chain(sample[end:], rows) if row.cells not in repeated)
    return Layout(sample[:end], header, body)


def row_blocks(grid: Grid, parts: Layout) -> Iterator[Block]:
    """A passage for each row. The columns `title` and `text` give its title and its opening."""
    for row in parts.above:
        yield Block(plain_row(row.cells), grid.unit, row.number, grid.part)
    names = [name.casefold() for name in parts.header]
    title_at, text_at = (names.index(name) if name in names else None for name in ("title", "text"))
    for count, row in enumerate(parts.body):
        cells = dict(enumerate(row.cells))
        title = "" if title_at is None else cells.get(title_at, "")
        opening = "" if text_at is None else cells.pop(text_at, "")
        if opening and title_at is not None and len(title) <= LONGEST_NAME:
            cells.pop(title_at, None)
        rest = labelled(parts.header, [cells.get(at, "") for at in range(len(row.cells))])
        by_meaning = count < EMBEDDED_ROWS or any(cell.count(" ") >= PROSE_WORDS - 1 for cell in row.cells)
        text = f"{opening}\n{rest}".strip()
        yield Block(
            text,
            grid.unit,
            row.number,
            grid.part,
            title[:LONGEST_NAME],
            record=True,
            by_meaning=by_meaning,
            table=grid.part,
        )


def table_blocks(table: Iterable[Sequence[str]], has_header: bool | None = None) -> list[Block]:
    """A table inside a document, as one block for each of its rows. None leaves the header to be found."""
    rows = [Row(at, [" ".join(cell.split()) for cell in cells]) for at, cells in enumerate(table)]
    blocks = [Block(plain_row(row.cells)) for row in rows]
    if not rows or has_header is False:
        return blocks
    parts = layout(Grid(rows, ""))
    if has_header and not parts.header:
        parts = Layout([], rows[0].cells, iter(rows[1:]))
    # Unless a header is marked, a long cell or a colon shows that the table only lays text out.
    prose = any(len(name) >= LONGEST_NAME or name.endswith(":") for name in parts.header)
    if len(parts.header) > 1 and (has_header or not prose):
        for count, row in enumerate(parts.body):
            entry = Entry(parts.header, row.cells, opens=count == 0)
            blocks[row.number] = Block(labelled(parts.header, row.cells), entry=entry)
    return blocks


def with_tables(found: Iterable[Block | Grid]) -> Iterator[Block | Grid]:
    """All that a reader found, and after each table in its text a grid of that table's rows."""
    rows: list[Row] = []
    grid, heading, count = None, "", 0
    for item in found:
        if isinstance(item, Block) and item.heading:
            heading = " ".join(item.text.strip("# ").split())[:LONGEST_NAME]
        elif isinstance(item, Block) and item.entry:
            if item.entry.opens or grid is None:
                if grid:
                    yield grid
                rows, count = [], count + 1
                place = f"{item.unit} {item.number}" if item.unit not in ("", "paragraph") else ""
                part = ", ".join(filter(None, [item.part, place, f"table {count}"]))
                title = item.entry.caption[:LONGEST_NAME] or heading
                grid = Grid(rows, "row", part, f"table{count}", item.entry.header, in_text=True, heading=title)
            rows.append(Row(len(rows) + 1, item.entry.cells, bold=len(item.entry.cells) == 1))
            item = item._replace(table=grid.part)
        yield item
    if grid:
        yield grid


def plain_row(cells: Iterable[str]) -> str:
    return " | ".join(filter(None, cells))


def labelled(header: Sequence[str], cells: Sequence[str]) -> str:
    if not header:
        return plain_row(cells)
    pairs = zip_longest(header, cells, fillvalue="")
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)


def _first_full(sample: list[Row]) -> int:
    """Return the index of the first row that fills about all of the columns. Titles may stand above it."""
    if sample[1:] and len(sample[0].cells) == 2 and not sample[0].cells[0] and sample[1].cells[0]:
        return 0  # the first of two columns often has no name
    counts = [sum(map(bool, row.cells)) for row in sample]
    usual = sorted(counts)[len(counts) * 3 // 4] if counts else 0
    first = next((at for at, count in enumerate(counts) if count >= 2 and count > usual / 2), 0) if usual > 1 else 0
    # Remarks, or facts such as a client and a date, may take several cells too. The header is then fuller.
    for at in range(first + 1, min(len(sample) - 2, first + 10)):
        is_fullest = counts[at] > max(counts[:at]) and not all(sample[first].cells[1:] or [""])
        if is_fullest and _names_figures(sample[at].cells, sample[at + 1 :]):
            first = at
            break
    # The lines above it may name groups of columns.
    while first and counts[first - 1] > 1 and sample[first - 1].number + 1 == sample[first].number:
        upper = sample[first - 1].cells
        if any(cell.endswith(":") for cell in upper) or not _continues(upper, sample[first].cells, sample[first + 1 :]):
            break
        first -= 1
    return first


def _names_figures(cells: list[str], below: list[Row]) -> bool:
    """Whether a row has only words, and has one over each value of the next two rows."""
    places = {at for row in below[:2] for at, cell in enumerate(row.cells) if VALUE.fullmatch(cell)}
    return bool(places) and not any(map(VALUE.fullmatch, cells)) and all("".join(cells[at : at + 1]) for at in places)


def _is_data(cells: list[str], below: list[Row]) -> bool:
    """Whether a first row has a value like those under it. Years and dates also serve as the names of columns."""
    if below and all(row[0].endswith(":") for row in (cells, below[0].cells)):  # a form's names and values
        return True
    for at, cell in enumerate(cells):
        column = [row.cells[at] for row in below if at < len(row.cells) and row.cells[at]]
        if not column:
            continue
        code = _CODE.fullmatch(cell)
        if PERIOD.fullmatch(cell):
            alike = all(PERIOD.fullmatch(other) for other in column)
        elif code:
            alike = all(other.rstrip("0123456789") == code[1] for other in column)
        else:
            alike = bool(VALUE.fullmatch(cell)) and any(VALUE.fullmatch(other) for other in column)
        if alike:
            return True
    return False


def _continues(header: list[str], cells: list[str], below: list[Row]) -> bool:
    """Whether a row is the header's second line, which names the columns under a merged cell or gives their units."""
    has_value = any(VALUE.fullmatch(cell) and not PERIOD.fullmatch(cell) for cell in cells)
    if below and all(cell[0] + cell[-1] in ("()", "[]") and not has_value for cell in cells if cell):
        return True
    if has_value or not below or (header[0] and cells[0] not in ("", header[0])):
        return False
    if cells[0] and not header[0] and all(header[1:]):  # only the column of labels has no name
        return False
    columns = list(zip_longest(header, cells, below[0].cells, fillvalue=""))[1:]
    fills_gap = any(lower and not upper for upper, lower, _ in columns)
    return fills_gap or all(VALUE.fullmatch(value) for _, lower, value in columns if lower)


def _stacked(header: list[str], cells: list[str]) -> list[str]:
    names, group = [], ""
    for upper, lower in zip_longest(header, cells, fillvalue=""):
        group = upper or group
        names.append(upper if lower in ("", upper) else f"{group} {lower}".strip())
    return names


class Cell(NamedTuple):
    text: str
    columns: int = 1
    rows: int = 1


def merged_blocks(table: Iterable[Iterable[Cell]], has_header: bool | None = None) -> list[Block]:
    """A block for each row. A cell that spans rows is repeated in each, as a reader would understand it."""
    grid: list[list[str]] = []
    reaching: dict[int, tuple[int, str]] = {}  # by column: the last row that a cell from above covers, and its text
    for at, cells in enumerate(table):
        row = {column: text for column, (last, text) in reaching.items() if last >= at}
        column = 0
        for cell in cells:
            while column in row:
                column += 1
            for offset in range(min(max(cell.columns, 1), MAX_COLUMNS)):
                row[column] = "" if offset else cell.text
                if cell.rows > 1 and column < MAX_COLUMNS:
                    reaching[column] = (at + cell.rows - 1, row[column] if len(cell.text) <= LONGEST_NAME else "")
                column += 1
        grid.append([row.get(column, "") for column in range(max(row, default=-1) + 1)])
    return table_blocks(grid, has_header)
