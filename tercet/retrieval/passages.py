"""A passage of evidence, and the words by which texts are compared."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NotRequired

from typing_extensions import TypedDict

_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
STOP_WORDS = frozenset(
    """a about after also an and any are as at be been but by can did do does for from had has have he her his how i
    if in into is it its me of on or s she so than that the their them there these they this to was we were what when
    where which who whom whose why will with would you""".split()  # noqa: SIM905
)
_NO_ABBREVIATION = r"(?<![A-Z])(?<!\bMr)(?<!\bMrs)(?<!\bDr)(?<!\bSt)(?<!^\d)"
_ENDING = re.compile(_NO_ABBREVIATION + r"[.!?][\"”')]*(?: *\[\d+\])*(?:\s+|$)|[。！？](?:\[\d+\])*|\n+", re.M)


class Span(TypedDict):
    """Where a passage lies in a file."""

    path: str
    part: str  # such as "sheet Costs" or "attachment a.pdf"; empty for the file's main text
    unit: str  # what `first` and `last` count, such as line, page or row; empty if the part is not numbered
    first: int
    last: int


class Passage(TypedDict):
    title: str
    location: str  # a span in words, or a URL
    text: str
    span: NotRequired[Span]
    heading: NotRequired[str]  # of the section in which it stands
    table: NotRequired[str]  # the SQL table of which it holds rows
    rows: NotRequired[int]  # how many


def located(span: Span) -> str:
    """Return a span in words, such as "a.xlsx, sheet Costs, rows 2-9"."""
    if not span["unit"]:
        place = ""
    elif span["first"] == span["last"]:
        place = f"{span['unit']} {span['first']}"
    else:
        place = f"{span['unit']}s {span['first']}-{span['last']}"
    return ", ".join(filter(None, [span["path"], span["part"], place]))


def place_of(passage: Passage) -> str:
    """Return the passage's location, with the heading of its section."""
    heading, location = passage.get("heading"), passage["location"]
    return f'{location}, under "{heading}"' if heading and f'"{heading}"' not in location else location


def joined(passages: Sequence[Passage]) -> Passage:
    """Passages that follow each other in one file, as one."""
    first, last = passages[0]["span"], passages[-1]["span"]
    span: Span = {**first, "last": last["last"]}
    location = located(span)
    if (first["part"], first["unit"]) != (last["part"], last["unit"]):
        start = located({**first, "last": first["first"]})
        end = located({**last, "path": "", "first": last["last"]})
        span, location = first, f"{start} to {end or 'the end'}"
    title = passages[0]["title"]
    texts = [passage["text"] for passage in passages]
    if any(passage["title"] != title for passage in passages):
        title = Path(first["path"]).stem
        texts = [f"{passage['title']}: {passage['text']}" for passage in passages]
    return {"title": title, "location": location, "text": "\n\n".join(texts), "span": span}


def words(text: str) -> list[str]:
    """Return the words in lower case, without accents. A script without spaces is cut into overlapping pairs."""
    if not text.isascii():
        text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
        text = _UNSPACED.sub(lambda run: _pairs(run[0]), unicodedata.normalize("NFC", text))
    return re.findall(r"[^\W_]+", text.casefold())


def comparable(text: str) -> str:
    """Return the text in one letter case, with single spaces, plain apostrophes and no ligatures or soft hyphens."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\xad", "").replace("’", "'").casefold().split())


def keywords(text: str) -> list[str]:
    return list(dict.fromkeys(word for word in words(text) if word not in STOP_WORDS))


def sentences(text: str) -> list[str]:
    """Split at the ends of sentences and lines, keeping every character. A citation stays with its sentence."""
    cuts = [0, *(end.end() for end in _ENDING.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]


def titled(title: str, text: str) -> str:
    """The text, under its title only if it does not name its subject: small models take a label for the answer."""
    subject = keywords(title.partition("(")[0])
    return text if set(subject) <= set(words(text)) else f"({title}) {text}"


def _pairs(run: str) -> str:
    return f" {' '.join(run[i : i + 2] for i in range(len(run)))} "
