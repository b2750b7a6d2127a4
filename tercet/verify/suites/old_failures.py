"""Tests that failed before the change and still do. Each is the task's to mend, is excused, or could not run."""

import re
from pathlib import PurePosixPath

from tercet.verify.checks import Check, check, doubt, error_line
from tercet.verify.examples import has_examples
from tercet.verify.harness import Harness
from tercet.verify.suites import rewrites
from tercet.verify.suites.results import MAX_LISTED, Result, Results
from tercet.verify.suites.running import Suite
from tercet.verify.verdict import STILL_FAILING

# What a test reaches for outside its own code. The copy may lack it where the user's folder has it.
_OUTSIDE = re.compile(
    r"\b(FileNotFound|Permission|Connection\w*|Operational|CalledProcess|PackageNotFound|Lookup|URL)Error\b"
    r"|\[Errno \d+\]|\bE(NOENT|ACCES|PERM|CONNREFUSED)\b|KeyError: '[A-Z_\d]{4,}'|ImproperlyConfigured"
    r"|(?i:no such file or directory|permission denied|connection refused|not a git repository)"
)
# A test that asks for these may fail in any way, since the copy has neither the history nor the user's variables.
_WITHHELD = re.compile(r"""["'`]git\b|\benviron\b|\b[Gg]etenv\b|\bprocess\.env\b|\benv::var\b""")


def still_failing(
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
    related = list(named) or [name for name in old if not job.changed or harness.coverage.concerns(job, texts[name])]
    why = "failed before and still does, and no model could tell whether the task is to mend it"
    return {}, [doubt(STILL_FAILING, f"{name} {why}: {error_line(old[name].detail)}") for name in related[:1]]


def fail_sooner(old: dict[str, Result], baseline: Results) -> list[Check]:
    """A test that failed before hides a new fault, if it now stops at a line that it used to get past."""

    def line(result: Result) -> int:
        found = re.search(rf'{re.escape(result.file or "?")}(?::|", line )(\d+)', result.detail)
        return int(found[1]) if found else 0

    sooner = [
        name for name, each in old.items() if name in baseline.tests and 0 < line(each) < line(baseline.tests[name])
    ]
    why = "failed before the change too, but now fails at an earlier line"
    return [doubt(STILL_FAILING, f"{name} {why}: {error_line(old[name].detail)}") for name in sooner[:1]]


def obstacle(harness: Harness, name: str, after: Results) -> str | None:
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


def not_run(harness: Harness, suite: Suite, after: Results, obstacles: dict[str, str]) -> list[Check]:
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
