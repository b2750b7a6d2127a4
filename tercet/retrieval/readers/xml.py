"""XML: each element's text and attributes, after its name."""

from collections.abc import Iterator

from lxml import etree

from tercet.retrieval.blocks import Block, Source
from tercet.retrieval.readers import text
from tercet.retrieval.readers.packages import Element, parse, tag


def read(source: Source) -> Iterator[Block]:
    try:
        root = parse(source.path.read_bytes())
    except etree.XMLSyntaxError as error:
        yield from text.read(source)
        source.lost(f"it is not well-formed XML ({error.msg}), and so was read as plain text.")
        return
    if tag(root) == "svg":  # its attributes are only geometry
        for label in root.iter("{*}text", "{*}title", "{*}desc", "{*}foreignObject"):
            yield Block(" ".join(" ".join(map(str, label.itertext())).split()), "line", label.sourceline or 1)
    else:
        yield from _element(root)


def _element(element: Element) -> Iterator[Block]:
    attributes = ", ".join(f"{str(key).rpartition('}')[2]}: {value!s}" for key, value in element.items())
    name = f"{tag(element)} ({attributes})" if attributes else tag(element)
    line = element.sourceline or 1
    own = [element.text, *(part.tail for part in element)]
    if any(piece and piece.strip() for piece in own):
        yield Block(f"{name}: {' '.join(_prose(element).split())}", "line", line)
        return
    if len(element):
        yield Block("", "line", line)  # where a passage may end
    yield Block(name, "line", line)
    for part in element:
        yield from _element(part)


def _prose(element: Element) -> str:
    """Text with markup in it. Two elements that touch are two things, such as paragraphs."""
    pieces = [element.text or ""]
    for part in element:
        pieces += [_prose(part) or f" {' '.join(map(str, part.values()))} ", part.tail or " "]
    return "".join(pieces)
