"""Small documents, made here, and what is read from them."""

import io
import zipfile
from pathlib import Path

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from tercet.retrieval.documents import Document
from tercet.retrieval.search.index import Index
from tests.conftest import write


class Read:
    def __init__(self, name, content=None, named=False):
        document = Document(Path(name) if content is None else write(name, content), named)
        self.passages = [chunk.passage for chunk in document.chunks()]
        self.text = "\n".join(passage["text"] for passage in self.passages)
        self.lines = list(filter(None, self.text.split("\n")))
        self.problems = document.problems

    def where(self, text):
        return next(passage["location"] for passage in self.passages if text in passage["text"])


def indexed(files=None, embedder=None):
    for name, content in (files or {}).items():
        write(f"docs/{name}", content)
    index = Index([str(Path("docs").resolve())], embedder)
    index.refresh()
    return index


def places(index, query, count=1, **options):
    return [passage["location"].rpartition("/")[2] for passage in index.search(query, count, **options)]


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def saved(document):
    data = io.BytesIO()
    (document.write if isinstance(document, PdfWriter) else document.save)(data)
    return data.getvalue()


def names(**entries):
    return DictionaryObject(
        {NameObject(f"/{key}"): NameObject(value) if type(value) is str else value for key, value in entries.items()}
    )


def pdf(*pages):
    """A page is its text, or the bytes of its drawing commands."""
    writer = PdfWriter()
    for content in pages:
        page, stream = writer.add_blank_page(300, 300), DecodedStreamObject()
        stream.set_data(content if isinstance(content, bytes) else f"BT /F 12 Tf 20 20 Td ({content}) Tj ET".encode())
        page[NameObject("/Resources")] = names(Font=names(F=names(Subtype="/Type1", BaseFont="/Helvetica")))
        page.replace_contents(stream)
    return writer


def tables(name, content):
    """The rows that SQL gets from a file, table by table, each as its values parted by commas."""
    document, found = Document(write(name, content), named=False), {}
    list(document.chunks())
    for part, batch in document.rows():
        shown = [[f"{cell:g}" if isinstance(cell, float) else cell for cell in row] for row in batch]
        found.setdefault(part, []).extend(",".join("" if cell is None else str(cell) for cell in row) for row in shown)
    return list(found.values())
