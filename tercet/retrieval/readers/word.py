"""Word, as it reads with all tracked changes accepted. Notes and comments follow the paragraph that they are about."""

from collections.abc import Iterator

from tercet.retrieval.blocks import PICTURES, Block, Source, numbered, paragraphs
from tercet.retrieval.readers import office
from tercet.retrieval.readers.packages import Package, attribute, opened, tag
from tercet.retrieval.readers.word_styles import Styles

_NOTES = ("footnote", "endnote", "comment")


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
