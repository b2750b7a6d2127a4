"""Doctests stand in the file that they test, so their original form has to be put back into the changed code."""

import re

from tercet.project import syntax

_EXAMPLE = re.compile(r">>>.*(?:\n(?![ \t]*(?:>>>|$)).*)*", re.M)


def restored(old: str, new: str) -> str:
    """`new`, with the old docstring wherever one lost or altered an example. Every line of code keeps its number."""
    if ">>>" not in old:
        return new
    before = syntax.docstrings(old)
    lines = new.encode().split(b"\n")
    for path, node in syntax.docstrings(new).items():
        if path in before and not _examples(str(before[path].value)) <= _examples(str(node.value)):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            literal = b"(%b%b)" % (ascii(before[path].value).encode(), b"\n" * (last - first))
            text = lines[first][: node.col_offset] + literal + lines[last][node.end_col_offset :]
            lines[first : last + 1] = text.split(b"\n")
    return b"\n".join(lines).decode()


def text_of(test: str, source: str) -> str:
    """The docstring that pytest calls `test`, as in `calc.py::calc.double`."""
    found = syntax.docstrings(source)
    paths = [path for path in found if not path or test.endswith(f".{path}")]
    return str(found[max(paths, key=len)].value) if paths else ""


def _examples(docstring: str) -> set[str]:
    return {" ".join(example.split()) for example in _EXAMPLE.findall(docstring)}
