"""A table in a document, whose cells may be merged."""

from collections.abc import Iterable
from typing import NamedTuple

from tercet.retrieval.blocks import Block
from tercet.retrieval.grids import LONGEST_NAME, table_blocks

MAX_COLUMNS = 100  # that one cell spans, and in which a cell can span rows: either costs work for every row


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
