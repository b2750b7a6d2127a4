"""Rust crates, with `cargo test`."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from tercet.project.snapshot import Snapshot
from tercet.verify.bench import Bench, Copy, Environment
from tercet.verify.checks import Check
from tercet.verify.job import Job, Setup
from tercet.verify.languages.base import (
    Language,
    Result,
    Results,
    State,
    cannot_run,
    compiled,
    from_command,
    suite_seconds,
)

_STATES: dict[str, State] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{.*?^\}", re.M | re.S)


class Rust(Language):
    name = "rust"
    suffixes = (".rs",)

    def environment(self, job: Job, setup: Setup) -> Environment:
        toolchain = _toolchain()
        if not toolchain:
            return Environment()
        # The downloaded crates alone: the folder above them holds the user's tokens.
        crates = str(Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo", "registry"))
        return Environment(
            path=(f"{toolchain}/bin",),
            readable=(f"{toolchain}/bin", f"{toolchain}/lib", crates, "/usr/include"),
            links={"../home/.cargo/registry": crates} if Path(crates).is_dir() else {},
        )

    def prepare(self, bench: Bench) -> list[Check]:
        if not _toolchain():
            return [cannot_run("checking Rust needs cargo: install it")]
        return (
            [] if "Cargo.toml" in bench.job.project else [cannot_run("checking Rust needs a Cargo.toml, or a --check")]
        )

    def load(self, bench: Bench) -> list[Check]:
        return compiled(bench, ["cargo", "check", "--offline"])

    def has_tests(self, project: Snapshot) -> bool:
        return "Cargo.toml" in project and bool(_toolchain())

    def is_test_file(self, job: Job, name: str) -> bool:
        if not name.endswith(".rs"):
            return False
        has_new_tests = _TEST_MODULE.findall(job.project[name]) != _TEST_MODULE.findall(job.original.get(name, ""))
        return has_new_tests or super().is_test_file(job, name)

    def run_tests(self, copy: Copy, only: Sequence[str]) -> Results:
        run = copy.run(["cargo", "test", "--offline", "--no-fail-fast"], seconds=suite_seconds(copy), heavy=True)
        output = run.outcome.stdout
        tests = {}
        for title, word in re.findall(r"^test (.+?) \.\.\. (ok|FAILED|ignored)", output, re.M):
            printed = output.partition(f"---- {title} stdout ----")[2]
            detail = re.split(r"\n(?:---- |note: run with|failures:)", printed)[0].strip()[:900]
            name = re.sub(r" \(line \d+\)| - should panic", "", title)
            if word == "FAILED" or name not in tests:
                tests[name] = Result(_STATES[word], detail=detail, is_doctest="(line " in title)
        return from_command("cargo test", run, tests)

    def with_original_tests(self, name: str, old: str | None, new: str | None) -> str | None:
        """Unit tests stand in the file that they test."""
        if not name.endswith(".rs") or not old or not new or _TEST_MODULE.findall(old) == _TEST_MODULE.findall(new):
            return new
        return "\n".join([_TEST_MODULE.sub("", new), *_TEST_MODULE.findall(old)]) + "\n"


@cache
def _toolchain() -> str:
    rustc = shutil.which("rustc")
    if not rustc or not shutil.which("cargo"):
        return ""
    return subprocess.run([rustc, "--print", "sysroot"], cwd="/", capture_output=True, text=True).stdout.strip()
