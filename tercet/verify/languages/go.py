"""Go modules, with `go test`."""

import json
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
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
        return Environment(path=(tools,), readable=(root, modules, tools), variables=offline)

    def prepare(self, bench: Bench) -> list[Check]:
        if not shutil.which("go"):
            return [cannot_run("checking Go needs the go command: install it")]
        return [] if "go.mod" in bench.job.project else [cannot_run("checking Go needs a go.mod, or a --check")]

    def load(self, bench: Bench) -> list[Check]:
        return compiled(bench, ["go", "build", "./..."])

    def has_tests(self, project: Snapshot) -> bool:
        return "go.mod" in project and bool(shutil.which("go"))

    def run_tests(self, copy: Copy, only: Sequence[str]) -> Results:
        run = copy.run(["go", "test", "-json", "-count=1", "./..."], seconds=suite_seconds(copy), heavy=True)
        tests: dict[str, Result] = {}
        printed: dict[str, str] = defaultdict(str)
        for line in run.outcome.stdout.splitlines():
            with suppress(ValueError, AttributeError):
                event = json.loads(line)
                package = event.get("Package") or event.get("ImportPath", "").partition(" ")[0]
                name = f"{package}::{event['Test']}" if "Test" in event else package
                if not event.get("Output", "").lstrip().startswith(("=== ", "--- ", "FAIL")):
                    printed[name] += event.get("Output", "")
                state = _STATES.get(event.get("Action", ""))
                explained = any(each.state == "failed" for test, each in tests.items() if test.startswith(f"{name}::"))
                if state and ("Test" in event or (state == "failed" and not explained)):
                    detail = (printed[name] or run.outcome.stderr)[-900:] if state == "failed" else ""
                    tests[name] = Result(state, detail=detail)
        return from_command("go test", run, tests)


@cache
def _folders(go: str) -> tuple[str, str]:
    done = subprocess.run([go, "env", "GOROOT", "GOMODCACHE"], cwd="/", capture_output=True, text=True)
    root, _, modules = done.stdout.strip().partition("\n")
    return root, modules
