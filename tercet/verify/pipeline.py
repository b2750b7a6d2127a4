"""The checks that a version of a project goes through, in order. No model is asked here."""

import json
import re
import shlex
import tomllib
from dataclasses import replace

from tercet.project import symbols
from tercet.project.private import without_private
from tercet.project.snapshot import Snapshot
from tercet.verify import pages, programs, reach, screens, servers, sessions, wording
from tercet.verify.bench import Bench
from tercet.verify.checks import Check, Report, check, having, last_line
from tercet.verify.job import Job, Setup, is_test
from tercet.verify.languages import LANGUAGES, tested_languages
from tercet.verify.languages.base import Language
from tercet.verify.programs import Program
from tercet.verify.suites.commands import run_checks
from tercet.verify.suites.model_tests import model_tests
from tercet.verify.suites.own import old_failures, own_tests
from tercet.verify.suites.results import Results
from tercet.verify.suites.running import Suite, find_suite
from tercet.verify.verdict import CANNOT_RUN, COVERAGE, judge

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
    watched = reach.Reach(reach.targets(job) if is_readable and job.is_change else [])
    bench = Bench(job, setup, language.environment(job, setup), watched)
    if old and is_readable:
        bench.old_errors = old.old_errors = language.load_errors(old, job.changed_sources(*language.suffixes))
    changed_tests: list[str] = []
    if is_readable:
        done += [*bench.environment.notes, *language.prepare(bench)]
    is_ready = not having(done, "failed") and not _is_blocked(done)
    if is_ready:
        done += _use(bench, language, old)
    done += run_checks(bench, language, old)
    suite = Suite(language, [], Results({}))
    if is_ready and old:
        suite = find_suite(old, bench, language)
        own, changed_tests = own_tests(bench, suite)
        done += own
        for other in others:
            unchecked = replace(setup, checks=())  # the user's commands have run, with the change's own language
            beside = replace(bench, setup=unchecked, environment=other.environment(job, setup))
            own, altered = own_tests(beside, find_suite(_original(job, unchecked, other), beside, other))
            done += own if job.changed_sources(*other.suffixes) else map(_beside_the_point, own)
            changed_tests += [name for name in altered if name not in changed_tests]
    if is_ready and not having(done, "failed") and not _is_blocked(done):
        done += model_tests(bench, suite)
    if is_ready and old and not having(done, "failed"):
        done += _coverage(bench, done)
    report = judge(without_private(done, job.project), bench.command, job.disputed)
    report["changed_tests"] = changed_tests
    report["unchecked"] = wording.unchecked(job.task, _evidence(bench, report["checks"]))
    for number, picture in enumerate(bench.screenshots[:MAX_SCREENSHOTS], 1):
        report["screenshots"]["screenshot.png" if number == 1 else f"screenshot-{number}.png"] = picture
    return report


def baseline(job: Job, setup: Setup) -> list[Check]:
    """The tests that fail in the original project."""
    if not job.is_change or setup.sandbox.missing():
        return []
    failures = []
    for language in tested_languages(job):
        old = _original(job, setup, language)
        failures += old_failures(find_suite(old, old, language))
    return without_private(failures, job.project)


def _original(job: Job, setup: Setup, language: Language) -> Bench:
    original = replace(job, project=job.original, tests=None, sample=None)
    return Bench(original, setup, language.environment(original, setup))


def _beside_the_point(result: Check) -> Check:
    """Tests in a language that the change does not touch count if they run, and are only named if they cannot."""
    return (
        check(result["name"], "test", "skipped", result["detail"], origin="tercet") if "is_doubt" in result else result
    )


def _is_blocked(done: list[Check]) -> bool:
    return any(each["name"] == CANNOT_RUN for each in done)


def _read(job: Job, setup: Setup) -> list[Check]:
    """What the changed files' text alone shows."""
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


def _use(bench: Bench, language: Language, old: Bench | None) -> list[Check]:
    """Start the program as its user would, then try the task's examples."""
    job = bench.job
    program = language.program(job)
    lack = _lack(bench, program) if program else None
    if lack:
        return [check("start" if job.is_change else CANNOT_RUN, "run", "skipped", lack)]
    if program:
        bench.command = shlex.join(program.command)
    done = _start(bench, language, program)
    if old and program and having(done, "failed"):
        done = _without_old_failures(done, having(_start(old, language, language.program(old.job)), "failed"))
    if _is_blocked(done):
        return done
    return [*done, *language.call_examples(bench, program), *sessions.run_session(bench, program)]


def _without_old_failures(done: list[Check], old: list[Check]) -> list[Check]:
    """A use that fails as it did before the change shows nothing: the copy may lack what the program needs."""
    known = {(each["name"], re.sub(r"\d+", "", last_line(each["detail"]))) for each in old}
    return [
        check(
            each["name"], each["kind"], "skipped", f"{each['name']} fails as it did before: {last_line(each['detail'])}"
        )
        if each["status"] == "failed" and (each["name"], re.sub(r"\d+", "", last_line(each["detail"]))) in known
        else each
        for each in done
    ]


def _start(bench: Bench, language: Language, program: Program | None) -> list[Check]:
    if program is None:
        return language.load(bench)
    if program.form == "page":
        return pages.use(bench, language.pages(bench.job))
    return _USES[program.form](bench, program)


def _lack(bench: Bench, program: Program) -> str | None:
    sandbox = bench.setup.sandbox
    needs_display = program.form == "window" and screens.toolkit(program.text) == "tk"
    if (needs_display or program.form == "server") and not sandbox.has_loopback():
        return "the program needs a private loopback: use Linux, with unprivileged user namespaces allowed"
    if needs_display and not sandbox.has_display():
        return "the program needs a display: install Xvfb"
    if program.form == "page" and not pages.browser():
        return f"a web page needs a browser: {pages.INSTALL}"
    return None


def _coverage(bench: Bench, done: list[Check]) -> list[Check]:
    missed = ", ".join(bench.reach.missed()[:10])
    if not any(each["shows_it_runs"] for each in having(done, "passed")):
        where = f" ({missed})" if missed else ""
        return [
            check(COVERAGE, "run", "skipped", f"nothing exercises the change{where}. Add a test, an example or --check")
        ]
    if missed and bench.reach.reached:
        return [check(COVERAGE, "run", "skipped", f"no check reached a part of the change ({missed})")]
    return []


def _evidence(bench: Bench, checks: list[Check]) -> str:
    """The text of the checks that passed and look at results."""
    texts = [*bench.reach.reached]
    for each in having(checks, "passed"):
        if each["origin"] in ("user", "model") or each["name"].startswith("request "):
            texts += [each["name"], bench.job.project.get(each["name"].partition("::")[0], "")]
    return "\n".join(dict.fromkeys(texts))
