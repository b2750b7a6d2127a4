"""The checks that a version of a project goes through, in order. No model is asked here."""

import json
import shlex
import tomllib
from dataclasses import replace

from tercet.project import symbols
from tercet.project.private import without_private
from tercet.project.snapshot import Snapshot
from tercet.verify import pages, programs, reach, screens, servers, sessions, suites, wording
from tercet.verify.bench import Bench
from tercet.verify.checks import Check, Report, check, having, with_status
from tercet.verify.job import Job, Setup, is_test
from tercet.verify.languages import LANGUAGES, tested_languages
from tercet.verify.languages.base import Language, Results
from tercet.verify.programs import Program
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
    # First, because the change may alter what is installed.
    old = _baseline(job, setup, language) if is_readable and job.is_change else Results({})
    watched = reach.Reach(reach.targets(job) if is_readable and job.is_change else [])
    bench = Bench(job, setup, language.environment(job, setup), watched)
    changed_tests: list[str] = []
    if is_readable:
        done += [*bench.environment.notes, *language.prepare(bench)]
    is_ready = not having(done, "failed") and not _is_blocked(done)
    if is_ready:
        done += _use(bench, language)
    done += sessions.run_commands(bench)
    if is_ready and job.is_change:
        own, changed_tests = suites.own_tests(bench, language, old)
        done += own
        for other in others:
            beside = replace(bench, environment=other.environment(job, setup))
            own, altered = suites.own_tests(beside, other, _baseline(job, setup, other))
            done += own
            changed_tests += [name for name in altered if name not in changed_tests]
    if is_ready and not having(done, "failed") and not _is_blocked(done):
        done += suites.model_tests(bench, language, old)
    if is_ready and job.is_change and not having(done, "failed"):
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
    old = [each for language in tested_languages(job) for each in suites.old_failures(_baseline(job, setup, language))]
    return without_private(old, job.project)


def _baseline(job: Job, setup: Setup, language: Language) -> Results:
    original = replace(job, project=job.original, tests=None, sample=None)
    return suites.before(Bench(original, setup, language.environment(original, setup)), language)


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


def _use(bench: Bench, language: Language) -> list[Check]:
    """Start the program as its user would, then try the task's examples."""
    job = bench.job
    program = language.program(job)
    lack = _lack(bench, program) if program else None
    if lack:
        return [check("start" if job.is_change else CANNOT_RUN, "run", "skipped", lack)]
    if program:
        bench.command = shlex.join(program.command)
    done = _start(bench, language, program)
    if job.is_change and having(done, "failed"):
        original = replace(bench, job=replace(job, project=job.original), reach=reach.Reach(), screenshots=[])
        old = {each["name"] for each in having(_start(original, language, language.program(original.job)), "failed")}
        done = [
            with_status(each, "preexisting") if each["name"] in old and each["status"] == "failed" else each
            for each in done
        ]
    if _is_blocked(done):
        return done
    return [*done, *language.call_examples(bench, program), *sessions.run_session(bench, program)]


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
