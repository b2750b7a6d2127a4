"""Driving one run from the terminal: progress, Ctrl-C, questions for the user, the result and the exit status."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from tercet.cli.progress import Progress, err
from tercet.cli.results import INTERRUPTED, exit_status, print_result
from tercet.cli.terminal import complain, note, print_json
from tercet.errors import InputError, TercetError
from tercet.runs.export import deliver
from tercet.runs.runner import Listener, Result, Runner
from tercet.tools.approval import is_clear


@contextmanager
def interruptible(stop: Callable[[], None], hint: str) -> Iterator[None]:
    """One Ctrl-C calls `stop`. A second ends the process, which loses only the calls in flight."""

    def first(*_: Any) -> None:
        signal.signal(signal.SIGINT, second)
        os.write(2, b"\nStopping at the next checkpoint. Press Ctrl-C again to stop at once.\n")
        stop()

    def second(*_: Any) -> None:
        show_cursor = "\033[?25h" if err.is_terminal else ""
        os.write(2, f"{show_cursor}\n{hint}\n".encode())
        os._exit(INTERRUPTED)

    previous = signal.signal(signal.SIGINT, first)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def attend(runner: Runner, run: str, action: Callable[[Listener | None], Result], as_json: bool, quiet: bool) -> None:
    """Carry out `action`, answer the run's questions on a terminal, print its result, and exit."""
    command = f"tercet resume {run}{runner.server_flag}"
    while True:
        try:
            with (
                nullcontext() if quiet else Progress() as progress,
                interruptible(runner.stop, f"Continue with: {command}"),
            ):
                result = action(progress)
        except TercetError as error:
            if type(error) is TercetError and _may_exist(runner, run):
                raise TercetError(f"{error}\nContinue with: {command}") from None
            raise
        if result["status"] != "waiting" or not (sys.stdin.isatty() and err.is_terminal):
            break
        _show_question(result["interrupt"])
        try:
            reply = _read_reply(result["interrupt"])
        except (EOFError, KeyboardInterrupt):
            break
        action = partial(runner.resume, runner.find(run), reply, {})
    if result["status"] == "done":
        deliver(runner, result)
    status = exit_status(result)
    if status == INTERRUPTED:
        result["status"] = "stopped"
    print_json(result) if as_json else print_result(result, runner.server_flag)
    _say_how_to_continue(result, command)
    sys.exit(status)


def _may_exist(runner: Runner, run: str) -> bool:
    """Return False only if the store is known to lack the run, so that there is nothing to resume."""
    try:
        return bool(runner.server_flag or runner.find(run))
    except TercetError as error:
        return not isinstance(error, InputError)


def _show_question(pause: dict[str, Any]) -> None:
    if "plan" in pause:
        note(pause["plan"], "default")
    note(pause["question"], "bold")


def _read_reply(pause: dict[str, Any]) -> str:
    lines = [err.input("> ")]
    while pause["kind"] == "approval" and not is_clear(lines[0], len(pause.get("calls", [None]))):
        note('That is not a clear answer. Type yes, no and any reason, or {"args": {...}}.')
        lines = [err.input("> ")]
    while pause["kind"] == "plan" and "=" in lines[0] and lines[-1].strip():  # a plan ends at an empty line
        lines.append(err.input("> "))
    return "\n".join(lines)


def _say_how_to_continue(result: Result, command: str) -> None:
    pause = result.get("interrupt", {})
    if result["status"] == "waiting":
        _show_question(pause)
        command += ' --reply "TEXT"'
    elif limit := pause.get("limit"):
        flag = f"--{limit.replace('_', '-')}"
        complain(f"The budget of {flag} {pause[limit]} is spent. The work so far is kept.")
        command += f" {flag} {max(2 * pause[limit], 10)}"
    elif result["status"] == "error":
        complain(result["error"])
    if result["status"] != "done":
        note(f"Continue with: {command}", "bold")
