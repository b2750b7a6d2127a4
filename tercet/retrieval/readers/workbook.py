"""Excel and OpenDocument workbooks. calamine gives the values, and a class for each format what it leaves out."""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime, time, timedelta
from itertools import chain, islice, repeat
from typing import cast

import olefile
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, PasswordError

from tercet.retrieval.blocks import PASSWORD, PICTURES, Block, Grid, Item, Row, Source, Unreadable, link_notes
from tercet.retrieval.readers import office, opendocument
from tercet.retrieval.readers.cell_formats import CellFormat, parse_format, plain_number, xlsx_formats
from tercet.retrieval.readers.packages import Element, Package, attribute, opened, tag
from tercet.retrieval.tables.values import Duration, Number

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, each as a row and a column
Formats = dict[int, dict[int, CellFormat]]  # by row and column, both counted from 0
MAX_COLUMNS = 16_384
MAX_CELLS = 50_000_000  # calamine takes memory for the empty ones too, and ends the process if there is none
_FILLED = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)?r=["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>""")
_ODS_DURATION = re.compile(r"(-?)PT(\d+)H(\d+)M([\d.]+)S")
_STYLED = re.compile(rb'<c r="([A-Z]+)(\d+)"(?: t="\w+")? s="(\d+)"')
_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')


def read(source: Source) -> Iterator[Item]:
    with ExitStack() as stack:
        is_xls = source.path.suffix.lower() == ".xls" and olefile.isOleFile(str(source.path))
        # Opening it as a package first applies the limits on unpacking.
        package = None if is_xls else stack.enter_context(opened(source))
        try:
            book = stack.enter_context(CalamineWorkbook.from_filelike(stack.enter_context(source.path.open("rb"))))
        except PasswordError:
            raise Unreadable(PASSWORD) from None
        except CalamineError:  # its message is the same for every cause
            raise Unreadable("is damaged, has too many cells, or is no workbook. Save it again as .xlsx.") from None
        details = _details(source, package)
        for name in book.sheet_names:
            if details.check(name):
                sheet = details.sheet(book, name)
                yield Grid(_rows(sheet, details, name), "row", f"sheet {name}", name)
            yield from details.notes(name)


class _Details:
    """A workbook's number formats, merged cells and notes. This base class knows only what calamine gives."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.texts: dict[str, str] = {}  # the strings that their fonts show otherwise

    def check(self, name: str) -> bool:
        """Whether the sheet's cells can be read. What is lost is reported."""
        return True

    def sheet(self, book: CalamineWorkbook, name: str) -> CalamineSheet:
        return book.get_sheet_by_name(name, load_merged_cells=True)

    def merges(self, sheet: CalamineSheet) -> list[Range]:
        return sheet.merged_cell_ranges

    def formats(self, name: str) -> Formats:
        return {}

    def notes(self, name: str) -> Iterator[Item]:
        """Comments, links, text boxes and the titles of charts."""
        return iter(())


def _details(source: Source, package: Package | None) -> _Details:
    if package is None:
        return _Xls(source)
    if "content.xml" in package:
        return _Ods(source, package)
    if "xl/workbook.xml" in package:
        return _Xlsx(source, package)
    source.lost("its comments, links and number formats are not read, so 15% is 0.15. Save it as .xlsx.")
    return _Details(source)


class _Xlsx(_Details):
    def __init__(self, source: Source, package: Package) -> None:
        super().__init__(source)
        self.package = package
        self.styles = xlsx_formats(package)
        links = package.links("xl/workbook.xml")
        sheets = package.xml("xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
        ids = {sheet.get("name", ""): attribute(sheet, "id") for sheet in sheets}
        self.parts = {name: links[id].target for name, id in ids.items() if id in links}
        self.links: dict[str, list[str]] = {}
        for strings in package.linked("xl/workbook.xml", "sharedStrings"):
            for each in package.xml(strings) if b'"Symbol"' in package.data(strings) else ():
                self.texts["".join(map(str, each.itertext("{*}t"))).strip()] = office.paragraph(each).strip()

    def check(self, name: str) -> bool:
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

    def sheet(self, book: CalamineWorkbook, name: str) -> CalamineSheet:
        has_links = bool(self.package.addresses(self.parts[name]))
        sheet = book.get_sheet_by_name(name, load_merged_cells=True, load_hyperlinks=has_links)
        if has_links:
            values = sheet.to_python(skip_empty_area=False)
            places = [(*link.range[0], link.target or "") for link in sheet.hyperlinks]
            labelled = [("".join(map(str, row[x : x + 1])), to) for y, x, to in places for row in values[y : y + 1]]
            self.links[name] = link_notes(labelled)
        return sheet

    def formats(self, name: str) -> Formats:
        found: Formats = {}
        for cell in _STYLED.finditer(self.package.data(self.parts[name]) if self.styles else b""):
            if int(cell[3]) in self.styles:
                found.setdefault(int(cell[2]) - 1, {})[_column_number(cell[1]) - 1] = self.styles[int(cell[3])]
        return found

    def notes(self, name: str) -> Iterator[Item]:
        part = self.parts.get(name, "")
        for comments in map(self.package.xml, self.package.linked(part, "comments")):
            for comment in comments.iterfind(".//{*}comment"):
                yield _comment(name, comment.get("ref", ""), office.paragraph(comment))
        yield from (Block(text, part=f"sheet {name}, links") for text in self.links.get(name, []))
        for drawing in self.package.linked(part, "drawing"):
            for shown in [drawing, *self.package.linked(drawing, "chart")]:
                for text in office.texts(self.package.xml(shown)):
                    yield Block(text, part=f"sheet {name}, drawings")
            if office.has_picture(self.package.xml(drawing)):
                self.source.lost(PICTURES.format(f"sheet {name}"))
        yield from office.embedded(self.source, self.package, part, f"sheet {name}")


class _Xls(_Details):
    def __init__(self, source: Source) -> None:
        import xlrd

        super().__init__(source)
        self.book = None
        try:
            self.book = xlrd.open_workbook(str(source.path), io.StringIO(), formatting_info=True)
        except Exception:  # it is stricter than calamine, and raises all kinds
            source.lost("its comments and number formats could not be read, so 15% is 0.15. Save it as .xlsx.")
            return
        codes = {key: each.format_str or "" for key, each in self.book.format_map.items()}
        fonts = self.book.font_list
        self.styles = [
            parse_format(codes.get(xf.format_key, ""), fonts[xf.font_index].weight > 500) for xf in self.book.xf_list
        ]

    def formats(self, name: str) -> Formats:
        if not self.book or name not in self.book.sheet_names():
            return {}
        sheet = self.book.sheet_by_name(name)
        return {y: {x: self.styles[cell.xf_index] for x, cell in enumerate(sheet.row(y))} for y in range(sheet.nrows)}

    def notes(self, name: str) -> Iterator[Block]:
        from xlrd import cellname

        if self.book and name in self.book.sheet_names():
            sheet = self.book.sheet_by_name(name)
            yield from (_comment(name, cellname(*place), note.text) for place, note in sheet.cell_note_map.items())
            links = [link for link in sheet.hyperlink_list if link.type == "url" and link.frowx < sheet.nrows]
            labelled = [
                ("".join(map(str, sheet.row_values(a.frowx, a.fcolx, a.fcolx + 1))), a.url_or_path) for a in links
            ]
            yield from (Block(text, part=f"sheet {name}, links") for text in link_notes(labelled))


class _Ods(_Details):
    def __init__(self, source: Source, package: Package) -> None:
        super().__init__(source)
        content = package.xml("content.xml")
        self.reader = opendocument.Reader(package, content)
        self.sheets = {attribute(sheet, "name"): sheet for sheet in content.iterfind("{*}body/*/{*}table")}

    def sheet(self, book: CalamineWorkbook, name: str) -> CalamineSheet:
        return book.get_sheet_by_name(name, load_merged_cells=False)  # calamine knows none in this format

    def merges(self, sheet: CalamineSheet) -> list[Range]:
        spans = (
            (y, x, *(int(attribute(cell, f"number-{way}-spanned", "1")) for way in ("rows", "columns")))
            for y, x, cell in self._cells(sheet.name)
        )
        return [((y, x), (y + rows - 1, x + columns - 1)) for y, x, rows, columns in spans if rows > 1]

    def formats(self, name: str) -> Formats:
        """A cell holds the text that it shows, so the format is read from that."""
        found: Formats = {}
        columns = self.sheets[name].iter("{*}table-column")
        styles = (
            repeat(attribute(each, "default-cell-style-name"), int(attribute(each, "number-columns-repeated", "1")))
            for each in columns
        )
        by_column = dict(enumerate(islice(chain.from_iterable(styles), MAX_COLUMNS)))
        for y, x, cell in self._cells(name):
            text = "".join(map(str, cell.findall("{*}p")[0].itertext()))
            style = attribute(cell, "style-name") or by_column.get(x, "")
            sides = re.split(r"\d", text)
            before, after = ('"{}"'.format(side.strip(" \xa0-−()")) for side in (sides[0], sides[-1]))
            code = (
                "0%" if text.endswith("%") else "0" * len(text) if re.fullmatch(r"0\d+", text) else f"{before}0{after}"
            )
            is_duration = style in self.reader.durations or bool(
                re.match(r"-|PT(?![01]\dH|2[0-3]H)", attribute(cell, "time-value"))
            )
            found.setdefault(y, {})[x] = parse_format(code, style in self.reader.bold)._replace(duration=is_duration)
        return found

    def notes(self, name: str) -> Iterator[Block]:
        yield from (Block(text, part=f"sheet {name}, comments") for text in self.reader.floating(self.sheets[name]))
        if opendocument.has_picture(self.sheets[name]):
            self.source.lost(PICTURES.format(f"sheet {name}"))

    def _cells(self, name: str) -> Iterator[tuple[int, int, Element]]:
        """Those with text, by row and column."""
        top = 0
        for row in self.sheets[name].iter("{*}table-row"):
            left, height = 0, int(attribute(row, "number-rows-repeated", "1"))
            for cell in row:
                width = int(attribute(cell, "number-columns-repeated", "1"))
                if any(tag(part) == "p" for part in cell):
                    yield from ((y, x, cell) for y in range(top, top + height) for x in range(left, left + width))
                left += width
            top += height


def _rows(sheet: CalamineSheet, details: _Details, name: str) -> Iterator[Row]:
    if sheet.start is None:
        return
    left, formats = sheet.start[1], details.formats(name)
    merged: dict[int, list[tuple[range, int]]] = {}  # by row: a cell's columns, and the last row to which it reaches
    for (top, first), (bottom, last) in details.merges(sheet):
        if bottom > top and left <= first < left + sheet.width:
            merged.setdefault(top, []).append((range(first - left, min(last - left + 1, sheet.width)), bottom))
    reaching: dict[int, tuple[int, str]] = {}
    above: list[str] = []
    for at, values in enumerate(cast(Iterator[list[object]], sheet.iter_rows(preserve_errors=True))):
        own = formats.get(at, {})
        cells = [_shown(value, own.get(column)) for column, value in enumerate(values, left)]
        cells = [details.texts.get(cell, cell) for cell in cells] if details.texts else cells
        bold = bool(own) and all(x in own and own[x].bold for x, cell in enumerate(cells, left) if cell)
        if any(cells):
            for column, (bottom, text) in reaching.items():
                if at <= bottom and not cells[column]:
                    cells[column] = text
        for columns, bottom in merged.get(at, []):
            # A merged label holds for each of its rows. A merged amount does not, or a sum would count it again.
            column = columns.start
            opens_row = not any([*above[column - 1 : column], *cells[column - 1 : column]])
            if not isinstance(values[column], int | float | timedelta) or opens_row:
                reaching[column] = (bottom, cells[column])
            elif len(columns) > 1 and above and all(above[x] for x in columns):  # one rate for a block of a matrix
                for x in columns:
                    cells[x] = cells[column]
                    reaching[x] = (bottom, cells[x])
        above = cells
        yield Row(at + 1, cells, bold)


def _shown(value: object, format: CellFormat | None) -> str:
    if format and format.duration and isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second + value.microsecond / 1e6)
    elif format and format.duration and (found := _ODS_DURATION.fullmatch(str(value))):
        value = timedelta(hours=int(found[2]), minutes=int(found[3]), seconds=float(found[4])) * int(f"{found[1]}1")
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        text = format.shown(float(value)) if format else plain_number(float(value))
        return Number(text) if "." in text else text
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        text = f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}"
        return Duration(f"{text}:{seconds:02}" if seconds else text)
    return value.value if isinstance(value, CellError) else str(value)


def _comment(sheet: str, cell: str, text: str) -> Block:
    return Block(f"[Comment on {cell}: {text.strip()}]", part=f"sheet {sheet}, comments")


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number
