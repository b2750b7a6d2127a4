"""The evidence as the solver sees it: numbered sources, and what each step found."""

from tercet.models.messages import Message, clip, tokens
from tercet.nodes.rewoo.start import open_index
from tercet.nodes.rewoo.state import AskState, Source, Step
from tercet.nodes.rewoo.workers import READER
from tercet.prompts import prompt
from tercet.retrieval.passages import Passage, keywords, sentences, titled
from tercet.runtime.caller import Caller

SOURCES = 10  # the question's own best passages fill the steps' up to this many
LEADING = 3  # of those, the ones shown whole; the others show their most relevant sentence


def was_read(state: AskState) -> bool:
    return any(step["tool"] == "Read" and step["status"] == "ok" for step in state["steps"])


def gather(state: AskState, caller: Caller) -> list[Source]:
    """Each passage once, the most relevant first."""
    found: dict[tuple[str, str], Source] = {}

    def add(passage: Passage) -> Source:
        blank: Source = {"id": 0, **passage, "cited": False, "steps": []}
        return found.setdefault((passage["location"], passage["text"]), blank)

    whole = was_read(state)
    for step in state["steps"]:
        if step["status"] == "ok":
            for passage in state["evidence"].get(step["id"], []):
                add(passage)["steps"].append(step["id"])
    order: list[Passage] = []
    # A plan can miss what the question itself finds, and that search costs no call.
    if state["docs"] and not whole and not state["plan"]:
        order = caller.once("question", lambda: open_index(state, caller)[0].search(state["question"], SOURCES))
        for passage in order:
            if len(found) < SOURCES:
                add(passage)
    ranks = {(passage["location"], passage["text"]): rank for rank, passage in enumerate(order)}
    ranked = sorted(found, key=lambda key: ranks.get(key, SOURCES))
    return [{**found[key], "id": number} for number, key in enumerate(ranked, 1)]


def quoted(sources: list[Source], focus: str, room: int) -> list[str]:
    """The most relevant come last, next to the question, which is where small models look."""
    wanted, shown = set(keywords(focus)), []
    for source in reversed(sources):
        text = source["text"]
        if not source["steps"] and source["id"] > LEADING and len(parts := sentences(text)) > 1:
            text = max(parts, key=lambda part: len(wanted.intersection(keywords(part)))).strip() + " [...]"
        line = prompt("rewoo.source", id=source["id"], title=source["title"], text=text)
        shown.append(clip(line, room // len(sources) - 1))
    return shown


def excerpts(sources: list[Source], focus: str, room: int) -> list[str]:
    """For a bare answer: the sentences that bear most on `focus`, and for a leading source also its first."""
    wanted, shown = set(keywords(focus)), []
    for source in reversed(sources):
        parts = [part.strip() for part in sentences(source["text"]) if part.strip()] or [""]
        ranked = sorted(range(len(parts)), key=lambda i: -len(wanted.intersection(keywords(parts[i]))))
        kept = {0, *[i for i in ranked if i][:1]} if source["id"] <= LEADING else ranked[:1]
        shown.append(clip(titled(source["title"], " ".join(parts[i] for i in sorted(kept))), room // len(sources) - 1))
    return shown


def finding(step: Step, sources: list[Source], cite: bool) -> str:
    numbers = "".join(f"[{source['id']}]" for source in sources if cite and step["id"] in source["steps"])
    output = " ".join(step["output"].split())
    return f"{output} {numbers}".strip() if step["tool"] == "Read" else f"{step['input']} -> {output} {numbers}".strip()


def condensed(notes: list[str], room: int, caller: Caller) -> list[str]:
    """Merge the notes on a long document, group by group, until they fit in `room`."""
    for _ in range(3):
        if sum(map(tokens, notes)) <= room:
            break
        groups: list[list[str]] = [[]]
        for note in notes:
            if groups[-1] and sum(map(tokens, [*groups[-1], note])) > room:
                groups.append([])
            groups[-1].append(note)
        asked = (prompt("rewoo.condense", notes=clip("\n".join(group), room)) for group in groups)
        notes = [caller.say(READER, [Message("user", text)]).text for text in asked]
    return notes
