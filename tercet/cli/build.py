"""tercet build."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tercet.cli.options import Json, Quiet, SandboxMode, Server, text_of
from tercet.cli.settings import with_settings
from tercet.cli.starting import start
from tercet.cli.terminal import one_line, say
from tercet.errors import InputError

_COLOURS = {"verified": "bold green", "failed": "bold red", "unverified": "bold yellow"}


@with_settings
def build(
    text: Annotated[str | None, Argument(metavar="TASK", help="What to build; - reads standard input.")] = None,
    task: Annotated[str | None, Option(help="The same as TASK.")] = None,
    name: Annotated[str | None, Option(help="The project's name.")] = None,
    org: Annotated[str | None, Option(help="The organisation, used in the folder's name.")] = None,
    config: Annotated[str | None, Option(help="default, human, incremental or a ChatDev company folder.")] = None,
    path: Annotated[str | None, Option(help="An existing project to change, in a copy.")] = None,
    out: Annotated[Path | None, Option(help="A new or empty folder for the project.")] = None,
    check: Annotated[list[str] | None, Option(help="A shell command that the project must pass.")] = None,
    install: Annotated[bool, Option("--install", help="Install the packages that the project needs.")] = False,
    python: Annotated[str | None, Option(metavar="PATH", help="The project's own interpreter or environment.")] = None,
    candidates: Annotated[int | None, Option(help="The most solutions that may be tried.")] = None,
    sandbox: SandboxMode = None,
    server: Server = None,
    as_json: Json = False,
    quiet: Quiet = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Turn a sentence into a reviewed, tested program, or into a change to your project."""
    if text is not None and task is not None:
        raise InputError("Give the task once: as an argument, or with --task.")
    if server and out and out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} already exists and is not empty. Choose a new folder, so that nothing is lost.")
    fields = {
        "workflow": "build",
        "task": text_of(text or task or ""),
        "name": name,
        "org": org,
        "source": path,
        "out": str(out) if out and not server else None,
        "checks": check or None,
        "install": install or None,
        "company": config or ("incremental" if path and not server else None),
        "sandbox": sandbox,
        "python": python,
        "candidates": candidates,
    }
    start(fields, settings, server, as_json, quiet, out)


def print_result(result: dict[str, Any]) -> None:
    if result["status"] != "done":
        return
    report = result["report"]
    say(f"{result['verdict']}: {report['reason']}", _COLOURS[result["verdict"]])
    for check in report["checks"]:
        why = check["detail"] if check["status"] == "skipped" and check["detail"] not in report["reason"] else ""
        say(f"  {check['status']:11} {one_line(check['name'], 100)}" + (f": {one_line(why, 160)}" if why else ""))
    if report.get("strength"):
        say(report["strength"])
    for requirement in report.get("unchecked", []):
        say(f"Not checked: {one_line(requirement, 100)}")
    if result["summary"]:
        say(f"\n{result['summary']}\n")
    say(f"Project: {result['path']}")
    if not result["diffstat"]:
        say(f"Files:   {one_line(', '.join(result['files']), 300)}")
    if report["command"]:
        say(f"Run it:  {report['command']}")
    if result["diffstat"]:
        say(f"\n{result['diffstat']}\n\nSee it:   tercet diff {result['run']}\nApply it: tercet apply {result['run']}")
