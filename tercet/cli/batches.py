"""tercet batch and tercet eval."""

import sys
from collections import Counter
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tercet.cli.options import Json, SandboxMode, Server, runner_for, with_settings
from tercet.cli.terminal import complain, err, note, out, print_json, say
from tercet.errors import InputError

if TYPE_CHECKING:
    from tercet.runs.batch import Work
    from tercet.runs.runner import Result, Runner

Jobs = Annotated[int, Option(min=1, max=1000, help="How many run at once.")]
AGAIN = "Run the same command again to do only what is unfinished."


@with_settings
def batch(
    file: Annotated[Path, Argument(help='JSON Lines: {"workflow": "build|ask|chat", ...its inputs}.')],
    out: Annotated[Path, Option(help="The results, one a line. A restart adds to it.")],
    jobs: Jobs = 4,
    server: Server = None,
    as_json: Json = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Run many inputs."""
    from tercet.runs.batch import batch_work

    runner = runner_for(server)
    results, status = _work_through(batch_work(file, out, runner, settings), out, jobs, runner)
    counts = Counter(result["status"] for result in results)
    print_json(counts) if as_json else say(f"{', '.join(f'{n} {name}' for name, n in counts.items())}. Results: {out}")
    sys.exit(status or int(any(result.get("verdict") == "failed" for result in results)))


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
    rows, status = _work_through(experiment.work(results), results, jobs, experiment.runner)
    summary = summarize(rows, experiment.workflow)
    print_json(summary) if as_json else _print_table(summary)
    note(f"Each case's result is in {results}", "dim")
    if langsmith:
        from tercet.evaluation.upload import upload

        upload(rows, cases, file.stem)
    sys.exit(status)


def _work_through(work: "Work", file: Path, jobs: int, runner: "Runner") -> tuple[list["Result"], int]:
    from rich.progress import MofNCompleteColumn, Progress

    from tercet.cli.session import interruptible
    from tercet.runs.batch import run_all

    results, stopping = [], Event()

    def stop() -> None:
        stopping.set()
        runner.stop()

    with (
        interruptible(stop, AGAIN),
        Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=err) as bar,
    ):
        task = bar.add_task("Running", total=len(work))
        for result in run_all(work, file, jobs, stopping):
            results.append(result)
            bar.advance(task)
            if error := result.get("error"):
                place = f"line {result['line']}" if "line" in result else result["case"]
                complain(error if error.startswith(place) else f"{place}: {error}")
    unfinished = {result["status"] for result in results} - {"done"}
    if unfinished or stopping.is_set():
        note(AGAIN)
    return results, 130 if stopping.is_set() else 3 if unfinished == {"waiting"} else int(bool(unfinished))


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
