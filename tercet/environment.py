"""Tercet's settings and keys: those of the environment, and then those of `.env` in the current folder.

Reading them changes nothing. Code that can only read `os.environ` gets them within `exported`.
"""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import StringIO
from pathlib import Path

# A project's .env is written for that project. It must not upload Tercet's runs, or change the programs that it starts.
_NEVER_TAKEN = re.compile(r"LANG(SMITH|CHAIN)_\w*(TRACING|OTEL|HANDLER)\w*|(LD|DYLD|GIT)_\w+", re.IGNORECASE)

seen: set[tuple[str, str]] = set()  # every name and value that was read from a .env, so that errors can hide the keys
_exported: set[str] = set()
_users = 0
_lock = threading.Lock()


def variable(name: str, default: str = "") -> str:
    return os.environ[name] if name in os.environ else _saved().get(name, default)


def is_set(name: str) -> bool:
    return name in os.environ or name in _saved()


@contextmanager
def exported() -> Iterator[None]:
    """Within it, `os.environ` also has the variables of `.env` that it lacks."""
    global _users
    with _lock:
        _users += 1
        _export()
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _withdraw()


def use_own_file() -> None:
    """After a change of folder within `exported`: that folder's `.env`, if it has one, replaces the earlier one."""
    with _lock:
        if Path(".env").is_file():
            _withdraw()
            _export()


def _export() -> None:
    lacking = {name: value for name, value in _saved().items() if name not in os.environ}
    os.environ.update(lacking)
    _exported.update(lacking)


def _withdraw() -> None:
    while _exported:
        os.environ.pop(_exported.pop(), None)


def _saved() -> dict[str, str]:
    try:
        facts = Path(".env").stat()
        return _read(Path.cwd() / ".env", facts.st_mtime_ns if facts.st_size else 0, facts.st_size)
    except OSError:
        return {}


@lru_cache(maxsize=8)
def _read(path: Path, changed: int, size: int) -> dict[str, str]:
    from dotenv import dotenv_values  # `tercet --help` loads this module

    values = dotenv_values(stream=StringIO(path.read_text("utf-8-sig", "replace").replace("\0", "")))
    taken = {name: value for name, value in values.items() if value is not None and not _NEVER_TAKEN.fullmatch(name)}
    seen.update(taken.items())
    return taken
