"""What calamine does not tell of an .xlsx sheet: its extent, formats, comments, drawings and uncomputed formulas."""

import re
from collections.abc import Iterator

from tercet.retrieval.blocks import Block, Source
from tercet.retrieval.readers import office
from tercet.retrieval.readers.number_formats import NumberFormat, number_formats
from tercet.retrieval.readers.packages import Package, attribute

MAX_CELLS = 50_000_000  # calamine takes memory for the empty ones too, and ends the process if there is none
_FILLED = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)?r=["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>""")
_STYLED = re.compile(rb'<c r="([A-Z]+)(\d+)" s="(\d+)"')
_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')


class Worksheets:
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
