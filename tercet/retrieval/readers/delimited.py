"""CSV and TSV, a row at a time."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Literal, TextIO

from tercet.retrieval.blocks import MAX_FILE_BYTES, Grid, Row, Source

SEPARATORS = "\t;,|"  # the first wins a tie: cells hold commas more often than tabs


def read(source: Source) -> Iterator[Grid]:
    csv.field_size_limit(MAX_FILE_BYTES)
    with source.open_text(newline="") as file:
        sample = [file.readline(20_000) for _ in range(50)]
        file.seek(0)
        separator = max(SEPARATORS, key=lambda each: _evenness(sample, each))
        quoting, doubt = _quoting(file, separator)
        yield Grid(_rows(file, separator, quoting), "line", decimal_comma=separator == ";", doubt=doubt)


def _evenness(sample: list[str], separator: str) -> tuple[int, int]:
    """How many rows are cut alike, and into how many cells. csv.Sniffer fails on a title above the header."""
    rows = [row for row in csv.reader(sample, delimiter=separator, skipinitialspace=True) if any(row)]
    if separator == "\t" and all("\t" in line for line in sample if line.strip()):  # a quote may be plain text
        rows = [line.split("\t") for line in sample if line.strip()]
    widths = Counter(len(row) for row in islice(rows, 30))
    width, count = max(widths.items(), key=lambda pair: (pair[0] > 1, pair[1], pair[0]), default=(1, 0))
    # Where most rows are not cut at all, the file has one column, and the separator belongs to some of its values.
    return (count, width) if width > 1 and 3 * count >= widths[1] else (0, 0)


def _quoting(file: TextIO, separator: str) -> tuple[Literal[0, 3], str]:
    """Whether quotes enclose cells or are plain text, as they often are between tabs, and any doubt of the result."""
    try:
        rows = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        if not any(separator == "\t" and "\t" in cell and "\n" in cell for row in rows for cell in row):
            return csv.QUOTE_MINIMAL, ""
    except csv.Error:
        pass
    if separator == "\t":
        return csv.QUOTE_NONE, ""
    cells = (cell for row in _rows(file, separator, csv.QUOTE_MINIMAL) for cell in row.cells)
    if not any("\n" in cell and separator in cell for cell in cells):
        return csv.QUOTE_MINIMAL, ""
    if len({len(row.cells) for row in _rows(file, separator, csv.QUOTE_NONE)} - {0}) == 1:
        return csv.QUOTE_NONE, ""
    return csv.QUOTE_MINIMAL, "one of its quotes is not closed, so rows run together"


def _rows(file: TextIO, separator: str, quoting: Literal[0, 3]) -> Iterator[Row]:
    file.seek(0)
    rows = csv.reader(file, delimiter=separator, skipinitialspace=True, quoting=quoting)
    start = 1
    for cells in rows:
        if not (start == 1 and cells and cells[0].lower().startswith("sep=")):
            yield Row(start, [cell.replace("\r\n", "\n").strip() for cell in cells])
        start = rows.line_num + 1
