"""The build workflow's input, output and state."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from tercet.agent.history import Entry
from tercet.project.snapshot import Changes, Files, Kind, Snapshot, recover
from tercet.runtime.state import APPEND, MERGE, REPLACE, RunOutput, RunState, Text, by_changes
from tercet.validation import Strict
from tercet.verify import Report, Sample

REQUIREMENTS = "requirements.txt"


class Turn(TypedDict):
    """An entry of the dialogue log."""

    phase: str
    round: int
    agent: str
    text: str
    at: float
    to: NotRequired[str]
    call: NotRequired[str]
    refused: NotRequired[str]  # why the reply could not be used
    ended: NotRequired[str]
    fresh: NotRequired[bool]  # a new solution, not a fix
    candidate: NotRequired[int]  # it is a side branch, whose files are not the project's
    chosen: NotRequired[int]  # the candidate that it takes over
    undone: NotRequired[bool]  # it takes back the change before it
    files: NotRequired[Changes]
    report: NotRequired[Report]
    span: NotRequired[list[float]]  # when its checks began and ended
    tool: NotRequired[str]  # it is a call of this tool, and `text` is the result
    args: NotRequired[dict[str, Any]]
    failed: NotRequired[bool]
    is_note: NotRequired[bool]  # it takes the place of a history that has filled the window
    before: NotRequired[Changes]  # it takes up the user's edits of `source`, which had these files until then
    kept: NotRequired[Changes]  # and this is the change to the edited source
    original: NotRequired[Changes]  # how that source has the files of `kept`; added when the dialogue is read


class ToolTurn(TypedDict, total=False):
    """The programmer's turn in the tool loop. Empty outside one."""

    node: str  # the phase that it belongs to
    agent: str
    call: str  # the model's latest
    start: str  # names the code as the turn found it
    checked: str  # and as it was last checked
    returns: int  # last replies that went back
    had_changed: bool  # whether the loop's round had changed the files before this turn
    is_answered: bool  # the reviewer has answered the programmer's question


class Version(TypedDict):
    """The code at a moment when it was checked."""

    changes: Changes  # against the original project
    report: Report
    basis: str  # names the tests that it faced: only reports with the same basis compare
    request: int  # how many later requests the task had by then


class Draft(TypedDict):
    """One of the solutions that were tried side by side."""

    number: int
    changes: Changes
    report: Report


class Loop(TypedDict, total=False):
    """The loop in progress. Empty outside one."""

    round: int
    changed: bool  # whether this round has changed the files
    unchanged: int  # rounds in a row that have not
    ended_by: str | None
    reviewed: int  # the place in `versions` of the code that this round's review is about
    failures: list[list[str]]  # the signature of each failure seen
    tried: list[str]  # the fingerprint of each version seen
    stalls: int  # rounds that ended in a failure seen before
    repeats: int  # new solutions that were an old one
    fresh: bool  # this round asks for a new solution
    appealed: bool  # this round is about a test that does not count


class Outcome(TypedDict):
    rounds: int
    ended_by: str


class LoopEnd(Outcome):
    loop: str
    turn: int  # the length of the dialogue at that moment


class Findings(TypedDict, total=False):
    """What the phases have established."""

    task: str  # as `self_improve` rewrote it
    description: str
    modality: str
    language: str
    comments: str
    check_results: str
    failing_before: str
    unimplemented_file: str
    test_reports: str
    exist_bugs_flag: str
    error_summary: str
    manual: str
    tester_asked: bool
    tests: str  # the name of the tester's file
    sample: Sample | None
    dispute: str
    answers: dict[str, bool | None]  # the judge's, so that no question is asked twice
    solutions: int  # how many were tried for the latest request
    wave: int  # how many of them are being written side by side
    tools: bool  # the programmer works in the tool loop
    system: str  # how its history opens
    opening: str
    shown: list[str]  # the files that the opening shows whole
    turn_ended: int  # the length of the dialogue when its last turn ended
    has_heard: bool  # it has been told of what is undecided, and has had its say
    settled: list[list[str]]  # its questions, each with the user's answer
    summaries: dict[str, str]  # its last reply about each version of the code
    needs_no_change: bool  # so it found for the latest request


class BuildInput(Strict):
    task: Text = Field(description="What to build, in a sentence or more. Examples in it become binding checks.")
    name: str = Field("project", max_length=80, description="The project's name.")
    org: str = Field("tercet", max_length=80, description="The organisation, used in the folder's name.")
    source: str = Field("", description="An existing project to change. It is copied and never touched.")
    out: str = Field("", description="A new or empty folder for the project.")
    follow_up: bool = Field(False, description="The task is the next change to what this thread has built.")
    unattended: bool = Field(False, description="Nobody is there to answer, so the programmer cannot ask.")


class BuildOutput(RunOutput):
    verdict: str
    report: Report
    summary: Annotated[str, REPLACE]  # the programmer's own words: the cause, the change and any doubt
    path: str
    base: str  # names the stored copy of `source`
    files: Annotated[dict[str, str], MERGE]  # in state, a large project's untouched files are left to `base`
    changed: dict[str, Kind]
    diffstat: str  # of the change to `source`
    review_rounds: int
    loops: dict[str, Outcome]
    notes: list[str]


def _extended(history: list[Entry], writes: Sequence[dict[str, Any]]) -> list[Entry]:
    """A write keeps so many entries, and adds others. LangGraph would take a plain list of them for its messages."""
    for write in writes:
        history = history[: write["keep"]] + write["add"]
    return history


class BuildState(BuildOutput, RunState):
    task: str
    name: str
    org: str
    source: str
    out: str
    follow_up: bool
    unattended: bool
    claims: dict[str, str]  # by name, the claims that keep each base stored for this run and its forks
    owner: str  # the run that `path` belongs to; a fork takes another folder
    original: Annotated[dict[str, str], MERGE]  # how `source` had the files that the state holds
    assets: Annotated[dict[str, str], REPLACE]  # the source's binary files in Base64, if the state holds all of it
    aside: list[str]  # files that are delivered and are no part of the code, such as the manual
    requests: list[str]  # what a person asked for after the task
    start: Annotated[dict[str, str | None], REPLACE]  # the changes that the latest request found
    versions: Annotated[list[Version], APPEND]
    drafts: Annotated[list[Draft], APPEND]
    findings: Annotated[dict[str, Any], MERGE]  # Findings
    conclusions: Annotated[dict[str, str], MERGE]  # by phase, for the prompts that name one
    dialogue: Annotated[list[Turn], APPEND]
    history: Annotated[list[Entry], by_changes(_extended)]  # the programmer's, in the tool loop
    turn: ToolTurn
    loop: Loop
    loop_ends: Annotated[list[LoopEnd], APPEND]


def working(state: Mapping[str, Any]) -> Snapshot:
    """Everything that the run delivers, apart from its records."""
    if state["base"]:
        recover(state["base"], Path(state["source"]))
        original = Snapshot(state["base"])
    else:
        original = Snapshot.of(state["original"], state.get("assets"))
    return original.apply(difference(state["original"], state["files"]))


def project(state: Mapping[str, Any]) -> Snapshot:
    """The project with the change that the task asked for, and nothing else."""
    files = working(state)
    extras = unasked(state["aside"], files, bool(state["source"]))
    return files.apply({name: files.original.get(name) for name in extras})


def earlier_changes(state: Mapping[str, Any]) -> list[Changes]:
    """The change as it stood each time that a person saw it and replied, oldest first."""
    extras = unasked(state["aside"], state["files"], bool(state["source"]))
    changes: Changes = {}
    found: list[Changes] = []
    for entry in state["dialogue"][1:]:
        if "kept" in entry:
            changes, found = dict(entry["kept"]), []
            continue
        if entry["agent"] == "You":
            found.append({name: text for name, text in changes.items() if name not in extras})
        if "candidate" not in entry:
            changes |= entry.get("files", {})
    return found


def unasked(aside: list[str], files: Mapping[str, str], existing: bool) -> list[str]:
    """The files that are no part of the change. A new program does need the packages that it imports."""
    needed = not existing and files.get(REQUIREMENTS, "").strip()
    return [name for name in aside if not (name == REQUIREMENTS and needed)]


def difference(old: Files, new: Files) -> Changes:
    return {name: new.get(name) for name in sorted({*old, *new}) if old.get(name) != new.get(name)}
