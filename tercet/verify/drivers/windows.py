"""Starts a program with a window, with a stand-in for its user inside it. Each toolkit has a file of its own."""

from __future__ import annotations

import os
import re
import runpy
import sys
import threading
import time
import traceback
from importlib import import_module
from pathlib import Path

from . import settings, tell

# A control with just this label is spared. Where another ends the program, that is started again for the rest.
LEAVES = re.compile(r"^\W*(quit|exit|close)\W*$", re.I)


class User:
    """Keeps count of the actions, and ends the program once all are done and it has stayed up."""

    def __init__(self) -> None:
        self.started = self.beat = time.monotonic()
        self.actions = 0
        self.is_open = self.is_done = False

    def opened(self) -> None:
        self.beat = time.monotonic()
        if not self.is_open:
            self.is_open = True
            tell(opened=True)

    def does(self, action: str) -> bool:
        """Whether the action is still to be done. An earlier start of the program may have had it."""
        self.actions += 1
        is_new: bool = self.actions > settings()["skip"]
        if is_new:
            tell(action=action, finished=False)
        return is_new

    def finish(self) -> None:
        self.is_done = True
        tell(finished=True)

    def give_up(self) -> None:
        """The program is then started again, for the rest of the actions."""
        tell(gave_up=True, finished=False)
        os._exit(0)

    def guard(self) -> None:
        while True:
            time.sleep(0.05)
            now = time.monotonic()
            is_alive = now - self.beat < 0.5
            if self.is_done and is_alive and now - self.started > settings()["stay"]:
                os._exit(0)
            if self.is_open and now - self.beat > settings()["seconds"] / 2:
                tell(frozen=True)
                os._exit(0)
            if self.is_open and is_alive and now - self.started > settings()["seconds"]:
                self.give_up()


def main() -> None:
    user = User()
    import_module(f"{__package__}.{settings()['toolkit']}_user").attach(user)
    threading.Thread(target=user.guard, daemon=True).start()
    command = settings()["command"]
    sys.argv = command[-1:]
    try:
        if command[0] == "-m":
            runpy.run_module(command[1], run_name="__main__", alter_sys=True)
        else:
            sys.path[0] = str(Path(command[0]).resolve().parent)
            runpy.run_path(command[0], run_name="__main__")
    except Exception as error:
        show(error)
        sys.exit(1)


def show(error: BaseException) -> None:
    """The traceback, without the frames of this driver."""
    frames = [
        each for each in traceback.extract_tb(error.__traceback__) if not re.search(r"/verify/|runpy", each.filename)
    ]
    lines = ["Traceback (most recent call last):\n", *traceback.format_list(frames)]
    sys.stderr.write("".join(lines + traceback.format_exception_only(type(error), error)))
