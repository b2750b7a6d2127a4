"""Excel and OpenDocument workbooks: the values of every sheet, and what floats over the cells."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError

from tercet.retrieval.blocks import Block, Grid, Row, Source, Unreadable
from tercet.retrieval.readers import office, opendocument
from tercet.retrieval.readers.number_formats import NumberFormat, number_formats, plain
from tercet.retrieval.readers.packages import PASSWORD, Package, attribute, opened

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, each as a row and a column
MAX_CELLS = 50_000_000  # calamine takes memory for the empty ones too, and ends the process if there is none
_FILLED = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)?r=["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>""")
_STYLED = re.compile(rb'<c r="([A-Z]+)(\d+)" s="(\d+)"')
_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')


def read(source: Source) -> Iterator[Block | Grid]:
    with ExitStack() as stack:
        # Opening it as a package first applies the limits on unpacking.
        zipped = source.path.suffix.lower() != ".xls" or zipfile.is_zipfile(source.path)
        package = stack.enter_context(opened(source)) if zipped else None
        sheets = _Worksheets(source, package) if package and "xl/workbook.xml" in package else None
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


class _Worksheets:
    """What calamine omits of an .xlsx sheet: its extent, formats, comments, drawings and uncomputed formulas."""

    def __init__(self, source: Source, package: Package) -> None:
        self.source = source
        self.package = package
        self.styles = number_formats(package)
        links = package.links("xl/workbook.xml")
        sheets = package.xml("xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
        ids = {sheet.get("name", ""): attribute(sheet, "id") for sheet in sheets}
        self.parts = {name: links[id].target for name, id in ids.items() if id in links}

    def check(self, name: str) -> bool:
        """Whether the sheet's cells can be read. What is lost is reported."""
        if name not in self.parts:
            self.source.lost(f"sheet {name} is missing from the file.")
            return False
        markup = self.package.data(self.parts[name])
        columns, height = set(), 0
        for cell in _FILLED.finditer(markup):
            columns.add(cell[1].upper())
            height = max(height, int(cell[2]))
        if height * max(map(_column_number, columns), default=0) > MAX_CELLS:
            self.source.lost(f"sheet {name} spans over {MAX_CELLS:,} cells, and was not read. Delete its stray cells.")
            return False
        uncomputed = _UNCOMPUTED.search(markup)
        if uncomputed:
            self.source.lost(
                f"sheet {name} has formulas with no saved result, first in {uncomputed[1].decode()}. "
                "Open the workbook and save it again."
            )
        return bool(columns) or b"sheetData" in markup  # a chart's own sheet has no cells

    def formats(self, name: str) -> dict[int, dict[int, NumberFormat]]:
        """By row and column, both counted from 0."""
        found: dict[int, dict[int, NumberFormat]] = {}
        for cell in _STYLED.finditer(self.package.data(self.parts[name]) if self.styles else b""):
            if int(cell[3]) in self.styles:
                found.setdefault(int(cell[2]) - 1, {})[_column_number(cell[1]) - 1] = self.styles[int(cell[3])]
        return found

    def floating(self, name: str) -> Iterator[Block]:
        """Comments, text boxes and the titles of charts."""
        part = self.parts.get(name, "")
        for comments in map(self.package.xml, self.package.linked(part, "comments")):
            for comment in comments.iterfind(".//{*}comment"):
                text = f"[Comment on {comment.get('ref')}: {office.paragraph(comment).strip()}]"
                yield Block(text, part=f"sheet {name}, comments")
        for drawing in self.package.linked(part, "drawing"):
            for shown in [drawing, *self.package.linked(drawing, "chart")]:
                for text in office.texts(self.package.xml(shown)):
                    yield Block(text, part=f"sheet {name}, drawings")
        yield from office.embedded(self.source, self.package, part, f"sheet {name}")


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number
