"""A summary needs the whole document, which no search can give, in parts that a model can read."""

import math
from collections.abc import Sequence
from pathlib import Path

from tercet.models.messages import tokens
from tercet.retrieval.passages import Passage, joined, keywords
from tercet.retrieval.requests import summary_topic
from tercet.retrieval.search.index import Index

PART_TOKENS = 3000  # a note of a few sentences loses too much of more
USUAL_PARTS = 24  # beyond this, parts grow to fill the window
MAX_PARTS = 200
TOO_LONG = f"the documents are too long to read whole (over {MAX_PARTS} parts), so it rests on searches"


def files_to_read(question: str, index: Index) -> list[str]:
    """Those that the question names; or else those that mention its topic; or else all."""
    paths, asked = list(index.lengths()), set(keywords(question))
    return [path for path in paths if _is_named(path, asked)] or index.mentioning(summary_topic(question)) or paths


def parts_to_read(paths: Sequence[str], index: Index, room: int) -> list[Passage]:
    """None if there would be too many."""
    lengths = index.lengths()
    if sum(lengths[path] for path in paths) > MAX_PARTS * room * 4:
        return []
    documents = [index.passages(path) for path in paths]
    total = sum(tokens(passage["text"]) for passages in documents for passage in passages)
    size = min(room * 4 // 5, max(PART_TOKENS, total // USUAL_PARTS))
    parts = [part for passages in documents for part in _parts(passages, size)]
    return parts if len(parts) <= MAX_PARTS else []


def _is_named(path: str, asked: set[str]) -> bool:
    name = set(keywords(Path(path).stem))
    return bool(name) and name <= asked


def _parts(passages: list[Passage], size: int) -> list[Passage]:
    total = sum(tokens(passage["text"]) for passage in passages)
    even = total / math.ceil(total / size)
    groups: list[list[Passage]] = [[]]
    used = 0
    for passage in passages:
        if groups[-1] and (used >= even or used + tokens(passage["text"]) > size):
            groups.append([])
            used = 0
        groups[-1].append(passage)
        used += tokens(passage["text"])
    return [joined(group) for group in groups]
