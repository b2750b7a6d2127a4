"""Types the task's commands into one shell, and reports what each printed."""

import os
import select
import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from . import settings, tell

MAX_OUTPUT = 20_000


def main() -> None:
    with ExitStack() as stack:
        if "server" in settings():
            from .serving import Server

            if not stack.enter_context(Server()).address:
                sys.exit("the server did not start")
        run_steps(Path(stack.enter_context(tempfile.TemporaryDirectory())))


def run_steps(scratch: Path) -> None:
    for name, command in settings()["aliases"].items():
        (scratch / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (scratch / name).chmod(0o755)
    environment = {**os.environ, "PATH": f"{scratch}:{os.environ['PATH']}"}
    shell = subprocess.Popen(["/bin/sh"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, env=environment)
    assert shell.stdin
    assert shell.stdout
    for number, step in enumerate(settings()["steps"]):
        typed, out, err = (scratch / f"{number}.{stream}" for stream in ("in", "out", "err"))
        typed.write_text(step["input"])
        out.touch()
        err.touch()
        streams = " ".join(f"{sign}{shlex.quote(str(path))}" for sign, path in (("<", typed), (">", out), ("2>", err)))
        # `command` keeps a syntax error from ending the shell.
        shell.stdin.write(f"command eval {shlex.quote(step['command'])} {streams}; echo $?\n".encode())
        is_done = select.select([shell.stdout], [], [], settings()["seconds"])[0]
        status = shell.stdout.readline().strip() if is_done else b""
        tell(step={"code": int(status) if status else None, "stdout": read(out), "stderr": read(err)})
        if not status:
            break
    shell.kill()


def read(path: Path) -> str:
    with path.open(errors="replace") as file:
        return file.read(MAX_OUTPUT)
