"""What a tester needs to know about a product in order to use it."""

import re
import shlex
from typing import TypedDict

from tercet.verify.job import Job
from tercet.verify.languages import language_of
from tercet.verify.products import servers
from tercet.verify.products.programs import Program

MAX_LINES = 40
_USAGE = re.compile(r"\b(add_argument|add_parser|option|argument|command|input|question|getpass)\(|\bargv\b|[Uu]sage")
_CONTROL = re.compile(r"<(?:input|select|textarea|button|form|canvas|a)\b[^>]*>[^<\n]{0,60}|<\w+[^>]*\bid=[^>]*>", re.I)


class Interface(TypedDict):
    language: str  # "" where Tercet cannot run a tester's tests
    form: str  # library, command, server, window or page
    command: str
    entry: str
    takes_input: bool
    details: str  # routes, arguments and prompts, or a page's controls
    test_file: str  # a free name for the tester's file
    setup: list[str]  # the commands that come before `command`


def describe(job: Job) -> Interface:
    language = language_of(job)
    program = language.program(job)
    form = program.form if program else "library"
    wished = language.test_file(job, program)
    names = [wished, *(re.sub(r"(task|main|server)(?=[^/]*$)", rf"\1_{number}", wished) for number in range(2, 100))]
    return Interface(
        language=language.name if wished else "",
        form="window" if form == "terminal" else form,
        command=shlex.join(program.command) if program else "",
        entry=program.entry if program else "",
        takes_input=bool(program and program.takes_input),
        details="\n".join(_details(job, program)[:MAX_LINES]) if program else "",
        test_file=job.tests or next(name for name in names if not job.project.has(name)),
        setup=language.preparation(job),
    )


def _details(job: Job, program: Program) -> list[str]:
    if program.form == "server":
        return [
            f"{route['method']} {route['path']} {route['body']}".strip()
            for route in servers.routes(job.task, program.text)
        ]
    if program.form == "page":
        return [" ".join(tag.split())[:200] for tag in _CONTROL.findall(program.text)]
    return [line.strip()[:200] for line in program.text.splitlines() if _USAGE.search(line)]
