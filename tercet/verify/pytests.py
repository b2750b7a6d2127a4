"""Running pytest, for a Python project's tests and for a tester's tests of any server or page."""

import re
from collections.abc import Sequence

from tercet.verify import pages
from tercet.verify.bench import OWN_DRIVER, PROJECT_DRIVER, Copy
from tercet.verify.languages.base import Result, Results, suite_seconds
from tercet.verify.programs import Program


def is_test_file(name: str) -> bool:
    return bool(re.search(r"(^|/)(test_[^/]*|tests?)\.py$|_test\.py$", name))


def run(copy: Copy, only: Sequence[str], program: Program | None) -> Results:
    bench = copy.bench
    uses_browser = program is not None and program.form == "page"
    orders = {
        "only": only,
        "ignore": [bench.job.tests] if bench.job.tests and not only else [],
        "seconds": bench.seconds if bench.job.is_change else bench.seconds / 2,
        "server": program.command if program and program.form == "server" else None,
        "own_driver": OWN_DRIVER,
        "page": program.entry if program and uses_browser else None,
        "browser": pages.browser() if uses_browser else None,
    }
    is_python = program is None or program.entry.endswith(".py")
    done = copy.run(
        [*(PROJECT_DRIVER if is_python else OWN_DRIVER), "testing"],
        orders=orders,
        seconds=suite_seconds(copy),
        display=bench.setup.sandbox.has_display() and program is not None and program.form == "window",
        heavy=bench.job.is_change or not is_python,
        readable=pages.readable() if uses_browser else (),
    )
    tests = {}
    for event in done.events:
        if "test" in event:
            facts = {key: event[key] for key in ("is_error", "is_doctest", "timed_out") if key in event}
            tests[event["test"]] = Result(event["state"], event["file"], event["detail"], **facts)
    outcome = done.outcome
    command = (done.told("runner") or ["pytest"])[-1]
    if done.told("finished"):
        return Results(tests, command, done.events)
    if outcome.limit == "time" and tests and bench.job.is_change:
        return Results(
            tests, command, done.events, f"did not finish in {suite_seconds(copy):g} seconds: give a --check"
        )
    detail = f"the tests did not finish: {outcome.ending}\n{outcome.output[-800:]}".strip()
    name = ", ".join(only) if 0 < len(only) < 4 else command
    tests[name] = Result("failed", only[0] if only else "", detail, timed_out=outcome.limit == "time")
    return Results(tests, command, done.events)
