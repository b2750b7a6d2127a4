"""tercet ask."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tercet.cli.options import Json, Quiet, Server, text_of
from tercet.cli.settings import with_settings
from tercet.cli.starting import start
from tercet.cli.terminal import note, one_line, say
from tercet.errors import InputError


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
    start(fields, settings, server, as_json, quiet, out)


def print_result(result: dict[str, Any]) -> None:
    from tercet.retrieval.passages import place_of
    from tercet.retrieval.support.claims import marked

    if result["status"] != "done":
        return
    support = result["support"] if result["sources"] else []  # an answer with no source says so itself
    say(result["answer"] if result.get("short") else marked(result["answer"], support))
    cited = [source for source in result["sources"] if source["cited"] and f"[{source['id']}]" in result["answer"]]
    if cited:
        say("\nSources:", "bold")
    for source in cited:
        say(f"[{source['id']}] {one_line(source['title'], 300)} ({place_of(source)})")
    places = {source["id"]: place_of(source) for source in result["sources"]}
    unchecked: dict[str, list[str]] = {}  # by reason, the places to compare
    for entry in support:
        place = places.get(entry["source"], "")
        if entry["status"] == "unchecked":
            unchecked.setdefault(entry["reason"], []).append(place)
        elif entry["status"] == "unsupported":
            note(f'Unsupported: "{one_line(entry["sentence"], 80)}": {entry["reason"]}.{_see([place])}', "red")
    for reason, own in unchecked.items():
        count = f"{len(own)} sentences" if len(own) > 1 else "1 sentence"
        note(f"Unchecked: {count}, because {reason}.{_see(own)}", "yellow")


def _see(places: list[str]) -> str:
    return f" See {'; '.join(dict.fromkeys(filter(None, places)))}." if any(places) else ""
