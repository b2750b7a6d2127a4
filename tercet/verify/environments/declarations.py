"""What a Python project declares about itself: its name, version and scripts, and where its packages are."""

import ast
import configparser
import posixpath
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from packaging.utils import canonicalize_name

from tercet.files import is_test
from tercet.project import syntax
from tercet.verify.job import is_aside

_BESIDE_TESTS = re.compile(r"([^/]+(?:/[^/]+)?)/tests?/.*\.py$")  # a project inside the repository
_PACKAGE = re.compile(r"(lib|python|[^/]+/src)/[^/]+/__init__\.py")


def table(project: Mapping[str, str], *keys: str, file: str = "pyproject.toml") -> Any:
    """A value in a TOML file, or an empty table."""
    value: Any = {}
    with suppress(tomllib.TOMLDecodeError):
        value = tomllib.loads(project.get(file, "").removeprefix("\ufeff"))
    for key in keys:
        value = value.get(key, {}) if isinstance(value, dict) else {}
    return value


def section(text: str, name: str) -> dict[str, str]:
    """A section of an INI file."""
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):
        parser.read_string(text.removeprefix("\ufeff"))
    return dict(parser[name]) if parser.has_section(name) else {}


def name(project: Mapping[str, str]) -> str:
    names = [
        table(project, "project", "name"),
        table(project, "tool", "poetry", "name"),
        section(project.get("setup.cfg", ""), "metadata").get("name"),
        setup_arguments(project).get("name"),
    ]
    return next((each for each in names if isinstance(each, str) and re.fullmatch(r"[\w.-]+", each)), "")


def version(project: Mapping[str, str], tag: str | None) -> str:
    """`tag` is the latest in its repository."""
    built = re.search(r"^Version: (\S+)", project.get("PKG-INFO", ""), re.M)
    stated = table(project, "project", "version") or table(project, "tool", "poetry", "version")
    tagged = re.search(r"\d+(\.\d+)*", tag or "")
    return str(stated or (built[1] if built else tagged[0] if tagged else "0"))


def version_file(project: Mapping[str, str]) -> str:
    """The module that setuptools-scm or hatch-vcs writes when the project is installed, or ""."""
    scm = table(project, "tool", "setuptools_scm") or setup_arguments(project).get("use_scm_version")
    hook = table(project, "tool", "hatch", "build", "hooks", "vcs", "version-file")
    name = hook or (scm.get("version_file") or scm.get("write_to") if isinstance(scm, dict) else "")
    return name if isinstance(name, str) and name.endswith(".py") else ""


def inner_projects(project: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """By name, the pyproject.toml of each package that the repository holds beside its own."""
    files = [{"pyproject.toml": project[f"{folder}/pyproject.toml"]} for folder in _inner_folders(project)]
    return {canonicalize_name(name(each)): each for each in files if name(each)}


def _inner_folders(project: Mapping[str, str]) -> list[str]:
    names = (file for file in project if file.endswith("/pyproject.toml") and not is_aside(file) and not is_test(file))
    return list(map(posixpath.dirname, names))


def scripts(project: Mapping[str, str]) -> dict[str, str]:
    """Each command, with its `module:function`."""
    found = table(project, "project", "scripts") or table(project, "tool", "poetry", "scripts")
    pairs = found.items() if isinstance(found, dict) else []
    return {name: str(goal) for name, goal in pairs if re.fullmatch(r"\w[\w.-]* [\w.]+:[\w.]+", f"{name} {goal}")}


def import_roots(project: Mapping[str, str]) -> list[str]:
    """The folders that the project's packages are imported from, so that no installed copy is found first."""
    declared = [
        *table(project, "tool", "setuptools", "packages", "find", "where"),
        table(project, "tool", "setuptools", "package-dir", ""),
    ]
    roots = [".", "src", *(each for each in declared if isinstance(each, str))]
    roots += [root for folder in _inner_folders(project) for root in (folder, f"{folder}/src")]
    for file in project:
        tested = _BESIDE_TESTS.match(file)
        if tested and _is_project(project, tested[1]) and not is_aside(file):
            roots += [tested[1], f"{tested[1]}/src"]
        packaged = _PACKAGE.fullmatch(file)
        if packaged and f"{packaged[1]}/__init__.py" not in project and not is_aside(file) and not is_test(file):
            roots.append(packaged[1])
    return [root for root in dict.fromkeys(roots) if not root.startswith(("/", ".."))]


def _is_project(project: Mapping[str, str], folder: str) -> bool:
    is_in_package = any(f"{each}/__init__.py" in project for each in (folder, folder.partition("/")[0]))
    return not is_in_package and not is_test(f"{folder}/")


def setup_arguments(project: Mapping[str, str]) -> dict[str, Any]:
    """The arguments in setup.py that are written out."""
    found = {}
    for node in syntax.walk(project.get("setup.py", "")):
        if isinstance(node, ast.keyword) and node.arg:
            with suppress(ValueError, TypeError):
                found[node.arg] = ast.literal_eval(node.value)
    return found
