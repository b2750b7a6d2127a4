"""What the steps found, as the Solver gets it: numbered sources, the steps' results, and notes on long texts."""

from collections.abc import Sequence
from itertools import groupby

from tercet.nodes.rewoo.state import AskState, Source
from tercet.plans.steps import Step, write_plan
from tercet.prompts import prompt
from tercet.retrieval.passages import Passage, joined
from tercet.retrieval.search.library import interleaved
from tercet.retrieval.search.reading import Names
from tercet.retrieval.support.citations import Citations
from tercet.retrieval.support.claims import Evidence

ANSWERING = ("Search", "LLM", "Calculator")  # their output is an answer, and no source
EXACT = ("SQL", "Grep", "List")  # that these find nothing is a result too


def gather(state: AskState, further: Sequence[Passage], wanted: int) -> tuple[list[Source], list[str]]:
    """The sources, and the notes on each part of a long text with those sources' numbers.

    The steps' best passages come first, then the texts that were read, what the previous answer cited, and `further`
    passages up to `wanted`.
    """
    found: dict[tuple[str, str], Source] = {}

    def add(passage: Passage, *steps: str) -> int:
        key = passage["location"], passage["text"]
        source = found.setdefault(key, {**passage, "id": len(found) + 1, "cited": False, "steps": []})
        source["steps"] += [id for id in steps if id not in source["steps"]]
        return source["id"]

    def noted(step: Step) -> str:
        start, end = step["part"]
        passages = state["evidence"][step["part_of"]]
        citations = Citations(range(start + 1, end + 1))
        numbers = {number: add(passages[number - 1], step["id"]) for number in citations.named(step["output"])}
        if numbers:
            return citations.renumbered(step["output"], numbers)
        files = groupby(passages[start:end], lambda each: each["span"]["path"] if "span" in each else "")
        ids = [add(joined(list(own)), step["id"]) for path, own in files if path]
        return f"{step['output']} {''.join(f'[{id}]' for id in ids)}"

    def own(step: Step) -> list[Passage]:
        passages = state["evidence"].get(step["id"], [])
        return [each for each in passages if "span" not in each] if parts_of(step, state) else passages

    telling = [step for step in state["steps"] if step["status"] == "ok" or step["tool"] in EXACT]
    for passage in interleaved(own(step) for step in telling if not step.get("whole")):
        add(passage)
    for step in telling:
        for passage in own(step):
            add(passage, step["id"])
    notes = [noted(step) for step in telling if "part_of" in step]
    for source in state["carried"]:
        if source["cited"]:
            add(source)
    for passage in interleaved([further, state["carried"]]):
        if len(found) < wanted:
            add(passage)
    return list(found.values()), notes


def parts_of(step: Step, state: AskState) -> list[Step]:
    return [each for each in state["steps"] if each.get("part_of") == step["id"]]


def value_of(step: Step, state: AskState) -> str:
    """What an LLM step gets for #E1. For a Read or a Grep, that is the text, or the notes on it."""
    if not step.get("whole"):
        return step["output"]
    names = Names(state["docs"])
    notes = [part["output"] for part in parts_of(step, state) if part["status"] == "ok"]
    texts = [f"{names.label(each)}: {each['text']}" for each in state["evidence"][step["id"]]]
    return "\n\n".join([step["output"], *notes] if parts_of(step, state) else texts)


def results(state: AskState, sources: Sequence[Source]) -> list[str]:
    """A line for each planned step. A result that is a source is not repeated."""
    as_sources = {id for source in sources if is_computed(source, state) for id in source["steps"]}
    lines = []
    for step in state["steps"]:
        if step["id"] in as_sources or (step["status"] == "ok" and step["tool"] not in (*ANSWERING, "Read")):
            outcome = prompt("rewoo.see_sources")
        else:
            outcome = step["output"] if step["status"] == "ok" else prompt("rewoo.no_result")
        if "part_of" not in step:
            planned = step.get("planned", step["input"]) if step["tool"] in ("LLM", "Read") else step["input"]
            lines.append(f"{write_plan([{**step, 'input': planned}])} -> {outcome}")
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
    names = Names(state["docs"])
    worked_out = [step for step in state["steps"] if (step["tool"], step["status"]) == ("Calculator", "ok")]
    return [
        *(Evidence(each["id"], each["text"], names.label(each), is_computed(each, state)) for each in sources),
        *(Evidence(None, f"{step['input']} = {step['output']}", computed=True) for step in worked_out),
    ]


def citations_of(state: AskState) -> Citations:
    """What the answer may cite and quote. What a model wrote in a step is no warrant for an address."""
    texts = [message["content"] for message in state["messages"]] or [state["question"]]
    texts += [f"{source['location']} {source['text']}" for source in state["sources"]]
    texts += [step["input"] for step in state["steps"] if state["plan"]]
    return Citations(set(state["shown"]), "\n".join(texts))
