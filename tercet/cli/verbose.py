"""--verbose, which every command takes."""

import functools
import inspect
import logging
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from tercet.cli.terminal import note
from tercet.errors import redact

Verbose = Annotated[bool, Option("--verbose", "-v", help="Log each step, retry and sandbox run to standard error.")]


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(redact(self.format(record)), "dim")


def with_verbose(command: Callable[..., None]) -> Callable[..., None]:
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

    added = inspect.Parameter("verbose", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Verbose)
    wrapper.__signature__ = inspect.Signature([*inspect.signature(command).parameters.values(), added])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {**command.__annotations__, "verbose": Verbose}
    return wrapper
