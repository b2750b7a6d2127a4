"""The input and output of a file reader: a Source goes in, and Blocks of text and Grids of cells come out."""

import io
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TextIO

MAX_FILE_BYTES = 200_000_000
PICTURES = "{}: a picture among the text. If it shows text, that was not read: save it as a file of its own."
PASSWORD = "has a password. Save a copy without one."
LONGEST_ADDRESS = 200  # a longer one is shown without its query, which only tracks its reader


class Unreadable(Exception):
    """A file cannot be read. The message goes on from its name, as in "has a password"."""

    @classmethod
    def because(cls, error: BaseException) -> "Unreadable":
        if isinstance(error, Unreadable):
            return error
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:200] or type(error).__name__
        return cls(f"cannot be read ({cause.rstrip('.')}).")


class Entry(NamedTuple):
    """The cells of a row, in a table that stands in a document's text."""

    header: list[str]
    cells: list[str]  # only one, if it is a heading or a remark
    opens: bool  # it is the table's first
    caption: str = ""


class Block(NamedTuple):
    """A line, a paragraph or a row. Neighbours are joined into passages."""

    text: str
    unit: str = ""
    number: int = 0
    part: str = ""
    title: str = ""  # the file's name if empty
    heading: bool = False  # it opens a section
    record: bool = False  # it is a passage by itself
    by_meaning: bool = True  # False if it is not worth embedding
    entry: Entry | None = None
    table: str | None = None  # the `part` of the grid of which it is a row
    picture: bytes | None = None  # an image file, whose text OCR is to put in this block's place


class Row(NamedTuple):
    number: int
    cells: list[str]
    bold: bool = False


class Grid(NamedTuple):
    """The rows of a sheet or a data file, which can be gone through once."""

    rows: Iterable[Row]
    unit: str
    part: str = ""
    name: str = ""  # tells it from the file's other grids
    header: list[str] | None = None  # None if it has to be found among the rows
    decimal_comma: bool = False  # how to take 1,234 where nothing else settles it
    in_text: bool = False  # its rows have been given as blocks too
    heading: str = ""  # of the section in which it stands
    doubt: str = ""  # why it cannot be trusted as a table


class Attachment(NamedTuple):
    """A file that lies in another, and is read in its turn."""

    name: str
    data: bytes
    within: str = ""  # the part of the outer file


Item = Block | Grid | Attachment


@dataclass
class Source:
    """One file to read, and what was lost of it."""

    path: Path
    name: str  # as problems call it; an attachment's path is a temporary one
    problems: list[str] = field(default_factory=list)
    depth: int = 0  # the files that it lies in
    outermost: Path | None = None  # of those
    on_ocr: Callable[[int, int], None] | None = None  # told the pictures done, and of how many; None puts OCR off
    pictures: int = 0  # for OCR, if the reader knows how many

    def lost(self, what: str) -> None:
        self.problems.append(f"{self.name}: {what}")

    def open_text(self, newline: str | None = None) -> TextIO:
        """UTF-8, or what a byte-order mark says. A file in another encoding is refused before any of it is used."""
        file = self.path.open("rb")
        text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), newline=newline)
        try:
            for piece in iter(lambda: text.read(2**20), ""):
                if "\0" in piece:
                    raise Unreadable("is not text: it holds zero bytes.")
        except BaseException:
            text.close()
            raise
        text.seek(0)
        return text

    def text(self) -> str:
        with self.open_text() as file:
            return file.read()


def file_stamp(path: Path) -> str:
    """A text that changes whenever the file does."""
    try:
        facts = path.stat()
    except OSError:
        return "gone"  # reading it gives the problem
    return repr((facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns))


def numbered(unit: str, numbers: list[int]) -> str:
    """Such as "page 3" or "pages 3, 5"."""
    listed = ", ".join(map(str, numbers[:10]))
    if len(numbers) > 10:
        listed += f" and {len(numbers) - 10:,} more"
    return f"{unit} {listed}" if len(numbers) == 1 else f"{unit}s {listed}"


def link_notes(links: Iterable[tuple[str, str]]) -> list[str]:
    """The addresses behind some links' labels. They follow their paragraph, so that its sentences stay whole."""
    labels: dict[str, list[str]] = {}
    for label, address in links:
        if address.startswith(("http://", "https://", "mailto:")):
            if len(address) > LONGEST_ADDRESS:
                address = f"{address.partition('?')[0][:LONGEST_ADDRESS]}…"
            labels.setdefault(address.removeprefix("mailto:"), []).extend(label.split())
    notes = []
    for address, words in labels.items():
        is_shown = address.rpartition("://")[2].rstrip("/") in "".join(words)
        if words and not is_shown:
            notes.append(f"[Link: {' '.join(words[:12])} <{address}>]")
    return notes


def paragraphs(texts: Iterable[str], part: str) -> Iterator[Block]:
    """Text in a part that has no numbering of its own, such as a page header."""
    return (Block(text, part=part) for text in texts)
