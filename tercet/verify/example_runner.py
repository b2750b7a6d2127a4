"""Runs a task's call examples. Its text is sent into the sandbox, and is never imported by Tercet."""

import ast
import contextlib
import io
import json
import math
import sys
import traceback
from importlib import import_module
from typing import Any


def same(got: Any, want: Any) -> bool:
    if isinstance(got, list | tuple) and type(got) is type(want):
        return len(got) == len(want) and all(map(same, got, want))
    if isinstance(got, float) and isinstance(want, int | float):
        return math.isclose(got, want, rel_tol=1e-6, abs_tol=1e-9)
    return bool(got == want)


def failure(source: str, want: str, names: dict[str, Any]) -> str:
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
        return f"raised {traceback.format_exception_only(error)[-1].strip()}"
    shown = printed.getvalue() + ("" if value is None else repr(value))
    if not want:
        return "was false" if value is False and "==" in source else ""
    with contextlib.suppress(Exception):
        if same(value, ast.literal_eval(want)):
            return ""
    return "" if want.split() in (shown.split(), str(value).split()) else f"gave {(shown.strip() or 'None')[:300]}"


def main() -> None:
    job, report = json.loads(sys.argv[1]), sys.stdout
    sys.path[:0] = [".", "src"]
    sys.argv, sys.stdout = ["main.py"], io.StringIO()
    names: dict[str, Any] = {}
    for module in job["modules"]:
        names |= vars(import_module(module))
    for example in job["examples"]:
        print("\nEXAMPLE", json.dumps(failure(example["source"], example["want"], names)), file=report, flush=True)


if __name__ == "__main__":
    main()
