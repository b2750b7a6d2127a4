"""PowerPoint: each slide's shapes, tables, charts, diagrams, speaker's notes and comments."""

from collections.abc import Iterator

from tercet.retrieval.blocks import Block, Source, numbered
from tercet.retrieval.readers import office
from tercet.retrieval.readers.packages import Element, Package, attribute, child, opened


def read(source: Source) -> Iterator[Block]:
    with opened(source) as package:
        main = package.main("ppt/presentation.xml")
        links = package.links(main)
        pictures = []
        for number, entry in enumerate(package.xml(main).iterfind("{*}sldIdLst/{*}sldId"), 1):
            # It has two attributes called id. The link is the one in a namespace.
            id = next(str(value) for key, value in entry.items() if str(key).endswith("}id"))
            if id not in links:
                source.lost(f"slide {number} is missing from the file.")
                continue
            name = links[id].target
            slide = package.xml(name)
            for text, heading in _slide(package, name, slide):
                yield Block(text, "slide", number, heading=heading)
            yield from office.embedded(source, package, name, f"slide {number}")
            if package.linked(name, "image") and not "".join(office.texts(slide)).strip():
                pictures.append(number)
        if pictures:
            source.lost(f"there are only pictures on {numbered('slide', pictures)}, and no text in them was read.")


def _slide(package: Package, name: str, slide: Element) -> Iterator[tuple[str, bool]]:
    shapes = list(office.find(slide, "sp", "graphicFrame", "pic", "cxnSp"))
    for shape in sorted(shapes, key=lambda shape: not _is_title(shape)):
        if _is_title(shape):
            yield " ".join(office.texts(shape)), True
        else:
            yield from ((text, False) for text in office.texts(shape))
        yield attribute(child(shape, "*", "cNvPr"), "descr"), False
    yield from ((text, False) for text in office.graphics(package, name))
    for notes in map(package.xml, package.linked(name, "notesSlide")):
        spoken = [shape for shape in office.find(notes, "sp") if _role(shape) != "sldNum"]
        text = "\n".join(text for shape in spoken for text in office.texts(shape)).strip()
        if text:
            yield f"[Notes: {text}]", False
    for comments in map(package.xml, package.linked(name, "comments")):
        for text in [*office.texts(comments), *(each.text or "" for each in comments.iterfind(".//{*}text"))]:
            yield f"[Comment: {text}]", False


def _role(shape: Element) -> str:
    return attribute(child(shape, "nvSpPr", "nvPr", "ph"), "type")


def _is_title(shape: Element) -> bool:
    return _role(shape) in ("title", "ctrTitle")
