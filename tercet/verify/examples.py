"""The examples in a task. They are binding, so only forms that can mean nothing else are read."""

import ast
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import TypedDict

from tercet.project import syntax

MAX_EXAMPLES = 100
_GIVES = re.compile(
    r"[\s`*]*(?:#\s*)?(?:=+>|-+>|[➞→⇒]|={1,2}|(?:(?:should|must|will) )?(?:returns?|gives?|equals?|be)|is)[\s`:]*"
)
_PRINTS = re.compile(
    r"`((?:python3?|node) [^`\n]+)`\s+(?:(?:should|must|will) )?(?:prints?|outputs?|shows?|gives?):?\s+"
    r"(?:`([^`\n]+)`|\"([^\"\n]+)\"|(-?\d+(?:\.\d+)?)(?=[.,;]?(?:\s*$|\s+and\b)))",
    re.M,
)


class Example(TypedDict):
    source: str
    want: str


def call_examples(task: str, defined: set[str]) -> list[Example]:
    """Doctest sessions, and statements such as `f(2) == 4` or `f(2) returns 4` about a function in `defined`."""
    defined = defined | set(re.findall(r"^\s*def (\w+)\(", task, re.M))
    found: list[Example] = []
    session = re.compile(r"^([ \t]*)>>> ?(.*(?:\n[ \t]*\.\.\. .*)*)((?:\n(?![ \t]*(?:>>>|\"\"\"|'''|```|$)).*)*)", re.M)
    for _, source, output in session.findall(task):
        source, want = re.sub(r"\n[ \t]*\.\.\. ", "\n", source), textwrap.dedent(output).strip()
        want = re.sub(r"(\"\"\"|''')$", "", want).strip()
        if (
            "\n" in want
            and not _is_literal(want)
            and _is_literal(first := want.partition("\n")[0])
            and "print" not in source
        ):
            want = first  # prose follows with no blank line
        if not want and (stated := list(_stated(source, defined))):
            found += stated
        elif syntax.statements(source):
            found.append({"source": source, "want": want})
    for line in session.sub("", task).splitlines():
        found += _stated(line, defined)
    return found[:MAX_EXAMPLES]


def shell_examples(task: str) -> list[Example]:
    """Commands with the output that they should print: `$ python main.py 2` with the lines below it, or in prose."""
    session = re.compile(r"^[ \t]*\$ ((?:python3?|node|echo|printf) .*)((?:\n(?![ \t]*(?:\$ |```|$)).*)*)", re.M)
    pairs = [(command, textwrap.dedent(output)) for command, output in session.findall(task)]
    pairs += [(command, "".join(output)) for command, *output in _PRINTS.findall(task)]
    return [Example(source=command.strip(), want=output.strip()) for command, output in pairs][:MAX_EXAMPLES]


def _stated(line: str, defined: set[str]) -> Iterator[Example]:
    for start in re.finditer(r"(?<![\w.])(?<!def )(\w+) ?\(", line[:2000]):
        if start[1] not in defined:
            continue
        ends = (end.end() for end in re.compile(r"\)").finditer(line, start.end(), 2000))
        end = next((end for end in ends if _is_literal_call(line[start.start() : end])), None)
        if end and (gives := _GIVES.match(line, end)) and (want := _leading_literal(line[gives.end() : 2000])):
            yield {"source": line[start.start() : end], "want": want}


def _leading_literal(text: str) -> str | None:
    """The value that `text` starts with, provided that the sentence does not go on to qualify it."""
    for end in re.finditer(r"[`*]*(?:[.,;]?\s*$|[.,;]\s|\s+(?:#|\(|and\b|because\b|since\b))", text):
        value = {"true": "True", "false": "False"}.get(text[: end.start()], text[: end.start()])
        if _is_literal(value):
            return value
    return None


def _is_literal(text: str) -> bool:
    match syntax.statements(text):
        case [ast.Expr(value=value)]:
            with suppress(ValueError, TypeError):
                return ast.literal_eval(value) is not ...
    return False


def _is_literal_call(text: str) -> bool:
    match syntax.statements(text):
        case [ast.Expr(value=ast.Call(func=ast.Name(), args=args, keywords=keywords))]:
            return all(_is_literal(ast.unparse(value)) for value in [*args, *(word.value for word in keywords)])
    return False
