"""PDF, through PDFium: the text of each page, the values of its form fields, and its comments.

PDFium is not safe to use from two threads, so this runs only in a process of its own.
"""

import ctypes
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import groupby
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from tercet.retrieval.blocks import (
    PASSWORD,
    PICTURES,
    Attachment,
    Block,
    Entry,
    Item,
    Source,
    Unreadable,
    link_notes,
    numbered,
)
from tercet.retrieval.readers import ocr
from tercet.retrieval.readers.pdf.geometry import Piece, phrases
from tercet.retrieval.readers.pdf.page import Page
from tercet.retrieval.readers.pdf.parts import Part, Table
from tercet.retrieval.readers.pdf.tables import TableFinder
from tercet.retrieval.tables.grids import labelled, plain_row

FEW_CHARACTERS = 100  # a stamp or a page number on a scan
_BROKEN_WORD = re.compile(r"\b(\w+)[\x02\ufffe]\s*(\w+)")  # PDFium's mark for a hyphen at the end of a line
_NO_LETTER = re.compile(r"[\x00\x01\x03-\x08\x0e-\x1f\ufffd\ue000-\uf8ff]")
# Arabic never has a letter three times running, nor ta marbuta inside a word.
_NO_ARABIC = re.compile(r"([\u0621-\u063a\u0641-\u064a])\1\1|\u0629[\u0621-\u063a\u0641-\u064a]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\xad": "", "\r": ""})


class _Page(NamedTuple):
    items: list[str | Part | bytes]  # text, tables, and a picture of the page for OCR
    loss: str  # a sentence about the pages `{}`, or empty


def read(source: Source) -> Iterator[Item]:
    with closing(_open(source)) as document:
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            source.lost("it is an XFA form, whose fields cannot be read. Print it to a new PDF.")
        elif document.get_formtype() == raw.FORMTYPE_ACRO_FORM:
            document.init_forms()
        finder = TableFinder()
        pages = [_page(document, at, finder) for at in range(len(document))]
        attachments = dict(_attachments(source, document))
    whole = _BROKEN_WORD.sub(" ", " ".join(item for page in pages for item in page.items if isinstance(item, str)))
    known = set(re.findall(r"[\w-]+", whole.translate(_LIGATURES).lower()))

    def clean(text: str) -> str:
        text = _BROKEN_WORD.sub(lambda found: _mended(found[1], found[2], known), text.translate(_LIGATURES))
        return re.sub(r"[\x02\ufffe]", "-", _NO_LETTER.sub("\ufffd", text))

    tables: dict[Table, None] = {}
    for number, page in enumerate(pages, 1):
        for item in page.items:
            if isinstance(item, str):
                yield from (Block(line, "page", number) for line in clean(item).split("\n"))
            elif isinstance(item, bytes):
                source.pictures += 1
                yield Block("", "page", number, picture=item)
            else:
                rows = _rows(item, clean, opens=item.table not in tables)
                yield from (row._replace(unit="page", number=number) for row in rows)
                tables[item.table] = None
    for doubt in dict.fromkeys(table.doubt for table in tables if table.doubt):
        places = numbered("page", sorted({at for table in tables if table.doubt == doubt for at in table.pages}))
        source.lost(f"{places}: a table is searched as text but not offered to SQL, because {doubt}.")
    for loss in dict.fromkeys(page.loss for page in pages if page.loss):
        source.lost(loss.format(numbered("page", [at for at, page in enumerate(pages, 1) if page.loss == loss])))
    for name, data in attachments.items():
        yield Attachment(name, data)


def _open(source: Source) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(source.path.open("rb"), autoclose=True)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable(PASSWORD) from None
        raise Unreadable("is damaged, or is not a PDF.") from None


def _page(document: pypdfium2.PdfDocument, at: int, finder: TableFinder) -> _Page:
    try:
        with closing(document[at]) as page, closing(page.get_textpage()) as characters:
            drawn = Page(page, characters)
            words = drawn.words()
            notes = [*_annotations(document, page), *link_notes(_links(document, page, characters))]
            letters = "".join(word.text for word in words)
            if _is_scan(drawn, letters):
                # OCR reads a stamp on the page again.
                picture = drawn.picture() if ocr.is_installed() else b""
                words = [] if picture or _is_mostly_unnamed(letters) else words
                return _Page([*_in_order(words, finder.parts(at + 1, drawn, [])), picture, *notes], "")
            parts = finder.parts(at + 1, drawn, phrases(words))
            loss = _loss(drawn, characters, " ".join([word.text for word in words]))
            return _Page([*_in_order(words, parts), *notes], loss)
    except pypdfium2.PdfiumError:
        return _Page([], "{}: damaged, and not read.")


def _in_order(words: list[Piece], parts: list[Part]) -> Iterator[str | Part]:
    """The page's tables, and the stretches of text between them."""
    owners = {word: part for part in parts for line in [*part.caption, *part.lines] for word in line.words()}
    waiting = list(parts)
    for part, group in groupby(words, owners.get):
        if not part:
            text = "".join(word.text + word.after for word in group).strip()
            yield text if text.strip(". \n") or not parts else ""
        while part in waiting:
            yield waiting.pop(0)


def _rows(part: Part, clean: Callable[[str], str], opens: bool) -> Iterator[Block]:
    table = part.table
    header = list(map(clean, table.header))
    yield from (Block(clean(line.text)) for line in part.caption)
    if part.has_header:
        yield Block(plain_row(header))
    for row in part.rows:
        cells = list(map(clean, row))
        if table.doubt:
            yield Block(plain_row(cells))
        else:
            text = labelled(header if cells[1:] else [], cells)
            yield Block(text, entry=Entry(header, cells, opens, clean(table.caption)))
            opens = False


def _is_scan(page: Page, letters: str) -> bool:
    """Whether only OCR can read the page. Its letters may also be outlines, or in fonts that do not name them."""
    pictures = page.pictures()
    if len(letters) < FEW_CHARACTERS and sum(map(_area, pictures)) > page.width * page.height / 2:
        return True
    return (not letters and bool(pictures or len(page.drawn) > 20)) or _is_mostly_unnamed(letters)


def _is_mostly_unnamed(letters: str) -> bool:
    return len(_NO_LETTER.findall(letters)) > max(len(letters) / 5, 10)


def _loss(page: Page, characters: pypdfium2.PdfTextPage, text: str) -> str:
    if len(_NO_ARABIC.findall(text)) > max(text.count(" ") / 50, 2):
        return "{}: the font names the wrong letters, so the text is garbled. Use the file that the PDF was made from."
    # A picture with text over it is a background, or has been through OCR.
    return PICTURES if any(len(characters.get_text_bounded(*box)) < FEW_CHARACTERS for box in page.pictures()) else ""


def _area(box: tuple[float, float, float, float]) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _links(
    document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage, characters: pypdfium2.PdfTextPage
) -> Iterator[tuple[str, str]]:
    position, link, box = ctypes.c_int(), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(page, position, link):
        address = ctypes.create_string_buffer(
            raw.FPDFAction_GetURIPath(document, raw.FPDFLink_GetAction(link), None, 0) + 1
        )
        raw.FPDFAction_GetURIPath(document, raw.FPDFLink_GetAction(link), address, len(address))
        if address.value and raw.FPDFLink_GetAnnotRect(link, box):
            label = characters.get_text_bounded(box.left, box.bottom, box.right, box.top)
            yield label, address.value.decode(errors="replace")


def _annotations(document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> Iterator[str]:
    seen = set()
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, at)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        label, text = "Comment", ""
        if kind == raw.FPDF_ANNOT_WIDGET and document.formenv:
            field = (document.formenv, annotation)
            label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, *field)
            label = label or _string(raw.FPDFAnnot_GetFormFieldName, *field)
            text = _string(raw.FPDFAnnot_GetFormFieldValue, *field)
        elif kind == raw.FPDF_ANNOT_WIDGET:  # a form whose list of fields was lost, as when pages are copied
            label, text = (_string(raw.FPDFAnnot_GetStringValue, annotation, key) for key in (b"T", b"V"))
        elif kind not in (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_LINK):
            text = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        raw.FPDFPage_CloseAnnot(annotation)
        if text.strip() and (label, text) not in seen:
            seen.add((label, text))
            yield f"[{label}: {' '.join(text.split())}]"


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    """PDFium's getters give the size first, and then fill a buffer with UTF-16."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")


def _attachments(source: Source, document: pypdfium2.PdfDocument) -> Iterator[tuple[str, bytes]]:
    for at in range(document.count_attachments()):
        try:
            attachment = document.get_attachment(at)
            yield attachment.get_name(), bytes(attachment.get_data())
        except pypdfium2.PdfiumError:
            source.lost(f"attachment {at + 1} is damaged.")


def _mended(start: str, end: str, known: set[str]) -> str:
    """One word, unless the document shows that the hyphen belongs there."""
    whole, compound = start + end, f"{start}-{end}"
    if whole.lower() in known:
        return whole
    two_words = len(start) > 2 and len(end) > 2 and {start.lower(), end.lower()} <= known
    capital = end[0].isupper() and not start.isupper()
    return compound if compound.lower() in known or two_words or capital or not whole.isalpha() else whole
