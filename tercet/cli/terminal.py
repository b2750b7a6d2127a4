"""Printing text that came from a model or a document, without letting it command the terminal."""

import json
import re
import sys
from typing import Any

from rich.console import Console

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def safe(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", text.replace("\r\n", "\n"))


def say(text: str = "", style: str | None = None) -> None:
    """A result."""
    if style and out.is_terminal:
        out.print(safe(text), style=style)
    else:
        print(safe(text))


def note(text: str, style: str = "yellow") -> None:
    err.print(safe(text), style=style)


def complain(text: str) -> None:
    note(f"tercet: {text}", "red")


def print_json(value: Any) -> None:
    json.dump(value, sys.stdout, indent=2)
    print()


def one_line(text: str, width: int) -> str:
    text = safe(" ".join(text[: width * 4].split()))
    return text if len(text) <= width else text[: width - 1] + "…"
