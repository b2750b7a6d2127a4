"""Which formatters, linters and type checkers a project has set up, and the command for each."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from tercet.files import is_test
from tercet.verify.environments.declarations import section, table

_PYTHON, _SCRIPTS = (".py", ".pyi"), (".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".mts")
_RUFF = "$(command -v ruff || echo python -m ruff)"  # it needs no environment, so it is often installed outside one
# The files that hold a tool's settings, or the command that runs it.
_SETTINGS = re.compile(
    r"pyproject\.toml|setup\.cfg|tox\.ini|noxfile\.py|package\.json|(GNU)?[Mm]akefile|[Jj]ustfile|AGENTS\.md"
    r"|\.pre-commit-config\.ya?ml|\.github/workflows/[^/]+\.ya?ml"
)


class Linter(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    own_file: str  # a pattern for the name of a file that sets it up
    mention: str  # or for a text that does, in one of the files above
    command: str  # for a shell, which has the changed files as "$@"
    finding: str = ""  # a pattern for a line of its output that is a finding; by default, one that names a file

    def arguments(self, project: Mapping[str, str], changed: list[str]) -> list[str]:
        """What it is to check. A change can break the types of other files, so mypy gets whole packages."""
        if self.name != "mypy":
            return changed
        settings = table(project, "tool", "mypy") or {
            key for name in ("mypy.ini", ".mypy.ini", "setup.cfg") for key in section(project.get(name, ""), "mypy")
        }
        if {"files", "packages", "modules"}.intersection(settings):
            return []
        sources = [name for name in changed if not is_test(name)] or changed
        return sorted({"/".join(name.split("/")[: 1 + name.startswith("src/")]) for name in sources})

    @property
    def package(self) -> str:
        """The Python package that it is, if it is one."""
        found = re.search(r"python -m (\w+)", self.command)
        return found[1] if found else ""


LINTERS = (
    Linter("ruff format", _PYTHON, "", r"ruff[ .-]format", f'{_RUFF} format --check --force-exclude "$@"'),
    Linter("black", _PYTHON, "", r"\[tool\.black\]|id: black\b", 'python -m black --check "$@"'),
    Linter(
        "ruff",
        _PYTHON,
        r"\.?ruff\.toml",
        r"\[tool\.ruff|ruff check|id: ruff(-check)?\s",
        f'{_RUFF} check --no-fix --force-exclude --output-format concise "$@"',
    ),
    Linter("flake8", _PYTHON, r"\.flake8", r"\[flake8\]|id: flake8\b", 'python -m flake8 "$@"'),
    Linter(
        "mypy",
        _PYTHON,
        r"\.?mypy\.ini",
        r"\[(tool\.)?mypy\]|id: mypy\b",
        'python -m mypy --no-pretty "$@"',
        ": error: ",
    ),
    Linter("pyright", _PYTHON, r"pyrightconfig\.json", r"\[tool\.pyright\]", "pyright", r" - error: "),
    Linter(
        "prettier", _SCRIPTS, r"\.prettierrc.*|prettier\.config\..*", r'"prettier": \{|prettier -', 'prettier -l "$@"'
    ),
    Linter(
        "eslint", _SCRIPTS, r"\.eslintrc.*|eslint\.config\..*", r'"eslintConfig"', 'eslint "$@"', r"^ +\d+:\d+ +error"
    ),
    Linter("biome", _SCRIPTS, r"biome\.jsonc?", "", 'biome ci --reporter=github "$@"', "^::error"),
    Linter("tsc", _SCRIPTS, r"tsconfig\.json", "", "tsc --noEmit --pretty false", r"\): error TS"),
    Linter("gofmt", (".go",), r"go\.mod", "", '! gofmt -l "$@" | grep .'),
    Linter("rustfmt", (".rs",), r"\.?rustfmt\.toml", "cargo fmt", "cargo fmt --all -- --check -l"),
    Linter(
        "clippy",
        (".rs",),
        r"\.?clippy\.toml",
        "cargo clippy",
        "cargo clippy --offline --message-format short -- -D warnings",
    ),
)


def configured(project: Mapping[str, str]) -> list[Linter]:
    top = [name for name in project if "/" not in name]
    settings = "\n".join(project[name] for name in project if _SETTINGS.fullmatch(name))
    return [
        each
        for each in LINTERS
        if any(re.fullmatch(each.own_file, name) for name in top)
        or (each.mention and re.search(each.mention, settings))
    ]
