"""CSV and TSV, a row at a time."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TextIO

from tercet.retrieval.blocks import MAX_FILE_BYTES, Grid, Row, Source

SEPARATORS = "\t;,|"  # the first wins a tie: cells hold commas more often than tabs


def read(source: Source) -> Iterator[Grid]:
    csv.field_size_limit(MAX_FILE_BYTES)
    with source.open_text(newline="") as file:
        sample = [file.readline(20_000) for _ in range(50)]
        file.seek(0)
        separator = max(SEPARATORS, key=lambda each: _evenness(sample, each))
        yield Grid(_rows(source, file, separator), "line", decimal_comma=separator == ";")


def _evenness(sample: list[str], separator: str) -> tuple[int, int]:
    """How many rows are cut alike, and into how many cells. csv.Sniffer fails on a title above the header."""
    rows = [row for row in csv.reader(sample, delimiter=separator, skipinitialspace=True) if any(row)]
    widths = Counter(len(row) for row in islice(rows, 30))
    width, count = max(widths.items(), key=lambda pair: (pair[0] > 1, pair[1], pair[0]), default=(1, 0))
    # Where most rows are not cut at all, the file has one column, and the separator belongs to some of its values.
    return (count, width) if width > 1 and 3 * count >= widths[1] else (0, 0)


def _rows(source: Source, file: TextIO, separator: str) -> Iterator[Row]:
    rows = csv.reader(file, delimiter=separator, skipinitialspace=True)
    start, unclosed = 1, 0
    for cells in rows:
        unclosed = start if rows.line_num > start and cells[-1].endswith(("\n", "\r")) else 0
        if not (start == 1 and cells and cells[0].lower().startswith("sep=")):
            yield Row(start, [cell.replace("\r\n", "\n").strip() for cell in cells])
        start = rows.line_num + 1
    if unclosed:
        source.lost(f"a quote on line {unclosed} is never closed, so the rest of the file is one cell. Close it.")
