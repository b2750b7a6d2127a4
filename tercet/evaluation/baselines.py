"""What a workflow has to beat: plain calls to the same model, with what anyone could put around them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NotRequired, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from tercet.errors import BadReply
from tercet.evaluation.cases import Case
from tercet.models.messages import Message, Prompt, clip, tokens
from tercet.models.usage import total_tokens
from tercet.nodes.rewoo.small import brief_prompt, short_answer
from tercet.project import syntax
from tercet.project.edits.fences import blocks
from tercet.project.edits.replies import read_changes
from tercet.project.snapshot import Files, Snapshot
from tercet.project.views import view
from tercet.prompts import prompt
from tercet.retrieval.passages import Passage, titled
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update, journaled
from tercet.runtime.state import RunState
from tercet.runtime.workflow import Builder, Workflow

_TEMPLATES = {"number": "evaluation.number", "summary": "evaluation.summary"}


class Attempt(TypedDict):
    answer: str
    calls: int
    tokens: int
    passages: NotRequired[Sequence[Passage]]


class _State(RunState):
    answer: str


def one_call(
    case: Case, settings: dict[str, Any], passages: Sequence[Passage] | None = None, variation: int = 0
) -> Attempt:
    # The best passage comes last, next to the question, as in the workflow's prompt.
    evidence = "\n\n".join(titled(each["title"], each["text"]) for each in reversed(passages or []))

    def fit(room: int) -> list[Message]:
        room -= tokens(case.text) + 300
        if case.files:
            files = view(case.files, case.text, room).text
            return [Message("user", prompt("evaluation.repair", task=case.text, files=files))]
        if case.kind == "code":
            return [Message("user", prompt("evaluation.code", task=case.text))]
        shown = clip(evidence, room)
        if case.kind == "answer":
            return brief_prompt(shown, case.text)  # asked and trimmed as ask does for a small model
        return [Message("user", prompt(_TEMPLATES[case.kind], evidence=shown, question=case.text).strip())]

    attempt = _say(fit, Speaker("Model", variation=variation), settings)
    if case.kind == "answer":
        attempt["answer"] = short_answer(attempt["answer"], case.text) or attempt["answer"]
    if passages is not None:
        attempt["passages"] = passages
    return attempt


def files_of(case: Case, reply: str) -> Files:
    """The project after a plain reply. It is read generously, so that a baseline never loses on form."""
    start = Snapshot.of(case.files)
    try:
        found = [block.code for block in blocks(reply)] or [reply]
    except BadReply:
        found = [reply.partition("```")[2].partition("\n")[2].partition("```")[0]]
    if case.entry_point:
        solutions = (code for code in found if f"def {case.entry_point}" in code)
        return {"main.py": next(solutions, case.preamble + found[0])}
    with suppress(BadReply):
        return dict(start.apply(read_changes(reply, start)))
    files = dict(case.files) or {"main.py": found[0]}
    for name, text in syntax.python_sources(case.files).items():
        rewrites = [code for code in found if syntax.definitions(code) & syntax.definitions(text)]
        files[name] = rewrites[-1] if rewrites else text
    return files


def _say(fit: Prompt, speaker: Speaker, settings: dict[str, Any]) -> Attempt:
    """One reply, through a graph of one node, so that it is asked for and counted as a workflow's are."""

    @journaled("baseline", first=True)
    def call(state: _State, runtime: Runtime[Caller]) -> Update:
        return {"answer": runtime.context.say(speaker, fit).text}

    builder: Builder = StateGraph(_State)
    builder.add_node("baseline", call).add_edge(START, "baseline")
    rest = {key: value for key, value in settings.items() if key not in ("model", "max_calls", "max_tokens")}
    result = Workflow.of(builder.compile(name="baseline"), settings.get("model"), rest).invoke({"answer": ""})
    return Attempt(answer=result["answer"], calls=result["usage"]["calls"], tokens=total_tokens(result["usage"]))
