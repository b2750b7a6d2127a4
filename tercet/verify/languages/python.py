"""Python: scripts, packages and libraries, with their tests under pytest."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from tercet.files import is_test
from tercet.project import syntax
from tercet.project.snapshot import Snapshot
from tercet.verify.checks import Check, check, doubt, last_line
from tercet.verify.environments import declarations, packages, requirements
from tercet.verify.environments import python as interpreters
from tercet.verify.examples import call_examples, called_names
from tercet.verify.harness import PROJECT_DRIVER, Copy, Environment, Harness, Run
from tercet.verify.job import Job, Setup
from tercet.verify.languages.base import Language, cannot_run, nothing_starts
from tercet.verify.products import programs, screens, sessions
from tercet.verify.products.programs import Form, Program
from tercet.verify.suites import doctests, pytests
from tercet.verify.suites.results import Results, Runner

_NOT_ENTRIES = ("setup", "conf", "noxfile", "tasks", "fabfile", "versioneer", "__init__")
_SERVER = re.compile(
    r"serve_forever\(|\.listen\(|start_server\(|run_app\(|uvicorn\.run\(|\b(Flask|FastAPI)\(|^\s*from bottle\b", re.M
)
_APPLICATION = re.compile(r"^(\w+) = (Flask|FastAPI)\(", re.M)
_TERMINAL = re.compile(r"^\s*(import|from) (curses|termios|tty|textual)\b", re.M)
_FIND_MISSING = "import importlib.util as u, sys; print(*(name for name in sys.argv[1:] if not u.find_spec(name)))"
_COMPILE = ("python", "-c", "import sys; compile(sys.stdin.buffer.read(), 'source', 'exec')")
_HAS_TESTS = re.compile(r"^\s*(async )?def test|^assert ", re.M)
_MISTAKE = re.compile(r"(Name|Syntax|Indentation|Type|Attribute|Value|Index|ZeroDivision|Recursion|Assertion)Error\b")


class Python(Language):
    name = "python"
    suffixes = (".py",)
    is_watched = True
    default_runners = [pytests.PYTEST]

    def read(self, job: Job, setup: Setup) -> list[Check]:
        """Only what the change brought counts."""
        names = [name for name in job.changed if name.endswith(".py") and name in job.project]
        errors: list[str] = []
        undefined: list[str] = []
        old: list[str] = []
        for name in names:
            earlier = job.original.get(name, "")
            error = syntax.parse(job.project[name])
            if isinstance(error, SyntaxError) and interpreters.is_projects_own(job, setup):
                continue  # it may be newer than Tercet's, and is asked in `prepare`
            if isinstance(error, SyntaxError):
                found = old if isinstance(syntax.parse(earlier), SyntaxError) else errors
                found.append(f"{name}, line {error.lineno}: SyntaxError: {error.msg}")
                continue
            known = Counter(missing for _, missing in syntax.undefined_names(earlier))
            problems = syntax.undefined_names(job.project[name])
            now = Counter(missing for _, missing in problems)
            for line, missing in problems:
                found = undefined if now[missing] > known[missing] else old
                found.append(f"{name}, line {line}: undefined name {missing!r}")
        if errors:
            return [check("syntax", "static", False, "\n".join(errors))]
        done = [
            check("syntax", "static", True),
            check("undefined names", "static", not undefined, "\n".join(undefined)),
        ]
        if old:
            done.append(check("older faults", "static", "preexisting", "\n".join(old[:20])))
        return [*done, *_empty_bodies(job)] if names else []

    def environment(self, job: Job, setup: Setup) -> Environment:
        return interpreters.environment(job, setup)

    def prepare(self, harness: Harness) -> list[Check]:
        job = harness.job
        errors = _syntax_errors(harness) if interpreters.is_projects_own(job, harness.setup) else []
        if errors:
            return [check("syntax", "static", False, "\n".join(errors))]
        needed = sorted(packages.brought_in(job.project))
        if any(screens.toolkit(job.project[name]) == "tk" for name in job.changed_sources(".py")):
            needed.append("_tkinter")
        missing = harness.run(["python", "-c", _FIND_MISSING, *needed]).outcome.stdout.split() if needed else []
        if not missing:
            return [check("imports", "static", True)]
        if "_tkinter" in missing:
            return [cannot_run("this Python has no tkinter: install python3-tk")]
        declared = requirements.declared(job.project)
        providers = {module: packages.package_of(module, declared) for module in missing}
        unknown = [module for module in missing if not providers[module] and not _is_imported(job.original, module)]
        if unknown:
            hint = "Write the file, or list the package in requirements.txt"
            return [check("imports", "static", False, f"{hint}: there is no module {', '.join(unknown)}")]
        wanted = ", ".join(package or module for module, package in providers.items())
        if harness.setup.install and declared and not harness.environment.notes:
            return [
                check("imports", "static", False, f"the code imports {wanted}: add it to the project's dependencies")
            ]
        return [cannot_run(f"it needs {wanted}" if harness.setup.install else f"it needs {wanted}: pass --install")]

    def preparation(self, job: Job) -> list[str]:
        if job.project.get("requirements.txt", "").strip():
            return ["pip install -r requirements.txt"]
        return ["pip install ."] if declarations.name(job.project) else []

    def program(self, job: Job) -> Program | None:
        sources = job.sources(".py")
        entry = programs.likeliest(_entries(job, sources))
        if not entry:
            return None
        text = "\n".join(job.project[name] for name in _reachable(job, entry, sources))
        return Program(_command(job, entry), entry, _form(text), text)

    def load(self, harness: Harness) -> list[Check]:
        unstarted = nothing_starts(harness, "main.py")
        sources = set(harness.job.sources(".py"))
        changed = [name for name in harness.job.changed_sources(".py") if name in sources]
        modules = [_module(harness, name) for name in changed if PurePosixPath(name).stem not in ("setup", "__main__")]
        if unstarted or not modules:
            return unstarted
        run = _call(harness, modules)
        return [
            check("import", "run", True) if run.outcome.code == 0 else programs.failure(harness, "import", run.outcome)
        ]

    def load_errors(self, old: Harness, changed: Sequence[str]) -> set[str]:
        """A new file is loaded through its package."""
        files = {name if name in old.job.original else f"{posixpath.dirname(name)}/__init__.py" for name in changed}
        files &= {name for name in old.job.sources(".py") if not syntax.acts(old.job.original[name]) or "/" in name}
        modules = [_module(old, name) for name in sorted(files) if not name.endswith("__main__.py")]
        error = last_line(_call(old, modules).outcome.stderr) if modules else ""
        return {error} if re.match(r"[\w.]+: ", error) and not _MISTAKE.match(error) else set()

    def definers(self, job: Job, names: Collection[str]) -> dict[str, str]:
        words = [name for name in names if name.isidentifier()]
        heading = re.compile(rf"^(?:async def|def|class) ({'|'.join(words)})\b", re.M)
        found: dict[str, str] = {}
        for file in [*job.changed_sources(".py"), *job.sources(".py")]:
            own = [*heading.findall(job.project[file]), syntax.module_name(file).partition(".")[0]]
            for name in set(own).intersection(words):
                found.setdefault(name, file)
        return found

    def call_examples(self, harness: Harness, program: Program | None) -> list[Check]:
        task = harness.job.task
        if "(" not in task and ">>>" not in task:
            return []
        names = called_names(task) | set(re.findall(r"(\w+)\.\w", task))
        examples = call_examples(task, set(self.definers(harness.job, names)))
        if not examples:
            return []
        run = _call(harness, self._modules(harness, [each["source"] for each in examples]), examples=examples)
        return sessions.call_checks(harness, examples, run, program is not None)

    def evaluate(self, harness: Harness, calls: Sequence[str]) -> list[str | None]:
        return _call(harness, self._modules(harness, calls), calls=calls).told("value")

    def _modules(self, harness: Harness, sources: Sequence[str]) -> list[str]:
        files = self.definers(harness.job, set(re.findall(r"\w+", " ".join(sources)))).values()
        return [_module(harness, name) for name in sorted(set(files))]

    def is_test_file(self, job: Job, name: str) -> bool:
        return pytests.is_collected(name)

    def test_files(self, project: Snapshot) -> list[str]:
        names = (name for name in project if name.endswith(".py") and is_test(name))
        return [name for name in names if pytests.is_collected(name) and _HAS_TESTS.search(project[name])]

    def runners(self, job: Job) -> list[Runner]:
        project = job.original or job.project
        has_tests = pytests.has_settings(project) or any(
            is_test(name) and name.endswith(".py") for name in job.project.names | project.names
        )
        return pytests.runners(project) if has_tests else []

    def run_tests(self, copy: Copy, runner: Runner, only: Sequence[str]) -> Results:
        if runner.role == "user" or runner.command != pytests.PYTEST.command:
            return super().run_tests(copy, runner, only)
        if runner.files:
            only = [name for name in only or runner.files if name.partition("::")[0] in runner.files]
            if not only:
                return Results({})
        return pytests.run(
            copy, only, self.program(copy.harness.job) if only or not copy.harness.job.is_change else None
        )

    def runs_alone(self, job: Job, name: str) -> bool:
        return bool(_HAS_TESTS.search(job.project[name]))

    def run_alone(self, copy: Copy, name: str) -> Results:
        return pytests.run(copy, [name], self.program(copy.harness.job))

    def test_file(self, job: Job, program: Program | None) -> str:
        folders = Counter(posixpath.dirname(name) for name in job.original if pytests.is_collected(name))
        if folders:
            return posixpath.join(folders.most_common(1)[0][0], "test_task.py")
        return "test_task.py" if job.project.has("test_main.py") else "test_main.py"

    def drives(self, job: Job, text: str) -> bool:
        program = self.program(job)
        if program:
            uses_server = program.form == "server" and re.search(r"\bserver\b|test_client|TestClient", text)
            return bool(uses_server or (program.entry in text and "subprocess" in text))
        return any(syntax.module_name(source) in syntax.imports(text) for source in job.sources(".py"))

    def with_original_tests(self, name: str, old: str | None, new: str | None) -> str | None:
        if pytests.selects_tests(name) and old:
            return old
        if name.endswith(".py") and old and new:
            return doctests.restored(old, new)
        return new if pytests.settings_in(name, old) == pytests.settings_in(name, new) else old


def _syntax_errors(harness: Harness) -> list[str]:
    """The new ones, by the project's interpreter, in the files that Tercet's own cannot read."""
    job = harness.job
    errors = []
    for name in job.changed:
        if name.endswith(".py") and isinstance(syntax.parse(job.project.get(name, "")), SyntaxError):
            now = harness.run(_COMPILE, job.project[name]).outcome
            if now.code != 0 and harness.run(_COMPILE, job.original.get(name, "")).outcome.code == 0:
                errors.append(name + now.stderr.rpartition('File "source"')[2].rstrip())
    return errors


def _empty_bodies(job: Job) -> list[Check]:
    """The functions that the change leaves without a body. One that nothing calls by name may be meant as a hook."""
    unfinished, called = [], []
    names = job.changed_sources(".py")
    for name in names:
        text = job.project[name]
        for function in set(syntax.unimplemented(text)) - set(syntax.unimplemented(job.original.get(name, ""))):
            if function == "main" or syntax.is_marked_unfinished(text, function):
                unfinished.append(f"{name}: {function}")
            elif any(re.search(rf"(?<!def )\b{function}\(", job.project[other]) for other in names):
                called.append(f"{name}: {function}")
    if unfinished:
        return [check("empty bodies", "static", False, f"there is no body yet in {', '.join(sorted(unfinished))}")]
    return [doubt("empty bodies", f"the code calls {', '.join(sorted(called))}, which does nothing")] if called else []


def _call(harness: Harness, modules: list[str], **settings: object) -> Run:
    given = {"modules": modules, "examples": [], "django": pytests.django_settings(harness.job.project), **settings}
    seconds = harness.seconds / 2 if "examples" in settings and not given["django"] else None
    return harness.run([*PROJECT_DRIVER, "calls"], settings=given, seconds=seconds)


def _is_imported(project: Snapshot, module: str) -> bool:
    statement = re.compile(rf"^\s*(import|from) {module}\b", re.M)
    is_own = module in packages.local_modules(project.names)
    return not is_own and any(statement.search(project[name]) for name in project if name.endswith(".py"))


def _module(harness: Harness, name: str) -> str:
    roots = [f"{root}/" for root in harness.environment.imports if name.startswith(f"{root}/")]
    return syntax.module_name(name.removeprefix(max(roots, key=len, default="")))


def _entries(job: Job, sources: list[str]) -> list[str]:
    """The files that may start the program. In a package that is to be installed, few names can mean that."""
    names = [name for name in sources if PurePosixPath(name).stem not in _NOT_ENTRIES]
    if job.is_change and (len(names) > 30 or declarations.name(job.project)):
        usual = [name for name in names if PurePosixPath(name).stem in programs.ENTRY_NAMES and "/" not in name]
        names = usual + [name for name in names if name.endswith("/__main__.py")]
    imported = {module for name in names for module in syntax.imports(job.project[name])}
    entries = []
    for name in names:
        text = job.project[name]
        is_started = "__main__" in text or syntax.module_name(name) not in imported
        if is_started and (syntax.acts(text) or _APPLICATION.search(text)):
            entries.append(name)
    return sorted(entries, key=lambda name: ("__main__" not in job.project[name], name not in job.changed))


def _reachable(job: Job, entry: str, sources: list[str]) -> list[str]:
    """The files whose text says what kind of program it is. A large project has code for many purposes."""
    if len(sources) <= 30 and not (job.is_change and declarations.name(job.project)):
        return sources
    words = set(re.findall(r"\w+", " ".join(re.findall(r"^\s*(?:from|import) .*", job.project[entry], re.M))))
    return [entry, *(name for name in sources if PurePosixPath(name).stem in words)][:30]


def _command(job: Job, entry: str) -> tuple[str, ...]:
    text, module = job.project[entry], syntax.module_name(entry)
    application = _APPLICATION.search(text)
    if application and not re.search(r"\brun\(|serve\(", text):
        goal = f"{module}:{application[1]}"
        if application[2] == "Flask":
            return ("python", "-m", "flask", "--app", goal, "run")
        return ("python", "-m", "uvicorn", goal)
    if "/" in entry and posixpath.join(posixpath.dirname(entry), "__init__.py") in job.project:
        return ("python", "-m", module.removesuffix(".__main__"))
    return ("python", f"./{entry}" if entry.startswith("-") else entry)


def _form(text: str) -> Form:
    if screens.toolkit(text):
        return "window"
    if _SERVER.search(text):
        return "server"
    return "terminal" if _TERMINAL.search(text) else "command"
