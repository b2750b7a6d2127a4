"""The project's own tests, judged against how they did before the change."""

from dataclasses import replace

from tercet.errors import counted
from tercet.files import is_test
from tercet.project.snapshot import Changes, Snapshot
from tercet.verify.checks import Check, Status, check
from tercet.verify.harness import Harness
from tercet.verify.languages.base import Language
from tercet.verify.suites import new_failures, old_failures, rewrites
from tercet.verify.suites.results import MAX_LISTED, Result, Results
from tercet.verify.suites.running import Suite, once


def failing_before(suite: Suite) -> list[Check]:
    failed = {name: each for name, each in suite.baseline.tests.items() if each.state == "failed"}
    return _listed(failed, "preexisting")


def own_tests(harness: Harness, suite: Suite) -> tuple[list[Check], list[str]]:
    """The checks, and the names of the tests that the change altered. The tests run in their original form."""
    language, baseline = suite.language, suite.baseline
    job = harness.job
    edited = job.project.apply({job.tests: None}) if job.tests else job.project
    restorations = _restorations(harness, language)
    restored = edited.apply(restorations)
    altered = [name for name in restorations if name in job.original]
    if not baseline.tests:
        return [], altered
    if not baseline.failed:  # a test that fails may stop early, and then says nothing of the time that it needs
        harness = replace(harness, suite_took=baseline.seconds)
    runners = repr((suite.runners, suite.files))
    after = once(
        harness, ["after", runners, restored.fingerprint], lambda: new_failures.settled(harness, suite, restored)
    )
    if slow := {name: after.tests[name] for name in after.passed if after.tests[name].timed_out}:
        baseline = replace(baseline, tests=baseline.tests | slow)  # they were not mended, and only luckier
        suite = replace(suite, baseline=baseline)
    wrong = new_failures.regressions(baseline, after)
    old = {name: each for name, each in after.tests.items() if each.state == "failed" and name not in wrong}
    due, doubts = old_failures.still_failing(harness, old, baseline, after)
    wrong |= due
    excused: list[str] = []
    if wrong and altered:
        theirs = once(harness, ["edited", runners, edited.fingerprint], lambda: _run(harness, suite, edited))
        excused = rewrites.called_for(job, wrong, theirs, altered)
        wrong = {name: each for name, each in wrong.items() if name not in excused}
        # Their new form stands in, as it does for each test of a file that loads only in its new form.
        later = {name: each for name, each in theirs.tests.items() if name in excused or each.file in excused}
        later = {name: each for name, each in later.items() if name in baseline.tests}
        unjudged = baseline.passed.intersection(later).difference(excused)
        wrong |= {name: later[name] for name in sorted(unjudged - theirs.passed)}
        if later:
            after = replace(after, tests=after.tests | later, events=theirs.events)
    done = _listed(wrong, "failed", baseline)
    if done and altered:
        note = f"The original of {', '.join(altered)} decides, because nothing shows that the task calls for that edit."
        done[0]["detail"] = f"{note}\n{done[0]['detail']}"
    done += _summary(harness, suite, after)
    mended = {name: each for name, each in after.tests.items() if name in baseline.failed and each.state == "passed"}
    done += _listed(mended, "passed", baseline)
    done += doubts + old_failures.fail_sooner(old, baseline) + new_failures.newly_flaky(harness, suite, after)
    old = {name: each for name, each in old.items() if name not in due}
    obstacles = {name: cause for name in old if (cause := old_failures.obstacle(harness, name, after))}
    done += old_failures.not_run(harness, suite, after, obstacles)
    done += _listed({name: each for name, each in old.items() if name not in obstacles}, "preexisting")
    done += _listed({name: each for name, each in after.tests.items() if each.state == "flaky"}, "flaky")
    return done, [*altered, *rewrites.altered_tests(job, baseline, excused)]


def _restorations(harness: Harness, language: Language) -> Changes:
    """What puts the tests, and whatever selects or configures them, back as they were."""
    job = harness.job
    changes: Changes = {}
    for name in job.changed:
        old, new = job.original.get(name), job.project.get(name)
        form = old if is_test(name) else language.with_original_tests(name, old, new)
        if form != new:
            changes[name] = form
    return changes


def _run(harness: Harness, suite: Suite, project: Snapshot) -> Results:
    with harness.copy(project) as copy:
        return suite.run(copy)


def _summary(harness: Harness, suite: Suite, after: Results) -> list[Check]:
    tests = {name for name in after.passed if not after.tests[name].is_command}
    if not after.passed or (not tests and after.failed):
        return []
    detail = f"{counted(len(tests), 'test')} passed" if tests else "it ended with exit status 0"
    if mended := len(tests - suite.baseline.passed):
        detail += f", {mended} of them only since the change"
    name = f"the project's {'other ' if after.failed else ''}tests ({after.command})"
    return [check(name, "test", True, detail, exercised(harness, suite.language, after), "project")]


def exercised(harness: Harness, language: Language, results: Results) -> bool:
    """Whether the tests that passed got to the change."""
    job = harness.job
    if not job.is_change or not results.passed:
        return False
    only_removes = not harness.coverage.targets and any(name not in job.project for name in job.changed)
    if only_removes and all(map(is_test, job.changed)):
        return bool(job.judge("adds_tests", ""))
    if harness.coverage.credit(results.events) or only_removes:
        return True
    unwatched = any("unwatched" in event for event in results.events)
    if language.is_watched and not unwatched:
        return False
    files = results.loaded & {results.tests[name].file for name in results.passed}
    if "" in files or not results.loaded:
        files = {name for name in language.test_files(job.project) if name != job.tests}
    tests = "\n".join([*results.passed, *(job.project.get(name, "") for name in files)])
    return harness.coverage.credit_by_name(job, tests, unwatched=unwatched)


def _listed(results: dict[str, Result], status: Status, baseline: Results | None = None) -> list[Check]:
    names = list(results)
    done = []
    for name in names[:MAX_LISTED]:
        detail = results[name].detail if status == "failed" else results[name].detail[-600:]
        done.append(check(name, "test", status, detail, origin="project"))
        if baseline and name in baseline.tests:
            done[-1]["before"] = baseline.tests[name].state
    if len(names) > MAX_LISTED:
        rest = names[MAX_LISTED:]
        done.append(check(f"{len(rest)} more tests", "test", status, ", ".join(rest)[:1000], origin="project"))
    return done
