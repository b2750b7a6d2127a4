"""tercet ask."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tercet.cli.options import Json, Quiet, Server, text_of
from tercet.cli.settings import with_settings
from tercet.cli.starting import start
from tercet.cli.terminal import say
from tercet.errors import InputError


@with_settings
def ask(
    question: Annotated[str, Argument(help="A question, or what to summarise; - reads standard input.")],
    docs: Annotated[list[str] | None, Option(metavar="PATH", help="A file or folder to search.")] = None,
    search: Annotated[str | None, Option(help="serper, tavily or wikipedia.")] = None,
    plan: Annotated[Path | None, Option(help="A file with your own plan.")] = None,
    review_plan: Annotated[bool, Option("--review-plan", help="Approve or edit the plan first.")] = False,
    tool: Annotated[list[str] | None, Option(help="A langchain-community tool, or module:function.")] = None,
    concurrency: Annotated[int | None, Option(help="Steps that run at once. Default: 8.")] = None,
    short: Annotated[bool, Option("--short", help="Give only the bare answer.")] = False,
    out: Annotated[Path | None, Option(help="Also write a Markdown report to this new file.")] = None,
    server: Server = None,
    as_json: Json = False,
    quiet: Quiet = False,
    *,
    settings: dict[str, Any],
) -> None:
    """Plan, gather evidence in parallel, and answer with citations."""
    from tercet.files import read_text

    if out and out.exists():
        raise InputError(f"{out} already exists. Choose a new file, so that nothing is lost.")
    if plan and not read_text(plan).strip():
        raise InputError(f"The plan {plan} is empty. A step has the form #E1 = Tool[input].")
    fields = {
        "workflow": "ask",
        "question": text_of(question),
        "docs": docs,
        "search": search,
        "short": short,
        "plan": plan and read_text(plan),
        "review_plan": review_plan,
        "tools": tool or None,
        "concurrency": concurrency,
    }
    start(fields, settings, server, as_json, quiet, out)


def print_result(result: dict[str, Any]) -> None:
    if result["status"] != "done":
        return
    say(result["answer"])
    if cited := [source for source in result["sources"] if f"[{source['id']}]" in result["answer"]]:
        say("\nSources:", "bold")
        for source in cited:
            say(f"[{source['id']}] {source['title']} ({source['location']})")
