"""Excel and OpenDocument workbooks: the values of every sheet, and what floats over the cells."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError

from tercet.retrieval.blocks import Block, Grid, Row, Source, Unreadable
from tercet.retrieval.readers import opendocument
from tercet.retrieval.readers.number_formats import NumberFormat, plain
from tercet.retrieval.readers.packages import PASSWORD, opened
from tercet.retrieval.readers.worksheets import Worksheets

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, each as a row and a column


def read(source: Source) -> Iterator[Block | Grid]:
    with ExitStack() as stack:
        # Opening it as a package first applies the limits on unpacking.
        zipped = source.path.suffix.lower() != ".xls" or zipfile.is_zipfile(source.path)
        package = stack.enter_context(opened(source)) if zipped else None
        sheets = Worksheets(source, package) if package and "xl/workbook.xml" in package else None
        try:
            book = stack.enter_context(CalamineWorkbook.from_filelike(stack.enter_context(source.path.open("rb"))))
        except PasswordError:
            raise Unreadable(PASSWORD) from None
        except CalamineError:  # its message is the same for every cause
            raise Unreadable("is damaged, has too many cells, or is no workbook. Save it again as .xlsx.") from None
        is_ods = package is not None and "content.xml" in package  # calamine knows no merged cells there
        for name in book.sheet_names:
            if sheets is None or sheets.check(name):
                formats = sheets.formats(name) if sheets else {}
                sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
                rows = _rows(sheet, formats, [] if is_ods else sheet.merged_cell_ranges)
                yield Grid(rows, "row", f"sheet {name}", name)
            if sheets:
                yield from sheets.floating(name)
        if package and is_ods:
            yield from opendocument.sheet_notes(package)


def _rows(sheet: CalamineSheet, formats: dict[int, dict[int, NumberFormat]], merges: list[Range]) -> Iterator[Row]:
    if sheet.start is None:
        return
    left = sheet.start[1]
    merged: dict[int, list[tuple[int, int]]] = {}  # by row: a column, and the last row to which its cell reaches
    for (top, column), (bottom, _) in merges:
        merged.setdefault(top, []).append((column - left, bottom))
    reaching: dict[int, tuple[int, str]] = {}
    for at, values in enumerate(sheet.iter_rows()):
        own = formats.get(at, {})
        cells = [_shown(value, own.get(column)) for column, value in enumerate(values, left)]
        if any(cells):
            for column, (bottom, text) in reaching.items():
                if at <= bottom and not cells[column]:
                    cells[column] = text
        for column, bottom in merged.get(at, []):
            # A merged label holds for each of its rows. A merged amount does not, or a sum would count it again.
            if 0 <= column < len(cells) and not isinstance(values[column], int | float):
                reaching[column] = (bottom, cells[column])
        yield Row(at + 1, cells)


def _shown(value: object, format: NumberFormat | None) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and format:
        return format.shown(float(value))
    if isinstance(value, float):
        return plain(value)
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return str(value).strip()
