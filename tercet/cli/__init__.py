"""The `tercet` command. Each command imports what it needs when it runs, so that `--help` loads no library of ours."""

import os
import sys

import typer

from tercet.cli import ask, batches, build, chat, evaluate, manage, read, view
from tercet.cli.terminal import complain
from tercet.errors import InputError, TercetError

app = typer.Typer(
    help="Three multi-agent workflows: build a program, ask a question, or let a team chat.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(build.build, ask.ask, chat.chat),
    *(manage.runs, manage.show, manage.resume, manage.fork, manage.export, manage.delete, view.view),
    batches.batch,
    read.read,
):
    app.command()(command)
app.command("eval")(evaluate.evaluate)


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except TercetError as error:
        if os.environ.get("TERCET_DEBUG"):
            raise
        complain(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
