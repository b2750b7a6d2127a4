"""What a workflow has to beat: plain calls to the same model, with what anyone could put around them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NotRequired, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from tercet.errors import BadReply
from tercet.evaluation.cases import Case
from tercet.evaluation.scores import graded_statements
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
from tercet.verify import Job, Report, Setup, rank, verify

MAX_SAMPLES = 200  # for a server that reports no tokens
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
    """Answer a case with one plain call, which is shown the `passages` if there are any."""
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


def sampling(case: Case, settings: dict[str, Any], first: Attempt, budget: int, setup: Setup) -> Attempt:
    """From the `first` call on, sample until a reply passes the task's own examples or tests, within `budget` tokens.

    If none does, the one that passes most is kept.
    """
    best, calls, spent = first["answer"], first["calls"], first["tokens"]
    tried = [files_of(case, best)]
    best_report = _checked(case, tried[0], setup)
    for variation in range(1, MAX_SAMPLES):
        if _is_accepted(best_report) or spent >= budget:
            break
        sample = one_call(case, settings, variation=variation)
        if spent + sample["tokens"] > budget:
            break  # it could not have been afforded, so it is neither used nor counted
        calls, spent = calls + sample["calls"], spent + sample["tokens"]
        files = files_of(case, sample["answer"])
        if files in tried:
            continue
        tried.append(files)
        report = _checked(case, files, setup)
        if _is_accepted(report) or rank(report) > rank(best_report):
            best, best_report = sample["answer"], report
    return Attempt(answer=best, calls=calls, tokens=spent)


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


def _checked(case: Case, files: Files, setup: Setup) -> Report:
    """Run the checks that build has. As there, the hidden test is not among them."""
    if case.entry_point:  # a demonstration below the function is not graded, so it must not cost a sample
        files = {"main.py": "\n".join([case.preamble, *graded_statements(files["main.py"]), ""])}
    original = Snapshot.of(case.files)
    return verify(Job(case.text, original.apply(dict.fromkeys(case.files) | files), original), setup)


def _is_accepted(report: Report) -> bool:
    own = {each["status"] for each in report["checks"] if each["origin"] in ("user", "project")}
    return own == {"passed"} or (not own and report["verdict"] != "failed") or report["verdict"] == "verified"
