"""The examples in a task. They are binding, so only forms that can mean nothing else are read."""

import ast
import re
import textwrap
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import NotRequired, TypedDict

from tercet.project import syntax

MAX_EXAMPLES = 100
LATER = "\n\n\f\n\n"  # in a job's task, it stands before each later request
_GIVES = re.compile(
    r"[\s`*;]*(?:(?:#|//)\s*)?"
    r"(?:=+>|-+>|[➞→⇒]|={1,3}|(?:(?:should|must|will) )?(?:returns?|gives?|equals?|be)|is)[\s`:]*"
)
_PRINTS = re.compile(
    r"`(?:\$ )?([\w./-]+(?: [^`\n]+)?)`\s+(?:(?:should|must|will) )?(?:prints?|outputs?|shows?|gives?):?\s+"
    r"(?:`([^`\n]+)`|\"([^\"\n]+)\"|(-?\d+(?:\.\d+)?)(?=[.,;]?(?:\s*$|\s+and\b)))",
    re.M,
)
_DOCTEST = re.compile(r"^[ \t]*>>> ?(.*(?:\n[ \t]*\.\.\. .*)*)((?:\n(?![ \t]*(?:>>>|\"\"\"|\'\'\'|```|$)).*)*)", re.M)
_SESSION = re.compile(r"^[ \t]*\$ +([A-Za-z./].*)((?:\n(?![ \t]*(?:\$ |\$$|```|$)).*)*)", re.M)
_INPUT_OUTPUT = re.compile(
    r"^[ \t*]*Input[ *]*:\**(.*(?:\n(?![ \t*]*(?:In|Out)put).*){0,8})\n[ \t*]*Output[ *]*:[\s*`]*(.+)", re.M | re.I
)
_FOR_VALUES = re.compile(
    r"\b[Ff]or `?(\w+ ?=.{1,500}?)`?,?\s+the (?:output|result|answer) (?:(?:should|must|will) be|is):?[ `]*(.+)"
)
_HEADING = re.compile(r"^[ \t#*]*examples?( \d+)?[ *]*:?[ *]*$", re.M | re.I)
_EQUATION = re.compile(r"^[ \t]*\w+\([^()\n]*\) = .*", re.M)
_INTERPRETERS = ("python", "python3", "node", "npm", "echo", "printf", "cat", "curl", "go", "cargo")
_CONSTANTS = ("true", "false", "null", "undefined")


class Example(TypedDict):
    source: str
    want: str
    is_overruled: NotRequired[bool]  # it still runs, for the steps that build on it, but its result does not count
    starts_anew: NotRequired[bool]  # it begins a session that does not build on the examples before it


def has_examples(task: str) -> bool:
    return bool(shell_examples(task) or call_examples(task, called_names(task)))


def is_stub(task: str) -> bool:
    """Whether the task gives code to be completed: a function's signature, or a session with it."""
    return bool(re.search(r"^\s*def \w+\(|>>>", task, re.M))


def called_names(task: str) -> set[str]:
    return set(re.findall(r"(\w+)(?= ?\(|\.\w[\w.]*\()", task))


def call_examples(task: str, defined: set[str]) -> list[Example]:
    """Doctest sessions, and statements such as `f(2) == 4` or `f(2) returns 4` about a function in `defined`."""
    task = _plain(task)
    defined = defined | set(re.findall(r"^\s*def (\w+)\(", task, re.M))
    signature = _only_signature(task, defined)
    heading = _HEADING.search(task)
    if heading:  # above it, an equation defines the function, and may leave out cases
        task = _EQUATION.sub("", task[: heading.start()]) + task[heading.start() :]

    def read(paragraph: str) -> Iterator[Example]:
        if signature:
            yield from _unnamed(paragraph, *signature)
        for source, output in _DOCTEST.findall(paragraph):
            yield from _doctest(re.sub(r"\n[ \t]*\.\.\. ", "\n", source), output, defined)
        for line in _DOCTEST.sub("", paragraph).splitlines():
            yield from _stated(line, defined)

    return _in_order(task, read)


def shell_examples(task: str, commands: Collection[str] = ()) -> list[Example]:
    """`$ command` with the lines below it, or in prose "`command` prints `text`" for an interpreter or `commands`."""

    def read(paragraph: str) -> Iterator[Example]:
        placed = [(found.start(), found[1], textwrap.dedent(found[2])) for found in _SESSION.finditer(paragraph)]
        for found in _PRINTS.finditer(paragraph):
            if found[1].split()[0] in (*_INTERPRETERS, *commands):
                placed.append((found.start(), found[1], found[2] or found[3] or found[4]))
        return (Example(source=source.strip(), want=want.strip()) for _, source, want in sorted(placed))

    return _in_order(_plain(task), read)


def _plain(task: str) -> str:
    return task.removeprefix("\ufeff").replace("\r\n", "\n").replace("\xa0", " ")


def _in_order(task: str, read: Callable[[str], Iterator[Example]]) -> list[Example]:
    """Return the examples that `read` finds in each paragraph. Only a later request can overrule one."""
    closed: list[Example] = []  # earlier sessions
    kept: list[Example] = []
    for request in task.split(LATER):
        later = [each for paragraph in re.split(r"\n[ \t]*\n", request) for each in read(paragraph)]
        old, new = ([each["source"] for each in examples] for examples in (kept, later))
        for each in closed + kept:
            if each["want"] and each["source"] in new and each not in later:
                each["is_overruled"] = True
        if new[:2] != old[:2]:
            kept += later
        elif new[: len(old)] == old[: len(new)]:  # it tells the same steps again from the start
            kept = later + kept[len(later) :]
        else:  # it starts as they do and then turns off, so both ways must work
            closed, kept = closed + kept, later
        if closed:
            kept[0]["starts_anew"] = True
    return (closed + kept)[:MAX_EXAMPLES]


def _doctest(source: str, output: str, defined: set[str]) -> list[Example]:
    want = re.sub(r"(\"\"\"|\'\'\')$", "", textwrap.dedent(output).strip()).strip()
    first = want.partition("\n")[0]
    if not _is_literal(want) and _is_literal(first) and "print" not in source:
        want = first  # prose follows with no blank line
    stated = [] if want else list(_stated(source, defined))
    if stated or not syntax.statements(source):
        return stated
    return [Example(source=source, want=want)]


def _stated(line: str, defined: set[str]) -> Iterator[Example]:
    line = line[:2000]
    for start in re.finditer(r"(?<![\w.])(?<!def )(\w+)(?:\.\w+)* ?\(", line):
        if start[1] not in defined:
            continue
        ends = (end.end() for end in re.compile(r"\)").finditer(line, start.end()))
        end = next((end for end in ends if _is_literal_call(line[start.start() : end])), None)
        gives = _GIVES.match(line, end) if end else None
        want = _leading_literal(line[gives.end() :]) if gives else None
        if want:
            yield Example(source=line[start.start() : end], want=want)


def _only_signature(task: str, defined: set[str]) -> tuple[str, list[str]] | None:
    """The name and parameters of the task's function, if it has just one."""
    written = re.findall(r"^\s*def (\w+)\((.*)\)", task, re.M) or re.findall(r"(\w+)\(([A-Za-z_][\w, ]*)\)", task)
    signatures = {(name, parameters) for name, parameters in written if name in defined}
    if len(signatures) != 1:
        return None
    name, parameters = signatures.pop()
    match syntax.statements(f"def function({parameters}): pass"):
        case [ast.FunctionDef(args=arguments)]:
            return name, [each.arg for each in arguments.args]
    return None


def _unnamed(paragraph: str, function: str, parameters: list[str]) -> Iterator[Example]:
    """Examples that give only values: `Input: n = 2` above `Output: 4`, or `For n = 2 the result should be 4`."""
    for pattern in (_INPUT_OUTPUT, _FOR_VALUES):
        for given, result in pattern.findall(paragraph[:20_000]):
            values, want = _arguments(given, parameters), _leading_literal(result)
            if values and want:
                yield Example(source=f"{function}({', '.join(values)})", want=want)


def _arguments(given: str, parameters: list[str]) -> list[str]:
    """The literal for each parameter, in their order."""
    lines = [re.sub(r"^(\w+) ?:", r"\1 =", line.strip(" \t,`")) for line in given.splitlines() if line.strip()]
    text = f"function({', '.join(lines)})"
    match syntax.statements(text):
        case [ast.Expr(value=ast.Call(args=values, keywords=keywords))] if _is_literal_call(text):
            named = {word.arg: word.value for word in keywords}
            is_by_name = set(named) == set(parameters[len(values) :])
            values = [*values, *(map(named.__getitem__, parameters[len(values) :]) if is_by_name else named.values())]
            if len(values) == len(parameters):
                return [ast.unparse(value) for value in values]
    return []


def _leading_literal(text: str) -> str | None:
    """The value that `text` starts with, provided that the sentence does not go on to qualify it."""
    for end in re.finditer(r"[`*]*(?:[.,;]?\s*$|[.,;]\s|\s+(?:#|\(|and\b|because\b|since\b))", text):
        value = text[: end.start()]
        if _is_literal(value):
            return {"true": "True", "false": "False"}.get(value, value)
    return None


def _is_literal(text: str) -> bool:
    match syntax.statements(text):
        case [ast.Expr(value=value)]:
            return _is_constant(value)
    return False


def _is_literal_call(text: str) -> bool:
    match syntax.statements(text):
        case [ast.Expr(value=ast.Call(func=function, args=args, keywords=keywords))]:
            is_named = bool(re.fullmatch(r"[\w.]+", ast.unparse(function)))
            return is_named and all(map(_is_constant, [*args, *(word.value for word in keywords)]))
    return False


def _is_constant(node: ast.expr) -> bool:
    """A literal of Python's or of JavaScript's."""
    if isinstance(node, ast.Name):
        return node.id in _CONSTANTS
    if isinstance(node, ast.List | ast.Tuple):
        return all(map(_is_constant, node.elts))
    if isinstance(node, ast.Dict):
        return all(map(_is_constant, node.values))
    with suppress(ValueError, TypeError, RecursionError):
        return ast.literal_eval(node) is not ...
    return False
