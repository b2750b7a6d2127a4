"""The markup that Word, PowerPoint and Excel share: paragraphs, tables, charts and diagrams.

python-docx and python-pptx skip tracked insertions, content controls, text boxes and diagrams, so the XML is read here.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

from tercet.retrieval.blocks import Attachment, Block, Source, link_notes
from tercet.retrieval.readers.cell_formats import chart_value
from tercet.retrieval.readers.formatting import (
    in_font,
    list_number,
    resolve_marks,
    symbol_field,
    with_marks,
    with_symbols,
)
from tercet.retrieval.readers.packages import Element, Package, attribute, child, tag
from tercet.retrieval.tables.grids import Cell, merged_blocks, table_blocks

_REMOVED = ("del", "moveFrom", "Fallback")  # a fallback repeats its choice, for older programs
_SILENT = (*_REMOVED, "pPr", "rPr", "rt", "txbxContent", "drawing", "pict", "object")
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_HYPERLINK = re.compile(r'HYPERLINK\s+"([^"]+)"')
_OFF = ("0", "false", "off")


def find(element: Element, *tags: str) -> Iterator[Element]:
    """The outermost descendants with one of the tags, leaving out what a tracked change has removed."""
    for part in element:
        if tag(part) in tags:
            yield part
        elif tag(part) not in _REMOVED:
            yield from find(part, *tags)


def texts(element: Element) -> Iterator[str]:
    """Every paragraph and table row in an element."""
    counts: list[int] = []
    for part in find(element, "p", "tbl"):
        if tag(part) == "tbl":
            yield from (row.text for row in table(part))
        else:
            text = paragraph(part)
            yield _slide_number(part, counts) + text if text.strip() else text
            yield from floating(part)


def _slide_number(element: Element, counts: list[int]) -> str:
    """The automatic number of a paragraph in a shape. `counts` holds where each level of the list stands."""
    level, style = min(int(attribute(child(element, "pPr"), "lvl", "0")), 8), child(element, "pPr", "buAutoNum")
    counts[:] = [*counts, *[0] * 9][: level + 1]
    counts[level] = 0 if style is None else counts[level] + 1
    if style is None:
        return ""
    kind = attribute(style, "type")
    form = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}.get(kind[:7], "1")
    number = list_number(counts[level] + int(attribute(style, "startAt", "1")) - 1, form)
    return f"({number}) " if kind.endswith("Both") else f"{number}) " if kind.endswith("ParenR") else f"{number}. "


def paragraph(element: Element) -> str:
    return resolve_marks(_inline(element))


def floating(element: Element) -> Iterator[str]:
    """The text boxes in an element, and the descriptions of its pictures."""
    for part in find(element, "txbxContent", "docPr", "textpath"):
        yield from texts(part)
        yield part.get("descr") or part.get("string") or ""


def table(element: Element) -> list[Block]:
    rows = [row for row in find(element, "tr") if child(row, "trPr", "del") is None]
    grid: list[list[Cell]] = []
    above: dict[int, str] = {}
    for row in rows:
        skipped = int(attribute(child(row, "trPr", "gridBefore"), "val", "0"))
        cells = [Cell("", skipped)] if skipped else []
        column = skipped
        for cell in find(row, "tc"):
            text = " / ".join(filter(str.strip, texts(cell)))
            merge = child(cell, "tcPr", "vMerge")
            continued = cell.get("vMerge") == "1" or (merge is not None and attribute(merge, "val") != "restart")
            above[column] = above.get(column, "") if continued and not text else text
            cells.append(Cell(above[column], int(attribute(child(cell, "tcPr", "gridSpan"), "val", "1"))))
            column += cells[-1].columns
        grid.append(cells)
    marked = bool(rows) and _is_on(child(rows[0], "trPr", "tblHeader"))
    return merged_blocks(grid, True if marked else None)


def hyperlinks(element: Element, addresses: Mapping[str, str]) -> list[str]:
    """Word puts a link around its label, and PowerPoint among the properties of its label's run."""
    links = [(link, link) for link in find(element, "hyperlink")]
    links += [(run, link) for run in find(element, "r") for link in run.iterfind("{*}rPr/{*}hlinkClick")]
    found = [(paragraph(label), addresses.get(attribute(link, "id"), "")) for label, link in links]
    # A field is a row of runs: its instruction, and then its label.
    instruction, label = "", ""
    for part in (
        find(element, "fldSimple", "r") if next(element.iter("{*}instrText", "{*}fldSimple"), None) is not None else ()
    ):
        instruction += attribute(part, "instr") + (part.findtext("{*}instrText") or "")
        label += paragraph(part) if instruction else ""
        if tag(part) == "fldSimple" or attribute(child(part, "fldChar"), "fldCharType") == "end":
            found += [(label, address) for address in _HYPERLINK.findall(instruction)]
            instruction = label = ""
    return link_notes(found)


def has_picture(element: Element) -> bool:
    return next(element.iter("{*}blip", "{*}imagedata"), None) is not None


def pictures(package: Package, name: str, element: Element) -> Iterator[Block]:
    """A block for OCR from each picture in an element of the part `name`."""
    links = package.links(name)
    for picture in find(element, "blip", "imagedata"):
        if link := links.get(attribute(picture, "embed") or attribute(picture, "id")):
            yield Block("", picture=package.data(link.target))


def graphics(package: Package, name: str, ids: Collection[str] | None = None) -> Iterator[str]:
    """The text of a part's charts and diagrams: all of them, or those with the given ids."""
    for id, link in package.links(name).items():
        if link.kind in ("chart", "chartEx", "diagramData") and (ids is None or id in ids):
            graphic = package.xml(link.target)
            yield from texts(graphic)
            yield from _series(graphic)


def embedded(source: Source, package: Package, name: str, within: str = "") -> Iterator[Attachment]:
    """The files that were put into a part."""
    for target in package.linked(name, "package", "aFChunk"):
        yield Attachment(posixpath.basename(target), package.data(target), within)
    if package.linked(name, "oleObject"):
        source.lost(f"an embedded object in {within or 'it'} was not read. Save the object as a file of its own.")


def _series(chart: Element) -> Iterator[str]:
    for series in chart.iterfind(".//{*}ser"):
        name = " ".join(value.text or "" for value in series.iterfind("{*}tx//{*}v"))
        labels = _points(series, "cat") or _points(series, "xVal")
        values = _points(series, "val") or _points(series, "yVal")
        rows = [[labels.get(at, ""), value] for at, value in values.items()]
        yield from (row.text for row in table_blocks([["", name], *rows], has_header=True))


def _points(series: Element, axis: str) -> dict[str, str]:
    points: dict[str, str] = {}
    code = series.findtext(f"{{*}}{axis}//{{*}}formatCode")
    for point in series.iterfind(f"{{*}}{axis}//{{*}}pt"):
        at, text = point.get("idx", ""), point.findtext("{*}v") or ""
        points[at] = f"{points.get(at, '')} {chart_value(text, code) if code else text}".strip()
    return points


def _inline(element: Element) -> str:
    name = tag(element)
    if name == "t":
        return element.text or ""
    if name == "instrText" or (name == "fldSimple" and not len(element)):
        return symbol_field(element.text or attribute(element, "instr"))
    if name in _SIGNS:
        return _SIGNS[name]
    if name in _SILENT:
        return ""
    if name == "sym":
        sign = chr(int(attribute(element, "char", "FFFD"), 16))
        return re.sub("[\ue000-\uf8ff]", "\ufffd", in_font(sign, attribute(element, "font")))
    if name == "checkBox":
        state = child(element, "checked")
        return "☒ " if _is_on(child(element, "default") if state is None else state) else "☐ "
    if name == "ddList":
        entries = [attribute(entry, "val") for entry in element.iterfind("{*}listEntry")]
        chosen = int(attribute(child(element, "result"), "val", "0"))
        return "".join(entries[chosen : chosen + 1])
    text = "".join(map(_inline, element))
    if name == "r":
        return _run(text, child(element, "rPr"))
    # The parts of an equation.
    if name in ("num", "den") and not text.isalnum():
        text = f"({text})"
    forms = {"den": f"/{text}", "rad": f"√({text})", "d": f"({text})", "sup": with_marks(text, raised=True)}
    return forms.get(name, text)


def _run(text: str, style: Element | None) -> str:
    font = attribute(child(style, "rFonts"), "ascii") or attribute(child(style, "latin"), "typeface")
    font = font or attribute(child(style, "rFont"), "val")
    text = with_symbols(in_font(text, font), attribute(child(style, "sym"), "typeface"))
    if style is None:
        return text
    if _is_on(child(style, "vanish")):
        return ""
    offset = style.get("baseline", "0")
    raised = attribute(child(style, "vertAlign"), "val") == "superscript" or not offset.startswith(("0", "-"))
    struck = style.get("strike", "noStrike") != "noStrike" or any(map(_is_on, find(style, "strike", "dstrike")))
    return with_marks(text, raised, struck)


def _is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in _OFF
