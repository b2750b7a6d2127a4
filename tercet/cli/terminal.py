"""Printing text that came from a model or a document, without letting it command the terminal."""

import json
import re
import sys
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console


@cache
def console(*, stderr: bool) -> "Console":
    """Return the console of standard output or error. Rich loads only now: it would double the time of `--help`."""
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=stderr)


def safe(text: str) -> str:
    """Return the text with its control and direction characters replaced."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", text.replace("\r\n", "\n"))


def say(text: str = "", style: str | None = None) -> None:
    """Print part of a result on standard output."""
    if style and sys.stdout.isatty():
        console(stderr=False).print(safe(text), style=style)
    else:
        print(safe(text))


def note(text: str, style: str = "yellow") -> None:
    """Print a remark on standard error."""
    console(stderr=True).print(safe(text), style=style)


def complain(text: str) -> None:
    note(f"tercet: {text}", "red")


def print_json(value: Any) -> None:
    json.dump(value, sys.stdout, indent=2)
    print()


def one_line(text: str, width: int) -> str:
    text = safe(" ".join(text[: width * 4].split()))
    return text if len(text) <= width else text[: width - 1] + "…"
