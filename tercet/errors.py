"""Errors that are meant to be read by a person: each names its cause and the fix."""

import os
import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from tercet import environment


class TercetError(Exception):
    """A fault outside the input. A run that it stops can be resumed."""

    def __init__(self, message: str) -> None:
        # LangGraph writes a node's exception to the checkpoint, and servers echo keys in their errors.
        super().__init__(redact(message))


class InputError(TercetError, ValueError):
    """Bad input, found before any model call."""


class BadReply(Exception):
    """A model's reply cannot be used. The message goes back to the model, so it says what to write instead."""


def redact(text: str) -> str:
    """Hide the environment's secrets, and the password in any URL."""
    for name, value in [*os.environ.items(), *environment.seen.copy()]:
        for secret in _secrets_in(name, value):
            if len(secret) >= 8:
                text = text.replace(secret, f"<{name}>")
    return re.sub(r"(://[^/\s:@]*):[^/\s@]+@", r"\1:***@", text)


def _secrets_in(name: str, value: str) -> list[str]:
    """The secrets in a variable, without a line end after them, which an error would drop or escape."""
    if name.endswith("TOKENS"):  # a list, or else a count such as TERCET_MAX_TOKENS
        return [] if value.strip().isdigit() else [each.strip() for each in value.split(",")]
    return [value.strip()] if name.endswith(("KEY", "TOKEN", "PASSWORD", "SECRET")) else []


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def suggest(word: str, options: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest valid spelling, or else lists all of them."""
    spellings = {option.casefold(): option for option in options}
    if near := get_close_matches(word.casefold(), spellings, n=1):
        return f"Did you mean {spellings[near[0]]!r}?"
    return f"Choose from: {', '.join(spellings.values())}."


def spelled(word: str, options: Iterable[str], what: str) -> str:
    """Return the option that matches `word`, ignoring case, separators and Unicode form, or raise InputError."""
    options = list(options)
    if word in options:
        return word
    for option in options:
        if _normalized(option) == _normalized(word):
            return option
    raise InputError(f"unknown {what} {word!r}. {suggest(word, options)}")


def _normalized(word: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", word)).casefold()
