"""Documents by name: what Read, Grep and List find, and the parts in which a long text is read."""

import math
import os
import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import groupby, pairwise
from pathlib import PurePosixPath

from tercet.models.messages import tokens
from tercet.retrieval.passages import Passage, comparable, place_of, sentences

MOST_NAMES = 100  # in one pattern
LABEL_TOKENS = 6  # that a prompt spends on a passage, besides its label and its text


class Names:
    """A document's name is its path from the folder that holds all of `docs`, which tells any two apart."""

    def __init__(self, docs: Sequence[str]) -> None:
        self.root = os.path.commonpath([PurePosixPath(path).parent for path in docs]).rstrip("/") + "/" if docs else ""

    def of(self, location: str) -> str:
        return location.removeprefix(self.root)

    def label(self, passage: Passage) -> str:
        """A passage's place, and its title unless the place has that or a heading."""
        place = self.of(place_of(passage))
        return place if passage["title"] in place or "heading" in passage else f"{place} ({passage['title']})"

    def stretch(self, first: Passage, last: Passage) -> str:
        """Where a run of passages starts and ends."""
        start, end = self.of(first["location"]), self.of(last["location"])
        return start if start == end else f"{start} to {end.removeprefix(start.partition(', ')[0] + ', ')}"

    def size(self, passages: Iterable[Passage]) -> int:
        """The tokens that these passages take in a prompt."""
        return sum(tokens(each["text"]) + tokens(self.label(each)) + LABEL_TOKENS for each in passages)

    def matching(self, pattern: str, paths: Sequence[str]) -> list[str]:
        """The paths that a name, the end of a path, a folder or a glob stands for, or several with commas between.

        Of several lines, such as the result of List or Grep, those that are a document's name count.
        """
        lines = set(pattern.splitlines())
        if listed := [path for path in paths if self.of(path) in lines]:
            return listed
        wanted = comparable(self.of(pattern.strip().strip("\"'`"))).removeprefix("./").replace("**/", "*").rstrip("/")
        names = {path: f"/{comparable(self.of(path))}" for path in paths}
        rules: tuple[Callable[[str], bool], ...] = (
            lambda name: name == f"/{wanted}",
            lambda name: name.endswith(f"/{wanted}") or f"/{wanted}/" in name or wanted == ".",
            lambda name: fnmatchcase(name, f"*/{wanted}") or PurePosixPath(name).stem == wanted,
        )
        for rule in rules if wanted else ():
            if found := [path for path, name in names.items() if rule(name)]:
                return found
        parts = re.split(r"[,\n]", pattern.strip(), maxsplit=MOST_NAMES)
        each = [self.matching(part, paths) for part in parts] if 1 < len(parts) <= MOST_NAMES else []
        return list(dict.fromkeys(path for found in each for path in found)) if all(each) else []

    def unknown(self, pattern: str, paths: Sequence[str]) -> str:
        nearest = get_close_matches(pattern[:200], list(map(self.of, paths[:2000])), 5, cutoff=0)
        return f"No document has the name {pattern[:200]!r}. The nearest names are {', '.join(nearest)}."

    def tally(self, text: str, passages: Sequence[Passage]) -> str:
        """How often and where the text stands. Each file's name has a line to itself, so that Read can take them."""
        lines, total, files = [], 0, 0
        for path, own in groupby(passages, lambda passage: passage["span"]["path"]):
            lines.append(self.of(path))
            files += 1
            for place, there in groupby(own, lambda passage: passage["location"]):
                count = sum(comparable(passage["text"]).count(comparable(text)) or 1 for passage in there)
                lines.append(f"  {place.removeprefix(path).lstrip(', ') or 'its text'}: {count}")
                total += count
        head = f'Matches of "{text}" in all documents: {total}. Places: {len(lines) - files}. Documents: {files}.'
        return "\n".join([head, *lines])


def around(text: str, passage: Passage) -> Passage:
    """The passage cut down to its sentences or rows that have the text."""
    kept = [sentence.strip() for sentence in sentences(passage["text"]) if comparable(text) in comparable(sentence)]
    return {**passage, "text": "\n".join(kept)} if kept else passage


def in_parts(sizes: Sequence[int], most: int) -> list[tuple[int, int]]:
    """The start and end of each part, where items of these sizes are cut into about equal parts of at most `most`."""
    even = sum(sizes) / max(math.ceil(sum(sizes) / max(most, 1)), 1)
    cuts, used = [0], 0
    for at, size in enumerate(sizes):
        if used and (used >= even or used + size > most):
            cuts.append(at)
            used = 0
        used += size
    return list(pairwise([*cuts, len(sizes)]))
