"""Running the project's own formatter, linter and type checker. Only what the change brought in counts."""

import re
from collections import Counter
from dataclasses import replace

from tercet.sandbox import Outcome
from tercet.verify.checks import Check, check, last_line
from tercet.verify.coverage import Coverage
from tercet.verify.environments.linting import Linter, configured
from tercet.verify.harness import Harness
from tercet.verify.suites.results import CHECK_SECONDS

MAX_SHOWN = 20


def run(harness: Harness, old: Harness) -> list[Check]:
    job, done = harness.job, []
    for linter in configured(job.original):
        if files := [name for name in job.changed if name.endswith(linter.suffixes) and name in job.project]:
            done.append(
                _check(linter, linter.arguments(job.project, files), replace(harness, coverage=Coverage()), old)
            )
    return done


def _check(linter: Linter, files: list[str], harness: Harness, old: Harness) -> Check:
    outcome, findings = _findings(linter, files, harness)
    if outcome.code != 0 and not findings:
        cause = harness.barrier(outcome.output) or last_line(outcome.output) or outcome.ending
        return check(linter.name, "static", "skipped", f"the project uses {linter.name}, which could not run: {cause}")
    earlier = [name for name in files if any(f"{other}/".startswith(f"{name}/") for other in old.job.project)]
    may_be_old = findings and (earlier or not files or '"$@"' not in linter.command)
    known = Counter(map(_without_place, _findings(linter, earlier, old)[1] if may_be_old else []))
    counts = Counter(map(_without_place, findings))
    new = [line for line in findings if counts[_without_place(line)] > known[_without_place(line)]]
    if not new:
        return check(linter.name, "static", True, "its older findings do not count" if findings else "")
    return check(linter.name, "static", False, "\n".join(new[:MAX_SHOWN]), origin="project")


def _findings(linter: Linter, files: list[str], harness: Harness) -> tuple[Outcome, list[str]]:
    command = ["/bin/sh", "-c", f'PATH="./node_modules/.bin:$PATH"; {linter.command}', "sh"]
    outcome = harness.run([*command, *(f"./{name}" for name in files)], seconds=CHECK_SECONDS, heavy=True).outcome
    names_a_file = rf"^(?!\s*(File|at) ).*\w({'|'.join(map(re.escape, linter.suffixes))})\b"
    lines = outcome.output.splitlines() if outcome.code != 0 else []
    return outcome, [line for line in lines if re.search(linter.finding or names_a_file, line)]


def _without_place(finding: str) -> str:
    return " ".join(re.sub(r"\d+", "", finding).split())
