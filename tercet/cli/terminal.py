"""Printing text that came from a model or a document, without letting it command the terminal."""

import json
import re
import sys
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

    out: Console
    err: Console


@cache
def _console(stderr: bool) -> "Console":
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=stderr)


def __getattr__(name: str) -> "Console":
    """`out` and `err` are made on first use, because loading Rich would double the time that `--help` takes."""
    if name not in ("out", "err"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _console(name == "err")


def safe(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", text.replace("\r\n", "\n"))


def say(text: str = "", style: str | None = None) -> None:
    """A result."""
    if style and sys.stdout.isatty():
        _console(False).print(safe(text), style=style)
    else:
        print(safe(text))


def note(text: str, style: str = "yellow") -> None:
    _console(True).print(safe(text), style=style)


def complain(text: str) -> None:
    note(f"tercet: {text}", "red")


def print_json(value: Any) -> None:
    json.dump(value, sys.stdout, indent=2)
    print()


def one_line(text: str, width: int) -> str:
    text = safe(" ".join(text[: width * 4].split()))
    return text if len(text) <= width else text[: width - 1] + "…"
