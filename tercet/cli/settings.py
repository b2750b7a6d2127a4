"""The model and budget options, which every command that calls a model takes."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tercet.errors import InputError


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


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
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

    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "settings"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _SETTINGS.items()
    ]
    wrapper.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return wrapper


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
