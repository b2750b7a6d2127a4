"""Imports a project's modules, then runs the task's call examples or evaluates generated calls."""

from __future__ import annotations

import ast
import contextlib
import io
import math
import signal
import sys
import traceback
from importlib import import_module
from typing import Any

from . import django_setup, settings, tell

CALL_SECONDS = 0.3


def same(got: Any, want: Any) -> bool:
    if type(got) in (list, tuple) and type(got) is type(want):
        return len(got) == len(want) and all(map(same, got, want))
    if isinstance(got, float) and type(want) in (int, float):
        return math.isclose(got, want, rel_tol=1e-6, abs_tol=1e-9)
    return bool(got == want)


def fault(source: str, want: str, names: dict[str, Any]) -> str:
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            if not isinstance(ast.parse(source).body[0], ast.Expr):
                exec(source, names)
                return ""
            value = eval(source, names)
    except BaseException as error:
        if want.startswith("Traceback") and type(error).__name__ in want:
            return ""
        return f"raised {traceback.format_exception_only(type(error), error)[-1].strip()}"
    shown = printed.getvalue() + ("" if value is None else repr(value))
    if not want:
        return "was false" if value is False and "==" in source else ""
    with contextlib.suppress(Exception):
        if same(value, ast.literal_eval("None" if want == "null" else want)):
            return ""
    return "" if want.split() in (shown.split(), str(value).split()) else f"gave {(shown.strip() or 'None')[:300]}"


def canonical(value: Any) -> str:
    """The same text for values that a test would take as equal."""
    if isinstance(value, float) and math.isfinite(value):
        return str(int(value)) if value.is_integer() else f"{value:.6g}"
    if type(value) in (list, tuple):
        inner = ", ".join(map(canonical, value))
        return f"[{inner}]" if isinstance(value, list) else f"({inner})"
    if isinstance(value, dict):
        return "{" + ", ".join(sorted(f"{key!r}: {canonical(item)}" for key, item in value.items())) + "}"
    if isinstance(value, set):
        return "{" + ", ".join(sorted(map(canonical, value))) + "}"
    return type(value).__name__ if " at 0x" in repr(value) else repr(value)


def evaluate(source: str, names: dict[str, Any]) -> str | None:
    signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, CALL_SECONDS, CALL_SECONDS)
        return canonical(eval(source, names))[:2000]
    except BaseException:
        return None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def main() -> None:
    sys.argv, sys.stdout = ["main.py"], io.StringIO()
    django_setup.start()
    names: dict[str, Any] = {"true": True, "false": False, "null": None}
    for module in settings()["modules"]:
        package = module.partition(".")[0]
        names[package] = import_module(package)
        names.update(vars(import_module(module)))
    for example in settings()["examples"]:
        tell(fault=fault(example["source"], example["want"], names))
    for source in settings().get("calls", []):
        tell(value=evaluate(source, names))
