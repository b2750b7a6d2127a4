"""The options that several commands share."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tercet.errors import InputError

if TYPE_CHECKING:
    from tercet.runs.local import Local
    from tercet.runs.runner import Runner

Json = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]
Server = Annotated[str | None, Option(metavar="URL", help="Use an Agent Protocol server, with TERCET_TOKEN.")]
SandboxMode = Annotated[str | None, Option("--sandbox", help="auto, or none to run generated code unconfined.")]


def text_of(argument: str) -> str:
    """`-` reads standard input, up to a little more than any text may have."""
    from tercet.files import MAX_TEXT

    try:
        return sys.stdin.buffer.read(MAX_TEXT * 4 + 4).decode("utf-8-sig") if argument == "-" else argument
    except UnicodeDecodeError:
        raise InputError(f"Standard input is not UTF-8 text of at most {MAX_TEXT:,} characters.") from None


def local_runner() -> "Local":
    from tercet.checkpoints import open_store
    from tercet.runs.local import Local

    return Local(open_store())


def runner_for(server: str | None) -> "Runner":
    if not server:
        return local_runner()
    from tercet.runs.remote import Remote

    return Remote(server)
