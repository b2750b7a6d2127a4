"""The commands that start a run: build, ask and chat."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from uuid import uuid4

from typer import Argument, Option

from tercet.cli.options import Json, Quiet, SandboxMode, Server, runner_for, text_of, with_settings
from tercet.errors import InputError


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
    _start(fields, settings, server, as_json, quiet, out)


@with_settings
def ask(
    question: Annotated[str, Argument(help="A question, or what to summarise; - reads standard input.")],
    docs: Annotated[list[str] | None, Option(metavar="PATH", help="A file or folder to search.")] = None,
    search: Annotated[str | None, Option(help="serper, tavily or wikipedia.")] = None,
    plan: Annotated[Path | None, Option(help="A file with your own plan.")] = None,
    review_plan: Annotated[bool, Option("--review-plan", help="Approve or edit the plan first.")] = False,
    tool: Annotated[list[str] | None, Option(help="A langchain-community tool, or module:function.")] = None,
    mcp: Annotated[Path | None, Option(metavar="FILE", help="MCP servers whose tools become workers.")] = None,
    embedder: Annotated[str | None, Option(help="none, or PROVIDER:NAME, to search by meaning.")] = None,
    concurrency: Annotated[int | None, Option(help="Steps that run at once. Default: 8.")] = None,
    short: Annotated[bool, Option("--short", help="Give only the bare answer.")] = False,
    sources_only: Annotated[bool, Option("--sources-only", help="Where the sources do not say, say so.")] = False,
    out: Annotated[Path | None, Option(help="Also write a Markdown report to this new file.")] = None,
    server: Server = None,
    as_json: Json = False,
    quiet: Quiet = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Plan, gather evidence in parallel, and answer with citations."""
    from tercet.files import read_text

    if out and os.path.lexists(out):
        raise InputError(f"{out} already exists. Choose a new file, so that nothing is lost.")
    steps = read_text(plan) if plan else None
    if steps is not None and not steps.strip():
        raise InputError(f"The plan {plan} is empty. A step has the form #E1 = Tool[input].")
    fields = {
        "workflow": "ask",
        "question": text_of(question),
        "docs": docs,
        "search": search,
        "short": short,
        "plan": steps,
        "sources_only": sources_only,
        "review_plan": review_plan,
        "tools": tool or None,
        "mcp": str(mcp) if mcp else None,
        "embedder": embedder,
        "concurrency": concurrency,
    }
    _start(fields, settings, server, as_json, quiet, out)


@with_settings
def chat(
    team: Annotated[
        str, Argument(help="A YAML or JSON file, or analyst, email, guess, joke, support, tutor or writer.")
    ],
    message: Annotated[str | None, Argument(help="The opening message; - reads standard input.")] = None,
    sandbox: SandboxMode = None,
    server: Server = None,
    as_json: Json = False,
    quiet: Quiet = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Let a team of agents talk until a rule ends it."""
    if message is not None:
        message = text_of(message)
        if not message.strip():
            raise InputError("message: it is empty. Write what you want in a sentence or more.")
    _start({"workflow": "chat", "team": team, "message": message, "sandbox": sandbox}, settings, server, as_json, quiet)


def _start(
    fields: dict[str, Any],
    settings: dict[str, Any],
    server: str | None,
    as_json: bool,
    quiet: bool,
    out: Path | None = None,
) -> None:
    from tercet.cli.session import attend
    from tercet.runs.export import remember_destination
    from tercet.runs.runner import make_job

    job, runner, run = make_job(fields, settings), runner_for(server), str(uuid4())
    if out and (server or job.workflow == "ask"):
        remember_destination(run, out)
    attend(runner, run, partial(runner.start, job, run), as_json, quiet)
