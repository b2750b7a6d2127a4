"""tercet eval."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tercet.cli.batches import Jobs, work_through
from tercet.cli.options import Json, SandboxMode, runner_for
from tercet.cli.settings import with_settings
from tercet.cli.terminal import note, out, print_json, say
from tercet.errors import InputError


@with_settings
def evaluate(
    file: Annotated[Path, Argument(help="JSON Lines: HotpotQA, GSM8K, HumanEval, or Tercet's own format.")],
    docs: Annotated[list[str] | None, Option(metavar="PATH", help="ask: a file or folder to search.")] = None,
    search: Annotated[str | None, Option(help="ask: serper, tavily or wikipedia.")] = None,
    config: Annotated[str | None, Option(help="build: a preset or a company folder.")] = None,
    team: Annotated[str | None, Option(help="Evaluate chat with this team; its summary is the answer.")] = None,
    start: Annotated[int, Option(min=0, help="Skip this many cases.")] = 0,
    every: Annotated[int, Option(min=1, help="Then take every Nth.")] = 1,
    limit: Annotated[int | None, Option(min=1, help="And at most this many.")] = None,
    results: Annotated[Path | None, Option("--out", help="Each case's result. Default: in TERCET_HOME.")] = None,
    langsmith: Annotated[bool, Option("--langsmith", help="Also record a LangSmith experiment.")] = False,
    jobs: Jobs = 4,
    sandbox: SandboxMode = None,
    as_json: Json = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Measure a workflow on a data set, beside plain calls to the same model."""
    import os

    from tercet.evaluation.cases import read_cases
    from tercet.evaluation.experiment import Experiment, summarize
    from tercet.files import home

    if not (cases := read_cases(file)[start::every][:limit]):
        raise InputError(f"--start {start} leaves no case of {file}.")
    if not langsmith:
        os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
    fields = {"docs": docs, "search": search, "company": config, "team": team, "sandbox": sandbox}
    experiment = Experiment(cases, {key: value for key, value in fields.items() if value}, settings, runner_for(None))
    results = results or home() / "evals" / f"{file.stem}-{experiment.name}.jsonl"
    rows, status = work_through(experiment.work(results), results, jobs, experiment.runner)
    summary = summarize(rows, experiment.workflow)
    print_json(summary) if as_json else _print_table(summary)
    note(f"Each case's result is in {results}", "dim")
    if langsmith:
        from tercet.evaluation.upload import upload

        upload(rows, cases, file.stem)
    sys.exit(status)


def _print_table(summary: dict[str, Any]) -> None:
    from rich.table import Table

    systems = summary["systems"]
    table = Table("", *systems, title=f"{summary['cases']} cases; scores in %, with 95% intervals", box=None)
    for name in dict.fromkeys(name for system in systems.values() for name in system["scores"]):
        cells = []
        for score in (system["scores"].get(name) for system in systems.values()):
            among = f" of {score['n']}" if score and score["n"] != summary["cases"] else ""
            cells.append(
                "{:.1f} ({:.1f} to {:.1f})".format(*(100 * v for v in (score["mean"], *score["interval"]))) + among
                if score
                else ""
            )
        table.add_row(name, *cells)
    for name in dict.fromkeys(name for system in systems.values() for name in system["spent"]):
        table.add_row(
            f"{name} a case",
            *(f"{system['spent'][name]:,.1f}" if name in system["spent"] else "" for system in systems.values()),
        )
    out.print(table, soft_wrap=False)
    for name, system in systems.items():
        if "workflow_won" in system:
            won, lost = len(system["workflow_won"]), len(system["workflow_lost"])
            say(f"Against {name}, {summary['workflow']} won {won} cases and lost {lost}.")
    if summary["unfinished"]:
        say(f"{summary['unfinished']} results are unfinished, and their cases are left out for every system.")
