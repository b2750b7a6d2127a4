"""The commands that the user gave with --check."""

from tercet.verify.checks import Check, check
from tercet.verify.harness import Harness, Run
from tercet.verify.languages.base import Language
from tercet.verify.suites.results import Results, Runner
from tercet.verify.suites.running import run_once


def run_checks(harness: Harness, language: Language, old: Harness | None) -> list[Check]:
    """`old` has the original, if there is one."""
    return [each for command in harness.setup.checks for each in _run(harness, language, Runner(command, "user"), old)]


def _run(harness: Harness, language: Language, runner: Runner, old: Harness | None) -> list[Check]:
    job, name = harness.job, f"check {runner.command}"
    results = run_once(harness, language, [runner], job.project)
    notes = []
    if old and job.tests and _failure(results):
        # The tester's file joins somebody's project only if their checks pass with it.
        results = run_once(harness, language, [runner], job.project.apply({job.tests: None}))
        notes = [] if _failure(results) else [check(job.tests, "test", "skipped", f"with it, the {name} fails")]
    if failure := _failure(results):
        cause = harness.barrier(failure)
        if cause and (not old or old.barrier(_failure(run_once(old, language, [runner], job.original))) == cause):
            return [check(name, "binding", "skipped", f"the {name} cannot run, as {cause}")]
        return [check(name, "binding", False, failure)]
    assert results.outcome
    run = Run(results.outcome, results.events)
    is_watched = not run.told("unwatched") and any(
        target.file.endswith(".py") or target.file in run.told("measured") for target in harness.coverage.targets
    )
    return [check(name, "binding", True, "", harness.shows_it_runs(run) or not is_watched), *notes]


def _failure(results: Results) -> str:
    outcome = results.outcome
    return f"{outcome.ending}\n{outcome.output[-1200:]}".strip() if outcome and outcome.code != 0 else ""
