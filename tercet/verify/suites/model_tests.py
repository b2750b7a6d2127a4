"""The tests that a model wrote: the tester's file, and those that the programmer added or edited."""

from dataclasses import replace

from tercet.files import is_test
from tercet.verify.checks import Check, check, last_line
from tercet.verify.coverage import Coverage
from tercet.verify.harness import Harness
from tercet.verify.languages.base import Language
from tercet.verify.suites import rewrites
from tercet.verify.suites.own import exercised
from tercet.verify.suites.results import MAX_LISTED, Result, Results, merged
from tercet.verify.suites.running import Suite, once

_ORDER = ("failed", "skipped", "passed")


def model_tests(harness: Harness, suite: Suite) -> list[Check]:
    """Run them on the change. Those that pass are then run on the original too, which their `before` tells of."""
    job, language, baseline = harness.job, suite.language, suite.baseline
    is_edited = any(is_test(name) and name in job.original for name in job.changed)
    runs, notes = _run(harness, suite)
    done: dict[str, Check] = {}
    for results in runs:
        shows_it_runs = exercised(harness, language, results)
        for name, result in results.tests.items():
            is_broken = result.state == "failed" and name in baseline.passed and is_edited  # by an edit beside it
            if name not in baseline.tests or is_broken or rewrites.was_altered(job, name, result):
                done.setdefault(name, _judged(harness, language, name, result, shows_it_runs))
    passing = {name: each for name, each in merged(runs).tests.items() if name in done and each.state == "passed"}
    if job.is_change and passing and not all(map(is_test, job.changed)):
        _compare_with_original(harness, suite, passing, done)
    listed = sorted(done.values(), key=lambda each: (_ORDER.index(each["status"]), each.get("before") != "failed"))
    return [*listed[: MAX_LISTED * 3], *notes]


def _run(harness: Harness, suite: Suite) -> tuple[list[Results], list[Check]]:
    """The results of the programmer's test files and of the tester's, and any note on how they had to be run."""
    job, language = harness.job, suite.language
    names = [name for name in job.changed if name in job.project and language.is_test_file(job, name)]
    runs, notes = [], []
    shares_an_edit = any(is_test(name) and name not in names for name in job.changed)  # a fixture, or data
    if names or shares_an_edit:
        with harness.copy(job.project.apply({job.tests: None}) if job.tests else None) as copy:
            results = suite.run(copy, [] if shares_an_edit else names)
            if not results.loaded and not results.failed:  # the project has no runner, or none that takes these
                results = merged([language.run_tests(copy, runner, names) for runner in language.runners(job)])
            missed = [name for name in names if name not in job.original and name not in results.loaded]
            missed = [name for name in missed if language.runs_alone(job, name) and "" not in results.loaded]
            runs.append(merged([results, *(language.run_alone(copy, name) for name in missed)]))
    if job.tests and job.tests in job.project:
        with harness.copy() as copy:
            results = suite.run(copy, [job.tests])
            broken = results.tests.get(job.tests)
            if job.tests not in results.loaded and not (broken and suite.runners == language.default_runners):
                results = language.run_alone(copy, job.tests)
                if broken and results.passed:
                    why = f"the project's own runner cannot load it: {last_line(broken.detail)}"
                    notes.append(check(job.tests, "test", "skipped", why))
            tests = {name: each for name, each in results.tests.items() if each.file == job.tests}
            runs.append(Results(tests, results.command, results.events))
    return runs, notes


def _compare_with_original(harness: Harness, suite: Suite, passing: dict[str, Result], done: dict[str, Check]) -> None:
    """Note in `done` how each test does on the original code."""
    job, language = harness.job, suite.language
    tests = {
        name: text
        if is_test(name) or name == job.tests
        else language.with_original_tests(name, text, job.original.get(name))
        for name, text in job.project.since(job.original).items()
    }
    old = replace(harness, job=replace(job, project=job.original.apply(tests)), coverage=Coverage())
    before = once(
        old, ["before", repr(suite.runners), old.job.project.fingerprint], lambda: merged(_run(old, suite)[0])
    )
    for name, result in passing.items():
        # A file that does not load, or a package that does not compile, stands for its tests.
        whole = (
            each
            for each in before.tests.values()
            if (each.is_error or each.is_command) and each.file in (result.file, "")
        )
        subtests = (each for part, each in before.tests.items() if each.is_subtest and part.startswith(f"{name}["))
        earlier = before.tests.get(name) or next(subtests, None) or next(whole, None)
        if earlier and not old.barrier(earlier.detail):
            done[name]["before"] = earlier.state
    # A test that only reads the source's text would fail before too. So these must reach the change by themselves.
    turned = [name for name in passing if done[name].get("before") == "failed" and done[name]["shows_it_runs"]]
    if turned and language.is_watched:
        with harness.copy() as copy:
            alone = suite.run(copy, turned, again=True)
        if alone.passed.issuperset(turned) and not exercised(harness, language, alone):
            for name in turned:
                done[name]["shows_it_runs"] = False


def _judged(harness: Harness, language: Language, name: str, result: Result, shows_it_runs: bool) -> Check:
    job = harness.job
    if result.state == "passed":
        if not job.is_change:
            return check(name, "test", True, "", language.drives(job, job.project.get(result.file, "")))
        is_the_change = result.file != job.tests and not harness.coverage.targets
        return check(name, "test", True, "", shows_it_runs or bool(is_the_change and job.judge("adds_tests", "")))
    cause = harness.barrier(result.detail)
    if result.state != "failed" or cause:
        return check(name, "test", "skipped", cause or "")
    blames_code = any(f"{source}:" in result.detail for source in job.changed if not is_test(source))
    if result.file == job.tests and result.is_error and not blames_code:
        return check(name, "test", "skipped", f"the test itself is broken: {last_line(result.detail)}")
    return check(name, "test", False, result.detail)
