"""The solver: one call that drafts the answer from the evidence."""

from collections.abc import Sequence

from langgraph.runtime import Runtime

from tercet.models.messages import Message, clip, size, tokens
from tercet.models.profile import Profile
from tercet.nodes.rewoo import gaps
from tercet.nodes.rewoo.conversation import answer_id, last_exchange, question_id, recalled
from tercet.nodes.rewoo.evidence import (
    as_evidence,
    finding,
    findings,
    gather,
    shown_texts,
    sources_wanted,
    was_queried,
    was_read,
)
from tercet.nodes.rewoo.library import open_library
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.state import AskState, Source
from tercet.nodes.rewoo.workers import READER
from tercet.prompts import prompt
from tercet.retrieval.passages import Passage
from tercet.retrieval.requests import wants_summary
from tercet.retrieval.short_answers import brief_prompt
from tercet.retrieval.support.relevance import is_addressed
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update, journaled

SOLVER = Speaker("Solver")
MERGES = 3  # rounds in which the notes on a long document are merged


@journaled("solve")
def solve(state: AskState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    library = open_library(state["docs"], caller)
    wanted = sources_wanted(caller.profile(SOLVER), caller.room(SOLVER))
    further: list[Passage] = []
    # A plan can miss what the question itself finds, and that search costs no call.
    if not (library.is_empty or was_read(state) or state["plan"]):
        further = caller.once("question", lambda: library.search(state["question"], wanted, last_exchange(state)))
    if was_queried(state):  # a few of the rows, beside a result over all of them, would only mislead
        records = {table["name"] for table in library.tables if not table["surveyed"]["in_text"]}
        further = [passage for passage in further if passage.get("table") not in records]
    sources = gather(state, further, wanted)
    notes = state["notes"] + (library.index.notes if library.index else [])
    if state["sources_only"] and not _may_hold_answer(state, sources, caller):
        return {"draft": "", "sources": sources, "notes": notes}

    draft, shown, lacking = _draft(state, sources, caller)
    lacking += state["gaps"] + gaps.in_steps(state)
    if not was_read(state):
        lacking += gaps.in_prompt(state, sources, shown) + gaps.in_tables(state, sources, shown, library.tables)
    return {"draft": draft, "sources": sources, "gaps": lacking, "notes": notes}


def _may_hold_answer(state: AskState, sources: Sequence[Source], caller: Caller) -> bool:
    """A small model seldom admits that it has no answer, so code looks first whether any passage is on the subject."""
    has_own_words = len(state["messages"]) < 2 and not wants_summary(state["question"])
    if not sources or caller.profile(SOLVER).judges_sources or not has_own_words:
        return bool(sources)
    return is_addressed(state["question"], [as_evidence(source, state) for source in sources])


def _draft(state: AskState, sources: Sequence[Source], caller: Caller) -> tuple[str, dict[int, str], list[str]]:
    """The reply, the sources as they were shown, and any gap that the window made."""
    whole, profile = was_read(state), caller.profile(SOLVER)
    found = [finding(step, sources, cite=not state["short"]) for step in findings(state)]
    if whole:
        found = _merged(found, caller.room(SOLVER) * 3 // 4, caller)
    shown: dict[int, str] = {}
    lacking: list[str] = []

    def fit(room: int) -> list[Message]:
        nonlocal shown, lacking
        earlier = recalled(state, room // 6)
        room -= size(_prompt(state, sources, profile, f"{earlier} "))
        results = clip("\n".join(found), room if whole or not sources else room // 2)
        lacking = [] if results == "\n".join(found) else ["the steps' results did not all fit the model's window"]
        # A document that was read whole is known by its notes; otherwise the passages themselves are shown.
        shown = {} if whole else shown_texts(state, sources, profile, room - tokens(results))
        # The most relevant come last, next to the question, which is where models look most.
        passages = list(reversed(shown.values()))
        parts = [results, *passages] if state["short"] else [*passages, results]
        return _prompt(state, sources, profile, "\n\n".join(filter(None, [*parts, earlier.rstrip()])))

    reply = caller.say(Speaker(SOLVER.name, message_id=answer_id(question_id(state))), fit)
    if reply.cut:
        lacking.append("the model's reply was cut off")
    return reply.text, shown, lacking


def _prompt(state: AskState, sources: Sequence[Source], profile: Profile, evidence: str) -> list[Message]:
    question = state["question"]
    # Offered the words for declining, a small model replies with them whatever the sources say.
    may_decline = state["sources_only"] and profile.judges_sources
    if state["short"]:
        return brief_prompt(evidence, question, f" {prompt('rewoo.or_decline')}" if may_decline else "")
    if not sources:
        template = "solve_unsourced"
    elif wants_summary(question):
        template = "solve_summary"
    elif not profile.judges_sources:  # its own citations would be guesses, so code adds them
        template = "solve_plainly"
    else:
        template = "solve"
    rule = prompt("rewoo.or_decline" if may_decline else "rewoo.or_say_so")
    return [Message("user", prompt(f"rewoo.{template}", evidence=evidence, question=question, rule=rule).strip())]


def _merged(notes: list[str], room: int, caller: Caller) -> list[str]:
    """Merge the notes on a long document, group by group, until they fit in `room`."""
    for _ in range(MERGES):
        if sum(map(tokens, notes)) <= room:
            break
        groups: list[list[str]] = [[]]
        for note in notes:
            if groups[-1] and sum(map(tokens, [*groups[-1], note])) > room:
                groups.append([])
            groups[-1].append(note)
        requests = [prompt("rewoo.condense", notes=clip("\n".join(group), room)) for group in groups]
        notes = [caller.say(READER, [Message("user", request)]).text for request in requests]
    return notes
