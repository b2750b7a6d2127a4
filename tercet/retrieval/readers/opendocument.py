"""OpenDocument text, presentations and drawings."""

from collections.abc import Iterator

from tercet.retrieval.blocks import PICTURES, Block, Source, link_notes, numbered, paragraphs
from tercet.retrieval.readers.formatting import (
    in_font,
    list_number,
    resolve_marks,
    with_marks,
    with_symbols,
)
from tercet.retrieval.readers.packages import Element, Package, attribute, child, opened, resolved, tag
from tercet.retrieval.tables.grids import MAX_COLUMNS, Cell, merged_blocks

_BLOCKS = ("p", "h", "table", "note", "annotation", "notes", "desc", "object")
_ASIDES = {"note": "Footnote", "annotation": "Comment", "notes": "Notes"}
_SILENT = ("tracked-changes", "note-citation", "ruby-text", "binary-data", "page-number", "title")
_SIGNS = {"s": " ", "tab": "\t", "line-break": "\n"}


def read(source: Source) -> Iterator[Block]:
    with opened(source) as package:
        content = package.xml("content.xml")
        reader = Reader(package, content)
        pages, body = content.findall("{*}body/*/{*}page"), child(content, "body", "text")
        unit = "slide" if child(content, "body", "presentation") is not None else "page" if pages else "paragraph"
        pictures = []
        body_has_text = body is not None and bool("".join(reader.texts(body)).strip())
        for number, part in enumerate(pages if body is None else _find(body, *_BLOCKS), 1):
            blocks = [block for each in (_find(part, *_BLOCKS) if pages else [part]) for block in reader.blocks(each)]
            if not body_has_text and not any(block.text.strip() for block in blocks):
                names = [resolved("", attribute(image, "href")) for image in part.iter("{*}image")]
                blocks += [Block("", picture=package.data(name)) for name in names if name in package]
            elif has_picture(part):
                pictures.append(number)
            yield from (block._replace(unit=unit, number=number) for block in blocks)
        if pictures:
            source.lost(PICTURES.format(numbered(unit, pictures)))
        if not pages and "styles.xml" in package:
            margins = package.xml("styles.xml").findall("{*}master-styles/{*}master-page/*")
            for kind in ("header", "footer"):
                found = [text for margin in margins if tag(margin).startswith(kind) for text in reader.texts(margin)]
                yield from paragraphs(dict.fromkeys(found), f"page {kind}")


def has_picture(element: Element) -> bool:
    """A chart or a table may be followed in its frame by a picture of itself."""
    return any(len(frame) and tag(frame[0]) == "image" for frame in element.iter("{*}frame"))


def _find(element: Element, *tags: str) -> Iterator[Element]:
    """The outermost descendants with one of the tags."""
    for part in element:
        if tag(part) in tags:
            yield part
        elif tag(part) not in _SILENT:
            yield from _find(part, *tags)


def _list_labels(content: Element, styles: dict[str, Element]) -> dict[Element, str]:
    """The automatic numbers of list items and headings, by their paragraphs."""
    labels: dict[Element, str] = {}
    counts: dict[str, dict[int, int]] = {}  # for each list style, where each of its levels stands
    for element in content.iter("{*}list", "{*}list-item", "{*}h"):
        lists = list(element.iterancestors("{*}list"))
        if tag(element) == "list":
            if (
                not lists
                and attribute(element, "continue-numbering") != "true"
                and not attribute(element, "continue-list")
            ):
                counts.pop(attribute(element, "style-name"), None)
            continue
        first = element if tag(element) == "h" else next(iter(element), element)
        if first in labels or tag(first) not in ("p", "h"):
            continue
        name = attribute(lists[-1], "style-name") if lists else "Outline"
        level = len(lists) or int(attribute(element, "outline-level", "1"))
        levels = {int(attribute(each, "level", "1")): each for each in styles.get(name, ())}
        style = levels.get(level)
        if not attribute(style, "num-format"):
            continue
        own = counts[name] = {at: count for at, count in counts.get(name, {}).items() if at <= level}
        following = own[level] + 1 if level in own else attribute(style, "start-value", "1")
        own[level] = int(attribute(element, "start-value") or following)
        shown = range(max(level - int(attribute(style, "display-levels", "1")), 0) + 1, level + 1)
        number = ".".join(list_number(own.get(at, 1), attribute(levels.get(at), "num-format")) for at in shown)
        labels[first] = f"{attribute(style, 'num-prefix')}{number}{attribute(style, 'num-suffix')} "
    return labels


class Reader:
    def __init__(self, package: Package, content: Element) -> None:
        self.package = package
        roots = [package.xml("styles.xml"), content] if "styles.xml" in package else [content]
        styles = [style for root in roots for style in root.iterfind("*/*")]
        looks = {attribute(style, "name"): child(style, "text-properties") for style in styles if tag(style) == "style"}
        self.fonts = {name: attribute(look, "font-name").rstrip("0123456789") for name, look in looks.items()}
        self.bold = {name for name in looks if attribute(looks[name], "font-weight") == "bold"}
        lengths = {
            attribute(style, "name")
            for style in styles
            if tag(style) == "time-style"
            if attribute(style, "truncate-on-overflow") == "false" or child(style, "hours") is None
        }
        self.durations = {attribute(each, "name") for each in styles if attribute(each, "data-style-name") in lengths}
        self.hidden = {name for name in looks if attribute(looks[name], "display") == "none"}
        self.labels = _list_labels(
            content,
            {attribute(each, "name"): each for each in styles if tag(each).endswith(("list-style", "outline-style"))},
        )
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

    def floating(self, sheet: Element) -> Iterator[str]:
        """The comments, text boxes and links of a spreadsheet."""
        for element in _find(sheet, "annotation", "text-box", "custom-shape"):
            yield from self.lines(element)
        yield from link_notes((self._inline(link), attribute(link, "href")) for link in _find(sheet, "a"))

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
                text = with_symbols(resolve_marks(self._inline(element)))
                yield self.labels.get(element, "") + text if text.strip() else text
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
        style = attribute(element, "style-name")
        if style in self.hidden:
            return ""
        font = self.fonts.get(style, "")
        pieces = [in_font(element.text or "", font)]
        for part in element:
            if tag(part) in _SIGNS:
                pieces.append(_SIGNS[tag(part)])
            elif tag(part) not in (*_BLOCKS, *_SILENT):
                pieces.append(self._inline(part))
            pieces.append(in_font(part.tail or "", font))
        return with_marks("".join(pieces), style in self.raised, style in self.struck)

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
