"""A format is one module here with `read(source)`, and one line of READERS. Each is imported on first use."""

import tempfile
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path, PurePath
from typing import TypeVar

from tercet.retrieval.blocks import MAX_FILE_BYTES, Attachment, Block, Grid, Source, Unreadable
from tercet.retrieval.readers import isolation, ocr
from tercet.retrieval.tables.grids import layout, row_blocks
from tercet.retrieval.tables.sheets import split

T = TypeVar("T")
READERS = {
    "text": ".txt .text .log .rst .adoc .org .srt .vtt .ics .vcf .conf",
    "markdown": ".md .markdown .mdx",
    "html": ".html .htm .xhtml",
    "pdf": ".pdf",
    "word": ".docx .docm .dotx .dotm",
    "slides": ".pptx .pptm .ppsx .potx",
    "workbook": ".xlsx .xlsm .xltx .xlsb .xls .ods",
    "opendocument": ".odt .ott .odp .odg",
    "rtf": ".rtf",
    "epub": ".epub",
    "mail": ".eml .mht .mhtml .mbox .msg",
    "delimited": ".csv .tsv .tab",
    "json": ".json .jsonl .ndjson",
    "xml": ".xml .rss .atom .svg",
    "notebook": ".ipynb",
    "ocr": ".png .jpg .jpeg .gif .tif .tiff .bmp .webp",
}
_REFUSALS = {
    "is in Word's format of before 2007. Save it as .docx.": ".doc .dot",
    "is in PowerPoint's format of before 2007. Save it as .pptx.": ".ppt .pps",
    "is in Apple's own format. Export it as .docx, .xlsx or PDF.": ".pages .numbers",
    "is a picture in a format that OCR cannot open. Save it as JPEG.": ".heic .heif",
    "is an archive. Unpack it.": ".zip .7z .rar .tar .gz .tgz .bz2 .xz",
    "is only a link to Google Drive. Download the document as .docx, .xlsx or .pptx.": ".gdoc .gsheet .gslides",
}
_NATIVE = ("pdf", "workbook")  # their libraries can end the process
MAX_DEPTH = 3  # of attachments in attachments


def read(source: Source, named: bool = False) -> Iterator[Block | Grid]:
    """The file's ending chooses its reader."""
    ending = source.path.suffix.lower()
    if source.path.name.startswith("~$"):
        raise Unreadable("is the lock file that Office keeps beside an open document.")
    for refusal, endings in _REFUSALS.items():
        if ending in endings.split():
            raise Unreadable(refusal)
    reader = next((name for name, endings in READERS.items() if ending in endings.split()), None)
    if not reader and not named and not _is_code(f"a{ending}" if ending else source.path.name):
        raise Unreadable("is not a kind of document that can be searched. If it is text, name the file itself.")
    size = source.path.stat().st_size
    if not source.path.is_file():
        raise Unreadable("is not an ordinary file.")
    if size > MAX_FILE_BYTES:
        raise Unreadable(f"is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB. Split it.")
    if not size:
        return
    module = f"{__name__}.{reader or 'text'}"
    items = isolation.read(module, source) if reader in _NATIVE else import_module(module).read(source)
    for item in ocr.recognised(source, items):
        if isinstance(item, Attachment):
            yield from _attached(source, *item)
        elif isinstance(item, Grid) and item.header is None:
            yield from split(item)
        else:
            yield item


def guarded(source: Source, blocks: Iterator[T]) -> Iterator[T]:
    """The blocks up to the first fault, which becomes one of the source's problems."""
    try:
        yield from blocks
    except UnicodeError:
        is_table = source.path.suffix.lower() in READERS["delimited"].split()
        how = ', which Excel calls "CSV UTF-8"' if is_table else ""
        source.problems.append(f"{source.name} is not UTF-8 text. Save it as UTF-8{how}.")
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # parsers raise all kinds, and a panic in one written in Rust is no Exception
        source.problems.append(f"{source.name} {Unreadable.because(error)}")


def _attached(outer: Source, name: str, data: bytes, within: str) -> Iterator[Block]:
    """An attachment's faults are the outer file's problems, and do not end its reading."""
    part = ", ".join(filter(None, [within, f"attachment {name}"]))
    if outer.depth >= MAX_DEPTH:
        outer.lost(f"{part} lies too deep in other attachments to be read.")
        return
    with tempfile.TemporaryDirectory(prefix="tercet-") as folder:
        ending = "".join(filter(str.isalnum, PurePath(name).suffix))[:20]
        inner = Source(Path(folder, f"attachment.{ending}"), f"{outer.name}, {part}", outer.problems, outer.depth + 1)
        inner.outermost, inner.on_ocr = outer.outermost or outer.path, outer.on_ocr
        inner.path.write_bytes(data)
        for block in guarded(inner, _as_text(inner)):
            yield block._replace(part=", ".join(filter(None, [part, block.part])))


def _as_text(source: Source) -> Iterator[Block]:
    for found in read(source):
        yield from row_blocks(found, layout(found)) if isinstance(found, Grid) else [found]


@cache
def _is_code(name: str) -> bool:
    from pygments.lexers import find_lexer_class_for_filename

    return name.isupper() or find_lexer_class_for_filename(name) is not None  # README, LICENSE
