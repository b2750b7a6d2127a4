"""Starts in every Python process of the project, and reports which of the changed lines run."""

from __future__ import annotations

import os
import sys
import threading
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from . import settings, tell

_lines: dict[str, dict[int, str]] = {}  # by the file's full path
_files: dict[str, set[str]] = {}  # changed files that are not Python, with their labels
_waiting: set[str] = set()
_recent: set[str] = set()
_relevant: dict[CodeType, dict[int, str]] = {}
_by_name: dict[str, dict[int, str]] = {}


def start() -> None:
    # Last, so that whatever the environment has of its own comes first.
    sys.path.append(str(Path(__file__).parent.with_name("spare")))
    if not os.path.exists(os.environ.get("TERCET_SETTINGS", "")):  # noqa: PTH110
        return
    for name, lines in settings()["watch"].items():
        path = str(Path(settings()["folder"], name))
        if name.endswith(".py"):
            _lines[path] = {int(line): label for line, label in lines.items()}
            _waiting.update(lines.values())
        elif not lines:
            _files[path] = {name}
        elif os.environ.get("TERCET_SERVING"):  # a script that is sent to the browser
            _files[path] = set(lines.values())
    if _files:
        sys.addaudithook(_on_open)
    resume()
    if "test_files" in settings():
        from . import reporting

        reporting.start()


def resume() -> None:
    if _waiting and sys.gettrace() not in (None, _on_call):
        tell(unwatched=True)  # the project measures its own coverage, and Python has room for one watcher
    elif _waiting:
        sys.settrace(_on_call)
        threading.settrace(_on_call)


def settle(passed: bool) -> None:
    """After a test. What a failing one reached has to be reached again."""
    if not passed:
        _waiting.update(_recent)
    _recent.clear()


def _on_open(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
        for label in _files.get(os.path.abspath(arguments[0]), ()):  # noqa: PTH100
            tell(reached=label)


def _on_call(frame: FrameType, event: str, argument: object) -> Any:
    """This runs at every call, so it does as little as it can."""
    if not _waiting:
        sys.settrace(None)
        return None
    code = frame.f_code
    lines = _by_name.get(code.co_filename)
    if lines is None:
        name = code.co_filename
        lines = _by_name[name] = _lines.get(os.path.normpath(os.path.join(settings()["folder"], name)), {})  # noqa: PTH118
    if not lines:
        return None
    if code not in _relevant:
        import dis

        _relevant[code] = {line: lines[line] for _, line in dis.findlinestarts(code) if line in lines}
    return None if _waiting.isdisjoint(_relevant[code].values()) else _on_line


def _on_line(frame: FrameType, event: str, argument: object) -> Any:
    label = _by_name[frame.f_code.co_filename].get(frame.f_lineno)
    if event == "line" and label in _waiting:
        _waiting.discard(label)
        _recent.add(label)
        tell(reached=label)
    return _on_line
