"""HTML, as a browser would show it, located by the lines of its source."""

import re
from collections.abc import Iterator

import webencodings
from bs4.dammit import EncodingDetector
from lxml import etree

from tercet.retrieval.blocks import PICTURES, Block, Source, Unreadable, link_notes
from tercet.retrieval.readers.formatting import RAISED, STRUCK, in_font, is_symbol_font, list_number, resolve_marks
from tercet.retrieval.readers.packages import Element
from tercet.retrieval.tables.grids import Cell, merged_blocks

_FONT = re.compile(r"""(?<![-\w])font-family:\s*["']?([^,;"']+)""", re.I)
_LIST_STYLES = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "lower-roman": "i", "upper-roman": "I"}
_HIDDEN = ("script", "style", "template", "title", "rp")
_MARGINS = ("nav", "header", "footer", "aside")  # their links lead around the site
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BREAKS = frozenset(
    """address article aside blockquote body br caption center dd details dialog div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav noscript ol option p pre section summary table td text
    textarea th tr ul""".split()  # noqa: SIM905
)
_MARKS = {"sup": RAISED, "del": STRUCK, "s": STRUCK, "strike": STRUCK, "rt": ("(", ")"), "button": (" ", " ")}


def read(source: Source) -> Iterator[Block]:
    return blocks(decoded(source.path.read_bytes()), source)


def decoded(data: bytes) -> str:
    declared = EncodingDetector.find_declared_encoding(data, is_html=True)
    try:
        text: str = webencodings.decode(data, declared or "utf-8", errors="strict")[0]
    except (UnicodeError, LookupError):
        said = f"the {declared} that it declares" if declared else "UTF-8, and declares no other encoding"
        raise Unreadable(f"is not in {said}. Save it as UTF-8.") from None
    return text


def blocks(markup: str, source: Source) -> Iterator[Block]:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # Browsers show what follows these tags, and lxml does not.
    markup = re.sub(r"(?i)</(body|html)>", "", markup)
    page = etree.fromstring(f"<html>{markup}".encode(errors="replace"), parser)
    if any(error.level_name == "FATAL" for error in parser.error_log):
        source.lost("its elements are nested too deeply, so its end was not read.")
    _write_out(page)
    if any(picture.get("src", "").startswith("data:") for picture in page.iter("img")):
        source.lost(PICTURES.format("inside the file"))
    title = page.findtext("head/title") or ""
    for block in _walk(page):
        yield block._replace(title=title)


def _write_out(page: Element) -> None:
    """Put into the text what a browser draws by itself: the numbers of lists, and the signs of a font of symbols."""
    for element in page.iter():
        style = _FONT.search(element.get("style", ""))
        font = style[1].strip() if style else element.get("face", "").partition(",")[0]
        for inner in element.iter() if is_symbol_font(font) else ():
            inner.text = in_font(inner.text or "", font)
            inner.tail = inner.tail if inner is element else in_font(inner.tail or "", font)
    for listing in page.iter("ol"):
        items, step = listing.findall("li"), -1 if listing.get("reversed") is not None else 1
        number = _count(listing, "start", len(items) if step < 0 else 1)
        form = next(
            (form for name, form in _LIST_STYLES.items() if name in listing.get("style", "")), listing.get("type", "1")
        )
        for item in items:
            number = _count(item, "value", number)
            first = item[0] if len(item) and item[0].tag in _BREAKS and not (item.text or "").strip() else item
            first.text = f"{list_number(number, form)}. {first.text or ''}"
            number += step


def _walk(root: Element, with_links: bool = True) -> Iterator[Block]:
    pieces: list[str] = []
    line, heading = root.sourceline or 1, False
    marks: list[tuple[str, str]] = []
    links: list[tuple[str, str]] = []
    preformatted = 0
    walker = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        tag, starts = str(element.tag), event == "start"
        if tag in _BREAKS:
            text = resolve_marks("".join([*pieces, *(closing for _, closing in reversed(marks))]))
            if text.strip():
                yield Block(text if preformatted else " ".join(text.split()), "line", line, heading=heading)
                yield from (Block(note, "line", line) for note in link_notes(links))
            pieces, links = [opening for opening, _ in marks], []
            line = max(line, element.sourceline or 1)
            heading = starts if tag in _HEADINGS else heading and tag != "br"
        if tag == "pre":
            preformatted += 1 if starts else -1
        if not starts:
            pieces += [marks.pop()[1] if tag in _MARKS else "", element.tail or ""]
        elif tag in _HIDDEN:
            walker.skip_subtree()
        elif tag == "table" and _holds_data(element):
            walker.skip_subtree()
            yield from _table(element)
        else:
            if tag in _MARKS:
                marks.append(_MARKS[tag])
                pieces.append(marks[-1][0])
            if tag == "a" and with_links:
                links += _links(element)
            pieces += [_described(element), element.text or ""]
    rest = " ".join(resolve_marks("".join(pieces)).split())
    if rest:
        yield from (Block(text, "line", line) for text in [rest, *link_notes(links)])


def _links(element: Element) -> list[tuple[str, str]]:
    links = [link for link in element.iter("a") if next(link.iterancestors(*_MARGINS), None) is None]
    return [("".join(map(str, link.itertext())), link.get("href", "")) for link in links]


def _described(element: Element) -> str:
    """The text that stands in an attribute."""
    shown = element.tag == "input" and element.get("type", "text").lower() in ("text", "number", "date", "email")
    text = element.get("value") if shown else element.get("alt")
    return f" {text} " if text else ""


def _holds_data(table: Element) -> bool:
    """Pages are laid out with tables too. One that has text outside its cells is read as such a page is."""
    if next(table.iterdescendants("table", *_HEADINGS), None) is not None:
        return False
    inside = [*table.iterfind(".//tr/td"), *table.iterfind(".//tr/th"), *table.iterfind("caption")]
    return _letters(table) == sum(map(_letters, inside))


def _letters(element: Element) -> int:
    return sum(len("".join(str(text).split())) for text in element.itertext())


def _table(table: Element) -> Iterator[Block]:
    for caption in table.iterfind("caption"):
        yield from _walk(caption)
    rows = {row: list(row.iterchildren("td", "th")) for row in table.iter("tr")}
    spans = [
        [Cell(_cell(cell), _count(cell, "colspan"), _count(cell, "rowspan")) for cell in cells]
        for cells in rows.values()
    ]
    first = [cell.tag for cell in next(iter(rows.values()), [])]
    has_header = None
    if "th" in first:
        has_header = first[-1] == "th"  # one at the left only names its own row
    for row, block in zip(rows, merged_blocks(spans, has_header), strict=True):
        yield block._replace(unit="line", number=row.sourceline or 1)
        yield from (Block(note, "line", row.sourceline or 1) for note in link_notes(_links(row)))


def _cell(cell: Element) -> str:
    return " ".join(block.text for block in _walk(cell, with_links=False))


def _count(cell: Element, attribute: str, default: int = 1) -> int:
    value = cell.get(attribute, "")
    return int(value) if value.isdecimal() and len(value) < 5 else default
