"""Python's test runners: finding the project's own, and running pytest where it names no other."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from tercet.project.snapshot import Snapshot
from tercet.verify.environments import declarations
from tercet.verify.environments.python import is_projects_own
from tercet.verify.harness import OWN_DRIVER, PROJECT_DRIVER, Copy
from tercet.verify.job import is_aside
from tercet.verify.products import pages
from tercet.verify.products.programs import Program
from tercet.verify.suites.results import Result, Results, Runner, reported, suite_seconds

PYTEST = Runner("pytest")
_SECTIONS = {"pytest.ini": "pytest", ".pytest.ini": "pytest", "tox.ini": "pytest", "setup.cfg": "tool:pytest"}
_SCRIPT = re.compile(r"(?:[^/]+/){0,2}(?:run_?tests|manage)\.py")
# The files in which a project writes down how it is tested.
_RECIPES = re.compile(r"tox\.ini|(GNU)?[Mm]akefile|[Jj]ustfile|pyproject\.toml|Pipfile|\.github/workflows/[^/]+\.ya?ml")
_RECIPE = re.compile(r"(-m django|django-admin(?:\.py)?[`)]?|[\w./-]*manage\.py) +test\b([^\n\"'&|;#]*)")
_EXTRA = re.compile(r"(?:-m (unittest|doctest)|(?<![\w-])pytest) ([^\n&|;#]*)")
_SETTINGS = re.compile(r"""(?:DJANGO_SETTINGS_MODULE["'\]]*\s*[,=:]+|--settings[= ])\s*["']?([A-Za-z_][\w.]*)""")


def is_collected(name: str) -> bool:
    """Whether pytest or Django looks for tests in a file of this name."""
    return bool(re.search(r"(^|/)(test_[^/]*|tests?)\.py$|_test\.py$", name))


def runners(project: Snapshot) -> list[Runner]:
    """pytest comes first where the project is set up for it, and else last."""
    own = [Runner(command, "spare") for command in dict.fromkeys(_django_commands(project))]
    if not own or has_settings(project) or any(posixpath.basename(name) == "conftest.py" for name in project):
        return [PYTEST, *own[:3], *map(Runner, list(dict.fromkeys(_further_commands(project)))[:3])]
    return [*own[:3], Runner(PYTEST.command, "spare")]


def _further_commands(project: Snapshot) -> Iterator[str]:
    """The project's commands for tests that plain pytest would miss: doctests, and files of other names."""
    for name in filter(_RECIPES.fullmatch, project):
        for module, rest in _EXTRA.findall(re.sub(r"\{posargs:([^{}]*)\}", r"\1", project[name])):
            words = [word.replace('"', "").replace("'", "") for word in rest.split()]
            words = [word for word in words if not re.search(r"[{}$\\]", word)]
            paths = [word for word in words if any(f"{file}/".startswith(f"{word.rstrip('/')}/") for file in project)]
            if module == "unittest" and any(word.startswith(("-p", "--pattern")) for word in words):
                yield shlex.join(["python", "-m", "unittest", *words])
            elif module == "doctest" and paths:
                yield shlex.join(["pytest", "--doctest-modules", "--doctest-glob=*", *paths])
            elif not module and any(word.startswith("--doctest-") for word in words):
                kept = [word for word in words if word in paths or word.startswith(("--doctest-", "--ignore"))]
                yield shlex.join(["pytest", *kept])


def _django_commands(project: Snapshot) -> Iterator[str]:
    scripts = sorted((name for name in project if _SCRIPT.fullmatch(name) and not is_aside(name)), key=len)
    yield from (f"python {shlex.quote(name)}" for name in scripts if not name.endswith("manage.py"))
    for name in filter(_RECIPES.fullmatch, project):
        settings = _SETTINGS.search(project[name])
        for program, rest in _RECIPE.findall(re.sub(r"\{posargs:([^{}]*)\}", r"\1", project[name])):
            arguments = [word for word in rest.split() if not re.search(r"[{}$\\]|^--(parallel|failfast)", word)]
            if settings and "--settings" not in rest:
                arguments.append(f"--settings={settings[1]}")
            if not program.endswith("manage.py"):
                yield shlex.join(["python", "-m", "django", "test", *arguments])
            elif posixpath.normpath(program) in project:
                yield shlex.join(["python", program, "test", *arguments])
    for name in scripts:
        folder, file = posixpath.split(name)
        if file == "manage.py" and "django" in project[name]:
            yield f"cd {shlex.quote(folder)} && python manage.py test" if folder else "python manage.py test"
    if not scripts and (module := django_settings(project)):
        yield f"python -m django test --settings={module}"


def django_settings(project: Snapshot) -> str:
    """The module of settings with which a Django project is tested, or ""."""
    names = sorted(name for name in project if _SCRIPT.fullmatch(name) or _RECIPES.fullmatch(name))
    for name in sorted(names, key=lambda name: name.endswith("manage.py")):
        if not is_aside(name) and (found := _SETTINGS.search(project[name])):
            return found[1]
    usual = (
        name for name in ("tests/test_settings.py", "tests/settings.py") if "INSTALLED_APPS" in project.get(name, "")
    )
    return next(usual, "").removesuffix(".py").replace("/", ".")


def settings_in(name: str, text: str | None) -> object:
    """What a file says to pytest."""
    file = posixpath.basename(name)
    if file in ("pyproject.toml", "pytest.toml", ".pytest.toml"):
        keys = ("tool", "pytest") if file == "pyproject.toml" else ()
        return declarations.table({file: text or ""}, *keys, file=file)
    if file.endswith("pytest.ini"):  # even an empty one overrides the other files
        return {} if text is None else {"text": text}
    return declarations.section(text or "", _SECTIONS[file]) if file in _SECTIONS else {}


def has_settings(project: Snapshot) -> bool:
    return any(settings_in(name, project.get(name)) for name in (*_SECTIONS, "pyproject.toml", "pytest.toml"))


def selects_tests(name: str) -> bool:
    """Whether a file is there only to run the tests."""
    return bool(_SCRIPT.fullmatch(name)) and not name.endswith("manage.py")


def run(copy: Copy, only: Sequence[str], program: Program | None) -> Results:
    harness = copy.harness
    uses_browser = program is not None and program.form == "page"
    is_set_up = has_settings(copy.files) or "conftest.py" in copy.files  # then Django is left to the project
    settings = {
        "only": list(dict.fromkeys(name for name in only if ".py" in name)),
        "test_files": [name for name in copy.files if is_collected(name)],
        "test_seconds": harness.seconds if harness.job.is_change else harness.seconds / 2,
        "seconds": harness.seconds if harness.job.is_change else harness.seconds / 2,
        "server": program.command if program and program.form == "server" else None,
        "own_driver": OWN_DRIVER,
        "page": program.entry if program and uses_browser else None,
        "browser": pages.browser() if uses_browser else None,
        "is_borrowed": harness.job.is_change
        and not harness.setup.install
        and not is_projects_own(harness.job, harness.setup),
        "django": "" if is_set_up else django_settings(copy.files),
    }
    is_python = program is None or program.entry.endswith(".py")
    done = copy.run(
        [*(PROJECT_DRIVER if is_python else OWN_DRIVER), "testing"],
        settings=settings,
        seconds=suite_seconds(copy),
        display=harness.setup.sandbox.has_display() and program is not None and program.form == "window",
        heavy=harness.job.is_change or not is_python,
        readable=pages.readable() if uses_browser else (),
    )
    tests, outcome = reported(done), done.outcome
    command = (done.told("runner") or [PYTEST.command])[-1]
    if not done.told("finished"):
        detail = f"the tests did not finish: {outcome.ending}\n{outcome.output[-800:]}".strip()
        file = only[0] if len(only) == 1 and only[0] == harness.job.tests else ""
        tests[file or command] = Result("failed", file, detail, is_command=True, timed_out=outcome.limit == "time")
    return Results(tests, command, done.events, outcome)
