"""The tester's turn: tests written from the task and the interface, and a sample run for a program that takes input."""

import ast
import re
import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath

from tercet import verify
from tercet.errors import BadReply
from tercet.files import is_test
from tercet.models.messages import tokens
from tercet.nodes.chatchain.checking import check, job
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.phases.earlier_tests import EarlierTests, failing_tests
from tercet.nodes.chatchain.state import Findings
from tercet.nodes.chatchain.work import Work
from tercet.project import syntax, views
from tercet.project.edits.fences import blocks
from tercet.project.snapshot import Snapshot
from tercet.prompts import prompt
from tercet.runtime.caller import Speaker
from tercet.verify import Interface, Sample

MOST_TESTS = 5  # as the prompts say
_FIXTURES = {"page": "page", "server": "server"}  # by the product's form
_IMPORTS = {
    **{name: f"import {name}" for name in ("pytest", "unittest", "subprocess", "sys", "os", "math", "json", "re")},
    "urllib": "import urllib.request",
    "urlopen": "from urllib.request import urlopen",
    "Request": "from urllib.request import Request",
    "expect": "from playwright.sync_api import expect",
}


def write_tests(dialogue: Dialogue) -> str:
    work = dialogue.work
    work.findings |= Findings(tester_asked=True, has_heard=False)
    code = work.code
    product = verify.describe(job(work, code))
    form = _form(product, code)
    # A company's own prompt asks for plain pytest.
    if not form or ("{test_form}" not in dialogue.template and product["language"] != "python"):
        return ""
    wording = dialogue.strategy.test_form(form, bool(code.original))
    dialogue.fields["test_form"] = prompt(f"chatchain.tests_{wording}", name=product["test_file"])
    if product["form"] == "command":
        requests = ["subprocess"] if form == "pytest" else ["child_process"]
        if product["takes_input"]:
            requests.append("sample")
        texts = [prompt(f"chatchain.{request}", command=product["command"]) for request in requests]
        dialogue.fields["sample_request"] = " ".join(texts)
    dialogue.show = lambda room: {"codes": _interface(code, product, dialogue.focus, room)}

    name = work.findings.get("tests") or product["test_file"]
    earlier = EarlierTests(name, work.files[name], check(work, code)) if name in work.files and work.requests else None
    if earlier:
        dialogue.postscript = earlier.request(dialogue.work.caller.room(dialogue.speaker) // 3)
    elif "{test_form}" in dialogue.template and not product["takes_input"]:  # a sample comes after the tests
        dialogue.speaker = Speaker(dialogue.assistant, enough=_first_tests)

    def read_new(reply: str) -> str:
        return read_node_tests(reply, code) if form in ("node", "own") else read_tests(reply, code, _FIXTURES.get(form))

    def read(reply: str) -> str:
        if sample := read_sample(reply):
            work.findings["sample"] = sample
        return earlier.revised(reply, read_new) if earlier else read_new(reply)

    tests = dialogue.ask(read, attempts=2)
    if tests is not None:
        work.findings["tests"] = name if tests else ""
        work.change({name: tests or None})
    return tests or ""


def revise_failing_tests(work: Work) -> None:
    """If a test from before the latest request fails, the tester says whether it is overruled, before any fix."""
    if not work.requests or not work.findings.get("tests") or work.findings.get("tester_asked"):
        return
    if failing_tests(check(work)):
        phase, work.caller.phase = work.caller.phase, work.company.tester()
        write_tests(Dialogue(work, work.company.tester()))
        work.caller.phase = phase


def _first_tests(reply: str) -> str:
    """Return a reply up to the end of as many tests as were asked for, if it has gone on to another."""
    starts = [found.start() for found in re.finditer(r"\n\n(?:@.*\n)*def test", reply)]
    return reply[: starts[MOST_TESTS]].rstrip() + "\n```" if len(starts) > MOST_TESTS else ""


def _form(product: Interface, code: Snapshot) -> str:
    if product["test_file"].endswith(".py") and product["language"]:
        return product["form"] if product["form"] in _FIXTURES else "pytest"
    if product["language"] != "javascript":
        return ""
    return "own" if views.test_files(code.original, PurePosixPath(product["test_file"]).suffix) else "node"


def _interface(code: Snapshot, product: Interface, focus: str, room: int) -> str:
    """Bodies stay hidden, or the tests would repeat their mistakes."""
    parts = [product["details"]]
    if sample := views.test_sample(code, focus, room // 3):
        parts.append(prompt("chatchain.own_tests", sample=sample))
    interface = views.interface(code, focus, max(room - sum(map(tokens, parts)), 0))
    return "\n\n".join(filter(None, [interface, *parts]))


def read_sample(reply: str) -> Sample | None:
    run = re.search(r"^\W*RUN\W*:\W*(?:(?:python3?|node) +(?:-m +)?\S+?)(?:`|$| +([^`\n]*))", reply, re.M)
    typed = re.findall(r"^\W*INPUT\W*?:\** ?(.*)$", reply, re.M)
    try:
        arguments = shlex.split(run[1] or "") if run else []
    except ValueError:
        return None
    text = "".join(line.strip("` ").replace("\\n", "\n") + "\n" for line in typed)
    return {"arguments": arguments, "input": text} if run or typed else None


def read_node_tests(reply: str, project: Mapping[str, str]) -> str:
    written = [block.code for block in blocks(reply) if re.search(r"\b(assert|expect|should|t)\b[.(]", block.code)]
    if not written or re.search(r"^\s*def test", written[0], re.M):
        raise BadReply("it has no tests. Give them, with their assertions, in one code block.")
    scripts = [PurePosixPath(name) for name in project if re.search(r"\.[cm]?[jt]sx?$", name) and not is_test(name)]
    stems = "|".join(re.escape(path.stem) for path in scripts)
    if not re.search(rf"""[/'"` ]({stems})(\.\w+)?['"` ]|['"](\.\.?|[@~#](?=/))[\w./-]*['"]""", written[0]):
        raise BadReply("the tests neither load nor run the project's code, so they test nothing.")
    return written[0]


def read_tests(reply: str, project: Mapping[str, str], fixture: str | None = None) -> str:
    """The pytest file in a reply, mended where code can do it: it must test the project, not a copy of it."""
    asserting = [block.code for block in blocks(reply) if re.search(r"\bassert|raises\(|\bexpect\(", block.code)]
    code = "\n\n".join(filter(syntax.statements, asserting))
    sources = [name for name in project if name.endswith(".py") and not is_test(name)]
    defined = syntax.definitions(code)
    code = _without_copies(code, _owners(defined, sources, project), fixture)
    if not re.search(r"^\s*def test", code, re.M):
        raise BadReply("it has no tests. Give pytest functions named test_..., with asserts, in one code block.")
    missing = {name for _, name in syntax.undefined_names(code)}
    modules = {syntax.module_name(name) for name in sources}
    imports = _IMPORTS | {module: f"import {module}" for module in missing & modules}
    imports |= {name: f"from {module} import {name}" for name, module in _owners(missing, sources, project).items()}
    if unknown := sorted(missing - imports.keys()):
        raise BadReply(f"the tests use {', '.join(unknown)}, which the code does not have.")
    if missing:
        code = "\n".join(imports[name] for name in sorted(missing)) + f"\n\n\n{code}"
    words = set(re.findall(r"(?<![.\w])\w+", re.sub(r"^\s*def test.*", "", code, flags=re.M)))
    if fixture not in words and not words & {module.partition(".")[0] for module in modules}:
        lack = f"do not use the fixture `{fixture}`" if fixture else f"neither import nor run {', '.join(sources[:5])}"
        raise BadReply(f"the tests {lack}, so they test nothing.")
    return code


def _owners(names: set[str], sources: list[str], project: Mapping[str, str]) -> dict[str, str]:
    """The project's module for each of the names that it defines."""
    owners: dict[str, str] = {}
    for path in sources:
        if any(name in project[path] for name in names):
            owners |= dict.fromkeys(names & syntax.definitions(project[path]), syntax.module_name(path))
    return owners


def _without_copies(code: str, owned: Mapping[str, str], fixture: str | None) -> str:
    """Drops the project's own definitions, and makes a test of each loose assert."""
    statements = syntax.statements(code)
    body = [node for node in statements if getattr(node, "name", None) not in owned]
    loose = [node for node in body if isinstance(node, ast.Assert)]
    if not loose and len(body) == len(statements):
        return code
    parts = [ast.unparse(node) for node in body if node not in loose]
    parts += [f"def test_{number}({fixture or ''}):\n    {ast.unparse(node)}" for number, node in enumerate(loose, 1)]
    return "\n\n\n".join(parts) + "\n"
