"""The operator's options for build: the company, and how its code is checked."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tercet.errors import InputError
from tercet.files import expanded
from tercet.nodes.chatchain.company import load_company
from tercet.project.bases import is_stored
from tercet.project.snapshot import Snapshot
from tercet.runtime.options import BaseOptions
from tercet.sandbox import Sandbox
from tercet.verify import Setup

MAX_CANDIDATES = 100


class Options(BaseOptions):
    def __init__(
        self,
        company: str | Path | dict[str, Any],
        checks: Iterable[str],
        sandbox: str,
        install: bool,
        python: str | Path | None,
        candidates: int | None,
        allow: Iterable[str | Path] | None,
    ) -> None:
        if candidates is not None and (type(candidates) is not int or not 1 <= candidates <= MAX_CANDIDATES):
            raise InputError(f"candidates: expected a whole number from 1 to {MAX_CANDIDATES}.")
        checks = [checks] if isinstance(checks, str) else list(checks)
        python = str(expanded(python).absolute()) if python else None  # not resolved: a venv's is a link
        self.company = load_company(company)
        self.setup = Setup(Sandbox(sandbox), install, checks, python)
        self.candidates = candidates
        super().__init__(allow)
        self._plain = {"checks": checks, "sandbox": sandbox, "install": install, "python": python}

    @property
    def may_try_several(self) -> bool:
        """Whether the graph needs the nodes that write solutions side by side."""
        return self.candidates > 1 if self.candidates else self.company.switches.candidates

    def stored(self) -> dict[str, Any]:
        return {"company": self.company.configs, **self._plain, "candidates": self.candidates, "allow": self.allow}

    def result(self, output: dict[str, Any]) -> dict[str, Any]:
        """Add to `files` a large project's untouched ones, which state leaves to its stored copy."""
        if not output.get("base") or not is_stored(output["base"]):
            return output
        deleted = {name: None for name, kind in output["changed"].items() if kind == "deleted"}
        return output | {"files": dict(Snapshot(output["base"], output["files"] | deleted))}
