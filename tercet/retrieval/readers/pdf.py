"""PDF, through PDFium: the text of each page, the values of its form fields, and its comments."""

import ctypes
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from tercet.retrieval import readers
from tercet.retrieval.blocks import Block, Source, Unreadable, numbered

FEW_CHARACTERS = 100  # a stamp or a page number on a scan
_pdfium = threading.Lock()  # it is not safe to use from two threads, even on two files
_BROKEN_WORD = re.compile(r"\b(\w+)[\x02\ufffe]\s*(\w+)")  # PDFium's mark for a hyphen at the end of a line
_NO_LETTER = re.compile(r"[\x00\x01\x03-\x08\x0e-\x1f\ufffd\ue000-\uf8ff]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\xad": "", "\r": ""})


class _Page(NamedTuple):
    text: str
    loss: str  # a sentence about the pages `{}`, or empty


def read(source: Source) -> Iterator[Block]:
    with _pdfium, closing(_open(source)) as document:
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            source.lost("it is an XFA form, whose fields cannot be read. Print it to a new PDF.")
        elif document.get_formtype() == raw.FORMTYPE_ACRO_FORM:
            document.init_forms()
        pages = [_page(document, at) for at in range(len(document))]
        attachments = dict(_attachments(source, document))
    known = {word for page in pages for word in re.findall(r"[\w-]+", _BROKEN_WORD.sub(" ", page.text).lower())}
    for number, page in enumerate(pages, 1):
        text = _BROKEN_WORD.sub(lambda found: _mended(found[1], found[2], known), page.text)
        for line in re.sub(r"[\x02\ufffe]", "-", _NO_LETTER.sub(" ", text)).split("\n"):
            yield Block(line, "page", number)
    for loss in dict.fromkeys(page.loss for page in pages if page.loss):
        source.lost(loss.format(numbered("page", [at for at, page in enumerate(pages, 1) if page.loss == loss])))
    for name, data in attachments.items():
        yield from readers.attached(source, name, data)


def _open(source: Source) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(source.path.open("rb"), autoclose=True)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("has a password. Save a copy without one.") from None
        raise Unreadable("is damaged, or is not a PDF.") from None


def _page(document: pypdfium2.PdfDocument, at: int) -> _Page:
    try:
        with closing(document[at]) as page, closing(page.get_textpage()) as characters:
            text = _with_powers(characters).translate(_LIGATURES)
            letters = "".join(text.split())
            loss = ""
            if len(letters) < FEW_CHARACTERS and _is_scan(page, bool(letters)):
                loss = "{}: a scan or a picture, whose text was not read. Run OCR on the file, such as ocrmypdf."
            elif len(_NO_LETTER.findall(letters)) > max(len(letters) / 5, 10):
                loss = "{}: the fonts do not say which letters they draw. Run OCR on the file, such as ocrmypdf."
            return _Page("\n".join([text, *_annotations(document, page)]), loss)
    except pypdfium2.PdfiumError:
        return _Page("", "{}: damaged, and not read.")


def _with_powers(characters: pypdfium2.PdfTextPage) -> str:
    """The page's text, where 10³ is 10^3 and not 103."""

    def is_raised(base: int, other: int) -> bool:
        places = [raw.FPDFText_GetCharIndexFromTextIndex(characters, at) for at in (base, other)]
        if min(places) < 0:
            return False
        (_, floor, right, top), (left, bottom, _, ceiling) = map(characters.get_charbox, places)
        return bool(left >= right - 1 and floor + (top - floor) / 3 < bottom < top < ceiling)

    def marked(number: re.Match[str]) -> str:
        start, end = number.span()
        if not is_raised(start, end - 1):
            return number[0]
        power = next(at for at in range(start + 1, end) if is_raised(start, at))
        return re.sub(r"([-−])\^", r"^\1", f"{text[start:power]}^{text[power:end]}")

    text: str = characters.get_text_range()
    return re.sub(r"[0-9]+[-−]?[0-9]+", marked, text)


def _is_scan(page: pypdfium2.PdfPage, has_text: bool) -> bool:
    drawn = list(page.get_objects())
    pictures = [each.get_bounds() for each in drawn if each.type == raw.FPDF_PAGEOBJ_IMAGE]
    if not has_text:
        return bool(pictures) or len(drawn) > 20  # letters may have been turned into outlines
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in pictures)
    return bool(covered > page.get_width() * page.get_height() / 2)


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
