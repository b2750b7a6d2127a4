"""What a Python project declares: its requirements and pins, its scripts, and where its packages are.

The files are only read. Nothing of the project's is run, and no address or option in them is passed on.
"""

import ast
import configparser
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tercet.project import syntax
from tercet.verify.job import is_aside, is_test

_FOR_TESTS = re.compile(r"tests?|testing", re.I)
_FOR_DEVELOPMENT = re.compile(r"dev|develop|development", re.I)
_BESIDE_TESTS = re.compile(r"([^/]+(?:/[^/]+)?)/tests?/.*\.py$")  # a project inside the repository
_PACKAGE = re.compile(r"(lib|python|[^/]+/src)/[^/]+/__init__\.py")
_LIST = re.compile(r"(?:requirements[-_/]([a-z]+)|([a-z]+)[-_/]requirements)\.txt", re.I)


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


def requirements(project: Mapping[str, str]) -> list[Requirement]:
    """What the project and its tests need. Development tools stand in only where tests have no list of their own."""
    groups = _groups(project)
    for_tests = [name for name in groups if _FOR_TESTS.fullmatch(name)]
    chosen = ["", *(for_tests or filter(_FOR_DEVELOPMENT.fullmatch, groups))]
    found: dict[str, Requirement] = {}
    for group in chosen:  # it grows, where the project requires extras of its own
        for requirement in _parsed(groups.get(group, [])):
            if canonicalize_name(requirement.name) == canonicalize_name(name(project)):
                chosen += sorted(requirement.extras - set(chosen))
            else:
                found[str(requirement)] = requirement
    return list(found.values())


def pins(project: Mapping[str, str]) -> list[str]:
    """The versions in a lock file, or in constraints.txt."""
    locked = [each for file in ("uv.lock", "poetry.lock", "pdm.lock") for each in table(project, "package", file=file)]
    versions = Counter(each.get("name") for each in locked)
    lines = [f"{each.get('name')}=={each.get('version')}" for each in locked if versions[each.get("name")] == 1]
    return [str(each) for each in _parsed([*lines, *_lines(project, "constraints.txt")]) if not each.extras]


def name(project: Mapping[str, str]) -> str:
    names = [
        table(project, "project", "name"),
        table(project, "tool", "poetry", "name"),
        section(project.get("setup.cfg", ""), "metadata").get("name"),
        _setup_arguments(project).get("name"),
    ]
    return next((each for each in names if isinstance(each, str) and re.fullmatch(r"[\w.-]+", each)), "")


def version(project: Mapping[str, str]) -> str:
    built = re.search(r"^Version: (\S+)", project.get("PKG-INFO", ""), re.M)
    stated = table(project, "project", "version") or table(project, "tool", "poetry", "version")
    return str(stated or (built[1] if built else "0"))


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


def _groups(project: Mapping[str, str]) -> dict[str, list[Any]]:
    """The lines of each named group, from every kind of file. The project's own requirements are the group ""."""
    setup, config = _setup_arguments(project), project.get("setup.cfg", "")
    named = table(project, "dependency-groups")
    poetry = table(project, "tool", "poetry")
    sources: list[tuple[str, Any]] = [
        ("", table(project, "project", "dependencies")),
        ("", setup.get("install_requires")),
        ("", section(config, "options").get("install_requires", "").splitlines()),
        ("", _lines(project, "requirements.txt")),
        ("", _from_poetry(poetry.get("dependencies", {}))),
        ("test", setup.get("tests_require")),
        ("dev", _from_poetry(poetry.get("dev-dependencies", {}))),
        *table(project, "project", "optional-dependencies").items(),
        *setup.get("extras_require", {}).items(),
        *((group, list(_included(named, group, set()))) for group in named),
        *((group, text.splitlines()) for group, text in section(config, "options.extras_require").items()),
        *((group, _from_poetry(each.get("dependencies", {}))) for group, each in poetry.get("group", {}).items()),
    ]
    for file in project:
        listed = _LIST.fullmatch(file)
        if listed:
            group = listed[1] or listed[2]
            sources.append(("" if group in ("base", "common") else group, _lines(project, file)))
    groups: dict[str, list[Any]] = {}
    for group, lines in sources:
        if lines and isinstance(lines, list | tuple):
            groups.setdefault(group, []).extend(lines)
    return groups


def _included(groups: Mapping[str, Any], group: str, seen: set[str]) -> Iterator[str]:
    for entry in groups.get(group, []) if group not in seen else []:
        if isinstance(entry, dict):
            yield from _included(groups, entry.get("include-group", ""), seen | {group})
        else:
            yield entry


def _lines(project: Mapping[str, str], file: str, depth: int = 0) -> list[str]:
    lines = []
    for line in re.sub(r"\\\r?\n", " ", project.get(file, "").removeprefix("\ufeff")).splitlines():
        line = re.sub(r"(^|\s)(#|--hash).*", "", line).strip()
        included = re.fullmatch(r"(?:-r|--requirement)[ =]*(\S+)", line)
        if included and depth < 5:
            lines += _lines(
                project, posixpath.normpath(posixpath.join(posixpath.dirname(file), included[1])), depth + 1
            )
        elif line:
            lines.append(line)
    return lines


def _from_poetry(dependencies: Mapping[str, Any]) -> list[str]:
    lines = []
    for package, wanted in dependencies.items():
        bound = wanted.get("version") if isinstance(wanted, dict) and not wanted.get("optional") else wanted
        if package == "python" or not isinstance(bound, str):
            continue
        kept = re.match(r"\^((?:0\.)*\d+)|~(\d+(?:\.\d+)?)", bound)
        if kept:
            bound = f">={bound[1:]},=={kept[1] or kept[2]}.*"
        lines.append(f"{package}=={bound}" if bound[:1].isdigit() else package + bound.removeprefix("*"))
    return lines


def _setup_arguments(project: Mapping[str, str]) -> dict[str, Any]:
    """The arguments in setup.py that are written out."""
    found = {}
    for node in syntax.walk(project.get("setup.py", "")):
        if isinstance(node, ast.keyword) and node.arg:
            with suppress(ValueError, TypeError):
                found[node.arg] = ast.literal_eval(node.value)
    return found


def _parsed(lines: list[Any]) -> Iterator[Requirement]:
    for line in lines:
        with suppress(InvalidRequirement):
            requirement = Requirement(str(line))
            if not requirement.url and not requirement.name.endswith((".whl", ".zip", ".gz")):
                yield requirement
