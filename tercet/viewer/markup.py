"""Text from models and documents as HTML in which none of it is markup.

Models mix prose with unfenced code, which full Markdown mangles: `__init__.py`, `2*3*4`, `>>>`, `- old line`.
So only fences, tables, code spans and emphasis around whole words are formatted. The rest stays as it was written.
"""

import re
from collections.abc import Collection
from functools import lru_cache, partial
from html import escape
from pathlib import PurePosixPath

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from tercet.project.lines import split

MAX_HIGHLIGHTED = 100_000
_BLOCKS = MarkdownIt("zero").enable(["fence", "table"])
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
def markdown(text: str, sources: tuple[int, ...] = ()) -> str:
    lines = re.split(r"\r\n?|\n", text)
    parts = []
    in_paragraph = False
    for token in _BLOCKS.parse(text):
        if token.type == "fence":
            language = token.info.strip().partition(" ")[0]
            parts.append(f'<pre tabindex="0">{code(token.content, language)}</pre>')
        elif token.type == "inline":
            parts.append(inline(_as_written(token, lines) if in_paragraph else token.content, sources))
        else:
            parts.append(f"<{token.tag}>" if token.nesting > 0 else f"</{token.tag}>")
        in_paragraph = token.type == "paragraph_open"
    return "".join(parts)


def _as_written(paragraph: Token, lines: list[str]) -> str:
    """With the first line's indentation, which the parser drops."""
    assert paragraph.map
    start, end = paragraph.map
    return "\n".join(lines[start:end]).rstrip()
