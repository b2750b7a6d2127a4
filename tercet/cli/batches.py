"""tercet batch."""

import sys
from collections import Counter
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tercet.cli.options import Json, Server, runner_for, with_settings
from tercet.cli.results import INTERRUPTED, WAITING
from tercet.cli.terminal import complain, console, note, print_json, say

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
    results, status = work_through(batch_work(file, out, runner, settings), out, jobs, runner)
    counts = Counter(result["status"] for result in results)
    print_json(counts) if as_json else say(f"{', '.join(f'{n} {name}' for name, n in counts.items())}. Results: {out}")
    sys.exit(status or int(any(result.get("verdict") == "failed" for result in results)))


def work_through(work: "Work", file: Path, jobs: int, runner: "Runner") -> tuple[list["Result"], int]:
    """Run the work under a progress bar. Return its results and the exit status."""
    from rich.progress import MofNCompleteColumn, Progress

    from tercet.cli.session import interruptible
    from tercet.runs.batch import run_all

    results, stopping = [], Event()

    def stop() -> None:
        stopping.set()
        runner.stop()

    with (
        interruptible(stop, AGAIN),
        Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console(stderr=True)) as bar,
    ):
        task = bar.add_task("Running", total=len(work))
        for result in run_all(work, file, jobs, stopping):
            results.append(result)
            bar.advance(task)
            if error := result.get("error"):
                place = f"line {result['line']}" if "line" in result else result["case"]
                complain(error if error.startswith(place) else f"{place}: {error}")
    if reused := sum(result.pop("reused", False) for result in results):
        note(f"{reused} of {len(work)} results were already in {file}. Delete it to have them made again.", "dim")
    unfinished = {result["status"] for result in results} - {"done"}
    if unfinished or stopping.is_set():
        note(AGAIN)
    if stopping.is_set():
        return results, INTERRUPTED
    return results, WAITING if unfinished == {"waiting"} else int(bool(unfinished))
