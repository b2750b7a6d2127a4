"""What a workflow has to beat: one plain call, with or without one retrieval before it."""

from contextlib import suppress
from functools import partial
from typing import Any

from langgraph.graph import START, StateGraph

from tercet.errors import BadReply
from tercet.evaluation.cases import Case
from tercet.files import allowed_folders
from tercet.models.messages import Message, clip, tokens
from tercet.nodes.rewoo.bare import bare, brief_prompt
from tercet.project.fences import blocks
from tercet.project.replies import read_files
from tercet.prompts import prompt
from tercet.retrieval.index import Index
from tercet.retrieval.passages import titled
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update, node
from tercet.runtime.state import RunState
from tercet.runtime.workflow import Builder, Recipe, Workflow

PASSAGES = 3
_TEMPLATES = {"number": "evaluation.number", "summary": "evaluation.summary"}


class _State(RunState):
    answer: str


def plain_call(case: Case, docs: list[str], settings: dict[str, Any]) -> dict[str, Any]:
    """With `docs`, the best passages of one plain BM25 search go into the prompt."""
    sources: list[dict[str, Any]] = []
    if docs:
        (index := Index(docs)).refresh()
        found = index.search(case.text, PASSAGES, follow_titles=False)
        sources = [{"id": number, **passage} for number, passage in enumerate(found, 1)]
    evidence = "\n\n".join(titled(source["title"], source["text"]) for source in reversed(sources))

    def fit(room: int) -> list[Message]:
        if case.kind == "code":
            return [Message("user", prompt("evaluation.code", task=case.text))]
        shown = clip(evidence, room - tokens(case.text) - 300)
        if case.kind == "answer":
            return brief_prompt(shown, case.text)  # asked and trimmed as the workflow's, so that wording is no edge
        return [Message("user", prompt(_TEMPLATES[case.kind], evidence=shown, question=case.text).strip())]

    def call(state: _State, caller: Caller) -> Update:
        said = caller.say(Speaker("Model"), fit).text
        return {"answer": (case.kind == "answer" and bare(said, case.text)) or said}

    builder: Builder = StateGraph(_State)
    builder.add_node("baseline", node(call, "baseline", first=True)).add_edge(START, "baseline")
    rest = {key: value for key, value in settings.items() if key not in ("model", "max_calls", "max_tokens")}
    recipe = Recipe(
        "baseline",
        partial(Workflow),
        lambda given: (case.text, given),
        settings.get("model"),
        rest,
        {"allow": allowed_folders(None)},
    )
    result = Workflow.compile(builder, None, recipe).invoke({"answer": ""})
    files = {"files": _code(case, result["answer"])} if case.kind == "code" else {}
    return {
        "status": "done",
        "answer": result["answer"],
        "usage": result["usage"],
        **files,
        **({"sources": sources} if docs else {}),
    }


def _code(case: Case, reply: str) -> dict[str, str]:
    """Read generously, so that the baseline never loses on form."""
    with suppress(BadReply):
        if not case.entry_point:
            return read_files(reply, {})
        found = [block.code for block in blocks(reply)] or [reply]
        return {
            "main.py": next((code for code in found if f"def {case.entry_point}" in code), case.preamble + found[0])
        }
    return {"main.py": reply.partition("```")[2].partition("\n")[2].partition("```")[0]}
