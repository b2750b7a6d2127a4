"""Errors that are meant to be read by a person: each names its cause and the fix."""

import os
import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, model_validator

Model = TypeVar("Model", bound=BaseModel)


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
    for name, value in os.environ.items():
        if len(value) >= 8 and re.search(r"(KEY|TOKENS?|PASSWORD|SECRET)$", name):
            text = text.replace(value, f"<{name}>")
    return re.sub(r"(://[^/\s:@]*):[^/\s@]+@", r"\1:***@", text)


def suggest(word: str, options: Iterable[str]) -> str:
    """A sentence that gives the nearest valid spelling, or else all of them."""
    spellings = {option.casefold(): option for option in options}
    if near := get_close_matches(word.casefold(), spellings, n=1):
        return f"Did you mean {spellings[near[0]]!r}?"
    return f"Choose from: {', '.join(spellings.values())}."


def validated(model: type[Model], data: Any, where: str) -> Model:
    """Validate `data`, or raise an InputError that names `where` and the key at fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "model_type":
            problem = "expected keys with values"
        raise InputError(": ".join(filter(None, [where, key, problem]))) from None


class Strict(BaseModel):
    """Takes its keys in any spelling, refuses unknown ones, and takes one that was left empty as absent."""

    @model_validator(mode="before")
    @classmethod
    def _known(cls, data: Any) -> Any:
        data = known_keys(data, cls.model_fields)
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


def known_keys(data: Any, keys: Iterable[str]) -> Any:
    """Respell a mapping's keys as in `keys`, whatever their case, and refuse the others."""
    if not isinstance(data, dict):
        return data
    return {spelled(str(key), keys, "key"): value for key, value in data.items()}


def spelled(word: str, options: Iterable[str], what: str) -> str:
    """The option that `word` is, apart from letter case, separators and Unicode form."""
    options = list(options)
    if word in options:
        return word
    for option in options:
        if _bare(option) == _bare(word):
            return option
    raise InputError(f"unknown {what} {word!r}. {suggest(word, options)}")


def _bare(word: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", word)).casefold()
