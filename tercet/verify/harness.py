"""Running things on throwaway copies of a project, in the sandbox and in the project's own environment."""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tercet.errors import TercetError, redact
from tercet.project import history
from tercet.project.snapshot import Snapshot
from tercet.sandbox import Outcome, abilities, collect, workspace
from tercet.verify.checks import Check
from tercet.verify.coverage import Coverage
from tercet.verify.environments.packages import local_modules
from tercet.verify.job import Job, Setup

DRIVERS = Path(__file__).with_name("drivers")
MAX_EVENT_BYTES = 20_000_000
FULL_DISK = 64 * 1024**2  # with less room than this, a write that fails is not the program's fault
_TOOLS = {
    "sitecustomize.py": "from tercet_drivers import tracing\ntracing.start()\n",
    "drive.py": "import sys, importlib\nimportlib.import_module('tercet_drivers.' + sys.argv.pop(1)).main()\n",
}
# Scripts of Tercet's own. -E keeps the project's modules from standing in for the libraries that they import.
OWN_DRIVER = (sys.executable, "-E", "-B", "-X", "utf8", "../verify/drive.py")
PROJECT_DRIVER = ("python", "../verify/drive.py")
_BARRIERS = {
    r"GOPROXY=off|you're using offline mode|--offline was specified": (
        "it needs packages that were never downloaded: build it once yourself"
    ),
    r"Network is unreachable|name resolution|Name or service not known|EAI_AGAIN|ENOTFOUND|ENETUNREACH": (
        "the program needs the network, which the sandbox does not give"
    ),
    r"async def functions are not natively supported|fixture '\w+' not found": (
        "it needs a plug-in of pytest: pass --install, or name its environment with --python"
    ),
    r"AppRegistryNotReady|settings are not configured": "it needs Django's settings: give the command as a --check",
    r"(Permission denied|Read-only file system|EACCES|EROFS)[^\n]*['\" ]/(?!.*/project/)\w": (
        "the program uses a file outside its folder, which the sandbox does not allow"
    ),
}


@dataclass(frozen=True)
class Environment:
    """What a project needs around it. Relative paths start at the copy."""

    path: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()  # Python's search path
    variables: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)
    scratch: tuple[str, ...] = ()  # readable folders that tools expect to write to; what they write is thrown away
    notes: tuple[Check, ...] = ()


@dataclass(frozen=True)
class Run:
    outcome: Outcome
    events: list[dict[str, Any]]  # what the drivers reported, in order

    def told(self, key: str) -> list[Any]:
        return [event[key] for event in self.events if key in event]


@dataclass
class Harness:
    job: Job
    setup: Setup
    environment: Environment
    coverage: Coverage = field(default_factory=Coverage)
    screenshots: list[str] = field(default_factory=list)
    command: str = ""  # the best known way to start the program
    old_errors: set[str] = field(default_factory=set)  # with which the original already failed to load
    suite_took: float = 0  # the seconds in which the project's tests passed before the change, if they all did

    @property
    def seconds(self) -> float:
        return self.setup.sandbox.seconds

    def shows_it_runs(self, run: Run) -> bool:
        """Call this for a run that passed. Of a change, a run shows something only if it got to the changed code."""
        return not self.job.is_change or self.coverage.credit(run.events)

    def barrier(self, output: str) -> str | None:
        """What the sandbox or the environment kept from a program that failed, if its output shows that."""
        for module in re.findall(
            r"No module named '?(\w+)(?:'|\s|$)|Cannot find (?:module|package) '([^./'][^']*)'", output
        ):
            name = "".join(module)
            if name in local_modules([*self.job.project.names, *self.job.original.names]):
                continue
            if not self.setup.install:
                return f"it needs the package {name}: pass --install, or name its environment with --python"
            if self.job.is_change or self.environment.notes:  # else it is the new program's own list that lacks it
                return f"it needs the package {name}, which --install did not bring: give an environment that has it"
        if command := re.search(r"\bsh: (?:line )?\d+: (\S+): (?:command )?not found", output[-4000:]):
            return f"it needs the command {command[1]}: pass --install, or install it"
        for error in self.old_errors:
            if error in output:
                return f"the project could not be imported before the change either ({error})"
        if not self.setup.sandbox.has_loopback() and re.search(r"PermissionError|EPERM", output[-4000:]):
            return f"the program needs sockets or shared memory, which this sandbox cannot give: {abilities().cause}"
        return next((cause for sign, cause in _BARRIERS.items() if re.search(sign, output[-4000:])), None)

    def run(self, command: Sequence[str], stdin: str = "", **options: Any) -> Run:
        with self.copy() as copy:
            return copy.run(command, stdin, **options)

    @contextmanager
    def copy(self, project: Snapshot | None = None) -> Iterator["Copy"]:
        files = self.job.project if project is None else project
        with workspace({}) as folder:
            try:
                files.write_to(folder)
                tag = history.latest_tag(self.job.source)
                if tag is not None:  # for code that asks git for its version
                    history.commit_copy(folder, tag)
                self.furnish(folder)
            except OSError as error:
                raise _machine_fault(error.strerror) from None
            yield Copy(self, folder, files)

    def furnish(self, folder: Path) -> None:
        """Put the drivers and the environment around a new copy."""
        files = {f"../verify/{name}": text for name, text in _TOOLS.items()} | dict(self.environment.files)
        links = {"../verify/tercet_drivers": str(DRIVERS), **self.environment.links}
        for name in [*files, *links]:
            path = Path(os.path.normpath(folder / name))
            if os.path.lexists(path) or not path.parent.resolve().is_relative_to(folder.parent):
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if name in links:
                path.symlink_to(folder / links[name])
            else:
                path.write_text(files[name], encoding="utf-8")
                path.chmod(0o755)


@dataclass(frozen=True)
class Copy:
    """One copy, which keeps its files from run to run."""

    harness: Harness
    folder: Path
    files: Snapshot  # as they were at the start

    def run(
        self,
        command: Sequence[str],
        stdin: str = "",
        *,
        seconds: float | None = None,
        settings: Mapping[str, Any] | None = None,
        display: bool = False,
        heavy: bool = False,
        readable: Sequence[str] = (),
    ) -> Run:
        """`settings` are for the drivers. A `heavy` command, such as a browser or a compiler, gets higher limits."""
        harness, root = self.harness, self.folder.parent
        sandbox = harness.setup.sandbox
        if heavy:
            memory, processes, output = sandbox.memory * 3, sandbox.processes * 4, sandbox.output * 20
            sandbox = replace(sandbox, reserve=True, memory=memory, processes=processes, output=output)
        try:
            # Both are opened before the command starts, so that it cannot put a link in their place.
            with tempfile.NamedTemporaryFile("w", dir=root) as given, tempfile.NamedTemporaryFile(dir=root) as log:
                json.dump(
                    {"folder": str(self.folder), "watch": harness.coverage.watched_lines(), **(settings or {})}, given
                )
                given.flush()
                sandbox = replace(
                    sandbox,
                    seconds=seconds or sandbox.seconds,
                    path=tuple(self._absolute(harness.environment.path)),
                    readable=(*sandbox.readable, str(DRIVERS), *harness.environment.readable, *readable),
                    scratch=harness.environment.scratch,
                    environment={
                        **self._variables(settings or {}),
                        "TERCET_SETTINGS": given.name,
                        "TERCET_EVENTS": log.name,
                    },
                )
                outcome = sandbox.run(command, self.folder, stdin, display=display)
                text = log.read(MAX_EVENT_BYTES).decode(errors="replace").replace(f"{self.folder}/", "")
        except OSError as error:
            raise _machine_fault(error.strerror) from None
        # A full disk also loses the message that says so.
        complained = re.search(r"No space left on device|ENOSPC|Disk quota exceeded", outcome.output + text)
        if shutil.disk_usage(root).free < (FULL_DISK if complained else 64 * 1024):
            raise _machine_fault("No space left on device")
        return Run(outcome, _events(redact(text)))

    def has_changed(self) -> bool:
        """Whether a run has written a file, in the copy or in its home."""
        written, _ = collect(self.folder)
        has_home_files = any(self.folder.with_name("home").iterdir())
        return has_home_files or any(
            not self.files.has(name) or self.files.data(name) != data for name, data in written.items()
        )

    def _variables(self, settings: Mapping[str, Any]) -> dict[str, str]:
        environment = self.harness.environment
        variables = {name: value.replace("{copy}", str(self.folder)) for name, value in environment.variables.items()}
        if "test_files" in settings:
            variables["PYTEST_PLUGINS"] = "tercet_drivers.plugin"
        imports = self._absolute([*environment.imports, "../verify"])
        return {**self.harness.setup.sandbox.environment, **variables, "PYTHONPATH": os.pathsep.join(imports)}

    def _absolute(self, names: Sequence[str]) -> list[str]:
        return [os.path.normpath(self.folder / name) for name in names]


def _events(text: str) -> list[dict[str, Any]]:
    events = []
    for line in text.splitlines():
        with suppress(ValueError, RecursionError):  # the last line is torn if a limit ended the command
            events.append(json.loads(line))
    return [event for event in events if isinstance(event, dict)]


def _machine_fault(cause: str | None) -> TercetError:
    return TercetError(f"Cannot check the program in {tempfile.gettempdir()}: {cause}. Make room there, or set TMPDIR.")
