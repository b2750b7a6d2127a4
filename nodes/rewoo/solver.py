"""The solver: one call that answers from the evidence, with code checking what it cites."""

import re

from tercet.models.messages import Message, clip, size, tokens
from tercet.nodes.rewoo.bare import bare, brief_prompt, short_prompt
from tercet.nodes.rewoo.citations import attribute, check_citations, cited
from tercet.nodes.rewoo.evidence import condensed, excerpts, finding, gather, quoted, was_read
from tercet.nodes.rewoo.reading import wants_summary
from tercet.nodes.rewoo.state import AskState, Source
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update

SOLVER = Speaker("Solver")
UNSOURCED = "No evidence was found, so this answer is the model's own knowledge and has no source."


def solve(state: AskState, caller: Caller) -> Update:
    sources, notes = gather(state, caller), list(state["notes"])
    answer = _ask(state, sources, caller) or "The model gave no answer."
    if sources:
        answer, invented = check_citations(answer, {source["id"] for source in sources})
        answer = attribute(answer, {source["id"]: _gist(source, state) for source in sources})
    else:  # other numbers in brackets may be data, such as a list that a step worked on
        invented = [int(number) for number in re.findall(r" \[(\d{1,3})\]", answer)]
        answer = re.sub(r" \[\d{1,3}\]", "", answer)
    if invented:
        notes.append(f"Removed citations of sources that were never retrieved: {', '.join(map(str, invented))}.")
    for source in sources:
        source["cited"] = source["id"] in cited(answer)
    computed = any(step["tool"] == "Calculator" and step["status"] == "ok" for step in state["steps"])
    basis = "sources" if sources else "tools" if computed else "model"
    if state["short"]:
        answer = re.sub(r" ?\[\d+\]", "", answer).strip() if sources else answer
        notes += [UNSOURCED] * (basis == "model")
    elif basis == "model":
        answer = f"{UNSOURCED}\n\n{answer}"
    elif sources and not cited(answer):
        notes.append("The answer cites none of the retrieved passages, so take it as the model's own knowledge.")
    if basis == "model" and not (state["docs"] or state["search"]):
        notes.append("Nothing was searched. Try --search wikipedia, or --docs PATH.")
    notes += [f"#{step['id']} failed: {step['output']}" for step in state["steps"] if step["status"] == "error"]
    return {"answer": answer, "sources": sources, "basis": basis, "notes": notes, "stop_reason": "answered"}


def _ask(state: AskState, sources: list[Source], caller: Caller) -> str:
    question, whole = state["question"], was_read(state)
    findings = [finding(step, sources, not state["short"]) for step in state["steps"] if step["status"] == "ok"]
    if whole:
        findings = condensed(findings, caller.room(SOLVER) * 3 // 4, caller)

    show = excerpts if state["short"] else quoted

    def render(evidence: str) -> list[Message]:
        if state["short"]:
            return brief_prompt(evidence, question)
        template = "solve_unsourced" if not sources else "solve_summary" if wants_summary(question) else "solve"
        return [Message("user", prompt(f"rewoo.{template}", evidence=evidence, question=question).strip())]

    def fit(room: int) -> list[Message]:
        room -= size(render(""))
        found = clip("\n".join(findings), room if whole else room // 2)
        # A document that was read whole is known by its notes; otherwise the passages themselves are shown.
        passages = [] if whole else show(sources, f"{question} {found}", room - tokens(found))
        return render("\n\n".join(filter(None, [found, *passages] if state["short"] else [*passages, found])))

    said = caller.say(SOLVER, fit).text
    if not state["short"] or not said:
        return said
    said = re.sub(r" \[\d+\]", "", said) if sources else said
    return bare(said, question) or caller.say(SOLVER, lambda room: short_prompt(clip(said, room // 2), question)).text


def _gist(source: Source, state: AskState) -> str:
    """What a sentence is matched against. A whole part of a document holds nearly any word, so its note stands in."""
    notes = [step["output"] for step in state["steps"] if step["tool"] == "Read" and step["id"] in source["steps"]]
    return " ".join(notes) or f"{source['title']} {source['text']}"
