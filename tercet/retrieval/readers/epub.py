"""EPUB: its chapters in reading order, located by their headings."""

from collections.abc import Iterator

from tercet.retrieval.blocks import PICTURES, Block, Source, Unreadable, numbered
from tercet.retrieval.readers import html
from tercet.retrieval.readers.packages import attribute, child, opened, resolved

_ENCRYPTION = "META-INF/encryption.xml"


def read(source: Source) -> Iterator[Block]:
    with opened(source) as package:
        contents = attribute(child(package.xml("META-INF/container.xml"), "rootfiles", "rootfile"), "full-path")
        book = package.xml(contents)
        title = book.findtext("{*}metadata//{*}title") or ""
        files = {item.get("id"): resolved(contents, item.get("href", "")) for item in book.iterfind("{*}manifest/*")}
        chapters = [files.get(item.get("idref"), "") for item in book.iterfind("{*}spine/*")]
        # Fonts are often listed there too, in books that anyone can read.
        locked = package.xml(_ENCRYPTION).findall(".//{*}CipherReference") if _ENCRYPTION in package else []
        if any(resolved("", each.get("URI", "")) in chapters for each in locked):
            raise Unreadable("is locked by DRM. Use a copy without it.")
        authors = [author.text or "" for author in book.iterfind("{*}metadata//{*}creator")]
        yield Block("\n".join([title, *authors]), part="title page", title=title)
        pictures = []
        for section, name in enumerate(chapters, 1):
            if name not in package:
                source.lost(f"section {section} is missing from the file.")
                continue
            markup = html.decoded(package.data(name))
            if section > 1 and "<img" in markup:  # the first is the cover
                pictures.append(section)
            for number, block in enumerate(html.blocks(markup, source), 1):
                yield block._replace(unit="paragraph", number=number, part=f"section {section}", title=title)
        if pictures:
            source.lost(PICTURES.format(numbered("section", pictures)))
