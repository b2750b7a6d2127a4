"""A stored run as people see it. Each workflow has a module here, named after its command."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, NotRequired, Protocol, TypedDict, cast

from tercet.checkpoints.records import Call

State = Mapping[str, Any]


class Turn(TypedDict):
    """One entry of a run's conversation. A workflow's own turns have further keys."""

    phase: str
    agent: str
    text: str
    id: NotRequired[str]  # the step or message that it is, as its calls' `about` names it
    call: NotRequired[str]  # the last call that went into it
    plain: NotRequired[bool]  # its text is not Markdown


class Export(TypedDict):
    files: dict[str, bytes]  # what the run made
    records: dict[str, str]  # how it was made; a folder that already has one keeps its own
    modes: NotRequired[dict[str, int]]  # of the files, as `stat` gives them. The content of a link is its target


class View(Protocol):
    def turns(self, state: State) -> Sequence[Turn]: ...
    def export(self, state: State, calls: Sequence[Call]) -> Export: ...
    def follow_up(self, state: State, text: str) -> dict[str, Any]:
        """The input that carries a finished run on with `text`."""


def view_of(workflow: str) -> View:
    return cast(View, import_module(f"{__name__}.{workflow}"))
