"""Word, as it reads with all tracked changes accepted. Notes and comments follow the paragraph that they are about."""

import re
from collections.abc import Iterator
from copy import copy
from itertools import islice

from lxml.etree import SubElement

from tercet.retrieval.blocks import PICTURES, Block, Item, Source, numbered, paragraphs
from tercet.retrieval.readers import office
from tercet.retrieval.readers.formatting import is_symbol_font, list_number
from tercet.retrieval.readers.packages import Element, Package, attribute, child, opened, tag

_NOTES = ("footnote", "endnote", "comment")
_FORMS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


def read(source: Source) -> Iterator[Item]:
    with opened(source) as package:
        main = package.main("word/document.xml")
        yield from _body(source, package, main)
        for kind in ("header", "footer"):
            found = [text for name in package.linked(main, kind) for text in office.texts(package.xml(name))]
            yield from paragraphs(dict.fromkeys(found), f"page {kind}")
        yield from office.embedded(source, package, main)


def _body(source: Source, package: Package, main: str) -> Iterator[Block]:
    styles, notes = Styles(package, main), _notes(package, main)
    addresses = package.addresses(main)
    body, pictures = package.xml(main), []
    styles.apply_to_runs(body)
    has_text = any((text.text or "").strip() for text in body.iter("{*}t"))
    for number, element in enumerate(office.find(body, "p", "tbl"), 1):
        if tag(element) == "tbl":
            yield from (row._replace(unit="paragraph", number=number) for row in office.table(element))
            following = []
        else:
            label, text = styles.label(element), office.paragraph(element)
            shown = label + text if text.strip() else ""
            yield Block(shown, "paragraph", number, heading=styles.is_heading(element))
            following = list(office.floating(element))
        following += office.hyperlinks(element, addresses)
        if not has_text:
            yield from (
                each._replace(unit="paragraph", number=number) for each in office.pictures(package, main, element)
            )
        elif office.has_picture(element):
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

    def apply_to_runs(self, body: Element) -> None:
        """Give each run the font and the hiding that its style, or its paragraph's, sets."""
        for id, style in self.styles.items():
            for setting in style.iterfind("{*}rPr/*"):
                if tag(setting) != "vanish" and not is_symbol_font(attribute(setting, "ascii")):
                    continue
                users = [each for each in body.iter("{*}rStyle", "{*}pStyle") if attribute(each, "val") == id]
                owners = [owner for each in users for owner in islice(each.iterancestors(), 1, 2)]
                for run in (run for owner in owners for run in owner.iter("{*}r")):
                    own = child(run, "rPr")
                    (SubElement(run, "rPr") if own is None else own).append(copy(setting))  # the run's own comes first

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
            count, form = counts.get(at, int(setting(at, "start", "1"))), setting(at, "numFmt")
            return "" if form == "none" else list_number(count, _FORMS.get(form, "1"))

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
