"""JavaScript under Node, with `npm test` or `node --test`."""

import json
import posixpath
import re
import shlex
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from tercet.files import is_test
from tercet.project import symbols, views
from tercet.project.snapshot import Snapshot
from tercet.sandbox import Outcome
from tercet.verify.checks import Check, check
from tercet.verify.environments import node
from tercet.verify.examples import call_examples, called_names
from tercet.verify.harness import DRIVERS, Copy, Environment, Harness, Run
from tercet.verify.job import Job, Setup
from tercet.verify.languages.base import Language, cannot_run, nothing_starts
from tercet.verify.products import programs, sessions
from tercet.verify.products.programs import Program
from tercet.verify.suites import pytests, scripts
from tercet.verify.suites.results import Result, Results, Runner

SCRIPTS = (".js", ".mjs", ".cjs")
NODE_TEST = Runner("node --test")
SERVER = re.compile(r"\.listen\(")
_ACTS = re.compile(r"console\.\w+\(|process\.(stdout|stdin|argv|exit)|\.listen\(|readline")
_TOP_LEVEL_ACTION = re.compile(
    r"^(?!function|class|const|let|var|import|export|module\.|exports\.|async function|['\"]use)[\w(]", re.M
)
_TEST_SETTINGS = re.compile(r"(^|/)(\.mocharc|\.nycrc|\.c8rc|\.taprc|(jest|vitest|ava|karma)\.conf(ig)?)(\.\w+)?$")
_TEST_KEYS = ("jest", "mocha", "ava", "tap", "nyc", "c8")


def probe_node() -> tuple[bool, str]:
    path = shutil.which("node")
    return (True, path) if path else (False, "JavaScript cannot be checked: install Node.js")


class JavaScript(Language):
    name = "javascript"
    suffixes: tuple[str, ...] = (*SCRIPTS, ".jsx", ".ts", ".tsx", ".mts")

    def environment(self, job: Job, setup: Setup) -> Environment:
        return node.environment(job, setup)

    def prepare(self, harness: Harness) -> list[Check]:
        if not shutil.which("node"):
            return [cannot_run("JavaScript needs Node.js: install it")]
        job = harness.job
        errors = []
        with harness.copy() as copy:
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
            entries = [name for name in sources if _is_entry(job, name) and name not in _run_as_tests(job.project)]
        entry = programs.likeliest(entries)
        if not entry:
            return None
        text = "\n".join(job.project[name] for name in dict.fromkeys([entry, *sources[:30]]))
        command = ("node", f"./{entry}" if entry.startswith("-") else entry)
        return Program(command, entry, "server" if SERVER.search(text) else "command", text)

    def load(self, harness: Harness) -> list[Check]:
        job = harness.job
        if not job.is_change and not job.sources(*SCRIPTS):
            return [cannot_run("TypeScript and JSX need a build step: give a --check")]
        unstarted = nothing_starts(harness, "main.js")
        if unstarted or job.is_change:
            return unstarted
        run = self._call(harness, job.sources(*SCRIPTS), {"examples": []})
        return [
            check("import", "run", True) if run.outcome.code == 0 else programs.failure(harness, "import", run.outcome)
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

    def call_examples(self, harness: Harness, program: Program | None) -> list[Check]:
        files = self.definers(harness.job, called_names(harness.job.task))
        examples = call_examples(harness.job.task, set(files))
        if not examples:
            return []
        run = self._call(harness, sorted(set(files.values())), {"examples": examples, "names": list(files)})
        return sessions.call_checks(harness, examples, run, program is not None)

    def evaluate(self, harness: Harness, calls: Sequence[str]) -> list[str | None]:
        files = self.definers(harness.job, called_names(" ".join(calls)))
        settings = {"examples": [], "calls": calls, "names": list(files)}
        return self._call(harness, sorted(set(files.values())), settings).told("value")

    def _call(self, harness: Harness, files: list[str], settings: Mapping[str, object]) -> Run:
        command = ["node", str(DRIVERS / "calls.cjs")]
        return harness.run(command, settings={"files": files, "names": [], **settings}, seconds=harness.seconds / 2)

    def is_test_file(self, job: Job, name: str) -> bool:
        declares_tests = name == "package.json" and not job.is_change and bool(_test_script(job.project))
        return declares_tests or super().is_test_file(job, name)

    def test_files(self, project: Snapshot) -> list[str]:
        names = super().test_files(project)
        return [name for name in names if not re.search(r"(^|/)(fixtures?|helpers?|__mocks__)[/.]|\.d\.ts$", name)]

    def runners(self, job: Job) -> list[Runner]:
        has_files = any(
            name.endswith(SCRIPTS) for name in [*self.test_files(job.original), *job.changed] if is_test(name)
        )
        return scripts.runners(job) or ([NODE_TEST] if has_files else [])

    def run_tests(self, copy: Copy, runner: Runner, only: Sequence[str]) -> Results:
        """No runner selects tests as another does, so all of them run."""
        if runner != NODE_TEST:
            return super().run_tests(copy, runner, ())
        names = [
            name for name in self.test_files(copy.files) if name.endswith(SCRIPTS) and name != copy.harness.job.tests
        ]
        return self._node_test(copy, names) if names and only != [copy.harness.job.tests] else Results({})

    def _node_test(self, copy: Copy, names: list[str]) -> Results:
        command = shlex.join(["node", "--test", "--test-reporter=tap", *(f"./{name}" for name in names)])
        results = super().run_tests(copy, Runner(command, "hook"), ())
        tests = {NODE_TEST.command if name == command else name: each for name, each in results.tests.items()}
        for name in set(names).intersection(results.failed):  # a file that crashes stands for its tests
            tests[name] = replace(tests[name], file=name, is_error=True)
        return replace(results, tests=tests, command=NODE_TEST.command)

    def shell(self, runner: Runner) -> list[str]:
        """As npm would run a script: with the commands of its own package first."""
        if runner.role == "user":
            return super().shell(runner)
        return ["/bin/sh", "-c", f'PATH="./node_modules/.bin:$PATH"; {runner.command}']

    def read_tests(self, outcome: Outcome, heard: dict[str, Result]) -> dict[str, Result]:
        if any("::" in name or each.is_error for name, each in heard.items()):
            return heard | scripts.errors_outside_tests(outcome.output)
        tests = scripts.read_tap(outcome.output)
        return {name: each for name, each in tests.items() if outcome.code or each.state != "failed"} or heard

    def runs_alone(self, job: Job, name: str) -> bool:
        return "node:test" in job.project[name]

    def run_alone(self, copy: Copy, name: str) -> Results:
        if name.endswith(".py"):
            return pytests.run(copy, [name], self.program(copy.harness.job))
        results = self._node_test(copy, [name])
        tests = {}
        for title, each in results.tests.items():
            is_whole_file = title.endswith((name, NODE_TEST.command))
            tests[f"{name}::{title}"] = Result(each.state, name, each.detail, is_error=is_whole_file)
        return replace(results, tests=tests)

    def test_file(self, job: Job, program: Program | None) -> str:
        """Beside the project's own tests, and with their ending, so that its runner finds the file."""
        own = views.test_files(job.original, self.suffixes)
        if not own or not scripts.runners(job):
            return "test_server.py" if program and program.form == "server" else "main.test.js"
        changed = job.changed_sources(*self.suffixes)[:1] or ["task"]
        nearest = max(own, key=lambda name: len(posixpath.commonprefix([name, *changed])))
        like = re.fullmatch(r"(.*/)?(test[-_])?.*?((?:[._-](?:test|spec))?\.\w+)", nearest)
        assert like
        return f"{like[1] or ''}{like[2] or ''}task{like[3]}"

    def drives(self, job: Job, text: str) -> bool:
        files = [*self.test_files(job.project), *_run_as_tests(job.project)]
        text = text or "\n".join(job.project[name] for name in files)
        stems = "|".join(re.escape(PurePosixPath(name).stem) for name in job.sources(*self.suffixes))
        return bool(re.search(rf"""["'/ ]({stems})(\.\w+)?["' ]|["']\.\.?/?["']|\((server|page)\b""", text))

    def with_original_tests(self, name: str, old: str | None, new: str | None) -> str | None:
        if _TEST_SETTINGS.search(name):
            return old
        script = _test_script({"package.json": old or ""})
        if posixpath.basename(name) != "package.json" or not script:
            return new
        before, after = (node.manifest({"package.json": text or ""}) for text in (old, new))
        restored = {key: value for key, value in after.items() if key not in _TEST_KEYS}
        restored |= {key: before[key] for key in _TEST_KEYS if key in before}
        added = {key: text for key, text in after.get("scripts", {}).items() if not key.endswith("test")}
        kept = {key: text for key, text in before.get("scripts", {}).items() if "test" in key or key in script}
        if added | kept:
            restored["scripts"] = added | kept
        return new if restored == after else json.dumps(restored, indent=2)


def _is_entry(job: Job, name: str) -> bool:
    text = job.project[name]
    if not _TOP_LEVEL_ACTION.search(text) and not SERVER.search(text):
        return False
    exports = re.search(r"^\s*(module\.exports|exports\.|export )", text, re.M)
    starts = re.search(r"require\.main\s*[!=]=|[!=]=\s*require\.main|import\.meta|\.listen\(", text)
    return not exports or bool(starts and _ACTS.search(text))


def _run_as_tests(project: Snapshot) -> list[str]:
    """Return the files that the test script runs, in a package that names another as its main one."""
    main = posixpath.normpath(str(node.manifest(project, "main")))
    words = map(posixpath.normpath, _test_script(project).split())
    return [name for name in words if name in project and name != main] if main in project else []


def _test_script(project: Mapping[str, str]) -> str:
    return scripts.scripts(project)["test"]
