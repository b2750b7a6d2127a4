"""Three multi-agent workflows as LangGraph state machines. The graphs are in `tercet.graphs`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tercet.errors import InputError, TercetError

if TYPE_CHECKING:
    from tercet.teams.team import Agent, Team

__all__ = ["Agent", "InputError", "Team", "TercetError"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `tercet --help` stays quick.
    if name in ("Agent", "Team"):
        return getattr(import_module("tercet.teams.team"), name)
    raise AttributeError(f"module 'tercet' has no attribute {name!r}")
