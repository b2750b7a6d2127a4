"""The solver: one call that answers from the evidence, with code checking what it cites."""

import re
from dataclasses import replace

from tercet.models.caller import Caller, Speaker
from tercet.models.messages import Message, clip, tokens
from tercet.nodes.base import Update
from tercet.nodes.rewoo.citations import attribute, check_citations, cited
from tercet.nodes.rewoo.reading import wants_summary
from tercet.nodes.rewoo.start import open_index
from tercet.nodes.rewoo.state import AskState, Source, Step
from tercet.prompts import prompt
from tercet.tools.passages import Passage

SOLVER = Speaker("Solver")
SOURCES = 10  # the question's own best passages fill the steps' up to this many
UNSOURCED = "No evidence was found. This answer is the model's own knowledge, and has no source:"


def solve(state: AskState, caller: Caller) -> Update:
    question, notes = state["question"], list(state["notes"])
    sources = _sources(state, caller)
    worked = [step for step in state["steps"] if step["status"] == "ok"]
    summary = wants_summary(question)
    was_read = any(step["tool"] == "Read" for step in worked)
    findings = [_finding(step, sources) for step in worked]
    if was_read:
        findings = _condensed(findings, caller)
    template = (
        "solve_short"
        if state["short"]
        else "solve_unsourced"
        if not sources
        else "solve_summary"
        if summary
        else "solve"
    )

    def fit(room: int) -> list[Message]:
        room -= tokens(question) + 100
        found = clip("\n".join(findings), room if was_read else room // 2)
        # A document that was read whole is known by its notes; otherwise the passages themselves are shown.
        shown = [] if was_read else sources
        share = (room - tokens(found)) // max(len(shown), 1)
        quoted = [f"[{each['id']}] " + clip(f"{each['title']}: {each['text']}", share - 4) for each in shown]
        evidence = "\n\n".join(filter(None, [*quoted, found]))
        return [Message("user", prompt(f"rewoo.{template}", evidence=evidence, question=question).strip())]

    answer = caller.say(SOLVER, fit).text or "The model gave no answer."
    if sources or not worked:
        answer, invented = check_citations(answer, {source["id"] for source in sources})
    else:
        answer, invented = re.subn(r" \[\d+\](?=[.,;]|\s*$)", "", answer)[0], []
    if invented:
        notes.append(f"Removed citations of sources that were never retrieved: {', '.join(map(str, invented))}.")
    gist = {step["id"]: step["output"] for step in worked if step["tool"] == "Read"}
    texts = {
        each["id"]: " ".join(
            [each["title"], *filter(None, map(gist.get, each["steps"]))]
            + [each["text"]] * (not gist.keys() & set(each["steps"]))
        )
        for each in sources
    }
    answer = attribute(answer, texts)
    for source in sources:
        source["cited"] = source["id"] in cited(answer)
    computed = any(step["tool"] == "Calculator" for step in worked)
    basis = "sources" if sources else "tools" if computed else "model"
    if state["short"]:
        answer = re.sub(r" ?\[\d+\]", "", answer).strip() if sources else answer
    if basis == "model":
        notes.append(UNSOURCED.replace(":", ".")) if state["short"] else None
        answer = answer if state["short"] else f"{UNSOURCED}\n\n{answer}"
        notes += ["Nothing was searched. Try --search wikipedia, or --docs PATH."] * (
            not state["docs"] and not state["search"]
        )
    elif sources and not state["short"] and not cited(answer):
        notes.append("The answer cites none of the retrieved passages, so take it as the model's own knowledge.")
    notes += [f"#{step['id']} failed: {step['output']}" for step in state["steps"] if step["status"] == "error"]
    return {"answer": answer, "sources": sources, "basis": basis, "notes": notes, "stop_reason": "answered"}


def _sources(state: AskState, caller: Caller) -> list[Source]:
    found: dict[tuple[str, str], Source] = {}

    def add(passage: Passage) -> Source:
        blank: Source = {"id": 0, **passage, "cited": False, "steps": []}
        return found.setdefault((passage["location"], passage["text"]), blank)

    was_read = any(step["tool"] == "Read" and step["status"] == "ok" for step in state["steps"])
    for step in state["steps"]:
        if step["status"] == "ok" or (step["status"] == "empty" and not was_read):
            for passage in state["evidence"].get(step["id"], []):
                add(passage)["steps"].append(step["id"])
    order: list[Passage] = []
    # A plan can miss what the question itself finds, and that search costs no call.
    if state["docs"] and not was_read and not state["plan"]:
        order = caller.once("question", lambda: open_index(state, caller)[0].search(state["question"], SOURCES))
        for passage in order:
            if len(found) < SOURCES:
                add(passage)
    ranks = {(passage["location"], passage["text"]): rank for rank, passage in enumerate(order)}
    ranked = sorted(found, key=lambda key: ranks.get(key, SOURCES))
    return [{**found[key], "id": number} for number, key in enumerate(ranked, 1)]


def _finding(step: Step, sources: list[Source]) -> str:
    numbers = "".join(f"[{source['id']}]" for source in sources if step["id"] in source["steps"])
    output = " ".join(step["output"].split())
    return f"{numbers} {output}" if step["tool"] == "Read" else f"{step['input']} -> {output} {numbers}".strip()


def _condensed(notes: list[str], caller: Caller) -> list[str]:
    """Merge the notes on a long document, group by group, until they fit the solver's window."""
    room = caller.room(SOLVER) * 3 // 4
    for _ in range(3):
        if sum(map(tokens, notes)) <= room:
            break
        groups: list[list[str]] = [[]]
        for note in notes:
            if groups[-1] and sum(map(tokens, [*groups[-1], note])) > room:
                groups.append([])
            groups[-1].append(note)
        asked = (prompt("rewoo.condense", notes=clip("\n".join(group), room)) for group in groups)
        notes = [caller.say(replace(SOLVER, name="Reader"), [Message("user", text)]).text for text in asked]
    return notes
