"""The tester's tests after a later request: each stays, unless the tester says that the request overrules it."""

import ast
import re
from collections.abc import Callable

from tercet import verify
from tercet.errors import BadReply
from tercet.models.messages import clip
from tercet.project import syntax
from tercet.project.edits.fences import blocks
from tercet.project.edits.splicing import without
from tercet.project.lines import lines_of
from tercet.project.views import fenced
from tercet.prompts import prompt
from tercet.verify import Check, Report

_OVERRULED = re.compile(r"^\W*DELETE (.+) FROM \S+\s*$", re.M)
_TITLE = re.compile(r"""\b(?:test|it)\(\s*(["'`])(.+?)\1""")


def failing_tests(report: Report) -> list[Check]:
    wrong = [*verify.having(report["checks"], "failed"), *verify.having(report["checks"], "disputed")]
    return [each for each in wrong if each["origin"] == "model" and each["kind"] == "test"]


class EarlierTests:
    def __init__(self, name: str, text: str, report: Report) -> None:
        self.name, self.text, self.failing = name, text, failing_tests(report)

    def request(self, room: int) -> str:
        """What the tester is told, within some tokens."""
        listed = "\n".join(f"- {each['name']}: {each['detail']}" for each in self.failing)
        failures = prompt("chatchain.results_failed", failures=clip(listed, room // 3)) if listed else ""
        tests = fenced(self.name, clip(self.text, room * 2 // 3))
        return prompt("chatchain.earlier_tests", name=self.name, tests=tests, failures=failures)

    def revised(self, reply: str, read: Callable[[str], str]) -> str:
        """The file after the tester's reply, of which `read` gives the tests. Empty if none is left."""
        overruled = {name.strip("`\"' ") for name in _OVERRULED.findall(reply)}
        if not self.name.endswith(".py"):
            new = read(reply)
            if lost := sorted(_titles(self.text) - _titles(new) - overruled):
                raise BadReply(f"the file lacks these earlier tests, which must stay: {'; '.join(lost)}.")
            return new
        has_tests = any("assert" in block.code or "def test" in block.code for block in blocks(reply))
        text = self._extended(self._without(self.text, overruled), "" if overruled and not has_tests else read(reply))
        return text if re.search(r"^\s*(async )?def test", text, re.M) else ""

    def _extended(self, old: str, new: str) -> str:
        """Of two tests with one name, the new replaces the old only if that fails. Otherwise it gets another name."""
        known = {ast.dump(node) for node in syntax.statements(old)}
        failing = {word for each in self.failing for word in re.findall(r"\w+", each["name"])}
        taken = syntax.definitions(old)
        imports: list[str] = []
        added: list[str] = []
        for node in syntax.statements(new):
            if ast.dump(node) in known:
                continue
            start = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
            code, name = "\n".join(lines_of(new)[start - 1 : node.end_lineno]), getattr(node, "name", "")
            if name in taken and (name in failing or not name.lower().startswith("test")):
                old = self._without(old, {name})
            elif name in taken:
                free = next(f"{name}_{n}" for n in range(2, len(taken) + 3) if f"{name}_{n}" not in taken)
                code, taken = re.sub(rf"\b(def|class) {name}\b", rf"\1 {free}", code, count=1), taken | {free}
            (imports if isinstance(node, ast.Import | ast.ImportFrom) else added).append(code)
        lines = lines_of(old)
        ends = [
            node.end_lineno or 0 for node in syntax.statements(old) if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        at = max(ends, default=0)
        return "\n\n\n".join(["\n".join([*lines[:at], *imports, *lines[at:]]), *added]).strip() + "\n"

    def _without(self, text: str, names: set[str]) -> str:
        left = "".join(f"{line}\n" for line in without(self.name, lines_of(text), names))
        if left.strip() and not syntax.statements(left):  # a class has lost its last test
            raise BadReply("that would leave an empty class. Delete the class by its name.")
        return left


def _titles(text: str) -> set[str]:
    return {title for _, title in _TITLE.findall(text)}
