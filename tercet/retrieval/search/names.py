"""The documents' names, as prompts show them and as Read, Grep and List take them."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import PurePosixPath

from tercet.models.messages import tokens
from tercet.retrieval.passages import Passage, comparable, place_of

MOST_NAMES = 100  # in one pattern
LABEL_TOKENS = 6  # that a prompt spends on a passage, besides its label and its text


class DocumentNames:
    """A document's name is its path from the folder that holds all of `docs`, which tells any two apart."""

    def __init__(self, docs: Sequence[str]) -> None:
        self.root = os.path.commonpath([PurePosixPath(path).parent for path in docs]).rstrip("/") + "/" if docs else ""

    def of(self, location: str) -> str:
        """Return a path or a location without the folder that all documents share."""
        return location.removeprefix(self.root)

    def label(self, passage: Passage) -> str:
        """A passage's place, and its title unless the place has that or a heading."""
        place = self.of(place_of(passage))
        return place if passage["title"] in place or "heading" in passage else f"{place} ({passage['title']})"

    def stretch(self, first: Passage, last: Passage) -> str:
        """Return the location of a run of passages, such as "a.pdf, page 1 to page 9"."""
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
        """Return the error message for a pattern that matches no document."""
        nearest = get_close_matches(pattern[:200], list(map(self.of, paths[:2000])), 5, cutoff=0)
        return f"No document has the name {pattern[:200]!r}. The nearest names are {', '.join(nearest)}."

    def tally(self, text: str, passages: Sequence[Passage]) -> str:
        """Return Grep's count for each file and place. A file's name has a line to itself, so that Read can take it."""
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
