"""Whether the checks got to the code that a change touched. The drivers watch its lines and report each arrival."""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tercet.files import is_test
from tercet.project import symbols, syntax
from tercet.project.lines import differences, lines_of
from tercet.verify.job import Job

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMMENT = re.compile(r"\s*(#|//|/\*|\*|$)")


@dataclass(frozen=True)
class Target:
    """One changed place. Running any of its lines reaches it, and with no lines so does opening its file."""

    file: str
    name: str  # the function or constant, or "" for the file's top level
    lines: frozenset[int] = frozenset()

    @property
    def label(self) -> str:
        return f"{self.file}: {self.name}" if self.name else self.file


@dataclass
class Coverage:
    targets: list[Target] = field(default_factory=list)
    reached: set[str] = field(default_factory=set)
    measured: set[str] = field(default_factory=set)  # the scripts that Node reported on

    def watched_lines(self) -> dict[str, dict[int, str]]:
        """For each file, the label of each line to watch."""
        watched: dict[str, dict[int, str]] = {}
        for target in self.targets:
            watched.setdefault(target.file, {}).update(dict.fromkeys(target.lines, target.label))
        return watched

    def credit(self, events: Iterable[Mapping[str, Any]]) -> bool:
        """Take note of a run that passed, and say whether it reached anything. A test that failed gets no credit."""
        found: set[str] = set()
        pending: set[str] = set()
        for event in events:
            if "measured" in event:
                self.measured.add(event["measured"])
            if "reached" in event:
                pending.add(event["reached"])
            if "state" in event:
                if event["state"] == "passed":
                    found |= pending
                pending = set()
        found = (found | pending) & {target.label for target in self.targets}
        self.reached |= found
        return bool(found)

    def credit_by_name(self, job: Job, tests: str, *, unwatched: bool) -> bool:
        """For code or a runner that nothing can watch: whether passing tests name a changed function, or its caller."""
        found = _named(job, [each for each in self.targets if unwatched or each.file not in self.measured], tests)
        self.reached |= found
        return bool(found)

    def concerns(self, job: Job, test: str) -> bool:
        """Whether a test that did not pass might depend on the change. Any may on one outside all functions."""
        return not all(target.name for target in self.targets) or self.is_named_in(job, test)

    def is_named_in(self, job: Job, test: str) -> bool:
        """Whether a test names a changed function, or one that calls it."""
        return bool(_named(job, self.targets, test))

    def missed(self) -> list[str]:
        return sorted({target.label for target in self.targets} - self.reached)


def _named(job: Job, places: list[Target], tests: str) -> set[str]:
    """The labels of the places that these tests name, directly or through the definitions that they name."""
    bodies: dict[str, str] = {}
    for name in job.sources(*{"." + target.file.rpartition(".")[2] for target in places}):
        lines = job.project[name].split("\n")
        for definition in symbols.definitions(name, job.project[name]):
            body = "\n".join(lines[definition.start : definition.end])
            bodies[definition.name] = f"{bodies.get(definition.name, '')}\n{body}"
    named: set[str] = set()
    fresh = {"exports", *re.findall(r"\w+", tests)}  # a test gives a module's own function any name
    while fresh:
        named |= fresh
        fresh = {word for name in fresh for word in re.findall(r"\w+", bodies.get(name, ""))} - named
    return {target.label for target in places if target.name in named}


def targets(job: Job) -> list[Target]:
    """Loading a file runs its top level, so that counts only for a change that touches no function."""
    found: list[Target] = []
    for name in job.changed:
        if name not in job.project or is_test(name):
            continue
        lines = _changed_lines(job.original.get(name, ""), job.project[name])
        if name.endswith(".py") and symbols.parses(name, job.project[name]):
            found += _python_targets(job, name, lines)
        elif not symbols.is_code(name):
            found.append(Target(name, ""))
        else:
            found += _other_targets(name, job.project[name], lines)
    return [target for target in found if target.name] or found


def _changed_lines(old: str, new: str) -> set[int]:
    """The lines of code that are new, and those on either side of removed code."""
    before, after = lines_of(old), lines_of(new)
    lines: set[int] = set()
    for old_start, old_end, start, end in differences(before, after):
        written = {index + 1 for index in range(start, end) if not _COMMENT.match(after[index])}
        removed = any(not _COMMENT.match(line) for line in before[old_start:old_end])
        lines |= written or ({start, end + 1} if removed else set())
    return lines


def _other_targets(name: str, text: str, lines: set[int]) -> list[Target]:
    definitions = symbols.definitions(name, text)
    grouped: dict[str, set[int]] = {}
    for line in lines:
        around = [each for each in definitions if each.start < line <= each.end and not each.local]
        owner = max(around, key=lambda each: each.depth).name if around else ""
        grouped.setdefault(owner, set()).add(line)
    return [Target(name, owner, frozenset(own)) for owner, own in grouped.items()] or [Target(name, "", frozenset({1}))]


def _python_targets(job: Job, name: str, changed: set[int]) -> list[Target]:
    text = job.project[name]
    functions = [node for node in syntax.walk(text) if isinstance(node, _FUNCTIONS)]
    outside = changed - {line for function in functions for line in _span(function)}
    settings = _assigned(text, outside)
    if settings and _tests_mention(job, settings):
        settings = set()
    unchanged = {ast.dump(node) for node in syntax.walk(job.original.get(name, "")) if isinstance(node, _FUNCTIONS)}
    found = []
    for function in functions:
        lines = _lines_to_watch(function, changed)
        if lines and ast.dump(function) not in unchanged:
            found.append(Target(name, function.name, frozenset(lines)))
    taken = {line for target in found for line in target.lines}
    for setting in sorted(settings):
        nodes = (node for function in functions for node in ast.walk(function))
        reads = {
            getattr(node, "lineno", 0)
            for node in nodes
            if setting in (getattr(node, "id", 0), getattr(node, "attr", 0))
        }
        if reads and not reads & taken:  # a line has one label
            found.append(Target(name, setting, frozenset(reads)))
            taken |= reads
    return found or [Target(name, "", frozenset(outside or range(1, text.count("\n") + 2)))]


def _lines_to_watch(function: ast.FunctionDef | ast.AsyncFunctionDef, changed: set[int]) -> set[int]:
    """The whole of each innermost statement that changed. A changed signature is reached by any call."""
    whole = _span(function)
    body = function.body[1:] if ast.get_docstring(function) else function.body
    lines: set[int] = set()
    for line in changed.intersection(whole) if body else ():
        if line < function.body[0].lineno:
            lines.update(range(body[0].lineno, whole.stop))
        parts = (node for statement in body for node in ast.walk(statement))
        around = [node for node in parts if isinstance(node, ast.stmt | ast.ExceptHandler) and line in _span(node)]
        if around and not any(isinstance(node, _FUNCTIONS) for node in around):
            innermost = min(around, key=lambda node: len(_span(node)))
            lines.update(_span(innermost))
    return lines


def _span(node: ast.stmt | ast.ExceptHandler) -> range:
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    return range(first, (node.end_lineno or node.lineno) + 1)


def _assigned(text: str, lines: set[int]) -> set[str]:
    """The constants that are set on these lines. Such a change is exercised where the constant is read."""
    names = set()
    for node in syntax.walk(text) if lines else ():
        if isinstance(node, ast.Assign | ast.AnnAssign) and lines.intersection(_span(node)):
            goals = node.targets if isinstance(node, ast.Assign) else [node.target]
            names |= {goal.id for goal in goals if isinstance(goal, ast.Name)}
    return names


def _tests_mention(job: Job, names: set[str]) -> bool:
    mention = re.compile(rf"\b({'|'.join(names)})\b")
    return any(mention.search(job.project[name]) for name in job.project if is_test(name))
