"""The checks that a version of a project goes through, in order."""

import json
import re
import shlex
import tomllib
from dataclasses import replace

from tercet.files import is_test
from tercet.project import symbols
from tercet.project.private import without_private
from tercet.project.snapshot import Snapshot
from tercet.verify import coverage, linters
from tercet.verify.checks import Check, Report, check, doubt, having, last_line
from tercet.verify.environments import node, python
from tercet.verify.harness import Harness
from tercet.verify.job import Job, Setup
from tercet.verify.languages import LANGUAGES, tested_languages
from tercet.verify.languages.base import Language
from tercet.verify.products import pages, programs, screens, servers, sessions
from tercet.verify.products.programs import Program
from tercet.verify.suites.commands import run_checks
from tercet.verify.suites.model_tests import model_tests
from tercet.verify.suites.own import failing_before, own_tests
from tercet.verify.suites.results import Results
from tercet.verify.suites.running import Suite, find_suite
from tercet.verify.verdict import CANNOT_RUN, COVERAGE, UNPROVEN, is_blocked, judge

MAX_SCREENSHOTS = 3
_USES = {
    "command": programs.run_command,
    "server": servers.use,
    "window": screens.use_window,
    "terminal": screens.use_terminal,
}


def verify(job: Job, setup: Setup) -> Report:
    """Raises TercetError for a fault of the machine, which is never the program's."""
    done = _read(job, setup)
    missing = setup.sandbox.missing()
    if missing:
        return judge([*done, check(CANNOT_RUN, "run", "skipped", missing)])
    language, *others = tested_languages(job)
    is_readable = not having(done, "failed")
    old = _original(job, setup, language) if job.is_change else None  # first, as the change may alter what is installed
    watched = coverage.Coverage(coverage.targets(job) if is_readable and job.is_change else [])
    harness = Harness(job, setup, language.environment(job, setup), watched)
    if old and is_readable:
        harness.old_errors = old.old_errors = language.load_errors(old, job.changed_sources(*language.suffixes))
    changed_tests: list[str] = []
    if is_readable:
        done += [*harness.environment.notes, *language.prepare(harness)]
    is_ready = not having(done, "failed") and not is_blocked(done)
    if is_ready:
        done += _use(harness, language, old)
    done += run_checks(harness, language, old)
    suite = Suite(language, [], Results({}))
    if is_ready and old:
        suite = find_suite(old, harness, language)
        if job.near_tests_only:
            suite = suite.near_change(harness)
        own, changed_tests = own_tests(harness, suite)
        done += own
        for other in others:
            unchecked = replace(setup, checks=())  # the user's commands have run, with the change's own language
            beside = replace(harness, setup=unchecked, environment=other.environment(job, setup))
            own, altered = own_tests(beside, find_suite(_original(job, unchecked, other), beside, other))
            done += own if job.changed_sources(*other.suffixes) else map(_beside_the_point, own)
            changed_tests += [name for name in altered if name not in changed_tests]
    if is_ready and not having(done, "failed") and not is_blocked(done):
        done += model_tests(harness, suite)
    if is_ready and old and not having(done, "failed"):
        done += _coverage(harness, done)
        done += _proof(job, done)
    if is_ready and old:
        done += linters.run(harness, old)
    report = judge(without_private(done, job.project), harness.command, job.disputed)
    report["changed_tests"] = changed_tests
    if suite.files is not None:
        report["is_partial"] = True
    report["unchecked"] = _unmentioned(job.task, _evidence(harness, report["checks"]))
    for number, picture in enumerate(harness.screenshots[:MAX_SCREENSHOTS], 1):
        report["screenshots"]["screenshot.png" if number == 1 else f"screenshot-{number}.png"] = picture
    return report


def baseline(job: Job, setup: Setup) -> list[Check]:
    """The tests that fail in the original project."""
    if not job.is_change or setup.sandbox.missing():
        return []
    failures = []
    for language in tested_languages(job):
        old = _original(job, setup, language)
        failures += failing_before(find_suite(old, old, language))
    return without_private(failures, job.project)


def tidy(job: Job, setup: Setup) -> None:
    """Leave one set of installed packages in the job's folder."""
    python.keep_only_last(job, setup)
    node.keep_only_last(job, setup)


def _original(job: Job, setup: Setup, language: Language) -> Harness:
    original = replace(job, project=job.original, tests=None, sample=None)
    return Harness(original, setup, language.environment(original, setup))


def _beside_the_point(result: Check) -> Check:
    """Tests in a language that the change does not touch count if they run, and are only named if they cannot."""
    return (
        check(result["name"], "test", "skipped", result["detail"], origin="tercet") if "is_doubt" in result else result
    )


def _read(job: Job, setup: Setup) -> list[Check]:
    """What the changed files' text alone shows."""
    if not job.changed and job.needs_no_change:
        return [doubt("change", "the programmer changed nothing, and the summary says why")]
    if not job.changed:
        return [check("code", "static", False, "the programmer wrote no usable code")]
    done = [result for language in LANGUAGES for result in language.read(job, setup)]
    broken = [
        f"{name} is no longer valid" if name in job.original else f"{name} is not valid"
        for name in job.changed
        if not is_test(name) and not _parses(job.project, name) and _parses(job.original, name)
    ]
    return [*done, check("syntax", "static", False, "\n".join(broken))] if broken else done


def _parses(project: Snapshot, name: str) -> bool:
    """For files that no language's own tools judge. A grammar may lag its language, so a new file is let through."""
    text = project.get(name, "").removeprefix("\ufeff")
    try:
        if text and name.endswith("package.json"):
            json.loads(text)
        elif name.endswith(".toml"):
            tomllib.loads(text)
    except ValueError:
        return False
    is_judged = any(name.endswith(language.suffixes) for language in LANGUAGES)
    return is_judged or not project.original.has(name) or symbols.parses(name, text) is not False


def _use(harness: Harness, language: Language, old: Harness | None) -> list[Check]:
    """Start the program as its user would, then try the task's examples."""
    job = harness.job
    program = language.program(job)
    lack = _lack(harness, program) if program else None
    if lack:
        return [check("start" if job.is_change else CANNOT_RUN, "run", "skipped", lack)]
    if program:
        harness.command = shlex.join(program.command)
    done = _start(harness, language, program)
    if old and program and having(done, "failed"):
        done = _without_old_failures(done, having(_start(old, language, language.program(old.job)), "failed"))
    if is_blocked(done):
        return done
    return [*done, *language.call_examples(harness, program), *sessions.run_session(harness, program)]


def _without_old_failures(done: list[Check], old: list[Check]) -> list[Check]:
    """A use that fails as it did before the change shows nothing: the copy may lack what the program needs."""

    def fault(each: Check) -> tuple[str, str, str]:
        return each["name"], each["status"], re.sub(r"\d+", "", last_line(each["detail"]))

    def excused(each: Check) -> Check:
        why = f"{each['name']} fails as it did before: {last_line(each['detail'])}"
        return check(each["name"], each["kind"], "skipped", why)

    return [excused(each) if fault(each) in map(fault, old) else each for each in done]


def _start(harness: Harness, language: Language, program: Program | None) -> list[Check]:
    if program is None:
        return language.load(harness)
    if program.form == "page":
        return pages.use(harness, language.pages(harness.job))
    return _USES[program.form](harness, program)


def _lack(harness: Harness, program: Program) -> str | None:
    sandbox = harness.setup.sandbox
    needs_display = program.form == "window" and screens.toolkit(program.text) == "tk"
    if (needs_display or program.form == "server") and not sandbox.has_loopback():
        return "the program needs a private loopback: use Linux, with unprivileged user namespaces allowed"
    if needs_display and not sandbox.has_display():
        return "the program needs a display: install Xvfb"
    if program.form == "page" and not pages.browser():
        return f"a web page needs a browser: {pages.INSTALL}"
    return None


def _coverage(harness: Harness, done: list[Check]) -> list[Check]:
    missed = ", ".join(harness.coverage.missed()[:10])
    if not any(each["shows_it_runs"] for each in having(done, "passed")):
        where = f" ({missed})" if missed else ""
        return [
            check(COVERAGE, "run", "skipped", f"nothing exercises the change{where}. Add a test, an example or --check")
        ]
    if missed and harness.coverage.reached:
        return [check(COVERAGE, "run", "skipped", f"no check is known to reach a part of the change ({missed})")]
    return []


def _proof(job: Job, done: list[Check]) -> list[Check]:
    """A change needs a check that tells it from the original. Only a refactoring can rest on the tests that it has."""
    passed = having(done, "passed")
    if all(map(is_test, job.changed)) or not any(each["shows_it_runs"] for each in passed):
        return []
    for each in passed:
        has_turned = each.get("before") == "failed" and (each["origin"] == "project" or each["shows_it_runs"])
        if has_turned or each["origin"] == "user":
            return []
    is_covered = any(each["origin"] == "project" and each["shows_it_runs"] for each in passed)
    if is_covered and job.judge("keeps_behaviour", ""):
        return []
    why = "no test that runs the change fails without it, so nothing shows that it does what was asked"
    return [doubt(UNPROVEN, f"{why}. Add such a test, an example or --check")]


def _evidence(harness: Harness, checks: list[Check]) -> str:
    """The text of the checks that passed and look at results."""
    texts = [*harness.coverage.reached]
    for each in having(checks, "passed"):
        if each["origin"] in ("user", "model") or each["name"].startswith("request "):
            texts += [each["name"], harness.job.project.get(each["name"].partition("::")[0], "")]
    return "\n".join(dict.fromkeys(texts))


def _unmentioned(task: str, evidence: str) -> list[str]:
    """The task's sentences and list items of which no check has a distinctive word. `evidence` is the checks' text."""
    prose = re.sub(r"^[ \t]*(>>>|\$ ).*(\n.*\S.*)*|^[ \t]*(def|import|from|```).*|\"\"\"|'''", "", task, flags=re.M)
    parts = re.split(r"(?<=[.!?;。])\s+|\n\s*\n|\n\s*(?:[-*•]|\d+[.)])\s+", prose)
    wanted = {" ".join(part.split()): _terms(part) for part in parts[:200] if len(part.split()) > 2}
    known = _terms(evidence)
    missed = []
    for sentence, words in list(wanted.items())[1 if evidence else 0 :]:  # the first names the whole product
        elsewhere = set().union(*(others for other, others in wanted.items() if other != sentence))
        distinctive = words - elsewhere or words
        if distinctive and not distinctive & known:
            missed.append(sentence[:200])
    return missed[:20]


def _terms(text: str) -> set[str]:
    """The numbers, and the longer words cut to a stem. Names in code are split into their words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return {word[:5] for word in re.findall(r"[^\W\d_]{4,}|\d+", spaced)}
