"""The interpreter that a Python project is checked with: the user's, the project's own, a new one, or Tercet's."""

import importlib.metadata
import importlib.util
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from filelock import FileLock
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tercet.errors import TercetError, redact
from tercet.files import digest, home
from tercet.verify import packages
from tercet.verify.bench import Environment
from tercet.verify.checks import check, last_line
from tercet.verify.environments import declarations
from tercet.verify.job import Job, Setup

INSTALL_SECONDS = 1800
_RECORD = "tercet-installed.json"
_PYTEST = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")  # all in plain Python
_WHERE = "import json, sys; print(json.dumps([sys.executable, *(p for p in sys.path if p.endswith('-packages'))]))"


def environment(job: Job, setup: Setup) -> Environment:
    python, *readable = _locate(setup.python) if setup.python else [_projects_own(job, setup) or sys.executable]
    complaints: list[str] = []
    wanted = _wanted(job) if setup.install else []
    if wanted:
        python, complaints = _installed(python, wanted, declarations.pins(job.project), job.folder or home())
    links = {}
    variables = {}
    if python != sys.executable:
        links = {f"../verify/spare/{path.name}": str(path) for path in _pytest_files()}
        readable += [*_folders(Path(python)), *links.values()]
        variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = ""  # these plug-ins are the project's, and not Tercet's
    return Environment(
        path=("../verify/bin", str(Path(python).parent)),
        readable=tuple(readable),
        imports=tuple(declarations.import_roots(job.project)),
        variables=variables,
        files=_as_if_installed(job, python),
        links=links,
        notes=tuple(check("install", "static", "skipped", complaint) for complaint in complaints),
    )


def is_projects_own(job: Job, setup: Setup) -> bool:
    """Whether the interpreter may be of another version than Tercet's."""
    return bool(setup.python or _projects_own(job, setup))


def declared(job: Job) -> set[str]:
    return {canonicalize_name(each.name) for each in declarations.requirements(job.project)}


def needed_modules(job: Job) -> set[str]:
    """The third-party modules that the change has come to import."""
    names = job.changed_sources(".py")
    earlier = packages.imported((job.original.get(name, "") for name in names), job.original.names)
    return packages.imported((job.project[name] for name in names), job.project.names) - earlier


def _wanted(job: Job) -> list[str]:
    """The project's declarations, and the well-known packages that it imports without declaring them."""
    stated = [each for each in declarations.requirements(job.project) if not _is_our_pytest(each)]
    names = declared(job)
    texts = (job.project[name] for name in job.sources(".py"))
    modules = needed_modules(job) if names else packages.imported(texts, job.project.names)
    guessed = {packages.package_of(module, names) for module in modules} - {None, "pytest", *names}
    return sorted({*map(str, stated), *map(str, guessed)})


def _is_our_pytest(requirement: Requirement) -> bool:
    return requirement.name == "pytest" and requirement.specifier.contains(importlib.metadata.version("pytest"))


def _projects_own(job: Job, setup: Setup) -> str | None:
    """A virtual environment in the project's folder. It is not trusted, so it runs in the sandbox only."""
    if setup.install or not job.source:
        return None
    found = (job.source / folder / "bin" / "python" for folder in job.project.environments if "/" not in folder)
    return next((str(path) for path in found if path.is_file()), None)


@cache
def _locate(python: str) -> list[str]:
    """The real interpreter behind the user's, which may be a launcher, and its folders of packages."""
    done = _host([python, "-E", "-c", _WHERE])
    try:
        return list(map(str, json.loads(last_line(done.stdout) if done.returncode else done.stdout)))
    except ValueError:
        raise TercetError(f"--python {python} does not run as Python 3: {last_line(done.stderr)}") from None


def _folders(python: Path) -> list[str]:
    prefixes = {python.parent.parent, python.resolve().parent.parent}
    config = python.parent.parent / "pyvenv.cfg"
    if config.is_file():
        base = declarations.section("[venv]\n" + config.read_text(errors="replace"), "venv").get("home")
        prefixes |= {Path(base).parent} if base else set()
    return [str(prefix / part) for prefix in sorted(prefixes) for part in ("bin", "lib", "lib64", "pyvenv.cfg")]


@cache
def _pytest_files() -> list[Path]:
    """Tercet's pytest, for an environment that has none."""
    origins = [Path(spec.origin) for spec in map(importlib.util.find_spec, _PYTEST) if spec and spec.origin]
    return [path.parent if path.name == "__init__.py" else path for path in origins]


def _as_if_installed(job: Job, python: str) -> dict[str, str]:
    """The commands and metadata that installing the project would give, without running its build."""
    start = f'#!/bin/sh\nexec {shlex.quote(python)} %s "$@"\n'
    options = {"python": "", "python3": "", "pytest": "-m pytest"}
    scripts = declarations.scripts(job.project)
    for command, goal in scripts.items():
        module, _, function = goal.partition(":")
        code = f"import sys, {module}; sys.argv[0] = '{command}'; sys.exit(sys.modules['{module}'].{function}())"
        options[command] = f"-c {shlex.quote(code)}"
    files = {f"../verify/bin/{command}": start.replace("%s", option) for command, option in options.items()}
    name = declarations.name(job.project)
    if name:
        info = f"../verify/spare/{canonicalize_name(name).replace('-', '_')}-0.dist-info"
        files[f"{info}/METADATA"] = (
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {declarations.version(job.project)}\n"
        )
        files[f"{info}/entry_points.txt"] = "[console_scripts]\n" + "".join(f"{k} = {v}\n" for k, v in scripts.items())
    return files


def _installed(base: str, wanted: list[str], pins: list[str], folder: Path) -> tuple[str, list[str]]:
    """An environment with these packages, and what could not be installed.

    Each set of packages gets a new one, since starting a used one would run its packages outside the sandbox.
    """
    key = digest(base, wanted, pins)
    with FileLock(home() / f"install-{digest(str(folder))}.lock"):
        for place in (folder / ".venv", folder / f".venv-{key}"):
            record = place / _RECORD
            if record.is_file() and json.loads(record.read_text())["key"] == key:
                break
            if not record.is_file() and not place.is_symlink():
                record.write_text(json.dumps({"complaints": _create(base, place, wanted, pins), "key": key}))
                break
    return str(place / "bin" / "python"), json.loads(record.read_text())["complaints"]


def _create(base: str, place: Path, wanted: list[str], pins: list[str]) -> list[str]:
    made = _host([base, "-I", "-m", "venv", "--clear", str(place)])
    if made.returncode:
        raise TercetError(f"Cannot create {place}: {last_line(made.stderr or made.stdout)}")
    constraints = place / "constraints.txt"
    constraints.write_text("\n".join(pins))
    # Wheels only: installing one runs no code of its own.
    pip = [
        str(place / "bin" / "python"),
        "-I",
        "-m",
        "pip",
        "install",
        "--only-binary",
        ":all:",
        "-c",
        str(constraints),
    ]
    together = _host([*pip, "--", *wanted])
    if not together.returncode:
        return []
    if "No space left" in together.stderr:
        raise TercetError(f"Cannot install into {place}: no space is left on the device.")
    trials = {each: _host([*pip, "--dry-run", "--", each]) for each in wanted}
    refused = {each: trial for each, trial in trials.items() if trial.returncode}
    rest = [each for each in wanted if each not in refused]
    if rest and (not refused or _host([*pip, "--", *rest]).returncode):
        refused[", ".join(rest)] = together
    return [redact(f"installing {each} failed: {last_line(trial.stderr)}") for each, trial in refused.items()]


def _host(command: Sequence[str]) -> "subprocess.CompletedProcess[str]":
    try:
        with tempfile.TemporaryDirectory() as empty:
            return subprocess.run(
                command, cwd=empty, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=INSTALL_SECONDS
            )
    except (OSError, subprocess.SubprocessError) as error:
        raise TercetError(f"Cannot run {command[0]}: {error}") from None
