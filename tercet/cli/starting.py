"""Starting a new run from the command line."""

from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from tercet.cli.options import runner_for


def start(
    fields: dict[str, Any],
    settings: dict[str, Any],
    server: str | None,
    as_json: bool,
    quiet: bool,
    out: Path | None = None,
) -> None:
    from tercet.cli.session import attend
    from tercet.runs.export import remember_destination
    from tercet.runs.jobs import make_job

    job, runner, run = make_job(fields, settings), runner_for(server), str(uuid4())
    if out and (server or job.workflow == "ask"):
        remember_destination(run, out)
    attend(runner, run, partial(runner.start, job, run), as_json, quiet)
