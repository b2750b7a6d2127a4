"""tercet eval."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tercet.cli.batches import Jobs, work_through
from tercet.cli.options import Json, SandboxMode, runner_for, with_settings
from tercet.cli.results import INTERRUPTED
from tercet.cli.terminal import console, note, print_json, say
from tercet.errors import InputError

if TYPE_CHECKING:
    from tercet.evaluation.summary import Measure, Summary


@with_settings
def evaluate(
    file: Annotated[Path, Argument(help="JSON Lines: HotpotQA, GSM8K, HumanEval, or Tercet's own format.")],
    docs: Annotated[list[str] | None, Option(metavar="PATH", help="ask: a file or folder to search.")] = None,
    search: Annotated[str | None, Option(help="ask: serper, tavily or wikipedia.")] = None,
    config: Annotated[str | None, Option(help="build: a preset or a company folder.")] = None,
    candidates: Annotated[int | None, Option(min=1, help="build: the most solutions that may be tried.")] = None,
    embedder: Annotated[str | None, Option(help="ask: none, or PROVIDER:NAME.")] = None,
    team: Annotated[str | None, Option(help="Evaluate chat with this team; its summary is the answer.")] = None,
    start: Annotated[int, Option(min=0, help="Skip this many cases.")] = 0,
    every: Annotated[int, Option(min=1, help="Then take every Nth.")] = 1,
    limit: Annotated[int | None, Option(min=1, help="And at most this many.")] = None,
    results: Annotated[Path | None, Option("--out", help="Each case's result. Default: in TERCET_HOME.")] = None,
    langsmith: Annotated[bool, Option("--langsmith", help="Also record a LangSmith experiment.")] = False,
    matched: Annotated[bool, Option(help="Add the baseline with the workflow's own tokens or passages.")] = True,
    jobs: Jobs = 4,
    sandbox: SandboxMode = None,
    as_json: Json = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Measure a workflow on a data set, beside plain calls to the same model."""
    from tercet.evaluation.cases import read_cases
    from tercet.evaluation.experiment import Experiment
    from tercet.evaluation.summary import summarize
    from tercet.files import home

    cases = read_cases(file)[start::every][:limit]
    if not cases:
        raise InputError(f"--start {start} leaves no case of {file}.")
    if not langsmith:
        os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
    fields: dict[str, Any] = {"docs": docs, "search": search, "company": config, "team": team, "sandbox": sandbox}
    fields |= {"candidates": candidates, "embedder": embedder}
    experiment = Experiment(cases, {key: value for key, value in fields.items() if value}, settings, runner_for(None))
    results = results or home() / "evals" / f"{file.stem}-{experiment.name}.jsonl"
    rows, status = work_through(experiment.work(results), results, jobs, experiment.runner)
    later = experiment.matched_work(rows) if matched and status != INTERRUPTED else {}
    if later:
        more, later_status = work_through(later, results, jobs, experiment.runner)
        rows, status = rows + more, later_status or status
    summary = summarize(rows, experiment.workflow)
    print_json(summary) if as_json else _print_table(summary)
    note(f"Each case's result is in {results}", "dim")
    if langsmith:
        from tercet.evaluation.upload import upload

        upload(rows, cases, file.stem)
    sys.exit(status)


def _print_table(summary: "Summary") -> None:
    from rich.table import Table

    systems = summary["systems"]
    table = Table("", *systems, title=f"{summary['cases']} cases; scores in %, with 95% intervals", box=None)
    for name in dict.fromkeys(name for system in systems.values() for name in system["scores"]):
        table.add_row(name, *(_cell(system["scores"].get(name), summary["cases"]) for system in systems.values()))
    for name in dict.fromkeys(name for system in systems.values() for name in system["spent"]):
        amounts = [system["spent"].get(name) for system in systems.values()]
        table.add_row(f"{name} a case", *("" if amount is None else f"{amount:,.1f}" for amount in amounts))
    console(stderr=False).print(table, soft_wrap=False)
    for name, system in systems.items():
        if "workflow_won" in system:
            won, lost = len(system["workflow_won"]), len(system["workflow_lost"])
            chance = f"p = {system['p']:.2g}" + (", within chance" if system["p"] > 0.05 else "")
            say(f"Against {name}, {summary['workflow']} won {won} cases and lost {lost} ({chance}).")
    if summary["unfinished"]:
        say(f"{summary['unfinished']} results are unfinished, and their cases are left out for every system.")


def _cell(score: "Measure | None", cases: int) -> str:
    if not score:
        return ""
    low, high = score["interval"]
    among = f" of {score['n']}" if score["n"] != cases else ""
    return f"{100 * score['mean']:.1f} ({100 * low:.1f} to {100 * high:.1f}){among}"
