"""OpenDocument text, presentations and drawings."""

from collections.abc import Iterator

from tercet.retrieval.blocks import Block, Source, link_notes, numbered, paragraphs
from tercet.retrieval.readers.formatting import settled, styled
from tercet.retrieval.readers.packages import Element, Package, attribute, child, opened, resolved, tag
from tercet.retrieval.tables.grids import MAX_COLUMNS, Cell, merged_blocks

_BLOCKS = ("p", "h", "table", "note", "annotation", "notes", "desc", "object")
_ASIDES = {"note": "Footnote", "annotation": "Comment", "notes": "Notes"}
_SILENT = ("tracked-changes", "note-citation", "ruby-text", "binary-data", "page-number", "title")
_SIGNS = {"s": " ", "tab": "\t", "line-break": "\n"}


def read(source: Source) -> Iterator[Block]:
    with opened(source) as package:
        content = package.xml("content.xml")
        reader = _Reader(package, content)
        pages = content.findall("{*}body/*/{*}page")
        unit = "slide" if child(content, "body", "presentation") is not None else "page"
        pictures = []
        for number, page in enumerate(pages, 1):
            blocks = [block for element in _find(page, *_BLOCKS) for block in reader.blocks(element)]
            yield from (block._replace(unit=unit, number=number) for block in blocks)
            if not any(block.text.strip() for block in blocks) and page.find(".//{*}image") is not None:
                pictures.append(number)
        if pictures:
            source.lost(f"there are only pictures on {numbered(unit, pictures)}, and no text in them was read.")
        for body in content.iterfind("{*}body/{*}text"):
            for number, element in enumerate(_find(body, *_BLOCKS), 1):
                yield from (block._replace(unit="paragraph", number=number) for block in reader.blocks(element))
        if not pages and "styles.xml" in package:
            margins = package.xml("styles.xml").findall("{*}master-styles/{*}master-page/*")
            for kind in ("header", "footer"):
                found = [text for margin in margins if tag(margin).startswith(kind) for text in reader.texts(margin)]
                yield from paragraphs(dict.fromkeys(found), f"page {kind}")


def sheet_notes(package: Package) -> Iterator[Block]:
    """The comments and text boxes of a spreadsheet."""
    content = package.xml("content.xml")
    reader = _Reader(package, content)
    for sheet in content.iterfind("{*}body/*/{*}table"):
        for element in _find(sheet, "annotation", "text-box", "custom-shape"):
            yield from paragraphs(reader.lines(element), f"sheet {attribute(sheet, 'name')}, comments")


def _find(element: Element, *tags: str) -> Iterator[Element]:
    """The outermost descendants with one of the tags."""
    for part in element:
        if tag(part) in tags:
            yield part
        elif tag(part) not in _SILENT:
            yield from _find(part, *tags)


class _Reader:
    def __init__(self, package: Package, content: Element) -> None:
        self.package = package
        looks = {
            attribute(style, "name"): child(style, "text-properties")
            for style in content.iterfind("{*}automatic-styles/{*}style")
        }
        positions = {name: attribute(look, "text-position", "0") for name, look in looks.items()}
        self.raised = {name for name, position in positions.items() if not position.startswith(("0", "-", "sub"))}
        self.struck = {name for name in looks if attribute(looks[name], "text-line-through-style", "none") != "none"}

    def blocks(self, element: Element) -> Iterator[Block]:
        if tag(element) == "table":
            yield from self.table(element)
        else:
            for at, text in enumerate(self.lines(element)):
                yield Block(text, heading=tag(element) == "h" and at == 0)
        links = [(self._inline(link), attribute(link, "href")) for link in _find(element, "a")]
        yield from map(Block, link_notes(links))

    def texts(self, element: Element) -> Iterator[str]:
        for part in _find(element, *_BLOCKS):
            yield from self.lines(part)

    def lines(self, element: Element) -> Iterator[str]:
        """The element's own text, and then that of the notes and frames in it."""
        name = tag(element)
        if name == "table":
            yield from (row.text for row in self.table(element))
        elif name == "object":
            yield from self._object(resolved("", f"{attribute(element, 'href')}/content.xml"))
        elif name in _ASIDES:
            text = " ".join(self.texts(element)).strip()
            yield f"[{_ASIDES[name]}: {text}]" if text else ""
        else:
            if name in ("p", "h", "desc"):
                yield settled(self._inline(element))
            yield from self.texts(element)

    def _object(self, name: str) -> Iterator[str]:
        """A formula, or a chart's titles and data."""
        if name not in self.package:
            return
        content = self.package.xml(name)
        if tag(content) == "math":
            symbols = content.iter("{*}mi", "{*}mn", "{*}mo", "{*}mtext")
            yield content.findtext(".//{*}annotation") or " ".join(symbol.text or "" for symbol in symbols)
        for part in _find(content, "title", "subtitle", "table"):
            yield from self.lines(part)

    def _inline(self, element: Element) -> str:
        pieces = [element.text or ""]
        for part in element:
            if tag(part) in _SIGNS:
                pieces.append(_SIGNS[tag(part)])
            elif tag(part) not in (*_BLOCKS, *_SILENT):
                pieces.append(self._inline(part))
            pieces.append(part.tail or "")
        style = attribute(element, "style-name")
        return styled("".join(pieces), style in self.raised, style in self.struck)

    def table(self, table: Element) -> list[Block]:
        grid = []
        for row in _find(table, "table-row"):
            cells = []
            for cell in _find(row, "table-cell"):
                text = " / ".join(filter(str.strip, self.texts(cell)))
                columns, rows, repeats = (
                    int(attribute(cell, f"number-{name}", "1"))
                    for name in ("columns-spanned", "rows-spanned", "columns-repeated")
                )
                cells += [Cell(text, columns, rows) for _ in range(min(repeats, MAX_COLUMNS))]
            grid.append(cells)
        return merged_blocks(grid, None if child(table, "table-header-rows") is None else True)
