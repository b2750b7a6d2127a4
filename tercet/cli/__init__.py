"""The `tercet` command. Each command imports what it needs when it runs, so that `--help` loads no library of ours."""

import gc
import sys
from typing import Annotated

import typer

from tercet.cli import batches, doctor, evaluate, manage, patches, read, serving, workflows
from tercet.cli.options import Command, with_verbose
from tercet.cli.terminal import complain
from tercet.environment import variable
from tercet.errors import InputError, TercetError

NEW_OBJECTS = 100_000  # between collections. At Python's default, loading the libraries sets off hundreds

app = typer.Typer(
    help="Three multi-agent workflows: build a program, ask a question, or let a team chat.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Rich's help takes longer to load than all the rest
    context_settings={"max_content_width": 120},
    pretty_exceptions_enable=False,
)
COMMANDS: dict[str, Command] = {
    "build": workflows.build,
    "ask": workflows.ask,
    "chat": workflows.chat,
    "read": read.read,
    "diff": patches.diff,
    "apply": patches.apply,
    "runs": manage.runs,
    "show": manage.show,
    "resume": manage.resume,
    "fork": manage.fork,
    "export": manage.export,
    "delete": manage.delete,
    "view": serving.view,
    "batch": batches.batch,
    "eval": evaluate.evaluate,
    "doctor": doctor.doctor,
    "mcp": serving.mcp,
}
for name, command in COMMANDS.items():
    app.command(name)(with_verbose(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tercet {version('tercet')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(NEW_OBJECTS)
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except TercetError as error:
        if variable("TERCET_DEBUG"):
            raise
        complain(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
