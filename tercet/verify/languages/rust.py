"""Rust crates, with `cargo test`."""

import os
import posixpath
import re
import shlex
import shutil
import subprocess
from functools import cache
from pathlib import Path, PurePosixPath

from tercet.project.snapshot import Snapshot
from tercet.sandbox import Outcome
from tercet.verify.checks import Check
from tercet.verify.environments.declarations import table
from tercet.verify.harness import Environment, Harness
from tercet.verify.job import Job, Setup
from tercet.verify.languages.base import Language, cannot_run, compiled, project_folders
from tercet.verify.suites.results import Result, Runner, State, add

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
        cargo = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        crates = {
            f"../home/.cargo/{part}": str(cargo / part) for part in ("registry", "git") if (cargo / part).is_dir()
        }
        return Environment(
            path=(f"{toolchain}/bin",),
            readable=(f"{toolchain}/bin", f"{toolchain}/lib", *crates.values(), "/usr/include"),
            links=crates,
        )

    def prepare(self, harness: Harness) -> list[Check]:
        if not _toolchain():
            return [cannot_run("checking Rust needs cargo: install it")]
        has_tests = self.runners(harness.job) or harness.setup.checks
        return [] if has_tests else [cannot_run("checking Rust needs a Cargo.toml, or a --check")]

    def load(self, harness: Harness) -> list[Check]:
        return compiled(harness, ["cargo", "check", "--workspace", "--offline"])

    def is_test_file(self, job: Job, name: str) -> bool:
        if not name.endswith(".rs"):
            return False
        has_new_tests = _TEST_MODULE.findall(job.project[name]) != _TEST_MODULE.findall(job.original.get(name, ""))
        return has_new_tests or super().is_test_file(job, name)

    def runners(self, job: Job) -> list[Runner]:
        """A crate is tested with the whole of its workspace, since other members may depend on it."""
        if not _toolchain():
            return []
        folders = dict.fromkeys(_workspace(job.project, folder) for folder in project_folders(job, "Cargo.toml"))
        starts = [f"cd {shlex.quote(folder)} && " if folder else "" for folder in folders]
        return [Runner(f"{start}cargo test --workspace --offline --no-fail-fast") for start in starts]

    def shell(self, runner: Runner) -> list[str]:
        """cargo names each program of tests on one stream, and the program prints its tests on the other."""
        return ["/bin/sh", "-c", f"exec 2>&1; {runner.command}"]

    def read_tests(self, outcome: Outcome, heard: dict[str, Result]) -> dict[str, Result]:
        """Stable Rust has no report but this text."""
        tests: dict[str, Result] = {}
        parts = re.split(r"^ +(?:Running .*/([\w-]+)-[0-9a-f]{16}\)|Doc-tests (\S+))$", outcome.stdout, flags=re.M)
        for program, crate, output in zip(["", *parts[1::3]], ["", *parts[2::3]], parts[::3], strict=True):
            owner = f"{program or crate}::" if program or crate else ""
            for title, word in re.findall(r"^test (.+?) \.\.\. (ok|FAILED|ignored)", output, re.M):
                printed = output.partition(f"---- {title} stdout ----")[2]
                detail = re.split(r"\n(?:---- |note: run with|failures:)", printed)[0].strip()[:900]
                name = owner + re.sub(r" \(line \d+\)| - should panic", "", title)
                add(tests, name, Result(_STATES[word], detail=detail, is_doctest="(line " in title))
            if program and "\ntest result: " not in output:
                tests[program] = Result("failed", detail=output[-900:].strip(), is_command=True)
        return tests

    def with_original_tests(self, name: str, old: str | None, new: str | None) -> str | None:
        """Unit tests stand in the file that they test."""
        if not name.endswith(".rs") or not old or not new or _TEST_MODULE.findall(old) == _TEST_MODULE.findall(new):
            return new
        return "\n".join([_TEST_MODULE.sub("", new), *_TEST_MODULE.findall(old)]) + "\n"


def _workspace(project: Snapshot, crate: str) -> str:
    """The folder of the workspace that a crate belongs to, or else its own."""
    for folder in [crate, *("/".join(parent.parts) for parent in PurePosixPath(crate).parents)]:
        manifest = table(project, file=posixpath.join(folder, "Cargo.toml"))
        if "workspace" in manifest:
            excluded = [posixpath.join(folder, name, "") for name in manifest["workspace"].get("exclude", [])]
            return crate if f"{crate}/".startswith(tuple(excluded)) else folder
    return crate


@cache
def _toolchain() -> str:
    rustc = shutil.which("rustc")
    if not rustc or not shutil.which("cargo"):
        return ""
    return subprocess.run([rustc, "--print", "sysroot"], cwd="/", capture_output=True, text=True).stdout.strip()
