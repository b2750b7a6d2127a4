"""Reading scans and pictures of text with RapidOCR, which the `ocr` extra installs. Results are cached on disk."""

import io
import json
import math
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import east_asian_width

from tercet.files import home
from tercet.privacy.masks import mask_for
from tercet.retrieval.blocks import Block, Item, Source, file_stamp, numbered

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_SIDE = 2000  # pixels; RapidOCR shrinks a larger picture to this
SHORTEST_SIDE = 320  # it enlarges a smaller one to this
CONFIDENT = 0.9  # a page with a lower mean score is tried other ways up
LEGIBLE = 0.75  # a line with a lower score is left out
DENSITY = 1.4  # print has about 2.3 letters to a square of its line; OCR skips those of a script that it does not know
AWAITED = "OCR has yet to run."
_NOT_INSTALLED = 'a scan or a picture, which needs the `ocr` extra: run `pip install ".[ocr]"` in Tercet\'s folder.'
_TABLE = "a table in a scan is searched as text but not offered to SQL, because OCR may misread or miss its cells."
_ILLEGIBLE = "OCR could not read all of the text. It reads print in Latin, Chinese and Japanese script."
_lock = threading.Lock()


class _Line(NamedTuple):
    box: Any  # its corners, clockwise from the top left, on a page that is 600 points wide
    text: str
    score: float

    @property
    def shape(self) -> float:
        """Its width over its height."""
        return math.dist(*self.box[:2]) / max(math.dist(*self.box[1:3]), 1)

    @property
    def letters(self) -> int:
        """A Chinese character is as wide as two."""
        return sum(1 + (east_asian_width(letter) in "WF") for letter in self.text)

    @property
    def is_legible(self) -> bool:
        return self.score >= LEGIBLE and self.letters >= DENSITY / 2 * self.shape


@cache
def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def read(source: Source) -> Iterator[Block]:
    """The reader of picture files. A TIFF may have several pages."""
    from PIL import Image, ImageSequence

    if source.path.suffix.lower() not in (".tif", ".tiff") or not is_installed():
        yield Block("", picture=source.path.read_bytes())
        return
    with Image.open(source.path) as image:
        source.pictures = getattr(image, "n_frames", 1)
        for number, frame in enumerate(ImageSequence.Iterator(image), 1):
            yield Block("", "page", number, picture=encoded(_upright(frame)))


def encoded(image: "Image") -> bytes:
    data = io.BytesIO()
    image.save(data, "PNG", compress_level=1)
    return data.getvalue()


def recognised(source: Source, found: Iterable[Item]) -> Iterator[Item]:
    """Replace each block that holds a picture with the lines of its text."""
    losses: dict[tuple[str, str], list[int]] = {}
    done = 0
    for item in found:
        if not isinstance(item, Block) or item.picture is None:
            yield item
            continue
        lines, loss = list[str](), _NOT_INSTALLED
        if is_installed() and source.on_ocr:
            source.on_ocr(done, max(source.pictures, done + 1))
            lines, loss = _cached(source.outermost or source.path, item.picture)
            done += 1
        elif is_installed():
            loss = AWAITED
        part = ", ".join(filter(None, [item.part, "OCR"]))
        yield from (Block(line, item.unit, item.number, part) for line in lines)
        if loss:
            losses.setdefault((loss, item.unit), []).append(item.number)
    if done and source.on_ocr:
        source.on_ocr(done, done)
    for (loss, unit), numbers in losses.items():
        source.lost(f"{numbered(unit, sorted(set(numbers)))}: {loss}" if unit else loss)


def sweep() -> None:
    """Erase the cached text of files that have changed or are gone."""
    if (home() / "indexes" / "ocr.db").exists():
        with _cache() as db:
            files = db.execute("SELECT DISTINCT path, stamp FROM pages").fetchall()
            outdated = [(path, stamp) for path, stamp in files if file_stamp(Path(json.loads(path))) != stamp]
            db.executemany("DELETE FROM pages WHERE path = ? AND stamp = ?", outdated)


@contextmanager
def _cache() -> Iterator[sqlite3.Connection]:
    from tercet.retrieval.search import cleanup

    folder = home() / "indexes"
    folder.mkdir(mode=0o700, exist_ok=True)
    with cleanup.opened(folder / "ocr.db", 60) as db:
        db.execute("CREATE TABLE IF NOT EXISTS pages (key, path, stamp, result, PRIMARY KEY (key, path))")
        yield db


def _cached(path: Path, picture: bytes) -> tuple[list[str], str]:
    """A result is kept by the picture's bytes, so a copy, or a new version of a file, pays only for its new pages."""
    key = sha256(picture).digest()
    with _cache() as db:
        row = db.execute("SELECT result FROM pages WHERE key = ?", [key]).fetchone()
    lines, loss = json.loads(row[0]) if row else _read(picture)
    with _cache() as db:
        entry = [key, json.dumps(str(path.absolute())), file_stamp(path), json.dumps([lines, loss])]
        db.execute("INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?)", entry)
    return lines, loss


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # Its own classifier turns single lines over, sometimes wrongly. Here the whole page is turned.
    settings = {"Global.log_level": "critical", "Global.use_cls": False, "Global.text_score": 0.0}
    return RapidOCR(params=settings | {"Det.limit_side_len": SHORTEST_SIDE})


def _read(picture: bytes) -> tuple[list[str], str]:
    """The lines of text, and a sentence on what was lost."""
    from PIL import Image

    try:
        image = _upright(Image.open(io.BytesIO(picture)))
    except (OSError, ValueError, Image.DecompressionBombError):
        return [], "a picture that is damaged, too large or in an unusual format was not read. Save it as PNG."
    found = _recognised(image)
    if not found:
        return [], ""
    # Lines that stand on end show a page on its side.
    for angle in (180,) if _score(found) else (90, 270):
        if _score(found) < CONFIDENT:
            found = max(found, _recognised(image.rotate(angle, expand=True)), key=_score)
    lines, has_table = _in_reading_order([line for line in found if line.is_legible])
    long = [line for line in found if line.shape > 4]
    is_whole = all(line.is_legible or line.shape <= 2 for line in found)
    is_whole &= sum(line.letters for line in long) >= DENSITY * sum(line.shape for line in long)
    return mask_for("\n".join(lines)).hide(lines), _ILLEGIBLE if not is_whole else _TABLE if has_table else ""


def _recognised(image: "Image") -> list[_Line]:
    with _lock:
        result = _engine()(image)
    found = zip(result.boxes, result.txts, result.scores, strict=True) if result.txts else ()
    return [_Line(box * 600 / image.width, text, score) for box, text, score in found]


def _score(found: list[_Line]) -> float:
    """The mean over the letters, or 0 if most lines stand on end."""
    lying = [line for line in found if line.shape > 0.7]
    if 2 * len(lying) < len(found):
        return 0
    return sum(len(line.text) * line.score for line in lying) / max(sum(len(line.text) for line in found), 1)


def _upright(image: "Image") -> "Image":
    """As a viewer shows it: turned as the camera noted, and on white."""
    from PIL import Image, ImageOps

    shown = ImageOps.exif_transpose(image).convert("RGBA")
    flat = Image.alpha_composite(Image.new("RGBA", shown.size, "white"), shown).convert("RGB")
    flat.thumbnail((LONGEST_SIDE, 4 * LONGEST_SIDE) if flat.height > 2 * flat.width else (LONGEST_SIDE, LONGEST_SIDE))
    return flat


def _in_reading_order(found: list[_Line]) -> tuple[list[str], bool]:
    """The lines, column by column, and whether some are the rows of a table."""
    from tercet.retrieval.readers.pdf.geometry import FIGURE, Piece, Rules, joined
    from tercet.retrieval.readers.pdf.regions import flows

    if not found:
        return [], False
    longest = sorted((line.box for line in found), key=lambda box: -math.dist(*box[:2]))[: len(found) // 4 + 1]
    slope = median((box[1][1] - box[0][1]) / max(box[1][0] - box[0][0], 1) for box in longest)
    pieces = []
    for box, text, _ in (line for line in found if line.text.strip()):
        xs, ys = box[:, 0] + slope * box[:, 1], box[:, 1] - slope * box[:, 0]
        left, right, top, bottom = map(float, (xs.min(), xs.max(), ys[:2].mean(), ys[2:].mean()))
        margin = min(bottom - top, right - left) / 5  # that RapidOCR leaves around the text
        left, right = left + margin, right - margin
        words = text.split()
        step = (right - left) / len(words)
        pieces.append(
            joined([Piece(w, left + at * step, top, left + (at + 1) * step, bottom) for at, w in enumerate(words)])
        )
    lines = [line for flow in flows([piece for piece in pieces if piece.text], Rules(), 600) for line in flow]
    rows = sum(len(line.parts) > 2 or any(FIGURE.fullmatch(part.text) for part in line.parts[1:]) for line in lines)
    return [(" | " if rows > 2 else " ").join(part.text for part in line.parts) for line in lines], rows > 2
