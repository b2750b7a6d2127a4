"""A passage of evidence, and the words by which texts are compared."""

import re
import unicodedata
from itertools import pairwise
from typing import TypedDict

_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
STOP_WORDS = frozenset(
    """a about after also an and any are as at be been but by can did do does for from had has have he her his how i
    if in into is it its me of on or s she so than that the their them there these they this to was we were what when
    where which who whom whose why will with would you""".split()  # noqa: SIM905
)


class Passage(TypedDict):
    title: str
    location: str  # a file with its page or lines, or a URL
    text: str


def words(text: str) -> list[str]:
    """Lower case without accents. Scripts that do not space their words are cut into overlapping pairs."""
    if not text.isascii():
        text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
        text = _UNSPACED.sub(lambda run: _pairs(run[0]), unicodedata.normalize("NFC", text))
    return re.findall(r"[^\W_]+", text.casefold())


def keywords(text: str) -> list[str]:
    return list(dict.fromkeys(word for word in words(text) if word not in STOP_WORDS))


def sentences(text: str) -> list[str]:
    """Split at the ends of sentences and lines, keeping every character. A citation stays with its sentence."""
    no_abbreviation = r"(?<![A-Z])(?<!\bMr)(?<!\bMrs)(?<!\bDr)(?<!\bSt)(?<!^\d)"
    ending = no_abbreviation + r"[.!?][\"”')]*(?: *\[\d+\])*(?:\s+|$)|[。！？](?:\[\d+\])*|\n+"
    cuts = [0, *(end.end() for end in re.finditer(ending, text, re.M)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]


def titled(title: str, text: str) -> str:
    """The text, under its title only if it does not name its subject: small models take a label for the answer."""
    return text if set(keywords(title.partition("(")[0])) <= set(words(text)) else f"({title}) {text}"


def _pairs(run: str) -> str:
    return f" {' '.join(run[i : i + 2] for i in range(len(run)))} "
