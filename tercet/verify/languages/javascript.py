"""JavaScript under Node, with `npm test` or `node --test`."""

import json
import posixpath
import re
import shutil
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

from tercet.project import symbols
from tercet.project.snapshot import Snapshot
from tercet.verify import programs, pytests, sessions
from tercet.verify.bench import DRIVERS, Bench, Copy, Environment, Run
from tercet.verify.checks import Check, check
from tercet.verify.environments import node
from tercet.verify.examples import call_examples, called_names
from tercet.verify.job import Job, Setup, is_test
from tercet.verify.languages.base import (
    Language,
    Result,
    Results,
    State,
    cannot_run,
    from_command,
    nothing_starts,
    suite_seconds,
)
from tercet.verify.programs import Program

SCRIPTS = (".js", ".mjs", ".cjs")
SERVER = re.compile(r"\.listen\(")
_ACTS = re.compile(r"console\.\w+\(|process\.(stdout|stdin|argv|exit)|\.listen\(|readline")
_TOP_LEVEL_ACTION = re.compile(
    r"^(?!function|class|const|let|var|import|export|module\.|exports\.|async function|['\"]use)[\w(]", re.M
)
_TEST_SETTINGS = re.compile(r"(^|/)(\.mocharc|\.nycrc|\.c8rc|\.taprc|(jest|vitest|ava|karma)\.conf(ig)?)(\.\w+)?$")
_TEST_KEYS = ("jest", "mocha", "ava", "tap", "nyc", "c8")
_LINES: tuple[tuple[State, re.Pattern[str]], ...] = (  # TAP, and the reporters of Node, Mocha, Jest, Vitest and AVA
    (
        "skipped",
        re.compile(
            r"\s*(?:(?:not )?ok \d+ (?:- )?(.*?) # (?:SKIP|TODO).*|[﹣○↓] (?:skipped )?(.*?)(?: # SKIP)?)", re.I
        ),
    ),
    ("passed", re.compile(r"\s*(?:ok \d+ (?:- )?|[✓✔√] |PASS )(.+)")),
    ("failed", re.compile(r"\s*(?:not ok \d+ (?:- )?|[✖✕✘×] (?!failing tests)(?:\[fail\]: )?|FAIL |  \d+\) )(.+)")),
)


def probe_node() -> tuple[bool, str]:
    path = shutil.which("node")
    return (True, path) if path else (False, "JavaScript cannot be checked: install Node.js")


class JavaScript(Language):
    name = "javascript"
    suffixes: tuple[str, ...] = (*SCRIPTS, ".jsx", ".ts", ".tsx", ".mts")

    def environment(self, job: Job, setup: Setup) -> Environment:
        return node.environment(job, setup)

    def prepare(self, bench: Bench) -> list[Check]:
        if not shutil.which("node"):
            return [cannot_run("JavaScript needs Node.js: install it")]
        job = bench.job
        errors = []
        with bench.copy() as copy:
            for name in job.changed_sources(*SCRIPTS):
                outcome = copy.run(["node", "--check", f"./{name}"]).outcome
                # Where a build step takes JSX or types, Node alone cannot tell.
                is_built = node.dependencies(job.project, "devDependencies") and symbols.parses(name, job.project[name])
                if outcome.code != 0 and not is_built and symbols.parses(name, job.original.get(name, "")):
                    errors.append(outcome.stderr.partition("\n    at ")[0].strip())
        return [check("syntax", "static", not errors, "\n".join(errors))]

    def preparation(self, job: Job) -> list[str]:
        return ["npm install"] if node.dependencies(job.project, "dependencies") else []

    def program(self, job: Job) -> Program | None:
        sources = [name for name in job.sources(*SCRIPTS) if not re.search(r"(^|/)\.|\.config\.|file\.js$", name)]
        start = str(node.manifest(job.project, "scripts", "start") or "")
        binaries = node.manifest(job.project, "bin")
        declared = [*start.split(), *(binaries.values() if isinstance(binaries, dict) else [binaries])]
        entries = [name for name in map(posixpath.normpath, map(str, declared)) if name in sources]
        if not entries and not (job.is_change and len(sources) > 30):
            entries = [name for name in sources if _is_entry(job, name)]
        entry = programs.likeliest(entries)
        if not entry:
            return None
        text = "\n".join(job.project[name] for name in dict.fromkeys([entry, *sources[:30]]))
        command = ("node", f"./{entry}" if entry.startswith("-") else entry)
        return Program(command, entry, "server" if SERVER.search(text) else "command", text)

    def load(self, bench: Bench) -> list[Check]:
        job = bench.job
        if not job.is_change and not job.sources(*SCRIPTS):
            return [cannot_run("TypeScript and JSX need a build step: give a --check")]
        unstarted = nothing_starts(bench, "main.js")
        if unstarted or job.is_change:
            return unstarted
        run = self._call(bench, job.sources(*SCRIPTS), {"examples": []})
        return [
            check("import", "run", True) if run.outcome.code == 0 else programs.failure(bench, "import", run.outcome)
        ]

    def definers(self, job: Job, names: Collection[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for file in [*job.changed_sources(*SCRIPTS), *job.sources(*SCRIPTS)]:
            text = job.project[file]
            if any(name in text for name in names):
                for each in symbols.definitions(file, text):
                    if each.name in names and not each.local:
                        found.setdefault(each.name, file)
        return found

    def call_examples(self, bench: Bench, program: Program | None) -> list[Check]:
        files = self.definers(bench.job, called_names(bench.job.task))
        examples = call_examples(bench.job.task, set(files))
        if not examples:
            return []
        run = self._call(bench, sorted(set(files.values())), {"examples": examples, "names": list(files)})
        return sessions.call_checks(bench, examples, run, program is not None)

    def evaluate(self, bench: Bench, calls: Sequence[str]) -> list[str | None]:
        files = self.definers(bench.job, called_names(" ".join(calls)))
        orders = {"examples": [], "calls": calls, "names": list(files)}
        return self._call(bench, sorted(set(files.values())), orders).told("value")

    def _call(self, bench: Bench, files: list[str], orders: Mapping[str, object]) -> Run:
        command = ["node", str(DRIVERS / "calls.cjs")]
        return bench.run(command, orders={"files": files, "names": [], **orders}, seconds=bench.seconds / 2)

    def has_tests(self, project: Snapshot) -> bool:
        return bool(_test_script(project) or _test_files(project))

    def is_test_file(self, job: Job, name: str) -> bool:
        declares_tests = name == "package.json" and not job.is_change and bool(_test_script(job.project))
        return declares_tests or super().is_test_file(job, name)

    def run_tests(self, copy: Copy, only: Sequence[str]) -> Results:
        """No runner selects tests as another does, so all of them run."""
        job = copy.bench.job
        if _test_script(job.original) or _test_script(job.project):
            return _npm_test(copy)
        files = [name for name in _test_files(job.project) + _test_files(job.original) if name != job.tests]
        return _run_files(copy, [name for name in dict.fromkeys(files) if (copy.folder / name).exists()])

    def run_testers(self, copy: Copy, name: str) -> Results:
        if name.endswith(".py"):
            return pytests.run(copy, [name], self.program(copy.bench.job))
        results = _run_files(copy, [name])
        tests = {}
        for title, each in results.tests.items():
            is_whole_file = title.endswith((name, "node --test"))
            tests[f"{name}::{title}"] = Result(each.state, name, each.detail, is_error=is_whole_file)
        return Results(tests, results.command, results.events)

    def test_file(self, job: Job, program: Program | None) -> str:
        return "test_server.py" if program and program.form == "server" else "main.test.js"

    def drives(self, job: Job, text: str) -> bool:
        text = text or "\n".join(job.project[name] for name in _test_files(job.project))
        stems = "|".join(re.escape(PurePosixPath(name).stem) for name in job.sources(*self.suffixes))
        return bool(re.search(rf"""["'/ ]({stems})(\.\w+)?["' ]|["']\.\.?/?["']|\((server|page)\b""", text))

    def with_original_tests(self, name: str, old: str | None, new: str | None) -> str | None:
        if _TEST_SETTINGS.search(name):
            return old
        if name != "package.json" or not _test_script({name: old or ""}):
            return new
        before, after = node.manifest({name: old or ""}), node.manifest({name: new or ""})
        restored = {key: value for key, value in after.items() if key not in _TEST_KEYS}
        restored |= {key: before[key] for key in _TEST_KEYS if key in before}
        added = {key: text for key, text in after.get("scripts", {}).items() if not key.endswith("test")}
        kept = {
            key: text
            for key, text in before["scripts"].items()
            if "test" in key or key in _test_script({name: old or ""})
        }
        restored["scripts"] = added | kept
        return new if restored == after else json.dumps(restored, indent=2)


def _is_entry(job: Job, name: str) -> bool:
    text = job.project[name]
    if not _TOP_LEVEL_ACTION.search(text) and not SERVER.search(text):
        return False
    exports = re.search(r"^\s*(module\.exports|exports\.|export )", text, re.M)
    return not exports or bool(re.search(r"require\.main|import\.meta|\.listen\(", text) and _ACTS.search(text))


def _test_script(project: Mapping[str, str]) -> str:
    script = str(node.manifest(project, "scripts", "test") or "")
    return "" if "no test specified" in script else script


def _test_files(project: Snapshot) -> list[str]:
    names = [name for name in project if is_test(name) and name.endswith(SCRIPTS)]
    return [name for name in names if not re.search(r"(^|/)(fixtures?|helpers?|__mocks__)[/.]", name)]


def _npm_test(copy: Copy) -> Results:
    """A linter that fails must not hide the tests' results, so then each step of the script runs by itself."""
    whole = _run(copy, ["npm", "test"], "npm test")
    steps = [step.strip() for step in _test_script(copy.files).split(" && ")]
    if any(step.startswith(("cd ", "export ")) for step in steps):
        steps = [" && ".join(steps)]
    is_alone = len(steps) == 1 and not any(
        node.manifest(copy.files, "scripts", hook) for hook in ("pretest", "posttest")
    )
    if whole.passed or is_alone or any(each.timed_out for each in whole.tests.values()):
        return whole
    parts = [_run(copy, ["/bin/sh", "-c", step], step) for step in steps]
    tests = {name: each for part in parts for name, each in part.tests.items()}
    return Results(tests | whole.tests, whole.command, [event for part in parts for event in part.events])


def _run_files(copy: Copy, names: list[str]) -> Results:
    if not names:
        return Results({})
    return _run(copy, ["node", "--test", "--test-reporter=tap", *(f"./{name}" for name in names)], "node --test")


def _run(copy: Copy, command: list[str], label: str) -> Results:
    run = copy.run(command, seconds=suite_seconds(copy), heavy=True)
    tests = read_results(run.outcome.output)
    if run.outcome.code == 0 and not tests and label != "node --test":
        tests[label] = Result("passed")
    return from_command(label, run, tests)


def read_results(output: str) -> dict[str, Result]:
    """Each test in a runner's output. A failure's detail is what follows the last mention of its title."""
    output = re.sub(r"\x1b\[[\d;]*m", "", output)
    listing = re.split(r"^\s*(?:\d+ passing|✖ failing tests:)", output, flags=re.M)[0]
    tests: dict[str, Result] = {}
    failures: Counter[str] = Counter()
    for line in listing.splitlines():
        for state, pattern in _LINES:
            found = pattern.fullmatch(line[:500])
            if found:
                title = re.sub(r" \((\d+ tests?.*|[\d.]+ ?m?s)\)( \d+ms)?$", "", found[1] or found[2] or "").strip()
                if state == "failed":  # tests may share a title, and an old failure must not hide a new one
                    failures[title] += 1
                    detail = _explanation(output, line.strip() if line.lstrip().startswith("not ok") else title)
                    tests[title if failures[title] == 1 else f"{title} ({failures[title]})"] = Result(
                        state, detail=detail
                    )
                else:
                    tests.setdefault(title, Result(state))
                break
    return tests


def _explanation(output: str, title: str) -> str:
    mentions = re.finditer(rf"(?<!\S){re.escape(title)}:?( \([\d.]+ ?m?s\))?$", output, re.M)
    following = output[max((each.end() for each in mentions), default=output.rfind(title) + len(title)) :][:3000]
    own = re.split(r"^\s*(?:# Subtest|(?:not )?ok \d|1\.\.\d|\d+\) |stack: )", following, flags=re.M)[0]
    noise = r"\s*(---|\.\.\.|:|(duration_ms|type|failureType|code|name|operator|exitCode|signal):.*|at .*node:.*)?"
    lines = [line for line in own.splitlines() if not re.fullmatch(noise, line)]
    crashes = re.findall(r"^# (\w*Error\b.*)", output, re.M) if "test failed" in own else []
    return "\n".join([*lines, *crashes[-1:]])[:900].strip()
