"""Checking a build's input, and setting the run up."""

import re
import shutil
import time
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from langgraph.runtime import Runtime
from langgraph.types import Overwrite

from tercet.checkpoints import migrations
from tercet.checkpoints.store import Store
from tercet.environment import variable
from tercet.errors import InputError
from tercet.files import expanded, permit
from tercet.nodes.chatchain import folder
from tercet.nodes.chatchain.options import Options
from tercet.nodes.chatchain.state import BuildInput, BuildState, Findings, Turn
from tercet.nodes.chatchain.strategy import strategy_for
from tercet.nodes.chatchain.user_edits import take_folder_edits, take_source_edits
from tercet.nodes.chatchain.work import Work
from tercet.project import bases, outputs
from tercet.project.private import holds_secret
from tercet.project.snapshot import Snapshot
from tercet.project.symbols import main_language
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update, journaled
from tercet.validation import validated

# A project within these is held in the state, so that a server's client gets all of it.
SMALL_FILES, SMALL_BYTES = 50, 100_000
_UNDECIDED: Update = {"verdict": "", "report": {}, "diffstat": "", "review_rounds": 0}
_UNDECIDED |= {"loop": {}, "loops": {}, "turn": {}, "history": {"keep": 0, "add": []}}


def check_input(options: Options, data: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Refuse bad input before anything is stored. Gives the run's title, and the input in its normal form."""
    given = validated(BuildInput, data, "")
    if given.follow_up:
        if given.source or given.out:
            raise InputError("A follow-up changes the project that its run has built, so it takes no source or out.")
        return given.task, {"task": given.task, "follow_up": True}
    switches = options.company.switches
    if switches.incremental_develop and not given.source:
        raise InputError("This company changes an existing project. Name its folder with --path (input: source).")
    if switches.git_management and not shutil.which("git"):
        raise InputError("git_management needs git. Install it, or turn the switch off.")
    source = permit(given.source, options.allow) if given.source else None
    if given.out:
        out = permit(given.out, options.allow)
        given.out = str(out)
        if source and out.is_relative_to(source):
            raise InputError(f"{out} is inside the project {source}, which is never touched. Choose another.")
        outputs.require_writable(out)
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{out} already exists and is not empty. Choose a new folder, so that nothing is lost.")
    if source:
        given.source = str(source)
        Snapshot.read(source)
    return given.task, given.model_dump()


@journaled(first=True)
def start(state: BuildState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    if state.get("follow_up"):
        return _follow_up(state, caller)
    source = permit(state["source"], caller.run.allow) if state["source"] else None
    saver = caller.run.journal.saver
    parent = saver.parent_state(caller.run_id) if isinstance(saver, Store) else None
    original = Snapshot(caller.once("source", lambda: _base(source, parent or {})) if source else "")
    path = caller.once("folder", lambda: _own_folder(state, source, caller, is_fork=parent is not None))
    if original:
        place = folder.permitted(path, caller.run.allow)
        folder.fill(place, original)
        if caller.options.company.switches.git_management:
            folder.commit(place, "Task")
    findings = Findings(language=main_language(original)) if original else Findings()
    left_out = [f"Left out of the copy: {', '.join(original.left_out)}."] if original.left_out else []
    # A thread may have held an earlier build.
    replaced = {
        "findings": findings | Findings(tools=_takes_tools(caller, bool(original))),
        "conclusions": {},
        "dialogue": [Turn(phase="Task", round=0, agent="You", text=state["task"], at=time.time())],
        "versions": [],
        "drafts": [],
        "loop_ends": [],
    }
    return {
        **_UNDECIDED,
        **{key: Overwrite(value) for key, value in replaced.items()},
        "path": path,
        "owner": caller.run_id,
        **_based_on(original, state, caller),
        "summary": "",
        "changed": {},
        "aside": [],
        "requests": [],
        "start": {},
        "notes": left_out,
    }


def _follow_up(state: BuildState, caller: Caller[Options]) -> Update:
    """The next change, on top of the last and of all that the user has edited since."""
    if not state.get("dialogue"):
        raise InputError("This thread has built nothing yet, so there is nothing to follow up.")
    work = Work({**state, "loop": {}, "notes": []}, caller)
    with folder.writing(work.folder):
        migrations.build_folder(work.folder)
    take_folder_edits(work)
    take_source_edits(work)
    work.log("You", state["task"])["phase"] = "Task"
    work.take_request(state["task"])
    work.findings["tools"] = _takes_tools(caller, existing=True)
    # With `base` the state is no longer migrated, so what the migration filled in is stored too.
    kept = {"base": state["base"], "aside": work.aside, "changed": work.changed, "notes": []}
    update = {**_UNDECIDED, **kept, **work.update(), "task": state["dialogue"][0]["text"]}
    update["original"] = state["original"] | update.get("original", {})
    if work.files.base != state["base"]:
        update |= _based_on(work.files, state, caller)
    return update | {"conclusions": state["conclusions"], "versions": Overwrite([])}


def _based_on(project: Snapshot, state: BuildState, caller: Caller) -> Update:
    """The fields that hold a project whose original is new to the run."""
    original, claims = project.original, dict(state.get("claims") or {})
    if original.base and caller.run.journal.saver:
        claims[caller.once("claim", lambda: bases.claim(original.base))] = original.base
    small = len(original.names) <= SMALL_FILES and sum(len(original.data(n)) for n in original.names) <= SMALL_BYTES
    public = [name for name in sorted(original.names) if small and not holds_secret(original, name)]
    held = [*(name for name in public if name in original), *project.changes]
    binary = [name for name in public if name not in original and not original.is_link(name)]
    return {
        "base": original.base,
        "claims": claims,
        "files": Overwrite({name: project[name] for name in held if name in project}),
        "original": Overwrite({name: original.get(name, "") for name in held if original.has(name)}),
        "assets": {name: b64encode(original.data(name)).decode() for name in binary},
    }


def _takes_tools(caller: Caller[Options], existing: bool) -> bool:
    """Decided once for each request, so that a resumed run goes the same way."""
    company = caller.options.company
    role = company.phases[company.coding(existing)].assistant_role_name
    if not company.switches.tools or not strategy_for(role, caller).uses_tools:
        return False
    return "tools" not in caller.model(Speaker(role)).endpoint.limits.lacks


def _base(source: Path, parent: dict[str, Any]) -> str:
    """A fork starts from the project as its parent found it."""
    if parent.get("source") == str(source) and bases.is_stored(parent.get("base", "")):
        return str(parent["base"])
    return Snapshot.read(source).base


def _own_folder(state: BuildState, source: Path | None, caller: Caller, *, is_fork: bool) -> str:
    if not state["out"]:
        return _new_folder(state, source, caller.run.allow)
    out = permit(state["out"], caller.run.allow)
    if is_fork or (out.is_dir() and any(out.iterdir())):  # it was empty when the input was checked
        return f"{out}-{caller.run_id[:8]}"
    return str(out)


def _new_folder(state: BuildState, source: Path | None, allow: Sequence[str]) -> str:
    store = expanded(variable("TERCET_WAREHOUSE") or "WareHouse")
    if not any(store.resolve().is_relative_to(allowed) for allowed in allow):
        store = Path(allow[0], store.name)
    if source and store.resolve().is_relative_to(source):
        store = permit(source.parent / store.name, allow)
    name = "_".join(
        re.sub(r"[^\w-]+", "-", part).strip("-")[:40] or "project" for part in (state["name"], state["org"])
    )
    path = store.resolve() / f"{name}_{time.strftime('%Y%m%d%H%M%S')}"
    try:
        path.mkdir(parents=True)
    except FileExistsError:  # another build started in the same second
        path = path.with_name(f"{path.name}-{uuid4().hex[:6]}")
    except OSError as error:
        raise InputError(f"Cannot create {path}: {error.strerror}. Choose a folder with --out.") from None
    return str(path)
