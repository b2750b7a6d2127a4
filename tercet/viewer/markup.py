"""Text from models and documents as HTML in which none of it is markup.

Models mix prose with unfenced code, which full Markdown mangles: `__init__.py`, `2*3*4`, `>>>`, `- old line`.
So only fences, tables, code spans and emphasis around whole words are formatted. The rest stays as it was written.
An answer is a document, so it also has headings, lists and quotations.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial
from html import escape, unescape
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from tercet.project.lines import split

MAX_HIGHLIGHTED = 100_000
_BLOCKS = MarkdownIt("zero").enable(["fence", "table"])
_DOCUMENT = MarkdownIt("zero", {"maxNesting": 100}).enable(["fence", "table", "heading", "list", "blockquote", "hr"])
_UNIT = re.compile(r"<button[^>]*>\d+</button>|<[^>]*>|&#?\w+;|.", re.DOTALL)  # a citation, a tag or one character
_INLINE = re.compile(
    r"""
    (?<!`) (?P<ticks>`{1,2}) (?P<code>[^`\n]{1,1000}) (?P=ticks) (?!`)
    | (?<![^\s(]) \*\* (?P<strong>[\w`"][^*\n]{0,300}) (?<!\s) \*\* (?![\w*(])
    | (?<![^\s]) \* (?P<em>[^\W\d][^*\n]{0,300}) (?<=\w) \* (?![^\s.,;:!?])
    | ^ (?P<hashes>\#{1,6}\ ) (?P<heading>[^\#\n].*)
    | \[ (?P<citation>\d{1,6}) \]
    """,
    re.VERBOSE | re.MULTILINE,
)


def code(text: str, language: str) -> str:
    try:
        lexer = get_lexer_by_name(language if len(text) <= MAX_HIGHLIGHTED else "text", stripnl=False)
    except ClassNotFound:
        return escape(text)
    return str(highlight(text, lexer, HtmlFormatter(nowrap=True)))


@lru_cache(maxsize=256)
def code_lines(text: str, name: str) -> list[str]:
    """A file as HTML, one entry for each line that a diff counts."""
    lines = [line.rstrip("\r\n").replace("\r", "␍") for line in split(text)]
    coloured = code("\n".join(lines) + "\n", PurePosixPath(name).suffix.removeprefix("."))
    return coloured.split("\n")[: len(lines)]


def inline(text: str, sources: Collection[int] = ()) -> str:
    """A run of prose. A citation of one of `sources` becomes a button."""
    parts, end = [], 0
    for found in _INLINE.finditer(text):
        parts += [escape(text[end : found.start()]), _formatted(found, partial(inline, sources=sources), sources)]
        end = found.end()
    return "".join(parts) + escape(text[end:])


def _formatted(found: re.Match[str], inner: partial[str], sources: Collection[int]) -> str:
    if found["code"]:
        return f"<code>{escape(found['code'])}</code>"
    if found["strong"]:
        return f"<strong>{inner(found['strong'])}</strong>"
    if found["em"]:
        return f"<em>{inner(found['em'])}</em>"
    if found["heading"]:
        return f'<span class="faint">{found["hashes"]}</span><b>{inner(found["heading"])}</b>'
    number = int(found["citation"])
    if number in sources:
        return f'<button class="citation" data-source="{number}" aria-label="Source {number}">{number}</button>'
    return found[0]


@lru_cache(maxsize=8192)
def markdown(text: str, sources: tuple[int, ...] = (), is_document: bool = False) -> str:
    lines = re.split(r"\r\n?|\n", text)
    parts = []
    as_written = False
    for token in (_DOCUMENT if is_document else _BLOCKS).parse(text):
        if token.type == "fence":
            language = token.info.strip().partition(" ")[0]
            parts.append(f'<pre tabindex="0">{code(token.content, language)}</pre>')
        elif token.type == "inline":
            parts.append(inline(_as_written(token, lines) if as_written else token.content, sources))
        elif not token.hidden:
            parts.append(_tag(token))
        as_written = token.type == "paragraph_open" and not token.level
    return "".join(parts)


def _tag(token: Token) -> str:
    name = f"h{min(int(token.tag[1]) + 1, 6)}" if token.type.startswith("heading") else token.tag  # the page has the h1
    if token.nesting < 0:
        return f"</{name}>"
    if "start" in token.attrs:
        return f'<{name} start="{int(token.attrs["start"])}">'
    return f'<{name} class="right">' if token.attrs.get("style") == "text-align:right" else f"<{name}>"


def answer_html(answer: str, sources: tuple[int, ...], support: Sequence[Mapping[str, Any]]) -> str:
    """An answer with each sentence of `support` marked. One that crosses a tag, as a row does, has several marks.

    A sentence is found by its letters and digits, which formatting leaves as they are.
    """
    units = _UNIT.findall(markdown(answer, sources, is_document=True))
    letters = [(at, letter) for at, unit in enumerate(units) for letter in _letters(_text_of(unit))]
    whole, found = "".join(letter for _, letter in letters), 0
    is_tag = [not _text_of(unit) for unit in units]
    # A heading, a table's header or a block of code may repeat a sentence's words, and makes no claim.
    framing = _within(units, ("<h", "<thead", "<pre"))
    owners: list[int | None] = [None] * len(units)
    for index, entry in enumerate(support):
        wanted = _letters(entry["sentence"])
        places = (each.start() for each in re.compile(f"(?={re.escape(wanted)})").finditer(whole, found) if wanted)
        place = next((each for each in places if letters[each][0] not in framing), None)
        if place is None:
            continue
        found = place + len(wanted)
        start, end = letters[place][0], letters[found - 1][0] + 1
        while start and owners[start - 1] is None and _is_punctuation(units[start - 1]):
            start -= 1
        while end < len(units) and _is_punctuation(units[end]):
            end += 1
        owners[start:end] = [None if is_tag[at] else index for at in range(start, end)]
    parts, opened = [], set()
    for owner, run in groupby(zip(owners, units, strict=True), key=lambda pair: pair[0]):
        text = "".join(unit for _, unit in run)
        if owner is None:
            parts.append(re.sub(r"\[(unsupported|unchecked)\]", r'<span class="badge" data-kind="\1">\1</span>', text))
            continue
        facts = f'data-support="{owner}" data-kind="{escape(support[owner]["status"])}"'
        parts.append(f'<span class="sentence" {facts} tabindex="{-(owner in opened)}">{text}</span>')
        opened.add(owner)
    return "".join(parts)


def _within(units: Sequence[str], openings: tuple[str, ...]) -> set[int]:
    """The places of the units inside the elements whose tags start so."""
    inside, closing = set(), ""
    for at, unit in enumerate(units):
        if closing:
            inside.add(at)
            closing = "" if unit == closing else closing
        elif unit.startswith(openings) and unit != "<hr>":
            closing = f"</{unit[1:-1].partition(' ')[0]}>"
    return inside


def _text_of(unit: str) -> str:
    return unit if len(unit) == 1 else unescape(re.sub("<[^>]*>", "", unit))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _is_punctuation(unit: str) -> bool:
    return bool(_text_of(unit).strip()) and not _letters(_text_of(unit))


def _as_written(paragraph: Token, lines: list[str]) -> str:
    """With the first line's indentation, which the parser drops."""
    assert paragraph.map
    start, end = paragraph.map
    return "\n".join(lines[start:end]).rstrip()
