"""The options that several commands share: the output, the server, the model and its budget, and --verbose."""

import functools
import inspect
import logging
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tercet.cli.terminal import note
from tercet.errors import InputError, redact

if TYPE_CHECKING:
    from tercet.runs.local import Local
    from tercet.runs.runner import Runner

Command = Callable[..., None]
Reference = Annotated[str, Argument(metavar="RUN", help="An id, a unique prefix, or last.")]
Json = Annotated[bool, Option("--json", help="Print one JSON value and nothing else.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]
Server = Annotated[str | None, Option(metavar="URL", help="Use an Agent Protocol server, with TERCET_TOKEN.")]
SandboxMode = Annotated[str | None, Option("--sandbox", help="auto, or none to run generated code unconfined.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Log each step, retry and sandbox run to standard error.")]


def _setting(kind: Any, text: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, Option(help=text, metavar=metavar, rich_help_panel="Model and budget")]


_SETTINGS = {
    "model": _setting(str, "hf:REPO, ollama:NAME, openai:NAME, watsonx:ID and more. Default: TERCET_MODEL, or hf."),
    "model_for": _setting(list[str], "Another model for one role or agent.", "NAME=MODEL"),
    "max_calls": _setting(int, "Stop, resumably, after this many model calls."),
    "max_tokens": _setting(int, "Stop, resumably, once this many tokens are used."),
    "profile": _setting(str, "small or capable: how much help prompts give. Default: by the model's size."),
    "reasoning": _setting(str, "How hard a reasoning model thinks. Default: its own.", "off|low|medium|high"),
    "temperature": _setting(float, "Sampling temperature. Default: 0.2."),
    "seed": _setting(int, "Sampling seed."),
    "max_output_tokens": _setting(int, "The longest reply to one call. Longer ones are continued."),
    "context_window": _setting(int, "The model's window, if its provider's answer is not right."),
    "price": _setting(list[str], "The price of a million input, output and cached tokens.", "MODEL=IN,OUT[,CACHED]"),
}


def with_settings(command: Command) -> Command:
    """Give a command the model options in place of its `settings` parameter, which receives those that were set."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        from tercet.environment import exported
        from tercet.models.settings import chosen

        _check_env_file()
        given = {name: arguments.pop(name) for name in _SETTINGS}
        given["models"] = _pairs(given.pop("model_for"), "--model-for NAME=MODEL") or None
        prices = _pairs(given.pop("price"), "--price MODEL=IN,OUT")
        given["prices"] = {model: price.split(",") for model, price in prices.items()} or None
        with exported():  # the process is Tercet's own, and a user's tools may need their keys
            command(**arguments, settings=chosen(given))

    return _with_options(wrapper, _SETTINGS, default=None)


def with_verbose(command: Command) -> Command:
    """Give a command --verbose, and show Tercet's log while it runs."""

    @functools.wraps(command)
    def wrapper(verbose: bool, **arguments: Any) -> None:
        log, handler = logging.getLogger("tercet"), _ToTerminal()
        handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s" if verbose else None, "%H:%M:%S"))
        log.setLevel(logging.DEBUG if verbose else logging.WARNING)
        log.addHandler(handler)
        try:
            command(**arguments)
        finally:
            log.removeHandler(handler)

    return _with_options(wrapper, {"verbose": Verbose}, default=False)


def _with_options(wrapper: Command, options: Mapping[str, Any], default: object) -> Command:
    """Add the options to the signature that Typer reads."""
    parameters = [each for each in inspect.signature(wrapper).parameters.values() if each.name != "settings"]
    for name, kind in options.items():
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind))
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(redact(self.format(record)), "dim")


def _check_env_file() -> None:
    try:
        if Path(".env").is_file() and os.access(".env", os.R_OK):
            Path(".env").read_text(encoding="utf-8")
    except UnicodeDecodeError:
        raise InputError(".env is not UTF-8 text. Save it as UTF-8.") from None


def _pairs(items: list[str] | None, form: str) -> dict[str, str]:
    if any("=" not in item for item in items or []):
        raise InputError(f"Write it as {form}.")
    return {name.strip(): value.strip() for name, _, value in (item.rpartition("=") for item in items or [])}


def text_of(argument: str) -> str:
    """Return the argument, or for `-` standard input, up to a little more than any text may have."""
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
