"""The project's own tests, judged against how they did before the change, and the tests that a model wrote."""

import re
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace

from tercet.files import digest
from tercet.project.snapshot import Changes, Snapshot
from tercet.verify import rewrites, wording
from tercet.verify.bench import Bench
from tercet.verify.checks import Check, Origin, Status, check, counted, last_line
from tercet.verify.examples import has_examples
from tercet.verify.job import is_test
from tercet.verify.languages.base import Language, Result, Results
from tercet.verify.reach import Reach

RERUNS = 3
MAX_LISTED = 20  # of each status, so that a report stays small
_remembered: OrderedDict[str, Results] = OrderedDict()
_lock = threading.Lock()


def before(bench: Bench, language: Language) -> Results:
    """The baseline. `bench` must have the original's environment."""
    unwatched = replace(bench, reach=Reach())
    return _once(
        bench,
        ["before", language.name, bench.job.original.fingerprint],
        lambda: _run(unwatched, language, bench.job.original),
    )


def old_failures(baseline: Results) -> list[Check]:
    return _listed({name: each for name, each in baseline.tests.items() if each.state == "failed"}, "preexisting")


def own_tests(bench: Bench, language: Language, baseline: Results) -> tuple[list[Check], list[str]]:
    """The checks, and the names of the tests that the change altered. The tests run in their original form."""
    job = bench.job
    edited = job.project.apply({job.tests: None}) if job.tests else job.project
    restorations = _restorations(bench, language)
    restored = edited.apply(restorations)
    altered = [name for name in restorations if name in job.original]
    if not baseline.tests:
        return [], altered
    if not baseline.failed:  # a test that fails may stop early, and then says nothing of the time that it needs
        bench = replace(bench, suite_took=baseline.seconds)
    after = _once(
        bench, ["after", language.name, restored.fingerprint], lambda: _settled(bench, language, restored, baseline)
    )
    wrong = _regressions(baseline, after)
    old = {name: each for name, each in after.tests.items() if each.state == "failed" and name not in wrong}
    due = _due(bench, old)
    wrong |= due
    excused: list[str] = []
    if wrong and altered:
        theirs = _once(bench, ["edited", language.name, edited.fingerprint], lambda: _run(bench, language, edited))
        excused = [name for name, each in wrong.items() if rewrites.is_called_for(job, name, each, theirs)]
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
        note = f"The original of {', '.join(altered)} decides, because the task does not ask to update the tests."
        done[0]["detail"] = f"{note}\n{done[0]['detail']}"
    done += _summary(bench, language, after, baseline)
    mended = {name: each for name, each in after.tests.items() if name in baseline.failed and each.state == "passed"}
    done += _listed(mended, "passed", baseline)
    done += [] if mended or due else _unmended(bench, old)
    done += _listed({name: each for name, each in old.items() if name not in due}, "preexisting")
    done += _listed({name: each for name, each in after.tests.items() if each.state == "flaky"}, "flaky")
    return done, [*altered, *rewrites.altered_tests(job, baseline, excused)]


def model_tests(bench: Bench, language: Language, baseline: Results) -> list[Check]:
    """The tester's file, and the tests that the programmer added or edited."""
    job = bench.job
    names = [name for name in job.changed if name in job.project and language.is_test_file(job, name)]
    runs = []
    with bench.copy() as copy:
        if names:
            runs.append(language.run_tests(copy, names if job.is_change else []))
        if job.tests and job.tests in job.project:
            runs.append(language.run_testers(copy, job.tests))
    done: dict[str, Check] = {}
    for results in runs:
        exercised = _exercised(bench, language, results)
        for name, result in results.tests.items():
            is_old = name in baseline.tests and not rewrites.was_altered(job, name, result)
            if not is_old:
                done.setdefault(name, _model_check(bench, language, name, result, exercised))
    return sorted(done.values(), key=lambda each: each["status"] != "failed")[: MAX_LISTED * 3]


def _model_check(bench: Bench, language: Language, name: str, result: Result, exercised: bool) -> Check:
    job = bench.job
    if result.state == "passed":
        if not job.is_change:
            return check(name, "test", True, "", language.drives(job, job.project.get(result.file, "")))
        is_the_change = result.file != job.tests and not bench.reach.targets and wording.asks_for_tests(job.task)
        return check(name, "test", True, "", exercised or is_the_change)
    cause = bench.barrier(result.detail)
    if result.state != "failed" or cause:
        return check(name, "test", "skipped", cause or "")
    blames_code = any(f"{source}:" in result.detail for source in job.changed if not is_test(source))
    if result.file == job.tests and result.is_error and not blames_code:
        return check(name, "test", "skipped", f"the test itself is broken: {last_line(result.detail)}")
    return check(name, "test", False, result.detail)


def _restorations(bench: Bench, language: Language) -> Changes:
    """What puts the tests, and whatever selects or configures them, back as they were."""
    job = bench.job
    changes: Changes = {}
    for name in job.changed:
        old, new = job.original.get(name), job.project.get(name)
        form = old if is_test(name) else language.with_original_tests(name, old, new)
        if form != new:
            changes[name] = form
    return changes


def _run(bench: Bench, language: Language, project: Snapshot) -> Results:
    with bench.copy(project) as copy:
        started = time.monotonic()
        results = language.run_tests(copy, []) if language.has_tests(project) else Results({})
    return replace(results, seconds=time.monotonic() - started)


def _settled(bench: Bench, language: Language, project: Snapshot, baseline: Results) -> Results:
    """The tests after the change. A new failure that does not come back each time is flaky."""
    with bench.copy(project) as copy:
        results = language.run_tests(copy, [])
        failing = {name for name in _regressions(baseline, results) if name in results.tests and name in baseline.tests}
        failing = {name for name in failing if results.tests[name].state == "failed"}
        if len(failing) > MAX_LISTED:
            return results
        again = replace(copy, bench=replace(bench, reach=Reach()))
        passes = dict.fromkeys(failing, 0)
        hangs = any(results.tests[name].timed_out for name in failing)
        reruns = 1 if hangs else RERUNS
        for _ in range(reruns if failing else 0):
            for name in failing & language.run_tests(again, sorted(failing)).passed:
                passes[name] += 1
        flaky = {name for name in failing if 0 < passes[name] < reruns}
        # A test that always passes alone may fail on what an earlier test leaves behind, so it is run among them.
        steady = {name for name in failing if passes[name] == reruns}
        for _ in range(2):
            if steady - flaky:
                flaky |= steady & language.run_tests(again, []).passed
    settled = {name: replace(each, state="flaky") if name in flaky else each for name, each in results.tests.items()}
    return replace(results, tests=settled)


def _regressions(baseline: Results, after: Results) -> dict[str, Result]:
    """The tests that fail now and did not before, and those that passed before and no longer run."""
    wrong = {}
    for name, result in after.tests.items():
        earlier = baseline.tests.get(name)
        if result.state == "failed" and not (earlier and earlier.state == "failed"):
            wrong[name] = result
        elif result.state == "skipped" and earlier and earlier.state == "passed":
            wrong[name] = replace(result, detail="it passed before the change, and is now skipped")
    # A test's parameters, and the doctests, may come from the code, so they can go with it.
    ran = {name.partition("[")[0] for name in after.tests}
    for name in sorted(baseline.passed) if not wrong and len(after.passed) < len(baseline.passed) else ():
        if name.partition("[")[0] not in ran and not baseline.tests[name].is_doctest:
            wrong[name] = replace(baseline.tests[name], detail="it passed before the change, and no longer runs")
    return wrong


def _due(bench: Bench, old: dict[str, Result]) -> dict[str, Result]:
    """The old failures that the task is to mend: those that it names, or else all that the code can mend."""
    task = bench.job.task
    if not wording.asks_to_fix_tests(task):
        return {}
    words = set(re.findall(r"[\w./-]*\w", task))
    named = {name: each for name, each in old.items() if rewrites.title(name) in words}
    in_files = {name: each for name, each in old.items() if {each.file, each.file.rpartition("/")[2]} & words}
    if named or in_files or re.search(r"\btest_\w+", task):
        return named or in_files
    return {name: each for name, each in old.items() if not bench.barrier(each.detail)}


def _unmended(bench: Bench, old: dict[str, Result]) -> list[Check]:
    """A repair is in doubt while a test of the very function still fails, and nothing of the user's shows the cure."""
    job = bench.job
    if not wording.asks_to_repair(job.task) or bench.setup.checks or has_examples(job.task):
        return []
    named = {target.name for target in bench.reach.targets} & set(re.findall(r"\w+", job.task))
    for name, each in old.items():
        for function in sorted(named.intersection(re.findall(r"(\w+)\(", each.detail))):
            doubt = f"the task is to repair {function}, and {name} still fails on it. Add an example of the repair"
            return [check("repair", "test", "skipped", doubt, origin="project")]
    return []


def _summary(bench: Bench, language: Language, after: Results, baseline: Results) -> list[Check]:
    name = f"the project's tests ({after.command})"
    causes = [bench.barrier(each.detail) for each in after.tests.values() if each.state == "failed"]
    done = [
        check("environment", "static", "skipped", f"a test of the project's cannot run, as {cause}")
        for cause in list(dict.fromkeys(filter(None, causes)))[:3]
    ]
    if after.unfinished:
        origin: Origin = "tercet" if bench.setup.checks else "project"  # the user's commands stand in for them
        return [*done, check(name, "test", "skipped", f"{name} {after.unfinished}", origin=origin)]
    if after.passed:
        detail = f"{counted(len(after.passed), 'test')} passed"
        mended = len(after.passed - baseline.passed)
        if mended:
            detail += f", {mended} of them only since the change"
        done.append(check(name, "test", True, detail, _exercised(bench, language, after), "project"))
    return done


def _exercised(bench: Bench, language: Language, results: Results) -> bool:
    job = bench.job
    if not job.is_change or not results.passed:
        return False
    only_removes = not bench.reach.targets and any(name not in job.project for name in job.changed)
    if bench.reach.credit(results.events) or only_removes:
        return True
    if language.is_watched:
        return False
    files = {results.tests[name].file for name in results.passed}
    names = files if all(files) else [name for name in job.project if is_test(name) and name != job.tests]
    titles = " ".join(results.passed)
    return bench.reach.credit_by_name(job, "\n".join([titles, *(job.project.get(name, "") for name in names)]))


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


def _once(bench: Bench, what: list[str], action: Callable[[], Results]) -> Results:
    """A suite can take minutes, and adding the tester's file does not change its result."""
    key = digest(
        what,
        str(bench.job.folder),
        repr(bench.setup),
        bench.environment.path,
        bench.reach.orders() if what[0] != "before" else None,
    )
    with _lock:
        known = _remembered.get(key)
    if known is None:
        known = action()
    with _lock:
        _remembered[key] = known
        _remembered.move_to_end(key)
        if len(_remembered) > 32:
            _remembered.popitem(last=False)
    return known
