"""The build workflow's input, state and options."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from tercet.errors import Strict
from tercet.nodes.chatchain.company import Company
from tercet.project.snapshot import Files
from tercet.runtime.state import APPEND, MERGE, REPLACE, RunOutput, RunState, Text
from tercet.sandbox import Sandbox

Changes = dict[str, str | None]  # None removes a file
Turn = dict[str, Any]


class BuildInput(Strict):
    task: Text = Field(description="What to build, in a sentence or more. Examples in it become binding checks.")
    name: str = Field("project", max_length=80, description="The project's name.")
    org: str = Field("tercet", max_length=80, description="The organisation, used in the folder's name.")
    source: str = Field("", description="An existing project to change. It is copied and never touched.")
    out: str = Field("", description="A new or empty folder for the project.")


class BuildOutput(RunOutput):
    verdict: str
    report: dict[str, Any]  # the verdict's reason, every check and the command that was tested
    path: str
    files: Annotated[dict[str, str], MERGE]
    review_rounds: int
    loops: dict[str, Any]  # for each loop, its rounds and the rule that ended it
    notes: list[str]


class BuildState(BuildOutput, RunState):
    task: str
    name: str
    org: str
    source: str
    out: str
    owner: str  # the run that `path` belongs to; a fork takes another folder
    assets: Annotated[dict[str, str], REPLACE]  # the source's binary files, in Base64
    findings: Annotated[dict[str, Any], MERGE]  # what the phases concluded
    dialogue: Annotated[list[Turn], APPEND]
    loop: dict[str, Any]  # the loop in progress


@dataclass(frozen=True)
class Options:
    """What the operator chose. None of it is in state, where a request could change it."""

    company: Company
    sandbox: Sandbox
    install: bool
    checks: list[str]


def turn(state: BuildState, phase: str, agent: str, text: str, **more: Any) -> Turn:
    """An entry of the dialogue log. `files` holds the changes that it made, and `report` the checks that it ran."""
    entry = {"phase": phase, "round": (state.get("loop") or {}).get("round", 0), "agent": agent, "text": text}
    return {**entry, "at": time.time(), **{key: value for key, value in more.items() if value}}


def applied(files: Files, changes: Changes) -> Files:
    return {name: text for name, text in {**files, **changes}.items() if text is not None}


def difference(old: Files, new: Files) -> Changes:
    return {name: new.get(name) for name in sorted({*old, *new}) if old.get(name) != new.get(name)}


def history(dialogue: list[Turn]) -> Iterator[tuple[Turn, Files]]:
    """Each entry, with the project as it stood after it."""
    files: Files = {}
    for entry in dialogue:
        if "files" in entry:
            files = applied(files, entry["files"])
        yield entry, files


def original(state: BuildState) -> Files:
    """The project that the run started from."""
    return dict(state["dialogue"][0].get("files", {}))
