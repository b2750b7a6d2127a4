"""What a tester is shown: how the code is called, and how the project's own tests are written, but no bodies."""

import ast
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import PurePosixPath
from textwrap import dedent

from tercet.files import is_test
from tercet.models.messages import tokens
from tercet.project import symbols, syntax
from tercet.project.lines import indent_of, lines_of
from tercet.project.snapshot import Snapshot
from tercet.project.symbols import Definition
from tercet.project.views.excerpts import ViewBuilder, fenced
from tercet.project.views.relevance import Focus, changed_definitions, ranked_files, ranked_parts

INTERFACE = 2500  # tokens
SAMPLE = 1000
MAX_FIELDS = 40  # lines

# Routes, arguments, prompts, exports and a page's controls.
_ENTRY = re.compile(
    r"\.(add_argument|add_parser|add_subparsers|add_url_rule|route|option|command|listen)\("
    r"|\b(app|router|server)\.(get|post|put|patch|delete)\(|\b(sys|process)\.argv|\binput\(|\bHandleFunc\("
    r"|\b(self\.path|req\.url|pathname)\b.{0,20}['\"]/|^(module\.exports|exports\.|export (default|\{)|__all__)"
    r"|<(input|button|select|textarea|form)\b|<\w+ [^>]{0,200}\bid="
)
_TEST = re.compile(r"^[ \t]*((async )?def test|func Test|@Test|#\[(\w+::)?test|(it|test)(\.\w+)*[( `])", re.M)
_DOCSTRING = re.compile(r"\s*[rR]?(\"\"\"|''')")
_COMMENT = re.compile(r"\s*(//|/\*|\*|#)")


def interface(project: Mapping[str, str], focus: str, room: int) -> str:
    """Signatures, docstrings, routes and arguments. Of a user's project, only those that bear on the change."""
    about = Focus(focus)
    names = [name for name in project if not is_test(name) and (symbols.is_code(name) or name.endswith(".html"))]
    original = project.original if isinstance(project, Snapshot) else {}
    touched = project.changes if isinstance(project, Snapshot) else project
    ranked = ranked_files(project, about, names)
    changed = [name for name in ranked if name in touched]
    left = min(room, INTERFACE)
    texts = []
    chosen = (changed or ranked[:3])[:20]
    for position, name in enumerate(chosen):
        share = left if position == len(chosen) - 1 else left * 2 // 3
        text = _of_file(project, name, about, share, everything=name not in original)
        if text:
            texts.append(text)
            left -= tokens(text) + 1
    used = set(re.findall(r"\b[A-Z]\w+", "\n".join(texts)))
    for name in (name for name in ranked if name not in chosen and any(word in project[name] for word in used)):
        lines = lines_of(project[name])
        types = [each for each in symbols.definitions(name, project[name]) if each.name in used and not each.depth]
        text = fenced(name, "\n".join(_signature(name, lines, each) for each in types), "types that it uses")
        if types and tokens(text) < left:
            texts.append(text)
            left -= tokens(text) + 1
    return "\n\n".join(texts)


def test_files(project: Mapping[str, str], endings: str | tuple[str, ...] = "") -> list[str]:
    """The files that hold a test, and not only helpers."""
    names = (name for name in project if is_test(name) and symbols.is_code(name) and name.endswith(endings))
    return [name for name in names if _TEST.search(project[name])]


def test_sample(project: Snapshot, focus: str, room: int) -> str:
    """The start of the project's most relevant test file, and its most relevant tests."""
    original = project.original
    names = test_files(original)
    if not names:
        return ""
    changed = [name for name in project.changes if name in project and not is_test(name)][:5]
    calls = [f"`{word}(`" for word in changed_definitions(project, changed)[:5]]
    about = Focus(" ".join([*calls, focus, *(PurePosixPath(name).stem for name in changed)]))
    parts = ranked_parts(original, about, ranked_files(original, about, names)[:3])
    name = parts[0].name
    builder = ViewBuilder(original, min(room, SAMPLE))
    if not builder.add_file(name, builder.room):
        head = min([30, *(each.start for each in symbols.definitions(name, original[name])[:1])])
        if not builder.add_lines(name, range(head), builder.room // 2):
            builder.add_lines(name, range(head // 2), builder.room // 2)
        lines = lines_of(original[name])
        starts = [at for at, line in enumerate(lines) if _TEST.match(line)]
        tests = list(pairwise([*starts, len(lines)]))
        scores = about.scores(["\n".join(lines[at:end]) for at, end in tests])
        for _, (at, end) in sorted(zip(scores, tests, strict=True), key=lambda pair: -pair[0])[:3]:
            around = [each for each in symbols.definitions(name, original[name]) if each.start <= at < each.end]
            start = min([at, *(each.start for each in around if each.line == at)])
            rows = [*(each.line for each in around), *range(start, min([end, *(each.end for each in around)]))]
            if not builder.add_lines(name, rows, builder.left):
                builder.add_lines(name, rows[:15], builder.left)
    return builder.view().text


def _of_file(project: Mapping[str, str], name: str, about: Focus, room: int, everything: bool) -> str:
    lines = lines_of(project[name])
    defined = {each.path: each for each in symbols.outer_definitions(name, project[name])}
    parts = ranked_parts(project, about, [name])
    if not everything and len(defined) > 20:
        parts = [part for part in parts if part.score >= parts[0].score * 0.2]
    entries: dict[int, str] = {}
    left = room - tokens(name) - 30
    for part in parts[:200]:
        found = dict(_entry_points(lines, part.start, part.end))
        each = part.definition
        while each and each.path in defined:
            found[each.line] = _signature(name, lines, each)
            each = defined.get(each.owner) if each.depth and each.owner != each.path else None
        for at, text in found.items():
            if at not in entries and tokens(text) + 1 <= left:
                entries[at] = text
                left -= tokens(text) + 1
    return fenced(name, "\n".join(entries[at] for at in sorted(entries)), "bodies are left out") if entries else ""


def _signature(name: str, lines: list[str], definition: Definition) -> str:
    indent = indent_of(lines[definition.line])[:16]
    above = lines[definition.start : definition.line]
    if re.search(r"\b(interface|enum|struct|type) ", definition.header.partition("(")[0]):  # it has no bodies
        return "\n".join(lines[definition.start : min(definition.end, definition.start + MAX_FIELDS)])
    if not name.endswith(".py"):
        at = definition.start
        while at and definition.start - at < 12 and _COMMENT.match(lines[at - 1]):
            at -= 1
        above = lines[at : definition.line]
        return "\n".join([*(line[:200] for line in above), indent + definition.header])
    body = lines[definition.line : definition.end]
    start = next((at + 1 for at, line in enumerate(body) if line.partition("#")[0].rstrip().endswith(":")), len(body))
    quote = _DOCSTRING.match(body[start]) if start < len(body) else None
    docstring = [f"{indent}    ..."]
    if quote:
        text = "\n".join(body[start : start + 20])
        inside = text[quote.end() :].partition(quote[1])[0][:900]
        docstring = [f"{quote[0]}{inside}{quote[1]}"]
    fields = _fields(body[start:]) if definition.header.startswith("class ") else []
    return "\n".join([*above, indent + definition.header, *(docstring if quote or not fields else []), *fields])


def _fields(body: list[str]) -> list[str]:
    """The assignments in a class's own body: the fields of a model, or the members of an enum."""
    nodes = syntax.statements(dedent("\n".join(body)))
    fields = [node for node in nodes if isinstance(node, ast.AnnAssign | ast.Assign)]
    return [line[:200] for node in fields for line in body[node.lineno - 1 : node.end_lineno]][:MAX_FIELDS]


def _entry_points(lines: list[str], start: int, end: int) -> Iterator[tuple[int, str]]:
    for at in range(start, end):
        if _ENTRY.search(lines[at][:300]) and not lines[at].lstrip().startswith(("@", "#", ">>>")):
            text = lines[at][:200]
            for following in lines[at + 1 : at + 8] if text.rstrip().endswith(("(", ",", "= {", "[")) else []:
                if sum(map(text.count, "([{")) <= sum(map(text.count, ")]}")):
                    break
                text += f" {following.strip()[:120]}"
            yield at, text
