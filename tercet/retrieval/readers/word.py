"""Word, as it reads with all tracked changes accepted. Notes and comments follow the paragraph that they are about."""

import re
from collections.abc import Iterator

from tercet.retrieval.blocks import PICTURES, Block, Source, numbered, paragraphs
from tercet.retrieval.readers import office
from tercet.retrieval.readers.packages import Element, Package, attribute, child, opened, tag

_NOTES = ("footnote", "endnote", "comment")
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5}
_ROMAN |= {"iv": 4, "i": 1}


def read(source: Source) -> Iterator[Block]:
    with opened(source) as package:
        main = package.main("word/document.xml")
        has_text = False
        for block in _body(source, package, main):
            has_text = has_text or bool(block.text.strip())
            yield block
        for kind in ("header", "footer"):
            found = [text for name in package.linked(main, kind) for text in office.texts(package.xml(name))]
            yield from paragraphs(dict.fromkeys(found), f"page {kind}")
        yield from office.embedded(source, package, main)
        if not has_text and not source.problems and package.linked(main, "image"):
            source.lost("it holds only pictures. If they show text, make a PDF of it with OCR.")


def _body(source: Source, package: Package, main: str) -> Iterator[Block]:
    styles, notes = Styles(package, main), _notes(package, main)
    addresses = package.addresses(main)
    pictures = []
    for number, element in enumerate(office.find(package.xml(main), "p", "tbl"), 1):
        if tag(element) == "tbl":
            yield from (row._replace(unit="paragraph", number=number) for row in office.table(element))
            following = []
        else:
            label, text = styles.label(element), office.paragraph(element)
            shown = label + text if text.strip() else ""
            yield Block(shown, "paragraph", number, heading=styles.is_heading(element))
            following = list(office.floating(element))
        following += office.hyperlinks(element, addresses)
        if office.has_large_picture(element):
            pictures.append(number)
        for mark in office.find(element, "chart", "relIds", *(f"{kind}Reference" for kind in _NOTES)):
            if tag(mark) in ("chart", "relIds"):
                following += office.graphics(package, main, [attribute(mark, "id"), attribute(mark, "dm")])
            else:
                following.append(notes.pop((tag(mark).removesuffix("Reference"), attribute(mark, "id")), ""))
        yield from (Block(text, "paragraph", number) for text in following if text)
    yield from paragraphs((text for (kind, _), text in notes.items() if kind == "comment"), "comments")
    if pictures:
        source.lost(PICTURES.format(numbered("paragraph", pictures)))


def _notes(package: Package, main: str) -> dict[tuple[str, str], str]:
    notes = {}
    for kind in _NOTES:
        for name in package.linked(main, f"{kind}s"):
            for note in package.xml(name):
                author = attribute(note, "author")
                label = f"{kind.capitalize()} by {author}" if author else kind.capitalize()
                notes[kind, attribute(note, "id")] = f"[{label}: {' '.join(office.texts(note)).strip()}]"
    return notes


class Styles:
    """What Word shows of a paragraph without storing it there: that it is a heading, and its number, such as "4.2"."""

    def __init__(self, package: Package, main: str) -> None:
        def by_id(kind: str, tag: str, key: str) -> dict[str, Element]:
            parts = map(package.xml, package.linked(main, kind))
            return {attribute(each, key): each for part in parts for each in part.iterfind(f"{{*}}{tag}")}

        self.styles = by_id("styles", "style", "styleId")
        self.lists = by_id("numbering", "num", "numId")
        self.definitions = by_id("numbering", "abstractNum", "abstractNumId")
        self.counts: dict[str, dict[int, int]] = {}  # for each definition, where each of its levels stands
        self.begun: set[tuple[str, int]] = set()

    def is_heading(self, paragraph: Element) -> bool:
        style = self.styles.get(attribute(child(paragraph, "pPr", "pStyle"), "val"))
        name = attribute(child(style, "name"), "val").lower()
        return name.startswith(("heading", "title")) or self._setting(paragraph, "outlineLvl") not in ("", "9")

    def label(self, paragraph: Element) -> str:
        """Call it once for each paragraph, in order."""
        list_id = self._setting(paragraph, "numPr", "numId")
        level = int(self._setting(paragraph, "numPr", "ilvl") or 0)
        definition = attribute(child(self.lists.get(list_id), "abstractNumId"), "val")
        if definition not in self.definitions:
            return ""
        levels = {int(attribute(each, "ilvl", "0")): each for each in self.definitions[definition].iterfind("{*}lvl")}

        def setting(at: int, name: str, default: str = "") -> str:
            return attribute(child(levels.get(at), name), "val", default)

        if setting(level, "numFmt") == "bullet":
            return "- "
        counts = {at: count for at, count in self.counts.get(definition, {}).items() if at <= level}
        counts[level] = counts[level] + 1 if level in counts else int(setting(level, "start", "1"))
        for override in self.lists[list_id].iterfind("{*}lvlOverride/{*}startOverride"):
            if attribute(override.getparent(), "ilvl") == str(level) and (list_id, level) not in self.begun:
                counts[level] = int(attribute(override, "val", "1"))
        self.counts[definition] = counts
        self.begun.add((list_id, level))

        def number(placeholder: re.Match[str]) -> str:
            at = int(placeholder[1]) - 1
            return _written(counts.get(at, int(setting(at, "start", "1"))), setting(at, "numFmt"))

        label = re.sub(r"%(\d)", number, setting(level, "lvlText"))
        return f"{label} " if label else ""

    def _setting(self, paragraph: Element, *path: str) -> str:
        """The paragraph's own, or its style's, or that of a style which that is based on."""
        owner: Element | None = paragraph
        style = attribute(child(paragraph, "pPr", "pStyle"), "val")
        for _ in range(10):
            value = attribute(child(owner, "pPr", *path), "val")
            owner = self.styles.get(style)
            if value or owner is None:
                return value
            style = attribute(child(owner, "basedOn"), "val")
        return ""


def _written(number: int, form: str) -> str:
    text = "" if form == "none" else str(number)
    if form.endswith("Letter") and 0 < number <= 26:
        text = chr(ord("a") + number - 1)
    elif form.endswith("Roman") and 0 < number < 4000:
        text = ""
        for letters, value in _ROMAN.items():
            while number >= value:
                text, number = text + letters, number - value
    return text.upper() if form.startswith("upper") else text
