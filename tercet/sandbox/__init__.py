"""Where generated code runs: no network, no keys, no files but its own, and limits on everything else."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from tercet.errors import InputError, redact
from tercet.files import inside

MAX_OUTPUT = 1_000_000
_JAIL = Path(__file__).with_name("jail.py")


@dataclass(frozen=True)
class Outcome:
    code: int | None  # None if the command was ended at a limit
    limit: str | None  # time, memory, processes or output
    stdout: str
    stderr: str
    listening: Mapping[str, int]  # the ports open when time ran out, each with its status for `GET /`, or 0

    @property
    def output(self) -> str:
        return "\n".join(filter(None, [self.stdout.rstrip(), self.stderr.rstrip()]))

    @property
    def ending(self) -> str:
        return f"stopped at the {self.limit} limit" if self.limit else f"exit status {self.code}"


@dataclass(frozen=True)
class Sandbox:
    mode: str = "auto"  # or "none", which keeps the limits and the clean environment but isolates nothing
    network: bool = False
    seconds: float = 20
    memory: int = 2 * 1024**3
    processes: int = 64
    packages: str | None = None  # a further folder of Python packages

    def __post_init__(self) -> None:
        if self.mode not in ("auto", "none"):
            raise InputError(f"sandbox must be auto or none, not {self.mode!r}.")

    def missing(self) -> str | None:
        """Why nothing can be run on this machine, if so."""
        if self.mode == "none" or _abilities().get("isolated"):
            return None
        return "this machine has no sandbox (it needs Linux with Landlock, or macOS). --sandbox none runs without one"

    def has_loopback(self) -> bool:
        """Whether a program can listen on a port."""
        return self.mode == "none" or bool(_abilities().get("loopback"))

    def has_display(self) -> bool:
        return self.has_loopback() and shutil.which("Xvfb") is not None

    def run(self, command: Sequence[str], folder: Path, stdin: str = "", display: bool = False) -> Outcome:
        """Run `command` in a folder from `workspace`. `python` on its PATH is this interpreter."""
        scratch = folder.parent / "home"
        node = shutil.which("node")
        node_folder = Path(node).resolve().parent if node else None
        path = [Path(sys.executable).parent, node_folder, "/usr/local/bin", "/usr/bin", "/bin"]
        environment = {
            "PATH": os.pathsep.join(map(str, filter(None, path))),
            **({"PYTHONPATH": self.packages} if self.packages else {}),
            **dict.fromkeys(("HOME", "TMPDIR"), str(scratch)),
            **dict.fromkeys(("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"), "dummy"),
            **dict.fromkeys(("PYTHONUTF8", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "OMP_NUM_THREADS"), "1"),
            **dict.fromkeys(("PYGAME_HIDE_SUPPORT_PROMPT", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "NO_COLOR"), "1"),
            "LANG": "C.UTF-8",
            "MPLBACKEND": "Agg",
            "QT_QPA_PLATFORM": "offscreen",
            "OPENSSL_CONF": "/dev/null",
        }
        job = {
            **vars(self),
            "command": list(command),
            "folder": str(folder),
            "environment": environment,
            "readable": list(filter(None, [self.packages, node and str(Path(node).resolve())])),
            "display": shutil.which("Xvfb") if display else None,
            "output": MAX_OUTPUT,
        }
        with tempfile.TemporaryFile() as fed, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            fed.write(stdin.encode())
            fed.seek(0)
            job["streams"] = streams = [fed.fileno(), out.fileno(), err.fileno()]
            report = _jail(job, streams)
            texts = []
            for stream in (out, err):
                stream.seek(0)
                text = stream.read(MAX_OUTPUT).decode(errors="replace").replace("\0", "")
                texts.append(redact(text.replace(f"{folder}/", "").replace(str(folder), ".")))
        if "error" in report:
            return Outcome(126, None, "", f"could not start {command[0]}: {report['error']}", {})
        return Outcome(report["code"], report["limit"], texts[0], texts[1], report["listening"])


@contextmanager
def workspace(files: Mapping[str, str | bytes]) -> Iterator[Path]:
    """A throwaway folder that holds `files`. Its parent is all that a sandboxed command can write to."""
    with tempfile.TemporaryDirectory(prefix="tercet-", ignore_cleanup_errors=True) as root:
        folder = Path(root).resolve() / "project"
        folder.mkdir()
        folder.with_name("home").mkdir()
        for name, content in files.items():
            path = inside(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            path.chmod(0o755)
        yield folder


def _jail(job: Mapping[str, object], streams: Sequence[int] = ()) -> Any:
    # Its own session, so that Ctrl-C reaches Tercet alone and does not pass for the program's failure.
    done = subprocess.run(
        [sys.executable, "-P", str(_JAIL)],
        input=json.dumps(job),
        env={name: os.environ[name] for name in ("PATH", "HOME", "PYTHONPATH") if name in os.environ},
        pass_fds=streams,
        start_new_session=True,
        capture_output=True,
        text=True,
    )
    return json.loads(done.stdout) if done.returncode == 0 else {"error": done.stderr.strip()[-300:]}


@cache
def _abilities() -> Mapping[str, object]:
    if os.name != "posix":
        return {}
    with workspace({}) as folder:
        return dict(_jail({"probe": True, "mode": "auto", "network": False, "folder": str(folder), "readable": []}))
