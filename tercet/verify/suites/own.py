"""The project's own tests, judged against how they did before the change."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from tercet.errors import counted
from tercet.files import is_test
from tercet.project.snapshot import Changes, Snapshot
from tercet.verify.checks import Check, Status, check, doubt, error_line
from tercet.verify.coverage import Coverage
from tercet.verify.examples import has_examples
from tercet.verify.harness import Copy, Harness
from tercet.verify.languages.base import Language
from tercet.verify.suites import rewrites
from tercet.verify.suites.results import Result, Results, family
from tercet.verify.suites.running import Suite, once
from tercet.verify.verdict import STILL_FAILING

RERUNS = 3
PATIENCE = 4  # times a test's limit, for one that may always have been slow
MAX_LISTED = 20  # of each status, so that a report stays small
# What a test reaches for outside its own code. The copy may lack it where the user's folder has it.
_OUTSIDE = re.compile(
    r"\b(FileNotFound|Permission|Connection\w*|Operational|CalledProcess|PackageNotFound|Lookup|URL)Error\b"
    r"|\[Errno \d+\]|\bE(NOENT|ACCES|PERM|CONNREFUSED)\b|KeyError: '[A-Z_\d]{4,}'|ImproperlyConfigured"
    r"|(?i:no such file or directory|permission denied|connection refused|not a git repository)"
)
# A test that asks for these may fail in any way, since the copy has neither the history nor the user's variables.
_WITHHELD = re.compile(r"""["'`]git\b|\benviron\b|\b[Gg]etenv\b|\bprocess\.env\b|\benv::var\b""")


def old_failures(suite: Suite) -> list[Check]:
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
    after = once(harness, ["after", runners, restored.fingerprint], lambda: _settled(harness, suite, restored))
    if slow := {name: after.tests[name] for name in after.passed if after.tests[name].timed_out}:
        baseline = replace(baseline, tests=baseline.tests | slow)  # they were not mended, and only luckier
        suite = replace(suite, baseline=baseline)
    wrong = _regressions(baseline, after)
    old = {name: each for name, each in after.tests.items() if each.state == "failed" and name not in wrong}
    due, doubts = _still_failing(harness, old, baseline, after)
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
    done += doubts + _fail_sooner(old, baseline) + _newly_flaky(harness, suite, after)
    old = {name: each for name, each in old.items() if name not in due}
    obstacles = {name: cause for name in old if (cause := _obstacle(harness, name, after))}
    done += _not_run(harness, suite, after, obstacles)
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


def _settled(harness: Harness, suite: Suite, project: Snapshot) -> Results:
    """The tests after the change. A new failure that does not come back each time is flaky."""
    with harness.copy(project) as copy:
        results, baseline = _told_from_hangs(suite, copy, suite.run(copy)), suite.baseline
        failing = {name for name in _regressions(baseline, results) if name in results.tests and name in baseline.tests}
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
    settled = {name: replace(each, state="flaky") if name in flaky else each for name, each in results.tests.items()}
    return replace(results, tests=settled)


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
    settled = {name: replace(results.tests[name], state="passed", detail="", timed_out=True) for name in slow}
    return replace(results, tests=results.tests | settled)


def _regressions(baseline: Results, after: Results) -> dict[str, Result]:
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


def _still_failing(
    harness: Harness, old: dict[str, Result], baseline: Results, after: Results
) -> tuple[dict[str, Result], list[Check]]:
    """Of the tests that failed before and still do, those that the task is to mend. Then any doubt about the rest."""
    job = harness.job
    old = {name: each for name, each in old.items() if not harness.barrier(each.detail)}
    if not old:
        return {}, []
    words = set(re.findall(r"[\w./-]*\w", job.task))
    named = {name: each for name, each in old.items() if rewrites.title(name) in words}
    named = named or {name: each for name, each in old.items() if {each.file, each.file.rpartition("/")[2]} & words}
    texts = {name: rewrites.text_of(name, job.original.get(each.file, "")) for name, each in old.items()}
    is_due = job.judge("mends_tests", "\n\n".join(f"{name}\n{texts[name]}" for name in list(named or old)[:MAX_LISTED]))
    if is_due is not None:
        return named or old if is_due else {}, []
    # With no judge, only a test that the change has mended, or the user's own check, lifts the doubt.
    if not named and (baseline.failed & after.passed or harness.setup.checks or has_examples(job.task)):
        return {}, []
    related = [name for name in named or old if named or harness.coverage.is_named_in(job, texts[name])]
    why = "failed before and still does, and no model could tell whether the task is to mend it"
    return {}, [doubt(STILL_FAILING, f"{name} {why}: {error_line(old[name].detail)}") for name in related[:1]]


def _fail_sooner(old: dict[str, Result], baseline: Results) -> list[Check]:
    """A test that failed before hides a new fault, if it now stops at a line that it used to get past."""

    def line(result: Result) -> int:
        found = re.search(rf'{re.escape(result.file or "?")}(?::|", line )(\d+)', result.detail)
        return int(found[1]) if found else 0

    sooner = [
        name for name, each in old.items() if name in baseline.tests and 0 < line(each) < line(baseline.tests[name])
    ]
    why = "failed before the change too, but now fails at an earlier line"
    return [doubt(STILL_FAILING, f"{name} {why}: {error_line(old[name].detail)}") for name in sooner[:1]]


def _newly_flaky(harness: Harness, suite: Suite, after: Results) -> list[Check]:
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


def _summary(harness: Harness, suite: Suite, after: Results) -> list[Check]:
    tests = {name for name in after.passed if not after.tests[name].is_command}
    if not after.passed or (not tests and after.failed):
        return []
    detail = f"{counted(len(tests), 'test')} passed" if tests else "it ended with exit status 0"
    if mended := len(tests - suite.baseline.passed):
        detail += f", {mended} of them only since the change"
    name = f"the project's {'other ' if after.failed else ''}tests ({after.command})"
    return [check(name, "test", True, detail, exercised(harness, suite.language, after), "project")]


def _obstacle(harness: Harness, name: str, after: Results) -> str | None:
    """Why a test that failed before the change, and fails now, says nothing. None if it is truly an old failure."""
    result = after.tests[name]
    if cause := harness.barrier(result.detail):
        return cause
    if result.timed_out:
        return "it runs out of time: give a --check"
    outside = _OUTSIDE.search(result.detail)
    lacks_a_file = any(entry.rpartition(" (")[0] in result.detail for entry in harness.job.original.left_out)
    nothing_runs = not after.passed and not re.search(r"assert|expect", result.detail, re.I)
    original = harness.job.original
    set_ups = [str(folder / "conftest.py") for folder in PurePosixPath(result.file).parents]
    is_deprived = any(_leaves_project(file, original.get(file, "")) for file in [result.file, *set_ups])
    is_deprived |= bool(_WITHHELD.search(rewrites.text_of(name, original.get(result.file, ""))))
    if result.is_error or result.is_command or outside or lacks_a_file or nothing_runs or is_deprived:
        error = result.detail[outside.start() :].partition("\n")[0] if outside else error_line(result.detail)
        return f"it fails in the copy of the original too, with: {error[:200]}"
    return None


def _leaves_project(file: str, text: str) -> bool:
    """Whether a path in the file climbs above the project, as to the shared data of a larger repository."""
    from_folder = [each.count("..") for each in re.findall(r"""(?:(?<!\.)\.\.(?:/|["'][,/ ]*["']?))+""", text)]
    from_file = [int(steps) + 1 for steps in re.findall(r"\.parents\[(\d{1,3})\]", text)]
    from_file += [each.count("parent") for each in re.findall(r"(?:\.parent\b)+", text)]
    from_file += [each.count("dirname") for each in re.findall(r"(?:dirname\([\s\w.]*?)+(?=__file__|abspath)", text)]
    return max([0, *from_folder, *(steps - 1 for steps in from_file)]) > file.count("/")


def _not_run(harness: Harness, suite: Suite, after: Results, obstacles: dict[str, str]) -> list[Check]:
    """Tests that could not run leave the verdict in doubt, if they might have shown a fault of the change."""
    hooks = {runner.command for runner in suite.runners if runner.role == "hook"}
    last = max((at for at, runner in enumerate(suite.runners) if runner.role != "hook"), default=len(suite.runners))
    closing = {runner.command for runner in suite.runners[last + 1 :]}
    is_measured = all(target.file in harness.coverage.measured for target in harness.coverage.targets)
    is_replaced = any(runner.role == "user" for runner in suite.runners)  # the user has said what the tests are

    def matters(name: str) -> bool:
        result = after.tests[name]
        if is_replaced or name in closing or (name in hooks and is_measured):  # one before may build what tests load
            return False
        text = harness.job.original.get(result.file, "")
        if not after.passed or not text or result.is_error:
            return True
        return harness.coverage.concerns(harness.job, rewrites.text_of(name, text) or text)

    done = []
    for cause in list(dict.fromkeys(obstacles.values())):
        names = [name for name in obstacles if obstacles[name] == cause]
        needed = [name for name in names if matters(name)]
        first, others = (needed or names)[0], f" and {len(names) - 1} more" if names[1:] else ""
        detail = f"the project's tests could not all run ({first}{others}), as {cause}"
        done.append(doubt(first, detail) if needed else check(first, "test", "skipped", detail, origin="tercet"))
    return sorted(done, key=lambda each: "is_doubt" not in each)[:MAX_LISTED]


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
