"""Where generated code runs: no network, no keys, no files but its own, and limits on everything else."""

import json
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tercet.errors import InputError, redact
from tercet.sandbox.folders import SandboxError, collect, explained, put, workspace

if TYPE_CHECKING:
    from tercet.sandbox.jail import Job

__all__ = ["Outcome", "Sandbox", "SandboxError", "collect", "probe", "put", "workspace"]

MAX_OUTPUT = 1_000_000
log = logging.getLogger(__name__)
_JAIL = Path(__file__).with_name("jail.py")
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_ENVIRONMENT = {
    **dict.fromkeys(("USER", "LOGNAME"), "sandbox"),
    **dict.fromkeys(("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"), "dummy"),
    **dict.fromkeys(("PYTHONUTF8", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "OMP_NUM_THREADS"), "1"),
    **dict.fromkeys(("PYGAME_HIDE_SUPPORT_PROMPT", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "NO_COLOR"), "1"),
    "LANG": "C.UTF-8",
    "MPLBACKEND": "Agg",
    "QT_QPA_PLATFORM": "offscreen",
    "OPENSSL_CONF": "/dev/null",
}


@dataclass(frozen=True)
class Outcome:
    code: int | None  # None if the command was ended at a limit
    limit: str | None  # time, memory, processes or output
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return "\n".join(filter(None, [self.stdout.rstrip(), self.stderr.rstrip()]))

    @property
    def ending(self) -> str:
        return f"stopped at the {self.limit} limit" if self.limit else f"exit status {self.code}"


class Abilities(NamedTuple):
    confined: bool
    private: bool  # namespaces too: a loopback, shared memory, /proc and a file system of its own
    cause: str  # of what is lacking


@dataclass(frozen=True)
class Sandbox:
    mode: str = "auto"  # or "none", which keeps the limits and the clean environment but isolates nothing
    network: bool = False
    seconds: float = 20
    memory: int = 2 * 1024**3
    reserve: bool = False  # it may reserve more than `memory`, as browsers and Go do, provided that it uses less
    processes: int = 64
    output: int = MAX_OUTPUT
    readable: Sequence[str] = ()  # further files and folders
    scratch: Sequence[str] = ()  # those of them that take writes, where Linux can throw these away afterwards
    path: Sequence[str] = ()  # folders that come first on its PATH
    environment: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.mode not in ("auto", "none"):
            raise InputError(f"sandbox must be auto or none, not {self.mode!r}.")

    def missing(self) -> str | None:
        """Why nothing can be run on this machine, if so."""
        if self.mode == "none" or abilities().confined:
            return None
        return (
            f"this machine has no sandbox ({abilities().cause}). It needs Linux with Landlock, or macOS. "
            "--sandbox none runs without one"
        )

    def has_loopback(self) -> bool:
        """Whether a program can listen on a port, make a Unix socket, and share memory with its children."""
        return self.mode == "none" or abilities().private

    def has_display(self) -> bool:
        return self.has_loopback() and shutil.which("Xvfb") is not None

    def run(self, command: Sequence[str], folder: Path, stdin: str = "", display: bool = False) -> Outcome:
        """Run `command` in a folder from `workspace`. Its `python` is this one, unless `path` has another."""
        outcome = self._jailed(command, folder, stdin, display, self.mode != "none" and abilities().private)
        log.info("Ran %.200s: %s", " ".join(command), outcome.ending)
        return outcome

    def _jailed(self, command: Sequence[str], folder: Path, stdin: str, display: bool, private: bool) -> Outcome:
        found = shutil.which("node")
        node = [Path(found).resolve()] if found else []
        path = [*self.path, Path(sys.executable).parent, *(each.parent for each in node), *_SYSTEM_PATH]
        environment = {"PATH": os.pathsep.join(map(str, path)), **_ENVIRONMENT}
        environment |= dict.fromkeys(("HOME", "TMPDIR"), str(folder.parent / "home"))
        job: Job = {
            "caller": os.getpid(),
            "command": [part.replace("\0", "") for part in command],
            "folder": str(folder),
            "stdin": stdin,
            "environment": {**environment, **self.environment},
            "readable": [str(each) for each in (*self.readable, *node)],
            "scratch": list(self.scratch),
            "confined": self.mode != "none",
            "private": private,
            "network": self.network,
            "display": shutil.which("Xvfb") if display else None,
            "seconds": self.seconds,
            "memory": self.memory,
            "reserves": self.reserve,
            "processes": self.processes,
            "output": self.output,
        }
        with explained():
            done = subprocess.run(
                [sys.executable, _JAIL],
                input=json.dumps(job),
                env={name: os.environ[name] for name in ("PATH", "HOME", "PYTHONPATH") if name in os.environ},
                start_new_session=True,  # so that Ctrl-C reaches Tercet alone, and does not pass for a failure
                capture_output=True,
                text=True,
            )
        crash = done.stderr.strip().rpartition("\n")[2] or f"its guard ended with status {done.returncode}"
        report: dict[str, Any] = json.loads(done.stdout) if done.returncode == 0 else {"error": crash}
        if "error" in report:
            raise SandboxError(f"The sandbox failed: {report['error']}")
        stdout, stderr = (_tidied(report[stream], folder) for stream in ("stdout", "stderr"))
        return Outcome(report["code"], report["limit"], stdout, stderr)


def _tidied(output: str, folder: Path) -> str:
    return redact(output.replace("\0", "").replace(f"{folder}/", "").replace(str(folder), "."))


@cache
def abilities() -> Abilities:
    """Found by trying: some systems allow namespaces, and then refuse what is done in them."""
    if os.name != "posix":
        return Abilities(False, False, "this is Windows")
    cause = "" if sys.platform == "linux" else "only Linux has them"
    with workspace({}) as folder:
        for private in (True, False) if sys.platform == "linux" else (False,):
            try:
                outcome = Sandbox(seconds=60)._jailed([sys.executable, "-S", "-c", ""], folder, "", False, private)
                if outcome.code == 0:
                    return Abilities(True, private, cause)
                cause = f"Python cannot start in it: {outcome.output or outcome.ending}"
            except SandboxError as error:
                cause = str(error).removeprefix("The sandbox failed: ")
    return Abilities(False, False, cause)


def probe() -> tuple[bool, str]:
    """For `tercet doctor`: whether there is a sandbox, and how strong it is."""
    found = abilities()
    if found.private:
        return True, "Landlock and namespaces: files, network and processes are all private"
    if found.confined:
        return True, f"files and network only. Servers and windows need namespaces: {found.cause}"
    return False, str(Sandbox().missing())
