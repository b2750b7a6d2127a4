"""The commands that work on stored runs."""

import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tercet.cli.options import Json, Quiet, Reference, Server, local_runner, runner_for, text_of, with_settings
from tercet.cli.results import print_result, spent
from tercet.cli.terminal import note, one_line, print_json, say
from tercet.errors import InputError, TercetError

if TYPE_CHECKING:
    from tercet.checkpoints import Run
    from tercet.checkpoints.records import Call


def runs(
    limit: Annotated[int | None, Option(min=1, help="Show only the newest. Default: 50, or all with --json.")] = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """List runs, newest first."""
    if server:
        listed = runner_for(server).runs()
    else:
        from tercet.checkpoints import open_listing

        listed = open_listing().runs()
    if as_json:
        return print_json(listed[:limit])
    row = "{:8}  {:8}  {:11}  {:22}  {:>9}  {:>4}  {}".format
    say(row("RUN", "WORKFLOW", "STATUS", "PHASE", "TOKENS", "AGE", "TASK"), "bold")
    shown = listed[: limit or 50]
    for run in shown:
        phase = (run["verdict"] or "") if run["status"] == "done" else run["phase"]
        tokens, age, task = f"{run['tokens']:,}", _age(run["created"]), one_line(run["task"], 50)
        say(row(run["run"][:8], run["workflow"], run["status"], phase[:22], tokens, age, task))
    if len(listed) > len(shown):
        note(f"{len(listed) - len(shown)} older runs are not shown. Raise --limit.", "dim")
    return None


def show(
    reference: Reference,
    prompts: Annotated[bool, Option("--prompts", help="Show each model call's exact prompt and reply.")] = False,
    html: Annotated[Path | None, Option(help="Write one self-contained page to this new file.")] = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Show a run's dialogue, numbered steps and accounts."""
    from tercet.runs.views import view_of

    if server and (html or prompts):
        raise InputError("--html and --prompts read the store: set TERCET_DB in place of --server.")
    runner = runner_for(server)
    run = runner.find(reference)
    if html:
        return _write_page(run, html)
    result, turns = runner.result(run), view_of(run["workflow"]).turns(runner.state(run))
    steps = [{"step": step["step"], "nodes": step["nodes"]} for step in runner.steps(run)]
    calls = _with_prompts(runner.calls(run)) if prompts else []
    if as_json:
        return print_json(result | {"dialogue": turns, "checkpoints": steps} | ({"calls": calls} if prompts else {}))
    say(f"Run {run['run']}: {run['workflow']}, {run['status']}", "bold")
    for call in calls:
        for message in (*call["prompt"], {"role": "reply", "content": call["reply"]}):
            say(f"\n[{call['phase']}] {call['agent']}: {message['role']}", "bold cyan")
            say(message["content"])
    for turn in [] if prompts else turns:
        say(f"\n[{turn['phase']}] {turn['agent']}", "bold cyan")
        say(turn["text"])
    say("\nSteps (tercet fork RUN --at STEP goes on from after one):", "bold")
    for step in steps:
        say(f"{step['step']:5}  {', '.join(step['nodes'])}")
    for group in "phase", "agent":
        say(f"\nBy {group}:", "bold")
        for name, usage in result["usage"].get(f"by_{group}", {}).items():
            say(f"  {name:26} {spent(usage)}")
    say()
    if run["workflow"] != "chat":
        print_result(result, runner.server_flag)
    if run["status"] != "done":
        note(f"{result.get('error') or ''}\nContinue with: tercet resume {run['run']}{runner.server_flag}".strip())
    return None


@with_settings
def resume(
    reference: Reference,
    reply: Annotated[str | None, Option(help="Your answer, or a follow-up; - reads standard input.")] = None,
    server: Server = None,
    as_json: Json = False,
    quiet: Quiet = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Continue a run from where it stopped. No finished call is made again."""
    from tercet.cli.session import attend

    runner = runner_for(server)
    run = runner.find(reference)
    with runner.in_folder_of(run):
        attend(runner, run["run"], partial(runner.resume, run, reply and text_of(reply), settings), as_json, quiet)


@with_settings
def fork(
    reference: Reference,
    at: Annotated[int, Option(metavar="STEP", help="The last step to keep, as `show` numbers them.")],
    as_json: Json = False,
    quiet: Quiet = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Branch a run after one of its steps, and run the branch. The original stays as it is."""
    from tercet.cli.session import attend

    runner = local_runner()
    branch = runner.fork(runner.find(reference), at)
    with runner.in_folder_of(branch):
        attend(runner, branch["run"], partial(runner.resume, branch, None, settings), as_json, quiet)


def export(
    reference: Reference,
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write them.")],
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Recreate a run's files in a folder."""
    from tercet.runs.export import export as write

    runner = runner_for(server)
    names = write(runner, runner.find(reference), folder)
    if as_json:
        print_json({"path": str(folder.resolve()), "files": names})
    else:
        say(f"Wrote {len(names)} files to {folder}.")


def delete(reference: Reference) -> None:
    """Remove a run from the store. A built project's folder stays."""
    runner = local_runner()
    run = runner.find(reference)
    runner.delete(run)
    say(f"Deleted run {run['run']}.")


def _write_page(run: "Run", html: Path) -> None:
    from tercet.project import outputs
    from tercet.viewer.page import page
    from tercet.viewer.reports import run_report

    outputs.require_writable(html)
    if not outputs.is_replaceable(html.parent, html.name):
        raise InputError(f"{html} already exists. Choose a new file, so that nothing is lost.")
    try:
        outputs.write(html.parent, {html.name: page(run_report(local_runner(), run)).encode()})
    except OSError as error:
        raise TercetError(f"Cannot write {html}: {error.strerror}.") from None
    say(str(html))


def _with_prompts(calls: "list[Call]") -> list[dict[str, Any]]:
    from tercet.checkpoints.packing import unpack

    prompts = unpack(calls)
    return [
        {
            **call,
            "prompt": [{"role": each.role, "content": each.content or each.tool_call} for each in prompts[call["id"]]],
        }
        for call in calls
    ]


def _age(since: float) -> str:
    seconds = max(time.time() - since, 0)
    units = ((86400, "d"), (3600, "h"), (60, "m"))
    size, unit = next((pair for pair in units if seconds >= pair[0]), (1, "s"))
    return f"{seconds // size:.0f}{unit}"
