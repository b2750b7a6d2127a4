"""The tester's turn: tests written from the task, and a sample run for a program that needs arguments or input."""

import ast
import re
import shlex
from typing import Any

from tercet.errors import BadReply
from tercet.nodes.chatchain.dialogue import Dialogue
from tercet.project import syntax
from tercet.project.fences import blocks
from tercet.project.snapshot import Files
from tercet.prompts import prompt
from tercet.verify.program import Program


def write_tests(dialogue: Dialogue, program: Program | None) -> dict[str, Any]:
    """Gives the new findings. The test file is in the dialogue's last turn."""
    files = dialogue.state["files"]
    sources = syntax.python_sources(files)
    # Bodies stay hidden, or the tests would repeat their mistakes. Only its text tells how a program is started.
    entry = program.entry if program and (program.takes_input or not syntax.definitions(files[program.entry])) else None
    dialogue.files = {name: text if name == entry else syntax.outline(name, text) for name, text in sources.items()}
    if program and entry:
        requests = ["chatchain.subprocess", *["chatchain.sample"] * program.takes_input]
        dialogue.fields["sample_request"] = " ".join(prompt(r, command=shlex.join(program.command)) for r in requests)
    code = dialogue.ask(lambda reply: read_tests(reply, sources), attempts=2)
    found: dict[str, Any] = {"tester_asked": True}
    for entry_turn in dialogue.turns:
        if sample := read_sample(entry_turn["text"]):
            found["sample"] = sample
    if code:
        found["tests"] = next(name for name in ("test_main.py", "test_task.py", "test_task_2.py") if name not in files)
        dialogue.turns[-1]["files"] = {found["tests"]: code}
    return found


def read_sample(reply: str) -> dict[str, Any] | None:
    run = re.search(r"^\W*RUN\W*:\W*(?:python3? +(?:-m +)?\S+?)(?:`|$| +([^`\n]*))", reply, re.M)
    typed = re.findall(r"^\W*INPUT\W*?:\** ?(.*)$", reply, re.M)
    try:
        arguments = shlex.split(run[1] or "") if run else []
    except ValueError:
        return None
    text = "".join(line.strip("` ").replace("\\n", "\n") + "\n" for line in typed)
    return {"arguments": arguments, "input": text} if run or typed else None


def read_tests(reply: str, sources: Files) -> str:
    """The test file in a reply, mended where code can do it: it must test the project, not a copy of it."""
    owners = {name: syntax.module_name(path) for path, text in sources.items() for name in syntax.definitions(text)}
    code = "\n\n".join(
        block.code
        for block in blocks(reply)
        if re.search(r"\bassert|raises\(", block.code) and syntax.statements(block.code)
    )
    body = [node for node in syntax.statements(code) if getattr(node, "name", None) not in owners]
    loose = [node for node in body if isinstance(node, ast.Assert)]
    if loose or len(body) < len(syntax.statements(code)):
        parts = [ast.unparse(node) for node in body if node not in loose]
        parts += [f"def test_{number}():\n    {ast.unparse(node)}" for number, node in enumerate(loose, 1)]
        code = "\n\n\n".join(parts) + "\n"
    if not re.search(r"^\s*def test", code, re.M):
        raise BadReply("it has no tests. Give pytest functions named test_..., with asserts, in one code block.")
    missing = sorted({name for _, name in syntax.undefined_names(code)})
    modules = {"pytest", "unittest", "subprocess", "sys", "os", "math", *map(syntax.module_name, sources)}
    if unknown := [name for name in missing if name not in owners and name not in modules]:
        raise BadReply(f"the tests use {', '.join(unknown)}, which the code does not have.")
    lines = [f"from {owners[name]} import {name}\n" if name in owners else f"import {name}\n" for name in missing]
    projects = "|".join(re.escape(syntax.module_name(path).partition(".")[0]) for path in sources)
    if not re.search(rf"(?<![.\w])({projects})\b", "".join(lines) + code):
        raise BadReply(f"the tests neither import nor run {', '.join(sources)}, so they test nothing.")
    return "".join(lines) + ("\n\n" if lines else "") + code
