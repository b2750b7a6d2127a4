"""Runs a full-screen program on a pseudo-terminal, and types keys."""

import os
import re
import select
import subprocess
import sys
import time
from contextlib import suppress

from . import settings, tell

KEYS = (b"\x1bOA", b"\x1bOC", b"\x1bOB", b"\x1bOD", b" ", b"\n", b"w", b"a", b"s", b"d", b"1", b"q")


def main() -> None:
    ours, theirs = os.openpty()
    tell(opened=True)
    environment = {**os.environ, "TERM": "xterm", "LINES": "40", "COLUMNS": "120"}
    process = subprocess.Popen(settings()["command"], stdin=theirs, stdout=theirs, env=environment)
    select.select([ours], [], [], 5)
    shown = b""
    for key in KEYS:
        time.sleep(0.15)
        with suppress(OSError):
            while select.select([ours], [], [], 0)[0] and len(shown) < 10_000_000:
                shown += os.read(ours, 65536)
            os.write(ours, key)
    if re.sub(rb"\x1b(\[[^a-zA-Z]*[a-zA-Z]|[(=>].?)|[\x00-\x20]", b"", shown):
        tell(drawn=True)
    sys.exit(process.poll())
