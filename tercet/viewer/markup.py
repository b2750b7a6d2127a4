"""Text from models and documents as HTML in which none of it is markup."""

from difflib import unified_diff
from functools import lru_cache
from html import escape

from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

MAX_HIGHLIGHTED = 100_000


@lru_cache(maxsize=1024)
def code(text: str, language: str) -> str:
    try:
        lexer = get_lexer_by_name(language if len(text) <= MAX_HIGHLIGHTED else "text", stripnl=False)
    except ClassNotFound:
        return escape(text)
    return str(highlight(text, lexer, HtmlFormatter(nowrap=True)))


# Links and images stay as they were written, so that nothing in a page points outside it.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True, "highlight": lambda text, name, _: code(text, name)})
    .enable(["table", "strikethrough"])
    .disable(["image", "link", "autolink", "reference"])
)


@lru_cache(maxsize=8192)
def markdown(text: str) -> str:
    return str(_MARKDOWN.render(text))


def diff(old: str | None, new: str | None) -> list[str]:
    return list(unified_diff((old or "").splitlines(), (new or "").splitlines(), lineterm=""))[2:]
