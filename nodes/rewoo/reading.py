"""A summary needs the whole document, which no search can give. Code adds a Read step for each part of it."""

import re
from pathlib import Path

from tercet.models.messages import tokens
from tercet.nodes.rewoo.plans import new_step
from tercet.nodes.rewoo.state import Step
from tercet.retrieval.index import Index
from tercet.retrieval.passages import Passage, keywords

PART_TOKENS = 3000  # small models lose the thread of more
USUAL_PARTS = 24  # beyond this, parts grow to fill the window
MAX_PARTS = 200
_SUMMARY = re.compile(
    r"\b(summar(y|ies|i[sz]\w+)|sum (it |this )?up|overview|synopsis|recap|tl;?dr|gist|(main|key) (points|ideas|themes)"
    r"|r[ée]sum[eé]\w*|zusammenfass\w+|riassu\w+)\b"
    r"|^what (is|are) (this|the|these) \w+ about|总结|總結|摘要|概括|概述|要約|요약",
    re.I,
)


def wants_summary(question: str) -> bool:
    return bool(_SUMMARY.search(question))


def read_steps(question: str, index: Index, room: int) -> tuple[list[Step], dict[str, list[Passage]], list[str]]:
    """The steps, the part that each reads, and a note if the documents are too long to read whole."""
    lengths, asked = index.lengths(), set(keywords(question))
    named = [path for path in lengths if (own := set(keywords(Path(path).stem))) and own <= asked]
    paths = named or list(lengths)
    too_long = [f"The documents are too long to read whole (over {MAX_PARTS} parts), so the summary rests on searches."]
    if sum(map(lengths.__getitem__, paths)) > MAX_PARTS * room * 4:
        return [], {}, too_long
    documents = [index.passages(path) for path in paths]
    total = sum(tokens(passage["text"]) for passages in documents for passage in passages)
    size = min(room * 4 // 5, max(PART_TOKENS, total // USUAL_PARTS))
    parts = [part for passages in documents for part in _parts(passages, size)]
    if len(parts) > MAX_PARTS:
        return [], {}, too_long
    steps = [new_step(f"R{number}", "Read", part["location"]) for number, part in enumerate(parts, 1)]
    for step in steps:
        step["needs"] = []  # a file's name is not a reference
    return steps, {step["id"]: [part] for step, part in zip(steps, parts, strict=True)}, []


def _parts(passages: list[Passage], size: int) -> list[Passage]:
    total = sum(tokens(passage["text"]) for passage in passages)
    even = total / -(-total // size)
    groups: list[list[Passage]] = [[]]
    used = 0
    for passage in passages:
        if groups[-1] and (used >= even or used + tokens(passage["text"]) > size):
            groups.append([])
            used = 0
        groups[-1].append(passage)
        used += tokens(passage["text"])
    return [_joined(group) for group in groups]


def _joined(group: list[Passage]) -> Passage:
    first, last = (
        re.fullmatch(r"(.*, [a-z]+?)s? (\d+)(?:-(\d+))?", each["location"], re.S) for each in (group[0], group[-1])
    )
    assert first and last
    end = last[3] or last[2]
    location = f"{first[1]} {end}" if first[2] == end else f"{first[1]}s {first[2]}-{end}"
    titled = len({passage["title"] for passage in group}) > 1
    text = "\n\n".join(f"{each['title']}: {each['text']}" if titled else each["text"] for each in group)
    return {
        "title": Path(first[1].rpartition(", ")[0]).stem if titled else group[0]["title"],
        "location": location,
        "text": text,
    }
