"""The evidence as the Solver gets it: numbered sources, the steps' results, and notes on long texts."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise

from tercet.nodes.rewoo.state import AskState, Source
from tercet.plans.steps import Step, planned, write_plan
from tercet.prompts import prompt
from tercet.retrieval.passages import Passage, joined
from tercet.retrieval.search.library import interleaved
from tercet.retrieval.search.names import DocumentNames
from tercet.retrieval.support.citations import Citations
from tercet.retrieval.support.claims import Evidence

ANSWERING = ("Search", "LLM", "Calculator")  # their output is an answer, and no source
EXACT = ("SQL", "Grep", "List")  # that these find nothing is a result too


def gather(state: AskState, further: Sequence[Passage], wanted: int) -> tuple[list[Source], list[str]]:
    """Return the numbered sources, and the Readers' notes on each part of a long text, which cite those numbers.

    The steps' best passages come first, then the texts that were read, what the previous answer cited, and `further`
    passages up to `wanted`.
    """
    found: dict[tuple[str, str], Source] = {}

    def add(passage: Passage, *steps: str) -> int:
        key = passage["location"], passage["text"]
        source = found.setdefault(key, {**passage, "id": len(found) + 1, "cited": False, "steps": []})
        source["steps"] += [id for id in steps if id not in source["steps"]]
        return source["id"]

    def note_of(step: Step) -> str:
        """Notes that cite nothing are given the whole part as their source."""
        start, end = step["part"]
        passages = state["evidence"][step["part_of"]]
        citations = Citations(range(start + 1, end + 1))
        numbers = {number: add(passages[number - 1], step["id"]) for number in citations.named(step["output"])}
        if numbers:
            return citations.renumbered(step["output"], numbers)
        files = groupby(passages[start:end], lambda each: each["span"]["path"] if "span" in each else "")
        ids = [add(joined(list(own)), step["id"]) for path, own in files if path]
        return f"{step['output']} {''.join(f'[{id}]' for id in ids)}"

    def passages_of(step: Step) -> list[Passage]:
        """Where a text was read in parts, only its summary is left, such as Grep's count."""
        passages = state["evidence"].get(step["id"], [])
        return [each for each in passages if "span" not in each] if parts_of(step, state) else passages

    with_results = [step for step in state["steps"] if step["status"] == "ok" or step["tool"] in EXACT]
    for passage in interleaved(passages_of(step) for step in with_results if not step.get("whole")):
        add(passage)
    for step in with_results:
        for passage in passages_of(step):
            add(passage, step["id"])
    notes = [note_of(step) for step in with_results if "part_of" in step]
    for source in state["carried"]:
        if source["cited"]:
            add(source)
    for passage in interleaved([further, state["carried"]]):
        if len(found) < wanted:
            add(passage)
    return list(found.values()), notes


def tools_that_ran(state: AskState) -> set[str]:
    return {step["tool"] for step in state["steps"] if step["status"] in ("ok", "empty")}


def shown_sources(state: AskState) -> list[Source]:
    """Return the sources that the Solver has seen."""
    return [source for source in state["sources"] if source["id"] in state["shown"]]


def parts_of(step: Step, state: AskState) -> list[Step]:
    """Return the steps that read this step's text in parts, if it was too long for the Solver."""
    return [each for each in state["steps"] if each.get("part_of") == step["id"]]


def even_parts(sizes: Sequence[int], most: int) -> list[tuple[int, int]]:
    """Cut items of these sizes into about equal parts of at most `most`, and return the start and end of each."""
    even = sum(sizes) / max(math.ceil(sum(sizes) / max(most, 1)), 1)
    cuts, used = [0], 0
    for at, size in enumerate(sizes):
        if used and (used >= even or used + size > most):
            cuts.append(at)
            used = 0
        used += size
    return list(pairwise([*cuts, len(sizes)]))


def value_of(step: Step, state: AskState) -> str:
    """Return the text that replaces this step's #E1 in an LLM step: of a Read or a Grep, its passages or notes."""
    if not step.get("whole"):
        return step["output"]
    names = DocumentNames(state["docs"])
    notes = [part["output"] for part in parts_of(step, state) if part["status"] == "ok"]
    texts = [f"{names.label(each)}: {each['text']}" for each in state["evidence"][step["id"]]]
    return "\n\n".join([step["output"], *notes] if parts_of(step, state) else texts)


def results(state: AskState, sources: Sequence[Source]) -> list[str]:
    """Return a line for each planned step, with its result. A result that is a source is not repeated."""
    as_sources = {id for source in sources if is_computed(source, state) for id in source["steps"]}
    lines = []
    for step in planned(state["steps"]):
        if step["id"] in as_sources or (step["status"] == "ok" and step["tool"] not in (*ANSWERING, "Read")):
            outcome = prompt("rewoo.see_sources")
        else:
            outcome = step["output"] if step["status"] == "ok" else prompt("rewoo.no_result")
        shown = step.get("planned", step["input"]) if step["tool"] in ("LLM", "Read") else step["input"]
        lines.append(f"{write_plan([{**step, 'input': shown}])} -> {outcome}")
    return lines


def is_computed(source: Source, state: AskState) -> bool:
    """Whether it is a query's or a tool's own result, which is of no use in part."""
    steps = [step for step in state["steps"] if step["id"] in source["steps"]]
    return "span" not in source and any(step["tool"] in ("SQL", source["title"]) for step in steps)


def is_needed(source: Source, state: AskState) -> bool:
    """Whether an answer is partial without all of it. Of a search's passages, the lesser ones may be left out."""
    whole = {step["id"] for step in state["steps"] if step.get("whole")}
    return is_computed(source, state) or not whole.isdisjoint(source["steps"])


def is_in_notes(source: Source) -> bool:
    """Whether only the Readers of parts saw it, so that their notes stand for it."""
    return bool(source["steps"]) and all(id.startswith("R") for id in source["steps"])


def as_evidence(sources: Sequence[Source], state: AskState) -> list[Evidence]:
    """The sources and the calculator's results, against which sentences are checked."""
    names = DocumentNames(state["docs"])
    worked_out = [step for step in state["steps"] if (step["tool"], step["status"]) == ("Calculator", "ok")]
    return [
        *(Evidence(each["id"], each["text"], names.label(each), is_computed(each, state)) for each in sources),
        *(Evidence(None, f"{step['input']} = {step['output']}", computed=True) for step in worked_out),
    ]


def citations_of(state: AskState) -> Citations:
    """Return the numbers that the answer may cite, and the texts from which it may copy a link: none by a model."""
    texts = [message["content"] for message in state["messages"]] or [state["question"]]
    texts += [f"{source['location']} {source['text']}" for source in state["sources"]]
    texts += [step["input"] for step in state["steps"] if state["plan"]]
    return Citations(set(state["shown"]), "\n".join(texts))
