"""Checking a question's input, and setting the run up."""

from collections.abc import Mapping
from typing import Any

from langgraph.types import Overwrite

from tercet.errors import BadReply, InputError, validated
from tercet.files import permit
from tercet.nodes.rewoo.plans import read_plan
from tercet.nodes.rewoo.state import AskInput, AskState, Options
from tercet.retrieval.index import Index
from tercet.retrieval.web import key_for, keyed_service
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update


def prepare(options: Options, data: Any) -> tuple[str, dict[str, Any]]:
    given = validated(AskInput, data, "")
    paths = [permit(path, options.allow) for path in given.docs]
    if missing := next((path for path in paths if not path.exists()), None):
        raise InputError(f"There is no file or folder {missing}. Check the path.")
    inputs = given.model_dump() | {
        "docs": list(map(str, paths)),
        "search": given.search or (not paths and keyed_service()) or "",
    }
    if inputs["search"]:
        key_for(str(inputs["search"]))
    if given.plan:
        try:
            read_plan(given.plan, options.names(bool(paths or inputs["search"])))
        except BadReply as error:
            raise InputError(f"The plan cannot be run: {error}") from None
    if paths:
        problems = (index := Index(inputs["docs"])).refresh()
        if not index.lengths():
            raise InputError(" ".join(["There is no readable document to search.", *problems[:3]]))
    return given.question, inputs


def start(state: AskState, caller: Caller) -> Update:
    problems = open_index(state, caller)[1] if state["docs"] else []
    notes = [f"Skipped: {problem}" for problem in problems[:20]]
    notes += [f"Skipped {len(problems) - 20} more files."] * (len(problems) > 20)
    return {"steps": Overwrite([]), "evidence": Overwrite({}), "sources": [], "answer": "", "plans": 0, "notes": notes}


def open_index(state: Mapping[str, Any], caller: Caller) -> tuple[Index, list[str]]:
    """The documents' index and their problems. It is refreshed once in each process that works on the run."""
    with caller.run.lock:
        if "index" not in caller.run.shared:
            index = Index([str(permit(path, caller.run.allow)) for path in state["docs"]])
            caller.run.shared["index"] = index, index.refresh()
        opened: tuple[Index, list[str]] = caller.run.shared["index"]
        return opened
