"""The checked draft becomes the result: the answer, what it rests on, and whether it is partial."""

import time
from collections import Counter
from collections.abc import Sequence

from langchain_core.messages import AIMessage
from langgraph.graph.message import push_message
from langgraph.runtime import Runtime

from tercet.nodes.rewoo.conversation import answer_id, parent_task, question_id
from tercet.nodes.rewoo.evidence import ANSWERING, as_evidence, citations_of, shown_sources, tools_that_ran
from tercet.nodes.rewoo.library import open_library
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.planner import MOST_PLANS
from tercet.nodes.rewoo.state import AskState, Basis, PlainMessage, Source, exchange_of
from tercet.plans.steps import planned
from tercet.retrieval.blocks import PICTURES
from tercet.retrieval.passages import Passage
from tercet.retrieval.search.library import Library
from tercet.retrieval.support.claims import Support, draws_on, join_answer
from tercet.retrieval.support.sentences import Claim, split_answer
from tercet.retrieval.tables import Table
from tercet.runtime.caller import CURRENT, Caller
from tercet.runtime.node import Update, journaled

UNSOURCED = "No evidence was found, so this answer is the model's own knowledge and has no source."
LEADING = 3  # sources; a row further down is not what the question is about


@journaled("finish")
def finish(state: AskState, runtime: Runtime[Caller[Options]]) -> Update:
    library, citations = open_library(state["docs"], runtime.context), citations_of(state)
    notes = [*state["notes"], *dict.fromkeys(note for step in state["steps"] for note in step.get("notes", []))]
    notes += library.index.notes if library.index else []
    pieces = split_answer(state["draft"], citations)
    entries = {piece.claim: state["checked"][piece.claim.key] for piece in pieces if piece.claim}
    kept = _borne_out(entries, state) if state["sources_only"] else entries
    if len(kept) < len(entries):
        notes.append(f"Left out {len(entries) - len(kept)} of the model's sentences, which no source bears out.")
    answer, support = join_answer(pieces, kept)
    cited, basis = set(citations.named(answer)), _basis(state)
    reasons = _why_partial(state, library)

    if not answer or (state["sources_only"] and not support):
        answer = "The sources do not say." if state["search"] or not state["docs"] else "The documents do not say."
        basis, support, cited = "none", [], set()
    elif state["short"]:
        answer = state["bare_answer"] or citations.renumbered(answer, {})
        notes += [UNSOURCED] * (basis == "model")
    elif basis == "model":
        answer = f"{UNSOURCED}\n\n{answer}"
    elif basis == "sources" and support and not any(entry["source"] for entry in support):
        notes.append("The answer cites none of the retrieved passages, and may be the model's own knowledge.")
    if state["missing"] and support:
        reasons.append(f"the evidence lacks {state['missing']}")
    if state["missing"] and state["plans"] >= MOST_PLANS:
        notes.append(f"Evidence was still missing after {MOST_PLANS} plans, which is the limit.")
    if reasons:
        notes.append(f"This answer is partial: {'; '.join(reasons)}.")
        if not state["short"] and basis != "none":
            answer = f"{answer}\n\n{notes[-1]}"
    if not state["sources"] and basis != "tools" and not _searched(state):
        notes.append("Nothing was searched. Try --search wikipedia, or --docs PATH.")
    notes += [f"#{step['id']} failed: {step['output']}" for step in state["steps"] if step["status"] == "error"]
    sources = [{**source, "cited": source["id"] in cited} for source in state["sources"]]
    result = {"basis": basis, "partial": bool(reasons), "sources": sources, "support": support, "notes": notes}
    return concluded(state, result | {"answer": answer, "stop_reason": "answered"})


def concluded(state: AskState, result: Update) -> Update:
    """Return the final state update, and add the answer to the conversation and to the `messages` stream."""
    id = question_id(state)
    asked = state["messages"] or [{"id": id, "role": "user", "content": state["question"]}]
    reply: PlainMessage = {"id": answer_id(id), "role": "assistant", "content": result["answer"]}
    if (caller := CURRENT.get()) and caller.is_streamed:
        push_message(AIMessage(reply["content"], id=reply["id"], name="Solver"), state_key=None)
    # A parent graph has the other messages, with their images and tool calls, and must not get plain copies back.
    messages = [reply] if parent_task() else [*asked, reply]
    exchange = exchange_of({**state, **result}, id, time.time())
    return result | {"messages": messages, "exchanges": [exchange], "draft": ""}


def _borne_out(entries: dict[Claim, Support | None], state: AskState) -> dict[Claim, Support | None]:
    """The entries that `sources_only` keeps. A sentence that nothing could judge must at least draw on a source."""
    sources = as_evidence(shown_sources(state), state)
    return {
        claim: entry
        for claim, entry in entries.items()
        if not entry
        or entry["status"] == "supported"
        or (entry["status"] == "unchecked" and draws_on(claim, sources, state["question"]))
    }


def _basis(state: AskState) -> Basis:
    if state["sources"]:
        return "sources"
    return "tools" if as_evidence([], state) else "model"


def _searched(state: AskState) -> bool:
    return bool(state["docs"] or state["search"]) or any(step["tool"] == "Search" for step in state["steps"])


def _why_partial(state: AskState, library: Library) -> list[str]:
    """Return the reasons, if any, that complete "This answer is partial: ..."."""
    steps = planned(state["steps"])
    reasons = state["omissions"] + [
        f"#{step['id']} gave more than could be kept" for step in steps if step.get("partial")
    ]
    parts = [step for step in state["steps"] if "part_of" in step]
    if unread := sum(step["status"] == "error" or step.get("partial", False) for step in parts):
        reasons.append(f"{unread} of the {len(parts)} parts of the documents could not be read whole")
    # A later plan that found something makes up for a step that failed.
    latest = max((step.get("further", 0) for step in steps if step["status"] == "ok"), default=0)
    failed = [f"#{step['id']}" for step in steps if step["status"] == "error" and step.get("further", 0) >= latest]
    if failed and _basis(state) != "model":
        reasons.append(f"{', '.join(failed)} failed")
    return reasons if state["exhaustive"] is False else reasons + _not_covered(state, library)


def _not_covered(state: AskState, library: Library) -> list[str]:
    """Return why the evidence is not all of the material, for a request that may be about all of it."""
    if tools_that_ran(state).difference(ANSWERING):
        return ["some files, or parts of them, could not be read"] if _misses_unread_parts(state, library) else []
    shown = shown_sources(state)
    if reasons := _some_rows(shown, library.data_tables(state["question"])):
        return reasons
    length = sum(library.index.lengths().values()) if library.index else 0
    saw_all = 0 < length <= sum(len(source["text"]) for source in shown if "span" in source)
    if state["exhaustive"] and shown and not saw_all:
        return ["it rests on searches, which find only the best passages"]
    return []


def _misses_unread_parts(state: AskState, library: Library) -> bool:
    """Whether the steps were to cover everything, and something that they would have covered could not be read."""
    ran = tools_that_ran(state)
    files = {file for found in state["evidence"].values() for passage in found for file in _files_of(passage)}
    has_pattern = any(step["tool"] != "SQL" and "*" in step["input"] for step in state["steps"])
    is_wide = has_pattern or "Grep" in ran or len(files) > 1
    skipped = [problem for problem in library.problems if is_wide or problem.startswith(tuple(files))]
    if ran == {"SQL"}:  # no row is lost with a picture, such as a letterhead's
        skipped = [problem for problem in skipped if not problem.endswith(PICTURES.format(""))]
    return bool(skipped and (state["exhaustive"] or "Grep" in ran))


def _files_of(passage: Passage) -> list[str]:
    """A query's result has no span. Its location lists the tables that it read."""
    if "span" in passage:
        return [passage["span"]["path"]]
    return [place.partition(", ")[0] for place in passage["location"].split("; ")]


def _some_rows(shown: Sequence[Source], tables: Sequence[Table]) -> list[str]:
    leading = {source.get("table") for source in shown[:LEADING]}
    seen = Counter[str]()
    for source in shown:
        seen[source.get("table", "")] += source.get("rows", 1)
    return [
        f"it rests on {seen[table['name']]} of the {table['rows']:,} rows of the table {table['name']}"
        for table in tables
        if table["name"] in leading and seen[table["name"]] < table["rows"]
    ]
