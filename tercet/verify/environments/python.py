"""The interpreter that a Python project is checked with: the user's, the project's own, a new one, or Tercet's."""

import importlib.metadata
import importlib.util
import json
import os
import re
import shlex
import shutil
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
from tercet.project import history
from tercet.verify.checks import Check, check, doubt, last_line
from tercet.verify.environments import declarations, linting, packages, requirements
from tercet.verify.harness import Environment
from tercet.verify.job import Job, Setup

INSTALL_SECONDS = 1800
_RECORD = "tercet-installed.json"
_PINS = "tercet-constraints.txt"  # written first, so it also marks an environment whose making was interrupted
_PYTEST = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")  # all in plain Python
_WHERE = "import json, sys; print(json.dumps([sys.executable, *(p for p in sys.path if p.endswith('-packages'))]))"


def environment(job: Job, setup: Setup) -> Environment:
    python, *readable = _locate(setup.python) if setup.python else [_projects_own(job, setup) or sys.executable]
    refused: dict[str, str] = {}
    wanted = _wanted(job) if setup.install else []
    if wanted:
        python, refused = _installed(python, wanted, requirements.pins(job.project), job.folder or home())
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
        files=_as_if_installed(job, python, setup.install),
        links=links,
        notes=_notes(job, refused) if setup.install else (),
    )


def keep_only_last(job: Job, setup: Setup) -> None:
    """Of the environments that earlier versions needed, leave the job's own, as `.venv` unless that is the user's."""
    made = [pins.parent for pins in job.folder.glob(f".venv*/{_PINS}")] if job.folder and setup.install else []
    if len(made) < 2:
        return
    needed = Path(environment(job, setup).path[-1]).parent
    for place in made:
        if place != needed and not place.is_symlink():
            shutil.rmtree(place)
    usual = needed.with_name(".venv")
    if needed in made and not os.path.lexists(usual):
        needed.rename(usual)
        for script in (path for path in usual.glob("bin/*") if path.is_file() and not path.is_symlink()):
            if (text := script.read_bytes()).startswith(b"#"):  # it names its interpreter, or the folder
                script.write_bytes(text.replace(needed.name.encode(), b".venv"))


def is_projects_own(job: Job, setup: Setup) -> bool:
    """Whether the interpreter may be of another version than Tercet's."""
    return bool(setup.python or _projects_own(job, setup))


def _wanted(job: Job) -> list[str]:
    """The project's declarations. Only for somebody's project that has none do its imports stand in."""
    wanted = {str(each) for each in requirements.needs(job.project).packages if not _is_our_pytest(each)}
    if job.is_change and not requirements.declared(job.original):
        texts = (job.project[name] for name in job.sources(".py"))
        wanted |= {packages.package_of(module, ()) or "" for module in packages.imported(texts, job.project.names)}
    named = {canonicalize_name(Requirement(each).name) for each in wanted if each}
    wanted |= {linter.package for linter in linting.configured(job.original)} - named
    return sorted(wanted - {"", "pytest"})


def _notes(job: Job, refused: dict[str, str]) -> tuple[Check, ...]:
    """A package that the change asks for must install. An older one matters only if a check misses it."""
    new = set(map(str, requirements.needs(job.project).packages)) - set(
        map(str, requirements.needs(job.original).packages)
    )
    notes = [
        check("install", "static", "skipped", why) if job.is_change and wanted not in new else doubt("install", why)
        for wanted, why in refused.items()
    ]
    if elsewhere := ", ".join(requirements.needs(job.project).elsewhere[:10]):
        why = f"--install fetches only from the default registry, so not {elsewhere}"
        notes.append(doubt("install", f"{why}. Install the project with its own tool, and pass --python instead"))
    return tuple(notes)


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


def _as_if_installed(job: Job, python: str, install: bool) -> dict[str, str]:
    """The commands and metadata that installing the project would give, without running its build."""
    start = f'#!/bin/sh\nexec {shlex.quote(python)} %s "$@"\n'
    options = {"python": "", "python3": "", "pytest": "-m pytest"}
    scripts = declarations.scripts(job.project)
    for command, goal in scripts.items():
        module, _, function = goal.partition(":")
        code = f"import sys, {module}; sys.argv[0] = '{command}'; sys.exit(sys.modules['{module}'].{function}())"
        options[command] = f"-c {shlex.quote(code)}"
    files = {f"../verify/bin/{command}": start.replace("%s", option) for command, option in options.items()}
    for lent in ("pytest", "pluggy"):  # pytest asks for their versions
        facts = f"Metadata-Version: 2.1\nName: {lent}\nVersion: {importlib.metadata.version(lent)}\n"
        files[f"../verify/spare/{lent}-0.dist-info/METADATA"] = facts
    name = declarations.name(job.project)
    version = declarations.version(job.project, history.latest_tag(job.source))
    if install and (module := declarations.version_file(job.project)):
        numbers = tuple(map(int, re.findall(r"\d+", version)))
        files[module] = f"__version__ = version = {version!r}\n__version_tuple__ = version_tuple = {numbers!r}\n"
    if name:
        info = f"../verify/spare/{canonicalize_name(name).replace('-', '_')}-0.dist-info"
        files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        files[f"{info}/entry_points.txt"] = "[console_scripts]\n" + "".join(f"{k} = {v}\n" for k, v in scripts.items())
    return files


def _installed(base: str, wanted: list[str], pins: list[str], folder: Path) -> tuple[str, dict[str, str]]:
    """An environment with these packages, and why each of the others could not be installed.

    Each set of packages gets a new one, since starting a used one would run its packages outside the sandbox.
    """
    key = digest([base, wanted, pins])
    with FileLock(home() / f"install-{digest(str(folder))}.lock"):
        for place in (folder / ".venv", folder / f".venv-{key}"):
            record = place / _RECORD
            if record.is_file() and json.loads(record.read_text())["key"] == key:
                break
            is_users = place.name == ".venv" and place.exists() and not (place / _PINS).exists()
            if not record.is_file() and not place.is_symlink() and not is_users:
                record.write_text(json.dumps({"refused": _create(base, place, wanted, pins), "key": key}))
                break
    return str(place / "bin" / "python"), json.loads(record.read_text())["refused"]


def _create(base: str, place: Path, wanted: list[str], pins: list[str]) -> dict[str, str]:
    made = _host([base, "-I", "-m", "venv", "--clear", str(place)])
    if made.returncode:
        raise TercetError(f"Cannot create {place}: {last_line(made.stderr or made.stdout)}")
    constraints = place / _PINS
    constraints.write_text("\n".join(pins))
    # Wheels only: installing one runs no code of its own.
    pip = [str(place / "bin/python"), "-I", "-m", "pip", "install", "--only-binary", ":all:", "-c", str(constraints)]
    together = _host([*pip, "--", *wanted])
    if not together.returncode:
        return {}
    if "No space left" in together.stderr:
        raise TercetError(f"Cannot install into {place}: no space is left on the device.")
    trials = {each: _host([*pip, "--dry-run", "--", each]) for each in wanted}
    refused = {each: trial for each, trial in trials.items() if trial.returncode}
    rest = [each for each in wanted if each not in refused]
    if rest and (not refused or _host([*pip, "--", *rest]).returncode):
        refused[", ".join(rest)] = together
    return {each: redact(f"installing {each} failed: {last_line(trial.stderr)}") for each, trial in refused.items()}


def _host(command: Sequence[str]) -> "subprocess.CompletedProcess[str]":
    try:
        with tempfile.TemporaryDirectory() as empty:
            return subprocess.run(
                command, cwd=empty, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=INSTALL_SECONDS
            )
    except (OSError, subprocess.SubprocessError) as error:
        raise TercetError(f"Cannot run {command[0]}: {error}") from None
