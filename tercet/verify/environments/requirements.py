"""What a Python project needs installed, as pip, uv, Poetry, PDM, Hatch, Pipenv and tox would read its files.

The files are only read. Nothing of the project's is run, and no address or option in them is passed on.
"""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tercet.project.snapshot import Snapshot
from tercet.verify.environments import declarations, packages
from tercet.verify.environments.declarations import section, table
from tercet.verify.job import is_aside

FILE = "requirements.txt"
_FOR_TESTS = re.compile(r"tests?|testing|hatch-test", re.I)
_FOR_DEVELOPMENT = re.compile(r"dev|develop|development", re.I)
_LIST = re.compile(r"(?:requirements[-_/]([a-z]+)|([a-z]+)[-_/]requirements)\.txt", re.I)
_INDEX = re.compile(r"(?:-[if]|--(?:extra-)?index-url|--find-links)[ =]*(\S+)")
_ELSEWHERE = ("git", "url", "path", "file", "source")  # the keys with which Poetry takes a package from another place


class Needs(NamedTuple):
    packages: list[Requirement]  # from the default registry
    elsewhere: list[str]  # the packages that come from git, a URL, another index or a folder outside the project


def needs(project: Mapping[str, str]) -> Needs:
    """What the project, the packages inside it and its tests need."""
    inside = declarations.inner_projects(project)
    own = {canonicalize_name(declarations.name(project)): project, **inside}
    sources = {canonicalize_name(name): each for name, each in table(project, "tool", "uv", "sources").items()}
    waiting = [(project, group) for group in ("", *_groups_for_tests(project))]
    found: dict[str, Requirement] = {}
    elsewhere: list[str] = []
    is_private = _has_own_index(project)  # then a stranger may have published any of its names
    for owner, group in waiting:  # it grows, where the project requires extras or packages of its own
        for line in map(str, _groups(owner).get(group, [])):
            requirement = _parsed(line)
            name = canonicalize_name(requirement.name) if requirement else ""
            if requirement and name in own:
                waiting += [(own[name], each) for each in ("", *requirement.extras) if (own[name], each) not in waiting]
            elif requirement and not requirement.url and name not in sources and not is_private:
                found[str(requirement)] = requirement
            elif requirement or re.match(r"(-e +)?(\w+\+|https?:|\.\./)", line):
                elsewhere.append(name or line.rpartition("/")[2])
    return Needs(list(found.values()), list(dict.fromkeys(elsewhere)))


def declared(project: Mapping[str, str]) -> set[str]:
    found = needs(project)
    return {*(canonicalize_name(each.name) for each in found.packages), *found.elsewhere}


def pins(project: Mapping[str, str]) -> list[str]:
    """The versions in a lock file, or in constraints.txt."""
    locked = [each for file in ("uv.lock", "poetry.lock", "pdm.lock") for each in table(project, "package", file=file)]
    versions = Counter(each.get("name") for each in locked)
    lines = [f"{each.get('name')}=={each.get('version')}" for each in locked if versions[each.get("name")] == 1]
    with suppress(ValueError, AttributeError):
        lock = json.loads(project.get("Pipfile.lock", ""))
        lines += [name + each.get("version", "") for name, each in (lock["develop"] | lock["default"]).items()]
    lines += [*table(project, "tool", "uv", "constraint-dependencies"), *_lines(project, "constraints.txt")]
    return [str(each) for each in map(_parsed, lines) if each and not each.extras and not each.url]


def undeclared(code: Snapshot) -> list[str]:
    """The well-known packages that a change came to import, and that no file of the project asks for."""
    known = declared(code)
    return sorted({packages.package_of(module, known) or "" for module in packages.brought_in(code)} - {"", *known})


def completed(code: Snapshot) -> str | None:
    """The requirements.txt that is checked and delivered with this code, or None if it is to have none.

    What the file lists stays, since an import does not show all that a package needs. It gains the packages that the
    change came to import, unless the project declares its needs in another file.
    """
    text, original = code.get(FILE), code.original
    if not any(name.endswith(".py") for name in code.changes) or (original and text is None and declared(original)):
        return text
    lines = re.findall(r"[^\n]*\n|[^\n]+", text or "")
    if not original:  # models list tkinter, which pip cannot install
        lines = [line for line in lines if not packages.is_built_in(re.split(r"[^\w.-]", line.strip())[0], code.names)]
    wanted = set(undeclared(code))
    if not original:
        listed = {each.name for each in map(_parsed, _lines(code, FILE)) if each}
        wanted |= {str(each) for each in map(_parsed, _groups(code).get("", [])) if each and each.name not in listed}
    if original and not wanted:
        return text
    kept = "".join(lines)
    ending = "\r\n" if "\r\n" in kept else "\n"
    gap = ending if wanted and kept and not kept.endswith("\n") else ""
    return kept + gap + "".join(package + ending for package in sorted(wanted))


def _has_own_index(project: Mapping[str, str]) -> bool:
    """Whether the project's tool would look for every package in another index than the default one."""
    indexes = [*table(project, "tool", "uv", "index"), *table(project, "index", file="uv.toml")]
    indexes += [each for tool in ("poetry", "pdm") for each in table(project, "tool", tool, "source")]
    indexes += list(table(project, "source", file="Pipfile"))[:1]
    urls = [each.get("url") for each in indexes if not each.get("explicit") and each.get("priority") != "explicit"]
    urls += [table(project, "tool", "uv", "index-url"), *table(project, "tool", "uv", "extra-index-url")]
    options = (_INDEX.match(str(line)) for lines in _groups(project).values() for line in lines)
    urls += [option[1] for option in options if option]
    return any(url and not re.search(r"//pypi\.(python\.)?org/", url) for url in urls)


def _groups_for_tests(project: Mapping[str, str]) -> list[str]:
    """Development tools stand in where tests have no list of their own, and where the project's tool installs them."""
    groups, tool = _groups(project), table(project, "tool")
    for_tests = list(filter(_FOR_TESTS.fullmatch, groups))
    for_development = list(filter(_FOR_DEVELOPMENT.fullmatch, groups))
    usual = table(project, "tool", "uv", "default-groups")
    usual = list(groups) if usual == "all" else list(usual)
    usual += [name for name, each in table(project, "tool", "poetry", "group").items() if not each.get("optional")]
    usual += table(project, "tool", "pdm", "dev-dependencies")
    if {"uv", "poetry", "pdm"} & set(tool) or "uv.lock" in project or "pdm.lock" in project:
        usual += for_development
    return list(dict.fromkeys([*(for_tests or for_development or ["tox"]), *usual]))


def _groups(project: Mapping[str, str]) -> dict[str, list[Any]]:
    """The lines of each named group, from every kind of file. The project's own requirements are the group ""."""
    setup, config = declarations.setup_arguments(project), project.get("setup.cfg", "")
    named, own = table(project, "dependency-groups"), declarations.name(project)
    poetry = table(project, "tool", "poetry")
    hatch = table(project, "tool", "hatch", "envs") | table(project, "envs", file="hatch.toml")
    tox = section(project.get("tox.ini", ""), "testenv")
    for base in table(project, "tool", "tox", "env_run_base"), table(project, "env_run_base", file="tox.toml"):
        tox |= {key: "\n".join(map(str, value)) for key, value in base.items() if isinstance(value, list)}
    dynamic = table(project, "tool", "setuptools", "dynamic", "dependencies", "file")
    sources: list[tuple[str, Any]] = [
        ("", table(project, "project", "dependencies")),
        *(("", _lines(project, file)) for file in ([dynamic] if isinstance(dynamic, str) else dynamic)),
        ("", setup.get("install_requires")),
        ("", section(config, "options").get("install_requires", "").splitlines()),
        ("", _lines(project, FILE)),
        ("", _from_poetry(poetry.get("dependencies", {}))),
        ("", _from_pipfile(table(project, "packages", file="Pipfile"))),
        ("test", setup.get("tests_require")),
        ("dev", _from_poetry(poetry.get("dev-dependencies", {}))),
        ("dev", _from_pipfile(table(project, "dev-packages", file="Pipfile"))),
        ("dev", table(project, "tool", "uv", "dev-dependencies")),
        ("tox", _lines(project, "tox.ini", text=tox.get("deps", "").replace("{toxinidir}/", ""))),
        ("tox", [f"{own}[{extra}]" for extra in re.findall(r"[\w-]+", tox.get("extras", ""))]),
        *table(project, "project", "optional-dependencies").items(),
        *table(project, "tool", "pdm", "dev-dependencies").items(),
        *setup.get("extras_require", {}).items(),
        *((group, list(_included(named, group, set()))) for group in named),
        *((group, text.splitlines()) for group, text in section(config, "options.extras_require").items()),
        *((group, _from_poetry(each.get("dependencies", {}))) for group, each in poetry.get("group", {}).items()),
        *(
            (extra, _from_poetry(poetry.get("dependencies", {}), names))
            for extra, names in poetry.get("extras", {}).items()
        ),
    ]
    for name, each in hatch.items():
        lines = [*each.get("dependencies", []), *each.get("extra-dependencies", [])]
        lines += [f"{own}[{feature}]" for feature in each.get("features", [])]
        sources.append(("" if name == "default" else name, lines))  # every other environment inherits from it
    parts = [root for root in declarations.import_roots(project) if root not in (".", "src")]
    parts += [posixpath.dirname(file) for file in project if file.endswith("/manage.py") and not is_aside(file)]
    for file in project:
        inner = next((file.removeprefix(f"{part}/") for part in parts if file.startswith(f"{part}/")), file)
        if inner == FILE != file:  # as of a backend, which is a project inside the repository
            sources.append(("", _lines(project, file)))
        elif listed := _LIST.fullmatch(inner):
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


def _lines(project: Mapping[str, str], file: str, depth: int = 0, text: str | None = None) -> list[str]:
    text = project.get(file, "") if text is None else text
    lines = []
    for line in re.sub(r"\\\r?\n", " ", text.removeprefix("\ufeff")).splitlines():
        line = re.sub(r"(^|\s)(#|--hash).*", "", line).strip()
        included = re.fullmatch(r"(?:-r|--requirement)[ =]*(\S+)", line)
        if included and depth < 5:
            lines += _lines(
                project, posixpath.normpath(posixpath.join(posixpath.dirname(file), included[1])), depth + 1
            )
        elif line:
            lines.append(line)
    return lines


def _from_poetry(dependencies: Mapping[str, Any], extra: Iterable[str] = ()) -> list[str]:
    """Those that are not optional, or else those of an `extra`."""
    lines = []
    for name, wanted in dependencies.items():
        for each in wanted if isinstance(wanted, list) else [wanted]:
            facts = each if isinstance(each, dict) else {"version": each}
            if name == "python" or (name not in extra if extra else facts.get("optional")):
                continue
            if facts.keys() & _ELSEWHERE:
                lines.append(f"{name} @ elsewhere:")
                continue
            from poetry.core.factory import Factory

            with suppress(ValueError, KeyError):
                dependency = Factory.create_dependency(name, {**facts, "optional": False})
                bounds = getattr(dependency.constraint, "ranges", None)
                if bounds and "||" in str(facts["version"]):  # pip knows no alternatives, and would take the latest
                    dependency = dependency.with_constraint(bounds[-1])
                lines.append(dependency.to_pep_508())
    return lines


def _from_pipfile(dependencies: Mapping[str, Any]) -> list[str]:
    lines = []
    for name, wanted in dependencies.items():
        facts = wanted if isinstance(wanted, dict) else {"version": wanted}
        if facts.get("index", "pypi") != "pypi" or facts.keys() & {"git", "path", "file"}:
            lines += [] if facts.get("path") == "." else [f"{name} @ elsewhere:"]
        else:
            markers = f"; {facts['markers']}" if "markers" in facts else ""
            lines.append(
                f"{name}[{','.join(facts.get('extras', []))}]{facts.get('version', '')}{markers}".replace("]*", "]")
            )
    return lines


def _parsed(line: str) -> Requirement | None:
    with suppress(InvalidRequirement):
        requirement = Requirement(str(line).removeprefix("-e "))
        if not requirement.name.endswith((".whl", ".zip", ".gz")):
            return requirement
    return None
