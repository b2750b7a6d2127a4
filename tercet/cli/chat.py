"""tercet chat."""

from typing import Annotated, Any

from typer import Argument

from tercet.cli.options import Json, Quiet, SandboxMode, Server, text_of
from tercet.cli.settings import with_settings
from tercet.cli.starting import start
from tercet.cli.terminal import note, say
from tercet.errors import InputError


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
    start({"workflow": "chat", "team": team, "message": message, "sandbox": sandbox}, settings, server, as_json, quiet)


def print_result(result: dict[str, Any]) -> None:
    from tercet.teams.messages import text_of as said

    for message in result["messages"]:
        say(f"{message['name']}:", "bold")
        say(f"{said(message)}\n")
        for source in message.get("sources", []):
            say(f"Source: {source['title']} ({source['location']})", "dim")
    if result["summary"] and result["summary"] != result["messages"][-1]["content"]:
        say("Summary:", "bold")
        say(result["summary"])
    if result["files"]:
        note(f"It made {', '.join(result['files'])}. Save them with: tercet export {result['run'][:8]} DIR")
