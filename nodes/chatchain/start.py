"""Checking a build's input, and setting the run up."""

import os
import re
import shutil
import time
from pathlib import Path
from typing import Any
from uuid import uuid4

from langgraph.types import Overwrite

from tercet.errors import InputError, validated
from tercet.files import permit
from tercet.nodes.chatchain.folder import commit
from tercet.nodes.chatchain.state import BuildInput, BuildState, Options, turn
from tercet.project.source import read_project
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update

_LANGUAGES = {".py": "Python", ".js": "JavaScript", ".ts": "TypeScript", ".java": "Java", ".go": "Go", ".rs": "Rust"}


def prepare(options: Options, allow: list[str], data: Any) -> tuple[str, dict[str, Any]]:
    given = validated(BuildInput, data, "")
    switches = options.company.switches
    if switches.incremental_develop and not given.source:
        raise InputError("This company changes an existing project. Name its folder with --path (input: source).")
    if switches.git_management and not shutil.which("git"):
        raise InputError("git_management needs git. Install it, or turn the switch off.")
    if given.out:
        given.out = str(out := permit(given.out, allow))
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{out} already exists and is not empty. Choose a new folder, so that nothing is lost.")
        if not os.access(existing := next(filter(Path.exists, [out, *out.parents])), os.W_OK) or not existing.is_dir():
            raise InputError(f"Cannot create {out}: {existing} is not a folder that you may write to.")
    if given.source:
        given.source = str(source := permit(given.source, allow))
        read_project(source)
        if given.out and Path(given.out).is_relative_to(source):
            raise InputError(f"{given.out} is inside the project {source}, which is never touched. Choose another.")
    return given.task, given.model_dump()


def start(options: Options, state: BuildState, caller: Caller) -> Update:
    source = permit(state["source"], caller.run.allow) if state["source"] else None
    files, assets, left_out = read_project(source) if source else ({}, {}, [])
    suffixes = [_LANGUAGES[suffix] for name in files if (suffix := Path(name).suffix) in _LANGUAGES]
    findings = {"language": max(suffixes, key=suffixes.count, default="the project's language")} if files else {}
    fresh: Any = {
        "path": state["out"] or caller.once("folder", lambda: _new_folder(state, source, caller.run.allow)),
        "owner": caller.run_id,
        "assets": assets,
        "loop": {},
        "loops": {},
        "review_rounds": 0,
        "verdict": "",
        "report": {},
        "files": {},
        "dialogue": [],
        "notes": [f"Left out of the copy, as secrets or links: {', '.join(left_out)}."] if left_out else [],
    }
    opening = turn(fresh, "Task", "You", state["task"], files=files)
    fresh |= commit(fresh, caller, options, [opening])
    # A thread may have held an earlier build.
    replaced = {"files": Overwrite(files), "dialogue": Overwrite([opening]), "findings": Overwrite(findings)}
    return {**fresh, **replaced}


def _new_folder(state: BuildState, source: Path | None, allow: Any) -> str:
    store = Path(os.environ.get("TERCET_WAREHOUSE") or "WareHouse").expanduser()
    if not any(store.resolve().is_relative_to(folder) for folder in allow):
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
