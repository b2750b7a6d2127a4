"""PowerPoint: each slide's shapes, tables, charts, diagrams, speaker's notes and comments."""

from collections.abc import Iterator

from tercet.retrieval.blocks import PICTURES, Block, Item, Source, numbered
from tercet.retrieval.readers import office
from tercet.retrieval.readers.packages import Element, Package, attribute, child, opened


def read(source: Source) -> Iterator[Item]:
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
            yield from (block._replace(unit="slide", number=number) for block in _slide(package, name, slide))
            yield from office.embedded(source, package, name, f"slide {number}")
            if not "".join(office.texts(slide)).strip():
                yield from (
                    each._replace(unit="slide", number=number) for each in office.pictures(package, name, slide)
                )
            elif office.has_picture(slide):
                pictures.append(number)
        if pictures:
            source.lost(PICTURES.format(numbered("slide", pictures)))


def _slide(package: Package, name: str, slide: Element) -> Iterator[Block]:
    shapes = list(office.find(slide, "sp", "graphicFrame", "pic", "cxnSp"))
    for shape in sorted(shapes, key=lambda shape: not _is_title(shape)):
        if _is_title(shape):
            yield Block(" ".join(office.texts(shape)), heading=True)
        elif shape.find(".//{*}tbl") is not None:
            yield from (row for table in office.find(shape, "tbl") for row in office.table(table))
        else:
            yield from map(Block, office.texts(shape))
        yield Block(attribute(child(shape, "*", "cNvPr"), "descr"))
    yield from map(Block, [*office.graphics(package, name), *office.hyperlinks(slide, package.addresses(name))])
    for notes in map(package.xml, package.linked(name, "notesSlide")):
        spoken = [shape for shape in office.find(notes, "sp") if _role(shape) != "sldNum"]
        text = "\n".join(text for shape in spoken for text in office.texts(shape)).strip()
        if text:
            yield Block(f"[Notes: {text}]")
    for comments in map(package.xml, package.linked(name, "comments")):
        for text in [*office.texts(comments), *(each.text or "" for each in comments.iterfind(".//{*}text"))]:
            yield Block(f"[Comment: {text}]")


def _role(shape: Element) -> str:
    return attribute(child(shape, "nvSpPr", "nvPr", "ph"), "type")


def _is_title(shape: Element) -> bool:
    return _role(shape) in ("title", "ctrTitle")
