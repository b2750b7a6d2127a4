"""Replacing secrets with marks, and putting them back in what a model writes."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, cast

from tercet.privacy import secrets

T = TypeVar("T")
MARK = "<secret>"


class Mask:
    """Hides the secrets that `secrets.find` found. With a `tag`, each gets a mark of its own, and can be restored."""

    def __init__(self, found: Mapping[str, str] | None = None, tag: str = "") -> None:
        self.found = found = dict(found or {})
        places = dict(found)
        for value in found.values():
            if "\\" in value:  # a program prints a backslash doubled, or undoubled
                places |= {each: each for each in (repr(value)[1:-1], value.replace("\\\\", "\\"))}
        values = dict.fromkeys(places.values())
        marks = {value: f"<secret-{tag}-{number}>" if tag else MARK for number, value in enumerate(values, 1)}
        self._secrets = {mark: value for value, mark in marks.items()} if tag else {}
        self._hidden = {place: marks[value].join(place.rsplit(value, 1)) for place, value in places.items()}

    def present(self, text: str) -> list[str]:
        """Return the strings in `text` that this mask hides, the longest first."""
        return sorted((place for place in self._hidden if place in text), key=len, reverse=True)

    def hide(self, value: T) -> T:
        """A text, or plain JSON with texts in it, without the secrets."""
        present = self.present("\0".join(texts_in(value))) if self._hidden else []
        return _replaced(value, "|".join(map(re.escape, present)), self._hidden) if present else value

    def restore(self, value: T) -> T:
        return _replaced(value, r"<secret-\w+-\d+>", self._secrets) if self._secrets else value


def mask_for(value: object) -> Mask:
    """Return a mask for the secrets that can be found in a text, or in plain JSON."""
    return Mask(secrets.find("\n".join(dict.fromkeys(texts_in(value)))))


def scrubbed(value: T) -> T:
    return mask_for(value).hide(value)


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from texts_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from texts_in(each)


def _replaced(value: T, pattern: str, replacements: Mapping[str, str]) -> T:
    """Only values change, so that JSON keeps its shape whatever a secret is."""
    compiled = re.compile(pattern)

    def copied(each: Any) -> Any:
        if isinstance(each, str):
            return compiled.sub(lambda found: replacements.get(found[0], found[0]), each)
        if isinstance(each, Mapping):
            return {key: copied(inner) for key, inner in each.items()}
        return [copied(inner) for inner in each] if isinstance(each, list | tuple) else each

    return cast(T, copied(value))
