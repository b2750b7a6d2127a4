"""Go modules, with `go test`."""

import json
import os
import posixpath
import re
import shlex
import shutil
import subprocess
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from tercet.files import digest, home, write_atomically
from tercet.sandbox import Outcome
from tercet.verify.checks import Check
from tercet.verify.harness import Environment, Harness
from tercet.verify.job import Job, Setup
from tercet.verify.languages.base import Language, cannot_run, compiled, project_folders
from tercet.verify.suites.results import Result, Runner, State

_STATES: dict[str, State] = {"pass": "passed", "fail": "failed", "skip": "skipped"}


class Go(Language):
    name = "go"
    suffixes = (".go",)

    def environment(self, job: Job, setup: Setup) -> Environment:
        go = shutil.which("go")
        if not go:
            return Environment()
        root, modules = _folders(go)
        offline = {
            "GOROOT": root,
            "GOMODCACHE": modules,
            "GOPROXY": "off",
            "GOTOOLCHAIN": "local",
            "GOFLAGS": "-buildvcs=false",
        }
        tools = str(Path(go).resolve().parent)
        built = _standard_library(go, offline) if any(name.endswith(".go") for name in job.project) else []
        links = {f"../home/go-build/{path.parent.name}/{path.name}": str(path) for path in built}
        readable = (root, modules, tools, *(str(path.parent.parent) for path in built[:1]))
        variables = offline | {"GOCACHE": "{copy}/../home/go-build"}
        return Environment(path=(tools,), readable=readable, variables=variables, links=links)

    def prepare(self, harness: Harness) -> list[Check]:
        if not shutil.which("go"):
            return [cannot_run("checking Go needs the go command: install it")]
        return (
            []
            if self.runners(harness.job) or harness.setup.checks
            else [cannot_run("checking Go needs a go.mod, or a --check")]
        )

    def load(self, harness: Harness) -> list[Check]:
        return compiled(harness, ["go", "build", "./..."])

    def runners(self, job: Job) -> list[Runner]:
        """Of a workspace every module is tested, since one may depend on another."""
        used = map(posixpath.normpath, re.findall(r"^\s*(?:use\s+)?(\./\S+)", job.original.get("go.work", ""), re.M))
        folders = sorted(
            {*project_folders(job, "go.mod"), *(each for each in used if f"{each}/go.mod" in job.original)}
        )
        starts = [f"cd {shlex.quote(folder)} && " if folder else "" for folder in folders]
        return [Runner(f"{start}go test -json -count=1 ./...") for start in starts if shutil.which("go")]

    def read_tests(self, outcome: Outcome, heard: dict[str, Result]) -> dict[str, Result]:
        """Without -json, as in a user's command, a package is one test."""
        tests = {package: Result("passed") for package in re.findall(r"^ok  \t(\S+)", outcome.stdout, re.M)}
        printed: dict[str, str] = defaultdict(str)
        for line in outcome.stdout.splitlines():
            with suppress(ValueError, AttributeError):
                event = json.loads(line)
                package = event.get("Package") or event.get("ImportPath", "").partition(" ")[0]
                name = f"{package}::{event['Test']}" if "Test" in event else package
                if not event.get("Output", "").lstrip().startswith(("=== ", "--- ", "FAIL")):
                    printed[name] += event.get("Output", "")
                state = _STATES.get(event.get("Action", ""))
                detail = (printed[name] or outcome.stderr)[-900:] if state == "failed" else ""
                if state and "Test" in event:
                    tests[name] = Result(state, detail=detail)
                elif state == "failed" and not _is_explained(package, tests, printed):
                    tests[name] = Result(state, detail=detail, is_command=True)
        return tests


def _is_explained(package: str, tests: dict[str, Result], printed: dict[str, str]) -> bool:
    """Whether a package failed by its tests alone. After a panic, the rest of them did not run."""
    failed = [name for name, each in tests.items() if name.startswith(f"{package}::") and each.state == "failed"]
    return bool(failed) and not any("\npanic: " in f"\n{printed[name]}" for name in failed)


def _standard_library(go: str, variables: dict[str, str]) -> list[Path]:
    """The files of a build cache with what every test imports, which each run would else compile anew."""
    folder = home() / "go" / digest(Path(go).resolve(), Path(go).stat().st_mtime_ns)
    write_atomically(folder / "go.mod", "module empty\n")
    with FileLock(folder / "lock"):
        if not (folder / "empty_test.go").exists():
            write_atomically(folder / "empty_test.go", "package empty\n")
            environment = {"PATH": os.defpath, "HOME": str(folder), "GOCACHE": str(folder / "cache"), **variables}
            subprocess.run([go, "test"], cwd=folder, env=environment, capture_output=True)
    return sorted(folder.glob("cache/*/*-[ad]"))


@cache
def _folders(go: str) -> tuple[str, str]:
    done = subprocess.run([go, "env", "GOROOT", "GOMODCACHE"], cwd="/", capture_output=True, text=True)
    root, _, modules = done.stdout.strip().partition("\n")
    return root, modules
