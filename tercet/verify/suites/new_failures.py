"""New failures of the project's tests, and which of them come by chance: flaky tests, and slow ones."""

from dataclasses import replace

from tercet.project.snapshot import Snapshot
from tercet.verify.checks import Check, doubt
from tercet.verify.coverage import Coverage
from tercet.verify.harness import Copy, Harness
from tercet.verify.suites import rewrites
from tercet.verify.suites.results import MAX_LISTED, Result, Results, family
from tercet.verify.suites.running import Suite

RERUNS = 3
PATIENCE = 4  # times a test's limit, for one that may always have been slow


def regressions(baseline: Results, after: Results) -> dict[str, Result]:
    """The tests that fail now and did not before, and those that passed before and no longer run."""
    wrong = {}
    was_cut_short = any(each.is_command and each.timed_out for each in baseline.tests.values())
    for name, result in after.tests.items():
        earlier = baseline.tests.get(name)
        if was_cut_short and not earlier:
            continue
        if result.state == "failed" and not (earlier and earlier.state == "failed"):
            wrong[name] = result
        elif result.state == "skipped" and earlier and earlier.state == "passed":
            wrong[name] = replace(result, detail="it passed before the change, and is now skipped")
    # A test's parameters, and the doctests, may come from the code, so they can go with it.
    ran = set(map(family, after.tests))
    for name in sorted(baseline.passed) if not wrong and len(after.passed) < len(baseline.passed) else ():
        if family(name) not in ran and not (baseline.tests[name].is_doctest or baseline.tests[name].is_command):
            wrong[name] = replace(baseline.tests[name], detail="it passed before the change, and no longer runs")
    return wrong


def settled(harness: Harness, suite: Suite, project: Snapshot) -> Results:
    """The tests after the change. A new failure that does not come back each time is flaky."""
    with harness.copy(project) as copy:
        results, baseline = _told_from_hangs(suite, copy, suite.run(copy)), suite.baseline
        failing = {name for name in regressions(baseline, results) if name in results.tests and name in baseline.tests}
        failing = {name for name in failing if results.tests[name].state == "failed"}
        if len(failing) > MAX_LISTED:
            return results
        again = replace(copy, harness=replace(harness, coverage=Coverage()))
        passes = dict.fromkeys(failing, 0)
        hangs = any(results.tests[name].timed_out for name in failing)
        reruns = 1 if hangs else RERUNS
        for _ in range(reruns if failing else 0):
            for name in failing & suite.run(again, sorted(failing), again=True).passed:
                passes[name] += 1
        flaky = {name for name in failing if 0 < passes[name] < reruns}
        # A test that always passes alone may fail on what an earlier test leaves behind, so it is run among them.
        steady = {name for name in failing if passes[name] == reruns}
        for _ in range(2):
            if steady - flaky:
                flaky |= steady & suite.run(again, again=True).passed
    marked = {name: replace(each, state="flaky") if name in flaky else each for name, each in results.tests.items()}
    return replace(results, tests=marked)


def _told_from_hangs(suite: Suite, copy: Copy, results: Results) -> Results:
    """A test near its time limit may pass on one side alone, by chance. It then stands as passed and `timed_out`."""
    harness, baseline = copy.harness, suite.baseline

    def passing(names: set[str], times: float) -> set[str]:
        sandbox = replace(harness.setup.sandbox, seconds=harness.seconds * times)
        timed = replace(copy, harness=replace(harness, setup=replace(harness.setup, sandbox=sandbox)))
        return names & suite.run(timed, sorted(names), again=True).passed if names else names

    def late(each: Results) -> set[str]:
        return {name for name in each.failed if each.tests[name].timed_out and not each.tests[name].is_command}

    may_be_slow = baseline.seconds * PATIENCE > harness.seconds
    slow = passing(late(results) & baseline.passed, PATIENCE) if may_be_slow else set()
    mended = late(baseline) & results.passed
    slow |= mended - passing(mended, 1 / PATIENCE)
    marked = {name: replace(results.tests[name], state="passed", detail="", timed_out=True) for name in slow}
    return replace(results, tests=results.tests | marked)


def newly_flaky(harness: Harness, suite: Suite, after: Results) -> list[Check]:
    """A flaky test of the changed code is excused only if it is flaky on the original too."""
    job = harness.job
    flaky = {name: job.original.get(each.file, "") for name, each in after.tests.items() if each.state == "flaky"}
    steady = {name for name, text in flaky.items() if harness.coverage.is_named_in(job, rewrites.text_of(name, text))}
    if steady:
        with replace(harness, coverage=Coverage()).copy(job.original) as copy:
            for _ in range(RERUNS * 2):
                steady &= suite.run(copy, sorted(steady), again=True).passed if steady else set()
    return [
        doubt("flaky", f"{name} fails at times since the change, and never did without it") for name in sorted(steady)
    ]
