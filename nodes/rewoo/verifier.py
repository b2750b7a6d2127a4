"""The draft becomes the answer: what it invented is removed, and each sentence is held against its source."""

import time
from collections.abc import Mapping, Sequence
from functools import partial

from langgraph.runtime import Runtime

from tercet.models.faults import EmptyReply, Overflow
from tercet.models.messages import clip
from tercet.nodes.rewoo.conversation import answer_id, parent_task, question_id
from tercet.nodes.rewoo.evidence import as_evidence
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.solver import SOLVER
from tercet.nodes.rewoo.state import AskState, Basis, Said, Source, exchange_of
from tercet.retrieval.short_answers import short_answer, short_prompt
from tercet.retrieval.support.answers import needs_mark, put_together, take_apart
from tercet.retrieval.support.citations import Citations
from tercet.retrieval.support.claims import Opinion, Question, Support, check
from tercet.retrieval.support.links import without_invented_links, without_reference_list
from tercet.retrieval.support.relevance import declines
from tercet.retrieval.support.verdicts import read_opinions, verdicts_schema, verifier_prompt
from tercet.runtime.caller import CUT_OFF, Caller, Speaker
from tercet.runtime.node import Update, journaled

VERIFIER = Speaker("Verifier")
UNSOURCED = "No evidence was found, so this answer is the model's own knowledge and has no source."


@journaled("verify")
def verify(state: AskState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    query_notes = dict.fromkeys(note for step in state["steps"] for note in step.get("notes", []))
    notes = [*state["notes"], *query_notes]
    citations = Citations({source["id"] for source in state["sources"]}, _material(state))
    answer = _without_inventions(state["draft"].removesuffix(CUT_OFF), citations, notes)
    answer, support = _checked(answer, citations, state, caller, notes)
    cited = set(citations.removed(answer)[1])
    basis = _basis(state)
    gaps = state["gaps"]

    if state["sources_only"] and not _is_answered(support):
        answer = "The sources do not say." if state["search"] or not state["docs"] else "The documents do not say."
        basis, support, cited = "none", [], set()
    elif state["short"]:
        answer = _shortened(citations.removed(answer)[0], state["question"], caller)
        if basis == "model":
            notes.append(UNSOURCED)
    elif basis == "model":
        answer = f"{UNSOURCED}\n\n{answer}"
    elif basis == "sources" and not cited and any(map(needs_mark, support)):
        notes.append("The answer cites none of the retrieved passages, and may be the model's own knowledge.")
    if gaps:
        notes.append(f"This answer is partial: {'; '.join(gaps)}.")
        if not state["short"]:
            answer = f"{answer}\n\n{notes[-1]}"
    if not state["sources"] and basis != "tools" and not _searched(state):
        notes.append("Nothing was searched. Try --search wikipedia, or --docs PATH.")
    failed = [step for step in state["steps"] if step["status"] == "error"]
    notes += [f"#{step['id']} failed: {step['output']}" for step in failed]
    sources = [{**source, "cited": source["id"] in cited} for source in state["sources"]]
    result = {"basis": basis, "partial": bool(gaps), "sources": sources, "support": support, "notes": notes}
    return concluded(state, result | {"answer": answer, "stop_reason": "answered"})


def concluded(state: AskState, result: Update) -> Update:
    """The update that ends a question with `result`, and adds it to the conversation."""
    id = question_id(state)
    asked = state["messages"] or [{"id": id, "role": "user", "content": state["question"]}]
    reply: Said = {"id": answer_id(id), "role": "assistant", "content": result["answer"]}
    # A parent graph has the other messages, with their images and tool calls, and must not get plain copies back.
    messages = [reply] if parent_task() else [*asked, reply]
    exchange = exchange_of({**state, **result}, id, time.time())
    return result | {"messages": messages, "exchanges": [exchange], "draft": ""}


def ask_verifier(sources: Sequence[Source], caller: Caller, questions: Mapping[int, Question]) -> dict[int, Opinion]:
    fit = partial(verifier_prompt, questions, {source["id"]: source for source in sources})
    try:
        return read_opinions(caller.say(VERIFIER, fit, verdicts_schema(len(questions))).text)
    except (Overflow, EmptyReply):
        return {}


def _material(state: AskState) -> str:
    """All that the answer may quote. What a model wrote in a step is no warrant for an address."""
    texts = [message["content"] for message in state["messages"]] or [state["question"]]
    texts += [f"{source['location']} {source['text']}" for source in state["sources"]]
    texts += [step["input"] for step in state["steps"] if state["plan"]]
    return "\n".join(texts)


def _without_inventions(draft: str, citations: Citations, notes: list[str]) -> str:
    answer, had_list = without_reference_list(draft, citations.material)
    if had_list:
        notes.append("Removed the model's own list of references. The real sources are listed with the answer.")
    answer, links = without_invented_links(answer, citations.material)
    if links:
        notes.append(f"Removed {'a link' if links == 1 else f'{links} links'} that no source holds.")
    answer, invented = citations.checked(answer)
    if invented:
        notes.append(f"Removed citations of sources that were never retrieved: {', '.join(map(str, invented))}.")
    return answer


def _checked(
    answer: str, citations: Citations, state: AskState, caller: Caller, notes: list[str]
) -> tuple[str, list[Support]]:
    pieces = take_apart(answer, citations)
    claims = [piece.claim for piece in pieces if piece.claim]
    evidence = [as_evidence(source, state) for source in state["sources"]]
    is_worth_a_call = caller.profile(VERIFIER).judges_sources and not state["short"]
    judge = partial(ask_verifier, state["sources"], caller) if is_worth_a_call else None
    entries = check(claims, evidence, judge, _worked_out(state), state["question"])
    answer, support = put_together(pieces, entries, drop_unsupported=state["sources_only"])
    if len(support) < len(entries):
        notes.append(f"Left out {len(entries) - len(support)} of the model's sentences, which no source bears out.")
    return answer, support


def _worked_out(state: AskState) -> list[str]:
    return [step["output"] for step in state["steps"] if (step["tool"], step["status"]) == ("Calculator", "ok")]


def _basis(state: AskState) -> Basis:
    if state["sources"]:
        return "sources"
    return "tools" if _worked_out(state) else "model"


def _searched(state: AskState) -> bool:
    return bool(state["docs"] or state["search"]) or any(step["tool"] == "Search" for step in state["steps"])


def _is_answered(support: list[Support]) -> bool:
    return any(entry["status"] == "supported" or not declines(entry["sentence"]) for entry in support)


def _shortened(sentence: str, question: str, caller: Caller) -> str:
    shortened = short_answer(sentence, question)
    if shortened is not None:
        return shortened
    examples = caller.profile(SOLVER).worked_examples
    return caller.say(SOLVER, lambda room: short_prompt(clip(sentence, room // 2), question, "", examples)).text
