"""What a reader is given, and what it gives."""

import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TextIO

MAX_FILE_BYTES = 200_000_000


class Unreadable(Exception):
    """A file cannot be read. The message goes on from its name, as in "has a password"."""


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


class Row(NamedTuple):
    number: int
    cells: list[str]


class Grid(NamedTuple):
    """The rows of a sheet or a data file, which can be gone through once."""

    rows: Iterable[Row]
    unit: str
    part: str = ""
    name: str = ""  # tells it from the file's other grids
    header: list[str] | None = None  # None if it has to be found among the rows
    decimal_comma: bool = False  # how to take 1,234 where nothing else settles it


@dataclass
class Source:
    """One file to read, and what was lost of it."""

    path: Path
    name: str  # as problems call it; an attachment's path is a temporary one
    problems: list[str] = field(default_factory=list)
    depth: int = 0  # the files that it lies in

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


def numbered(unit: str, numbers: list[int]) -> str:
    """Such as "page 3" or "pages 3, 5"."""
    listed = ", ".join(map(str, numbers[:10]))
    if len(numbers) > 10:
        listed += f" and {len(numbers) - 10:,} more"
    return f"{unit} {listed}" if len(numbers) == 1 else f"{unit}s {listed}"


def paragraphs(texts: Iterable[str], part: str) -> Iterator[Block]:
    """Text in a part that has no numbering of its own, such as a page header."""
    return (Block(text, part=part) for text in texts)
