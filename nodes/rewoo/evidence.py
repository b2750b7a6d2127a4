"""The evidence as the solver sees it: numbered sources, and what each step found."""

from collections.abc import Sequence
from pathlib import Path

from tercet.models.messages import clip, tokens
from tercet.models.profile import Profile
from tercet.nodes.rewoo.state import AskState, Source
from tercet.plans.steps import Step
from tercet.prompts import prompt
from tercet.retrieval.passages import Passage, keywords, sentences, titled
from tercet.retrieval.search.library import interleaved
from tercet.retrieval.support.quotes import Evidence

FEWEST_SOURCES = 10  # the question's own best passages fill the steps' up to this many at least
TOKENS_FOR_A_SOURCE = 600  # of the window


def was_read(state: AskState) -> bool:
    return any(step["tool"] == "Read" and step["status"] == "ok" for step in state["steps"])


def was_queried(state: AskState) -> bool:
    return any(step["tool"] == "SQL" and step["status"] == "ok" for step in state["steps"])


def sources_wanted(profile: Profile, room: int) -> int:
    return max(FEWEST_SOURCES, min(profile.passages, room // TOKENS_FOR_A_SOURCE))


def is_computed(source: Source, state: AskState) -> bool:
    """Whether it is a query's or a tool's own result, which is of no use in part."""
    steps = [step for step in state["steps"] if step["id"] in source["steps"]]
    return any(step["tool"] == "SQL" or step["tool"] == source["title"] for step in steps)


def as_evidence(source: Source, state: AskState) -> Evidence:
    if is_computed(source, state):
        return Evidence(source["id"], source["text"], f"{source['title']} {source['location']}", computed=True)
    file_name = Path(source["span"]["path"]).stem if "span" in source else ""
    return Evidence(source["id"], source["text"], f"{source['title']}; {file_name}")


def gather(state: AskState, further: Sequence[Passage], wanted: int) -> list[Source]:
    """Each passage once: the steps' best first, then what earlier answers cited, then `further` ones up to `wanted`."""
    found: dict[tuple[str, str], Source] = {}

    def add(passage: Passage) -> Source:
        key = passage["location"], passage["text"]
        return found.setdefault(key, {**passage, "id": len(found) + 1, "cited": False, "steps": []})

    telling = [step for step in state["steps"] if step["status"] == "ok" or step["tool"] == "SQL"]
    retrieved = {step["id"]: state["evidence"].get(step["id"], []) for step in telling}
    for passage in interleaved(retrieved.values()):
        add(passage)
    for id, passages in retrieved.items():
        for passage in passages:
            add(passage)["steps"].append(id)
    for source in state["carried"]:
        if source["cited"]:
            add(source)
    for passage in interleaved([further, state["carried"]]):
        if len(found) < wanted:
            add(passage)
    return list(found.values())


def shown_texts(state: AskState, sources: Sequence[Source], profile: Profile, room: int) -> dict[int, str]:
    """Each source as the prompt has it, by id. Those that do not fit are left out, the least relevant first."""
    focus = set(keywords(" ".join([state["question"], *(step["output"][:200] for step in findings(state))])))
    fewest = min(len(sources), profile.passages, 3)
    most = max(sources_wanted(profile, room), len(state["steps"])) + sum(each["cited"] for each in state["carried"])
    shown: dict[int, str] = {}
    for source in sources[:most]:
        text = source["text"]
        if not profile.whole_passages and not is_computed(source, state):
            text = _excerpt(text, focus, leads=source["id"] <= profile.passages, short=state["short"])
            if not text:
                continue
        if state["short"]:
            line = titled(source["title"], text)
        else:
            line = prompt("rewoo.source", id=source["id"], title=source["title"], text=text)
        if len(shown) < fewest:  # so that one long source cannot crowd out the next best
            others = sum(min(tokens(each["text"]) + 30, room // fewest) for each in sources[len(shown) + 1 : fewest])
            line = clip(line, room - others - 1)
        if tokens(line) < room:
            shown[source["id"]] = line
            room -= tokens(line) + 1
    return shown


def findings(state: AskState) -> list[Step]:
    return [step for step in state["steps"] if step["status"] == "ok" and not step.get("retrieves_only")]


def finding(step: Step, sources: Sequence[Source], cite: bool) -> str:
    own = [source for source in sources if step["id"] in source["steps"]]
    output = " ".join(step["output"].split())
    if step["tool"] == "Search":  # of its passages, those that hold its answer
        own = [source for source in own if output.casefold() in source["text"].casefold()] or own
    elif step["tool"] != "Read" and own and tokens(output) > 100:
        output = prompt("rewoo.see_source")
    numbers = "".join(f"[{source['id']}]" for source in own) if cite else ""
    return f"{output} {numbers}".strip() if step["tool"] == "Read" else f"{step['input']} -> {output} {numbers}".strip()


def _excerpt(text: str, focus: set[str], leads: bool, short: bool) -> str:
    """A small model loses its way in many passages. It gets the leading ones, and the best sentence of the others."""
    parts = [part.strip() for part in sentences(text) if part.strip()]
    if len(parts) < 2 or (leads and not short):
        return text
    ranked = sorted(range(len(parts)), key=lambda index: -len(focus.intersection(keywords(parts[index]))))
    if not leads:
        is_relevant = short or len(focus.intersection(keywords(parts[ranked[0]]))) >= 2
        return parts[ranked[0]] if is_relevant else ""
    best_after_first = next(index for index in ranked if index)
    return f"{parts[0]} {parts[best_after_first]}"
