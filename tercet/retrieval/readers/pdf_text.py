"""The characters of a PDF's page, and where they stand."""

import ctypes
import re
from collections.abc import Iterator
from itertools import accumulate

import pypdfium2
from pypdfium2 import raw

from tercet.retrieval.readers.pdf_tables import Box, Piece

_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")  # PDFium's marks for a hyphen at the end of a line
_POWER = re.compile(r"[0-9]+[-−]?[0-9]+")


class PageText:
    def __init__(self, characters: pypdfium2.PdfTextPage, rotation: int) -> None:
        self.characters = characters
        self.turns = rotation // 90
        self.text: str = characters.get_text_range()
        # PDFium counts in UTF-16, where an emoji is two.
        self._offsets = [0, *accumulate(2 if character > "\uffff" else 1 for character in self.text)]

    def between(self, start: int, end: int) -> str:
        """A stretch of the text, where 10³ is 10^3 and not 103."""
        return _POWER.sub(lambda number: self._with_power(*(start + at for at in number.span())), self.text[start:end])

    def words(self) -> Iterator[Piece]:
        for word in _WORD.finditer(self.text):
            start, end = word.span()
            first, last = self._place(start), self._place(end - 1)
            if min(first, last) < 0:
                continue
            box = self._box(first)
            box = box._replace(right=max(box.right, self._box(last).right))
            yield Piece(self.between(start, end), start, end, box, max(box.top - box.bottom, 1), self._font(first))

    def _with_power(self, start: int, end: int) -> str:
        if not self._is_raised(start, end - 1):
            return self.text[start:end]
        power = next(at for at in range(start + 1, end) if self._is_raised(start, at))
        return re.sub(r"([-−])\^", r"^\1", f"{self.text[start:power]}^{self.text[power:end]}")

    def _is_raised(self, base: int, other: int) -> bool:
        places = [self._place(base), self._place(other)]
        if min(places) < 0:
            return False
        (_, floor, right, top), (left, bottom, _, ceiling) = (self._box(place, loose=False) for place in places)
        return left >= right - 1 and floor + (top - floor) / 3 < bottom < top < ceiling

    def _place(self, at: int) -> int:
        return int(raw.FPDFText_GetCharIndexFromTextIndex(self.characters, self._offsets[at]))

    def _box(self, place: int, loose: bool = True) -> Box:
        """As the page is shown, which may be turned."""
        box = Box(*self.characters.get_charbox(place, loose=loose))
        for _ in range(self.turns):
            box = Box(box.bottom, -box.right, box.top, -box.left)
        return box

    def _font(self, place: int) -> str:
        name = ctypes.create_string_buffer(100)
        raw.FPDFText_GetFontInfo(self.characters, place, name, len(name), None)
        return f"{name.value.rpartition(b'+')[2]!r} {raw.FPDFText_GetFontWeight(self.characters, place)}"
