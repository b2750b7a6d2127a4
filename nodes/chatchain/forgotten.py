"""Adding a standard-library import that a programmer forgot, which is not worth a call."""

import ast
import typing
from importlib import import_module

from tercet.nodes.chatchain import syntax

# Only modules that are harmless to import here, in order to see what they hold.
_MODULES = frozenset(
    """argparse bisect collections copy csv datetime decimal fractions functools hashlib heapq itertools json math
    operator os pathlib random re statistics string sys time typing""".split()  # noqa: SIM905
)


def with_imports(text: str) -> str:
    """A name is imported only if every use of it fits. Any other stays undefined, for the checks to report."""
    lines = [
        line for name in sorted({name for _, name in syntax.undefined_names(text)}) if (line := _import(name, text))
    ]
    if not lines:
        return text
    first = next(node for node in syntax.statements(text) if not _must_lead(node))
    at = min(each.lineno for each in [first, *getattr(first, "decorator_list", [])]) - 1
    old = text.split("\n")
    gap = [] if isinstance(first, ast.Import | ast.ImportFrom) else [""]
    return "\n".join([*old[:at], *lines, *gap, *old[at:]])


def _import(name: str, text: str) -> str | None:
    uses = [
        parent
        for parent in syntax.walk(text)
        for child in ast.iter_child_nodes(parent)
        if isinstance(child, ast.Name) and child.id == name
    ]
    if name in _MODULES and all(
        isinstance(use, ast.Attribute) and hasattr(import_module(name), use.attr) for use in uses
    ):
        return f"import {name}"
    if name in typing.__all__ and name[0].isupper() and all(isinstance(use, ast.Subscript) for use in uses):
        return f"from typing import {name}"
    return None


def _must_lead(node: ast.stmt) -> bool:
    docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return docstring or getattr(node, "module", None) == "__future__"
