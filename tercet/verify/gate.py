"""The checks that a version of the project goes through. No model is asked here."""

import json
import re
import shlex
import shutil
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tercet.nodes.chatchain.state import Options
from tercet.project import syntax
from tercet.project.snapshot import Files
from tercet.sandbox import Outcome, workspace
from tercet.verify import packages
from tercet.verify.examples import Example, call_examples, shell_examples
from tercet.verify.program import WATCH_SECONDS, Program, find_program
from tercet.verify.verdict import Check, check, having

GUESSED_INPUT = "".join(f"{number}\n" for number in (*range(2, 12), 1, 0)) + "n\nq\nquit\nexit\n"
_FIND_MISSING = "import importlib.util as u, sys; print(*(name for name in sys.argv[1:] if not u.find_spec(name)))"


@dataclass
class Gate:
    options: Options
    task: str
    files: Files
    original: Files
    assets: dict[str, str]
    folder: Path  # the project's own, where --install keeps its environment
    library: bool
    sample: dict[str, Any] | None  # the tester's arguments and input
    tests: str | None  # the tester's file

    def __post_init__(self) -> None:
        self.program = find_program(self.files, self.task)
        self.sources = syntax.python_sources(self.files)
        self.changed = {name: text for name, text in self.files.items() if text != self.original.get(name)}
        self.needs = self.program.needs if self.program else frozenset()
        self.command = shlex.join(self.program.command) if self.program else ""

    def checks(self) -> list[Check]:
        """Each stage runs only if nothing failed before it, as its results would mean nothing."""
        if not self.changed.keys() - {self.tests}:
            return [check("code", "static", False, "the programmer wrote no usable code")]
        done = self._read_python()
        if having(done, "failed"):
            return done
        if missing := self.options.sandbox.missing():
            return [*done, check("run", "run", "skipped", missing)]
        done += self._resolve_imports() if self.sources else self._read_scripts()
        if any(each["status"] != "passed" for each in done):
            return done
        if lack := self._lack():
            return [*done, check("run", "run", "skipped", lack)]
        done += [*self._run_program(), *self._run_examples(), *self._run_commands()]
        return done if having(done, "failed") else done + self._run_tests()

    def _run(self, command: Sequence[str], stdin: str = "", seconds: float | None = None) -> Outcome:
        return self._run_and_read(command, stdin, seconds)[0]

    def _run_and_read(
        self, command: Sequence[str], stdin: str = "", seconds: float | None = None
    ) -> tuple[Outcome, str]:
        """Run in a fresh copy of the project. Also gives the `results.xml` that the command left beside it."""
        own = packages.installed_folder(self.folder) if self.options.install else None
        sandbox = replace(self.options.sandbox, packages=own, seconds=seconds or self.options.sandbox.seconds)
        with workspace({**self.files, **{name: b64decode(data) for name, data in self.assets.items()}}) as folder:
            outcome = sandbox.run(command, folder, stdin, display="display" in self.needs)
            results = folder.with_name("results.xml")
            return outcome, results.read_text(
                errors="replace"
            ) if results.is_file() and not results.is_symlink() else ""

    def _read_python(self) -> list[Check]:
        own = {name: text for name, text in self.changed.items() if name.endswith(".py") and name != self.tests}
        errors = [
            f"{name}, line {error.lineno}: SyntaxError: {error.msg}"
            for name, text in own.items()
            if isinstance(error := syntax.parse(text), SyntaxError)
        ]
        if errors or not own:
            return [check("syntax", "static", False, "\n".join(errors))] if errors else []
        undefined = [
            f"{name}, line {line}: undefined name {missing!r}"
            for name, text in own.items()
            for line, missing in syntax.undefined_names(text)
        ]
        return [
            check("syntax", "static", True),
            check("undefined names", "static", not undefined, "\n".join(undefined)),
        ]

    def _read_scripts(self) -> list[Check]:
        if not (scripts := [name for name in self.changed if name.endswith((".js", ".mjs", ".cjs"))]):
            return []
        if not shutil.which("node"):
            return [check("syntax", "static", "skipped", "JavaScript needs Node.js: install it")]
        outcomes = [self._run(["node", "--check", f"./{name}"]) for name in scripts]
        errors = [outcome.stderr.partition("\n    at ")[0].strip() for outcome in outcomes if outcome.code != 0]
        return [check("syntax", "static", not errors, "\n".join(errors))]

    def _resolve_imports(self) -> list[Check]:
        needed = packages.third_party(self.files) | ({"_tkinter": None} if "display" in self.needs else {})
        missing = self._run(["python", "-c", _FIND_MISSING, *needed]).stdout.split() if needed else []
        if "_tkinter" in missing:
            return [check("imports", "static", "skipped", "this Python has no tkinter: install python3-tk")]
        if unknown := [
            name for name in missing if not needed[name] and name not in packages.third_party(self.original)
        ]:
            hint = "Write the file, or list the package in requirements.txt"
            return [check("imports", "static", False, f"{hint}: there is no module {', '.join(unknown)}")]
        wanted = [package for name in missing if (package := needed[name])]
        if missing and not (self.options.install and wanted):
            return [check("imports", "static", "skipped", f"it needs {', '.join(wanted or missing)}: pass --install")]
        if wanted and (complaint := packages.install(wanted, self.folder)):
            return [check("imports", "static", "skipped", f"installing {', '.join(wanted)} failed: {complaint}")]
        return [check("imports", "static", True, (wanted and f"installed {', '.join(wanted)}") or "")]

    def _lack(self) -> str | None:
        if self.needs & {"display", "port"} and not self.options.sandbox.has_loopback():
            return "the program needs a private loopback: use Linux, with unprivileged user namespaces allowed"
        if "display" in self.needs and not self.options.sandbox.has_display():
            return "the program needs a display: install Xvfb"
        return "the program needs a terminal, which the sandbox does not give" if "terminal" in self.needs else None

    def _run_program(self) -> list[Check]:
        if program := self.program:
            seconds = WATCH_SECONDS if program.endless else None
            outcome = self._run(program.command, GUESSED_INPUT if "input" in program.needs else "", seconds)
            if absent := re.search(r"Cannot find (?:module|package) '([^./][^']*)'", outcome.stderr):
                return [check("run", "run", "skipped", f"it needs the npm package {absent[1]}, which is not installed")]
            bare = program.assess(outcome, list(program.command), sample=False)
            return [bare, *(self._run_sample(program, seconds) if bare["status"] != "failed" else [])]
        if not self.sources:
            return [check("run", "run", "skipped", "only Python, and JavaScript under Node, can be run")]
        if not self.library and not self.original:
            return [
                check("run", "run", False, "nothing starts the program: main.py is missing, or only defines things")
            ]
        modules = [syntax.module_name(name) for name in self.sources if name in self.changed]
        script = "import sys; sys.path.append('src'); [*map(__import__, sys.argv[1:])]"
        outcome = self._run(["python", "-c", script, *modules])
        return [check("import", "run", outcome.code == 0, outcome.output[-1500:] if outcome.code != 0 else "")]

    def _run_sample(self, program: Program, seconds: float | None) -> list[Check]:
        if not (self.sample and program.takes_input):
            return []
        command = [*program.command, *self.sample["arguments"]]
        outcome = self._run(command, self.sample["input"], seconds)
        result = program.assess(outcome, command, sample=True)
        if outcome.code and ("Traceback" not in outcome.stderr or "FileNotFoundError" in outcome.stderr):
            return [
                check(
                    result["name"],
                    "test",
                    "skipped",
                    f"the program refused the tester's sample: {outcome.output[-200:]}",
                )
            ]
        if result["status"] == "passed":
            self.command = shlex.join(command)
        return [result]

    def _run_examples(self) -> list[Check]:
        defined = {name: syntax.definitions(text) for name, text in self.sources.items()}
        if not self.sources or not (examples := call_examples(self.task, set().union(*defined.values()))):
            return []
        words = set(re.findall(r"\w+", " ".join(example["source"] for example in examples)))
        job = {"modules": [syntax.module_name(name) for name in defined if defined[name] & words], "examples": examples}
        runner = Path(__file__).with_name("example_runner.py").read_text(encoding="utf-8")
        outcome = self._run(["python", "-c", runner, json.dumps(job)], seconds=self.options.sandbox.seconds / 2)
        results = [json.loads(line) for line in re.findall(r'^EXAMPLE (".*")$', outcome.stdout, re.M)]
        ending = outcome.ending if outcome.limit else outcome.stderr.strip().rpartition("\n")[2] or outcome.ending
        results += [f"did not finish ({ending})"] * len(examples)
        return [
            check(
                f"example {each['source']}",
                "binding",
                not wrong,
                wrong and f"{wrong}, expected {each['want'] or 'no error'}",
                not self.program,
            )
            for each, wrong in zip(examples, results, strict=False)
        ]

    def _run_commands(self) -> list[Check]:
        runnable = bool(self.sources or self.program)
        commands: list[Example] = [{"source": command, "want": ""} for command in self.options.checks]
        done = []
        for label, example in [
            *(("example", each) for each in shell_examples(self.task)),
            *(("check", each) for each in commands),
        ]:
            outcome = self._run(["/bin/sh", "-c", example["source"]], seconds=None if label == "example" else 300)
            # An example may show a refusal, so only a crash or other output fails it.
            shown = re.search(
                rf"(?<![\w.-]){re.escape(_spaced(example['want']))}(?![\w]|\.\d)", _spaced(outcome.output)
            )
            good = (
                bool(shown and not outcome.limit and "Traceback" not in outcome.stderr)
                if example["want"]
                else outcome.code == 0
            )
            expected = f"expected {example['want']!r}, got " if example["want"] else ""
            detail = "" if good else f"{outcome.ending}\n{expected}{outcome.output[-1200:]}".strip()
            done.append(check(f"{label} {example['source']}", "binding", good, detail, runnable and outcome.code == 0))
            if good and label == "example" and outcome.code == 0:
                self.command = example["source"]
        return done

    def _run_tests(self) -> list[Check]:
        names = [name for name in self.files if re.search(r"(^|/)test_[^/]*\.py$|_test\.py$", name)]
        if not names:
            return []
        options = [
            "-q",
            "--tb=short",
            "-p",
            "no:cacheprovider",
            "--continue-on-collection-errors",
            "-o",
            "pythonpath=. src",
        ]
        command = ["python", "-m", "pytest", *options, "-o", "junit_family=legacy", "--junitxml=../results.xml"]
        outcome, results = self._run_and_read(
            [*command, *(f"./{name}" for name in names)], seconds=self.options.sandbox.seconds * 2
        )
        with suppress(ElementTree.ParseError):
            return [self._test_result(case) for case in ElementTree.fromstring(results).iter("testcase")]
        return [
            check(
                ", ".join(names), "test", False, f"{outcome.output[-800:]}\nthe tests did not finish: {outcome.ending}"
            )
        ]

    def _test_result(self, case: ElementTree.Element) -> Check:
        file = case.get("file") or ""
        name, problem = (
            f"{file}::{case.get('name')}",
            next((part for part in case if part.tag in ("failure", "error")), None),
        )
        if problem is None:
            text = self.files.get(file, "")
            if self.program:
                drives = self.program.entry in text and "subprocess" in text
            else:
                drives = any(syntax.module_name(source) in syntax.imports(text) for source in self.sources)
            return check(name, "test", "passed" if case.find("skipped") is None else "skipped", "", drives)
        detail = (problem.text or "")[-700:]
        if file == self.tests and problem.tag == "error" and not any(f"{source}:" in detail for source in self.sources):
            return check(name, "test", "skipped", f"the test itself is broken: {problem.get('message')}")
        return check(name, "test", False, detail)


def _spaced(text: str) -> str:
    return " ".join(text.split())
