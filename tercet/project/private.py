"""Keeping a project's secrets out of prompts, and its ignored files out of what the checks print."""

import re
import threading
from functools import lru_cache
from pathlib import PurePosixPath
from typing import TypeVar

from tercet.files import is_test
from tercet.privacy import secrets
from tercet.privacy.masks import Mask, texts_in
from tercet.project.reading import MAX_TEXT_BYTES
from tercet.project.snapshot import Snapshot

T = TypeVar("T")
SHORTEST = 8  # a shorter line of an ignored file is more likely part of something else
SETTINGS_SIZE = 20_000  # an ignored file up to this size may be local settings, where any literal can be a secret
_LITERAL = re.compile(r"""(["'])(.*?)\1""")
_scanning = threading.Lock()  # candidates run side by side


def mask_of(project: Snapshot) -> Mask:
    """Return the mask for the secrets in the files that a model sees. A mark that it keeps or moves is restored."""
    with _scanning:
        return _mask(project.base) if project.base else Mask()


def without_private(output: T, project: Snapshot) -> T:
    """Return the checks' output, which is plain JSON, without the project's secrets or its ignored files' lines.

    A traceback names the file that it quotes, so lines and literals are looked for only of the files that are named.
    """
    if not project.base:
        return output
    original, whole = project.original, "\n".join(texts_in(output))
    private = set(_unseen_secrets(project.base))
    for name in _unseen(original):
        if PurePosixPath(name).name in whole:
            text = _text(original, name)
            parts = [*map(str.strip, text.splitlines()), *_literals(text)]
            private |= {part for part in parts if len(part) >= SHORTEST}
    private -= {text for text in texts_in(output) if text.isalpha()}  # such as a check's status
    if len(private) > 1000:  # a search for each of a build folder's lines would take minutes
        pieces = {whole[at : at + SHORTEST] for at in range(len(whole))}
        private = {part for part in private if len(part) < SHORTEST or {part[:SHORTEST], part[-SHORTEST:]} <= pieces}
    quoted = Mask({part: part for part in private}).present(whole)
    hidden = {part: part for part in quoted if not any(part in text for text in project.values())}
    return mask_of(project).hide(Mask(hidden).hide(output))


def holds_secret(project: Snapshot, name: str) -> bool:
    text = _text(project, name)
    if name in project:
        return bool(mask_of(project).present(text))
    return bool(_private_values(text, name))


@lru_cache(maxsize=8)
def _mask(base: str) -> Mask:
    original = Snapshot(base)
    found: dict[str, str] = {}
    for name in original:
        found |= secrets.find(_text(original, name), name, passwords=not is_test(name))
    return Mask(found, tag=base[:4])


@lru_cache(maxsize=8)
def _unseen_secrets(base: str) -> frozenset[str]:
    """The secrets in the files that no model sees. They get no marks, so that a model cannot have one restored."""
    original = Snapshot(base)
    return frozenset(value for name in _unseen(original) for value in _private_values(_text(original, name), name))


def _private_values(text: str, name: str) -> list[str]:
    odd = [each for each in _literals(text) if re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])\S{8,}", each)]
    return [*secrets.find(text, name).values(), *odd] if text else []


def _literals(text: str) -> list[str]:
    return [found[2] for found in _LITERAL.finditer(text)] if len(text) <= SETTINGS_SIZE else []


def _unseen(original: Snapshot) -> list[str]:
    return sorted(name for name in original.names if name not in original)


def _text(project: Snapshot, name: str) -> str:
    data = project.data(name)
    is_text = len(data) <= MAX_TEXT_BYTES and b"\0" not in data and not project.is_link(name)
    return data.decode(errors="replace") if is_text else ""
