"""A PDF's page as words, rules and pictures, each with its place."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pypdfium2
from numpy.typing import NDArray
from pypdfium2 import raw

from tercet.retrieval.readers import ocr
from tercet.retrieval.readers.formatting import in_font, resolve_marks, with_marks
from tercet.retrieval.readers.pdf.geometry import NEAR, RIGHT_TO_LEFT, Piece, Rule, Rules, merged

SCALE = 2  # pixels to a point, in which rules are looked for
MOST_PIXELS = 3000  # along a side
FAINTEST = 6  # of 255: the least step in brightness that is an edge
SHORTEST_RULE = 7  # points
WIDEST_SIGN = 40  # points: a few drawings that are narrower are bars of fractions, or bullets
MANY_SIGNS = 20
MOST_RULES = 5000  # more are a drawing's
# Called for each character, and several times quicker with plain addresses.
_GET_BOX = ctypes.cast(
    raw.FPDFText_GetLooseCharBox, ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
)
_BROKEN_DATE = re.compile(r"\d+-\d\d?.")
# A letter alone, or the start of a unit, may be in the Symbol font too.
_MAY_BE_SYMBOL = re.compile(r"[\uf020-\uf0ff]|(?<=\d)[A-Za-z]|(?<=\d )[A-Za-z]|\b[A-Za-z]\b")
# A word keeps PDFium's mark for a hyphen at a line's end.
_WORD = re.compile(r"([^\s\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe])(\s*)")


class Page:
    """The page is taken the way up that its text reads, as a table may be printed sideways."""

    def __init__(self, page: pypdfium2.PdfPage, characters: pypdfium2.PdfTextPage) -> None:
        self.page = page
        self.characters, self.handle = characters, characters.raw
        self.count = characters.count_chars()
        turns = Counter(map(self._turns, range(0, self.count, self.count // 30 + 1)))
        self.turns: int = max(turns, key=turns.__getitem__, default=page.get_rotation() // 90)
        left, bottom, right, top = self._box = page.get_bbox()
        self.width, self.height = (right - left, top - bottom)[:: -1 if self.turns % 2 else 1]
        self.drawn = list(_objects(page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject))
        self._matrix, self._x, self._y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
        self._font = ctypes.create_string_buffer(100)

    def words(self) -> list[Piece]:
        """Return the words in the order in which they are drawn. 10³ is 10^3, and not 103."""
        rectangles = np.zeros((self.count, 4), np.float32)
        first, handle = rectangles.ctypes.data, ctypes.cast(self.handle, ctypes.c_void_p).value
        for at in range(self.count):
            _GET_BOX(handle, at, first + 16 * at)
        boxes = self._upright(np.nan_to_num(rectangles).astype(float))
        text = self.characters.get_text_range()
        if len(text) != self.count:  # it leaves some characters out, and joins the halves of others
            text = "".join(chr(min(raw.FPDFText_GetUnicode(self.handle, at), 0x10FFFF)) for at in range(self.count))
        text = _MAY_BE_SYMBOL.sub(self._symbol, text)
        lefts, tops, rights, bottoms = boxes.T.tolist()
        if RIGHT_TO_LEFT.search(text):
            text = _with_ligatures(text, lefts)
        one, other = boxes[:-1], boxes[1:]
        size = np.maximum(one[:, 2:] - one[:, :2], other[:, 2:] - other[:, :2]).max(axis=1, initial=0)
        distance = np.maximum(other[:, :2] - one[:, 2:], one[:, :2] - other[:, 2:]).max(axis=1, initial=0)
        # PDFium puts no space between characters that stand apart, if their cells were drawn in an unusual order.
        jumps = set((np.flatnonzero(distance > size / 2) + 1).tolist())
        jumps |= {found.end() for found in re.finditer(f"[A-Za-z](?={RIGHT_TO_LEFT.pattern})", text)}
        words: list[Piece] = []
        is_raised = (one[:, 3] - other[:, 3] > size / 5) & (other[:, 0] > one[:, 2] - size / 5)
        jumps |= {at + 1 for at in np.flatnonzero(is_raised).tolist() if text[at].isdigit() or text[at + 1].isdigit()}
        for found in _WORD.finditer(text):
            start, end = found.span(1)
            for stop in [*sorted(jumps.intersection(range(start + 1, end))), end]:
                word = text[start:stop]
                if not word.isascii():  # PDFium gives an emoji as two halves
                    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
                after = " " if stop < end else "\n" if "\n" in found[2] else " " if found[2] else ""
                box = min(lefts[start:stop]), min(tops[start:stop]), max(rights[start:stop]), max(bottoms[start:stop])
                piece = self._word(start, Piece(word, *box, after=after))
                if not (words and _absorbs(words[-1], piece, touches=start > found.start())):
                    words.append(piece)
                start = stop
        return words

    def rules(self) -> Rules:
        """The straight edges that show once text and pictures are taken away, however they were drawn."""
        outer = (raw.FPDFPage_GetObject(self.page, at) for at in range(raw.FPDFPage_CountObjects(self.page)))
        drawn = [_bounds(each) for each in outer if raw.FPDFPageObj_GetType(each) != raw.FPDF_PAGEOBJ_TEXT]
        boxes = self._upright(np.array(drawn).reshape(-1, 4))
        boxes = boxes[(boxes[:, 2] - boxes[:, 0] > WIDEST_SIGN) | (len(boxes) > MANY_SIGNS)]
        if not len(boxes):
            return Rules()
        top = min(max(boxes[:, 1].min() - 4 * NEAR, 0), self.height - NEAR)
        bottom = min(max(boxes[:, 3].max() + 4 * NEAR, top + NEAR), self.height)
        hidden = [each for kind, each in self.drawn if kind == raw.FPDF_PAGEOBJ_TEXT] + [*self._pictures()]
        for each in hidden:
            raw.FPDFPageObj_SetIsActive(each, False)
        scale = min(SCALE, MOST_PIXELS / max(self.width, self.height))
        crop = (0, self.height - bottom, 0, top)
        pixels = self._render(scale, crop=crop, grayscale=True, draw_annots=False, may_draw_forms=False).to_numpy()
        for each in hidden:
            raw.FPDFPageObj_SetIsActive(each, True)
        ys, xs = _steps(pixels[2:], pixels[:-2])
        across = _edges(ys + top * scale, xs, scale)
        ys, xs = _steps(pixels[:, 2:], pixels[:, :-2])
        order = np.argsort(xs, kind="stable")
        return Rules(across, _edges(xs[order], ys[order] + top * scale, scale))

    def pictures(self) -> list[tuple[float, float, float, float]]:
        """Return each picture's box in the PDF's own coordinates: left, bottom, right and top."""
        return list(map(_bounds, self._pictures()))

    def picture(self) -> bytes:
        """The page as an image file, for OCR."""
        scale = min(ocr.LONGEST_SIDE / max(self.width, self.height), 300 / 72)
        return ocr.encoded(self._render(scale, grayscale=True, draw_annots=False).to_pil())

    def _turns(self, at: int) -> int:
        """A character's quarter turns. A font size below zero turns it over."""
        is_over: bool = raw.FPDFText_GetFontSize(self.handle, at) < 0
        return int(round(-raw.FPDFText_GetCharAngle(self.handle, at) / (math.pi / 2)) + 2 * is_over) % 4

    def _render(self, scale: float, **options: object) -> pypdfium2.PdfBitmap:
        return self.page.render(scale=scale, rotation=(self.turns * 90 - self.page.get_rotation()) % 360, **options)

    def _pictures(self) -> Iterator[Any]:
        for kind, each in self.drawn:
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                left, bottom, right, top = _bounds(each)
                if min(right - left, top - bottom) > NEAR:  # a thinner one is a rule
                    yield each

    def _upright(self, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        left, bottom, right, top = self._box
        xs, ys, width, height = boxes[:, ::2] - left, top - boxes[:, 1::2], right - left, top - bottom
        for _ in range(self.turns):
            xs, ys, width, height = height - ys, xs, height, width
        return np.stack([xs.min(axis=1), ys.min(axis=1), xs.max(axis=1), ys.max(axis=1)], axis=1)

    def _symbol(self, found: re.Match[str]) -> str:
        """The sign that a font of symbols draws, such as the µ that Office stores as an m or a private character."""
        raw.FPDFText_GetFontInfo(self.handle, found.start(), self._font, len(self._font), None)
        return in_font(found[0], self._font.value.rpartition(b"+")[2].decode("latin-1").removeprefix("Open"))

    def _word(self, at: int, word: Piece) -> Piece:
        """Give a word its style, and the height of its type, since a font's own measures vary much."""
        matrix = self._matrix
        raw.FPDFText_GetMatrix(self.handle, at, matrix)
        if (abs(matrix.b) > abs(matrix.a)) != self.turns % 2:  # it runs upwards, and gets no style
            half = (word.right - word.left) / 2
            word.top, word.bottom = word.middle - half, word.middle + half
            return word
        raw.FPDFText_GetFontInfo(self.handle, at, self._font, len(self._font), None)
        word.style = f"{self._font.value.rpartition(b'+')[2]!r} {raw.FPDFText_GetFontWeight(self.handle, at)}"
        size = abs(raw.FPDFText_GetFontSize(self.handle, at)) * math.hypot(matrix.c, matrix.d)
        if not 0.3 * word.height < size < 8 * word.height:
            return word
        raw.FPDFText_GetCharOrigin(self.handle, at, self._x, self._y)
        x, y = self._x.value, self._y.value
        left, foot, right, head = self._box
        base = (head - y, x - left, y - foot, right - x)[self.turns]
        word.top, word.bottom = base - 0.85 * size, base + 0.3 * size
        return word


def _absorbs(word: Piece, other: Piece, touches: bool) -> bool:
    """Add to a word its power or footnote mark, the rest of a wrapped date, or the next word of upward text."""
    if word.text[-1] in "-\x02\ufffe" and _BROKEN_DATE.fullmatch(word.text) and other.text[0].isdigit():
        if not (word.middle < other.top < word.bottom + word.height and other.left < word.right):
            return False
        word.text, word.after = f"{word.text[:-1]}-{other.text}", other.after
        return True
    if not word.style or not other.style:
        if word.style or other.style or not word.left - 1 < other.left < word.right + word.height / 4:
            return False
        if abs(word.middle - other.middle) > (len(word.text) + len(other.text) + 2) * word.height / 2:
            return False
        text = f" {other.text}"
    elif word.bottom - other.bottom > word.height / 5 and -1 < other.left - word.right < word.height / 5:
        if other.bottom < word.top or not (word.text[-1].isdigit() or other.text[0].isdigit()):
            return False
        power = other.text.rstrip(".,;:)")
        is_unit = touches and len(word.text) > 1 and word.text[-2:].isalpha()  # people search for km2
        text = resolve_marks(with_marks(power, raised=not is_unit)) + other.text[len(power) :]
    else:
        return False
    word.text, word.right, word.after = word.text + text, other.right, other.after
    return True


def _objects(holder: Any, count: Any, get: Any) -> Iterator[tuple[int, Any]]:
    for at in range(count(holder)):
        each = get(holder, at)
        kind = raw.FPDFPageObj_GetType(each)
        if kind == raw.FPDF_PAGEOBJ_FORM:
            yield from _objects(each, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject)
        else:
            yield kind, each


def _bounds(drawn: Any) -> tuple[float, float, float, float]:
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    raw.FPDFPageObj_GetBounds(drawn, left, bottom, right, top)
    return left.value, bottom.value, right.value, top.value


def _with_ligatures(text: str, lefts: list[float]) -> str:
    """PDFium turns right-to-left text round by the letter, and so also the letters of one glyph, such as lam-alef."""
    glyphs = ["".join(text[at] for at in places) for _, places in groupby(range(len(text)), lefts.__getitem__)]
    if any(re.fullmatch("ل[اأإآ]", glyph) for glyph in glyphs):  # a font that names its ligatures is not affected
        return text
    return "".join(glyph[::-1] if all(map(RIGHT_TO_LEFT.match, glyph)) else glyph for glyph in glyphs)


def _steps(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rows and columns in which two pictures differ."""
    return np.divmod(np.flatnonzero(np.maximum(one, other) - np.minimum(one, other) > FAINTEST), one.shape[1])


def _edges(rows: NDArray[Any], places: NDArray[Any], scale: float) -> list[Rule]:
    """The runs in each row of pixels. Those that lie close together are one rule, which may be dotted."""
    if not len(rows):
        return []
    breaks = np.flatnonzero((np.diff(rows) > 0) | (np.diff(places) > NEAR * scale))
    starts, ends = np.append(0, breaks + 1), np.append(breaks, len(rows) - 1)
    runs = np.stack([rows[starts] + 1.5, places[starts], places[ends] + 1], axis=1) / scale
    runs = runs[runs[:, 2] - runs[:, 1] >= SHORTEST_RULE]
    levels: list[list[Rule]] = []
    for run in map(Rule._make, runs.tolist() if len(runs) <= MOST_RULES else []):
        if not levels or run.at - levels[-1][-1].at > NEAR / 2 or run.at - levels[-1][0].at > 2 * NEAR:
            levels.append([])
        levels[-1].append(run)
    return [
        Rule((level[0].at + level[-1].at) / 2, *span)
        for level in levels
        for span in merged(((run.start, run.end) for run in level), NEAR)
    ]
